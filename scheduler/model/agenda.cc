#include "scheduler/model/agenda.h"

namespace basalt {
namespace {

bool Has(Changes changes, int kind) { return (changes & (1U << kind)) != 0; }

}  // namespace

void Agenda::Wake(Job& job) {
  Unpark(job);
  awake_.insert(&job);
}

void Agenda::Announce(Changes changes) {
  ++tick_;
  for (int kind = 0; kind < kChangeKinds; ++kind) {
    if (!Has(changes, kind)) continue;
    announced_at_[kind] = tick_;
    for (Job* job : std::exchange(listeners_[kind], {})) Wake(*job);
  }
}

void Agenda::AdvanceTo(absl::Time now) {
  while (next_timer() <= now) Wake(*timers_.begin()->second);
}

void Agenda::Forget(Job& job) {
  Unpark(job);
  awake_.erase(&job);
  // A table that once held a backlog would otherwise cost its full size to walk ever after.
  if (awake_.empty()) awake_ = {};
}

void Agenda::Park(Job& job, Trigger trigger, uint64_t seen) {
  for (int kind = 0; kind < kChangeKinds; ++kind) {
    if (Has(trigger.changes, kind) && announced_at_[kind] > seen) {
      Wake(job);
      return;
    }
  }
  Forget(job);
  if (trigger.changes == 0 && trigger.at == kNever) return;
  parked_.emplace(&job, trigger);
  for (int kind = 0; kind < kChangeKinds; ++kind) {
    if (Has(trigger.changes, kind)) listeners_[kind].insert(&job);
  }
  if (trigger.at != kNever) timers_.emplace(trigger.at, &job);
}

void Agenda::Unpark(Job& job) {
  const auto found = parked_.find(&job);
  if (found == parked_.end()) return;
  for (auto& listeners : listeners_) listeners.erase(&job);
  timers_.erase({found->second.at, &job});
  parked_.erase(found);
}

}  // namespace basalt
