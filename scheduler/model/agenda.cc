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
  room_freed_ |= (changes & kRoomFreed) != 0;
  for (int kind = 0; kind < kChangeKinds; ++kind) {
    if (!Has(changes, kind) || listeners_[kind].empty()) continue;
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

void Agenda::Park(Job& job, Trigger trigger, Shapes shapes) {
  Unpark(job);
  if (trigger.changes == 0 && trigger.at == kNever && shapes.empty()) return;
  for (const auto& shape : shapes) seeking_room_[shape.get()].insert(&job);
  parked_.emplace(&job, Rest{trigger, std::move(shapes)});
  for (int kind = 0; kind < kChangeKinds; ++kind) {
    if (Has(trigger.changes, kind)) listeners_[kind].insert(&job);
  }
  if (trigger.at != kNever) timers_.emplace(trigger.at, &job);
}

std::optional<uint64_t> Agenda::unoffered_room() const {
  return room_freed_ && !seeking_room_.empty() ? std::optional(offered_version_) : std::nullopt;
}

void Agenda::OfferRoom(absl::FunctionRef<bool(const Shape&)> has_room) {
  std::vector<Job*> helped;
  for (const auto& [shape, jobs] : seeking_room_) {
    if (has_room(*shape)) helped.insert(helped.end(), jobs.begin(), jobs.end());
  }
  for (Job* job : helped) Wake(*job);
}

void Agenda::NoteRoomOffered(uint64_t nodes_version) {
  room_freed_ = false;
  offered_version_ = nodes_version;
}

void Agenda::Unpark(Job& job) {
  const auto found = parked_.find(&job);
  if (found == parked_.end()) return;
  for (auto& listeners : listeners_) listeners.erase(&job);
  timers_.erase({found->second.trigger.at, &job});
  for (const auto& shape : found->second.shapes) {
    auto& jobs = seeking_room_[shape.get()];
    jobs.erase(&job);
    if (jobs.empty()) seeking_room_.erase(shape.get());
  }
  parked_.erase(found);
}

}  // namespace basalt
