#include "scheduler/controllers/job/tracked_job.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/kube/errors.h"

namespace basalt {

void Chore::Fail(const char* reason, absl::string_view what, const absl::Status& failure) {
  const absl::Time now = absl::Now();
  if (now >= not_before) not_before = now + kube::Jittered(backoff.Next());
  const std::string message = absl::StrCat("cannot ", what, ": ", failure.message());
  log::Debug("%s", message);
  if (kube::IsTransient(failure) || absl::IsAborted(failure)) return;
  // The first of a kind stands for all, or each pod's would be an event.
  const bool invalid = kube::IsInvalidObject(failure);
  if (!obstacle || obstacle->invalid != invalid || obstacle->note.reason != reason) {
    obstacle = {{reason, message, true}, now, invalid};
  }
}

void Chore::Forgive() {
  backoff.Reset();
  not_before = absl::InfinitePast();
  obstacle.reset();
}

void TrackedJob::StartAfresh() {
  creating.Forgive();
  observed.flink = {};
}

}  // namespace basalt
