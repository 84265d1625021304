#include "scheduler/kube/errors.h"

#include <algorithm>

#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace basalt::kube {
namespace {

constexpr absl::string_view kRetryAfterPayload = "basalt.sh/retry-after";
constexpr absl::string_view kInvalidObjectPayload = "basalt.sh/invalid-object";
// One wrong header from a proxy must not park a watch for hours.
constexpr absl::Duration kLongestRetryAfter = absl::Minutes(1);

absl::StatusCode CodeOf(int http_code, absl::string_view reason) {
  switch (http_code) {
    case 401:
      return absl::StatusCode::kUnauthenticated;
    case 403:
      return absl::StatusCode::kPermissionDenied;
    case 404:
      return absl::StatusCode::kNotFound;
    case 409:
      return reason == "AlreadyExists" ? absl::StatusCode::kAlreadyExists : absl::StatusCode::kAborted;
    case 410:
      return absl::StatusCode::kOutOfRange;
    case 429:
      return absl::StatusCode::kResourceExhausted;
    default:
      return http_code / 100 == 4 ? absl::StatusCode::kInvalidArgument : absl::StatusCode::kInternal;
  }
}

// The API server answers a wrong type, or an unknown field under strict validation, with 400 as a webhook's
// denial does. Only the wording tells them apart: `Pod in version "v1" cannot be handled as a Pod: ...`.
bool IsUndecodable(int http_code, absl::string_view message) {
  const absl::string_view after_kind = message.substr(std::min(message.find(' '), message.size()));
  return http_code == 400 && absl::StartsWith(after_kind, " in version \"") &&
         absl::StrContains(after_kind, "\" cannot be handled as a ");
}

}  // namespace

absl::Status ApiError(int http_code, absl::string_view reason, absl::string_view message,
                      absl::Duration retry_after) {
  absl::Status status(CodeOf(http_code, reason),
                      message.empty() ? absl::StrCat("HTTP ", http_code) : std::string(message));
  if (http_code == 422 || IsUndecodable(http_code, message))
    status.SetPayload(kInvalidObjectPayload, absl::Cord());
  if (retry_after > absl::ZeroDuration()) {
    status.SetPayload(kRetryAfterPayload,
                      absl::Cord(absl::FormatDuration(std::min(retry_after, kLongestRetryAfter))));
  }
  return status;
}

absl::Duration RetryAfter(const absl::Status& status) {
  absl::Duration wait;
  if (const auto payload = status.GetPayload(kRetryAfterPayload)) {
    absl::ParseDuration(std::string(*payload), &wait);
  }
  return wait;
}

bool IsInvalidObject(const absl::Status& status) {
  return status.GetPayload(kInvalidObjectPayload).has_value();
}

absl::Status WithoutEcho(const absl::Status& status) {
  constexpr absl::string_view kVerdict = " denied";  // Kubernetes puts it between the judge and its words.
  const size_t at = status.message().find(kVerdict);
  if (at == absl::string_view::npos) return status;
  return {status.code(), absl::StrCat(status.message().substr(0, at), " denied the request")};
}

bool OutcomeUnknown(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) || absl::IsCancelled(status) ||
         absl::IsInternal(status);
}

bool IsTransient(const absl::Status& status) {
  return OutcomeUnknown(status) || absl::IsResourceExhausted(status) || absl::IsUnauthenticated(status);
}

}  // namespace basalt::kube
