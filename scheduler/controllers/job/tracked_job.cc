#include "scheduler/controllers/job/tracked_job.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/kube/errors.h"

namespace basalt {

void RetriedOperation::Fail(const char* reason, absl::string_view what, const absl::Status& failure) {
  const absl::Time now = absl::Now();
  if (now >= not_before) not_before = now + kube::Jittered(backoff.Next());
  const std::string message = absl::StrCat("cannot ", what, ": ", failure.message());
  log::Debug("%s", message);
  if (kube::IsTransient(failure) || absl::IsAborted(failure)) return;
  // Keep only the first error of a kind, or every pod would raise an event.
  const bool invalid = kube::IsInvalidObject(failure);
  if (!write_error || write_error->invalid != invalid || write_error->event.reason != reason) {
    write_error = {{reason, message, true}, now, invalid};
  }
}

void RetriedOperation::Forget() {
  backoff.Reset();
  not_before = absl::InfinitePast();
  write_error.reset();
}

void TrackedJob::StartAfresh() {
  pod_creation.Forget();
  observed.flink = {};
}

}  // namespace basalt
