#include "scheduler/controllers/reconcile_state.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/kube/errors.h"
#include "scheduler/kube/watch/wire_format.h"

namespace basalt {

bool ReconcileState::IsNewVersion(const std::string& version) {
  const auto own = std::ranges::find(own_versions_, version);
  const bool is_new = own == own_versions_.end();
  own_versions_.erase(own_versions_.begin(), is_new ? own : own + 1);
  if (is_new) outdated = false;
  return is_new;
}

void ReconcileState::OnStatusWritten(const std::string& sent, const kube::Reply& reply,
                                     std::string& current) {
  queued = true;
  if (current != sent) return;  // The watch was faster than the answer.
  if (!reply.ok()) {
    outdated = absl::IsAborted(reply.status());
  } else if (current = kube::VersionOf(*reply); current != sent) {
    own_versions_.push_back(current);
  }
}

void ReconcileState::WakeAt(Loop& loop, absl::Time time, std::function<void()> wake) {
  if (time >= alarm_) return;
  const absl::Time now = absl::Now();
  // The loop's timers do not follow the wall clock when that is set.
  alarm_ = std::min(time, now + absl::Minutes(1));
  loop.After(alarm_ - now, [weak = weak_from_this(), set = alarm_, wake = std::move(wake)] {
    const std::shared_ptr<ReconcileState> self = weak.lock();
    if (!self || self->alarm_ != set) return;
    self->alarm_ = absl::InfiniteFuture();
    wake();
  });
}

std::vector<jobs::KubeEvent> ReconcileState::NotYetReported(std::vector<jobs::KubeEvent> persistent_events) {
  const std::vector<jobs::KubeEvent> before = std::exchange(reported_, persistent_events);
  std::erase_if(persistent_events,
                [&before](const jobs::KubeEvent& event) { return std::ranges::count(before, event) > 0; });
  return persistent_events;
}

absl::Duration PauseAfter(const absl::Status& failure, const kube::Resource& resource,
                          const kube::ObjectKey& key, kube::Backoff& backoff) {
  if (absl::IsAborted(failure)) return absl::ZeroDuration();
  log::Write(
      kube::IsTransient(failure) || absl::IsNotFound(failure) ? log::Level::kDebug : log::Level::kWarning,
      absl::StrFormat("cannot update the status of %s %s: %s", resource.kind, key.ToString(),
                      failure.message()));
  return kube::Jittered(backoff.Next());
}

void RecordEvents(EventRecorder& recorder, const kube::Resource& resource, const kube::ObjectId& id,
                  const std::vector<jobs::KubeEvent>& events) {
  for (const jobs::KubeEvent& event : events) {
    log::Write(event.warning ? log::Level::kInfo : log::Level::kDebug,
               absl::StrFormat("%s %s: %s: %s", resource.kind, id.ToString(), event.reason, event.message));
    recorder.Record({resource,
                     {id.ns, id.name},
                     id.uid,
                     event.warning ? kube::Event::Type::kWarning : kube::Event::Type::kNormal,
                     event.reason,
                     event.message});
  }
}

}  // namespace basalt
