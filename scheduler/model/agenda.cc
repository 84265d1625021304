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
  for (int kind = 0; kind < kChangeKinds; ++kind) {
    if (!Has(changes, kind)) continue;
    for (Job* job : std::exchange(listeners_[kind], {})) Wake(*job);
  }
}

void Agenda::AdvanceTo(absl::Time now) {
  while (next_timer() <= now) Wake(*timers_.begin()->second);
}

void Agenda::Forget(Job& job) {
  Unpark(job);
  awake_.erase(&job);
  reported_.erase(&job);
}

std::vector<Job*> Agenda::TakeAwake() {
  // A table that once held a backlog would cost its full size to walk ever after, so it is not kept.
  const absl::flat_hash_set<Job*> awake = std::exchange(awake_, {});
  return {awake.begin(), awake.end()};
}

void Agenda::Park(Job& job, Trigger trigger) {
  Unpark(job);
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
