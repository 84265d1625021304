#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

// The API server's refusals as statuses, with its own message:
//
//   400, 422  InvalidArgument     404  NotFound                           429  ResourceExhausted
//   401       Unauthenticated     409  AlreadyExists, else Aborted        5xx  Internal
//   403       PermissionDenied    410  OutOfRange (a version too old)
//
// When no answer came the status is Unavailable, DeadlineExceeded or Cancelled.
namespace basalt::kube {

absl::Status ApiError(int http_code, absl::string_view reason, absl::string_view message,
                      absl::Duration retry_after = absl::ZeroDuration());

// How long the server asked us to wait; zero if it did not say.
absl::Duration RetryAfter(const absl::Status& status);

// Whether the object itself is wrong, so that sending it again is in vain: 422, or a 400 for a body that
// does not decode. Any other 400 may be a webhook's passing denial.
bool IsInvalidObject(const absl::Status& status);

// For the refusal of a request that held a secret. It leaves out the words of an admission policy or webhook,
// which may quote the request.
absl::Status WithoutEcho(const absl::Status& status);

// Whether a write that failed this way might have been carried out all the same.
bool OutcomeUnknown(const absl::Status& status);

// Whether the same request may well succeed a little later.
bool IsTransient(const absl::Status& status);

}  // namespace basalt::kube
