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
    for (Crowd* crowd : std::exchange(listeners_[kind], {})) Stir(*crowd);
  }
}

void Agenda::AdvanceTo(absl::Time now) {
  while (next_timer() <= now) Stir(*timers_.begin()->second);
}

void Agenda::Forget(Job& job) {
  Unpark(job);
  awake_.erase(&job);
  reported_.erase(&job);
}

std::vector<Job*> Agenda::TakeAwake() {
  // A table that once held a backlog would cost its full size to walk ever after, so it is not kept.
  const absl::flat_hash_set<Job*> awake = std::exchange(awake_, {});
  std::vector<Job*> jobs(awake.begin(), awake.end());
  for (const Crowd* crowd : std::exchange(stirred_, {})) jobs.push_back(&TakeLeader(*crowd));
  return jobs;
}

void Agenda::Park(Job& job, Rest rest, absl::Time in_line_since) {
  SharedCrowd crowd;
  if (const auto led = led_.find(&job); led != led_.end() && led->second->rest == rest)
    crowd = std::move(led_.extract(led).mapped());
  WakeFollowers(job);
  if (rest.trigger == Trigger{} && rest.shapes.empty()) return;

  if (const auto twins = rest.likeness ? open_to_twins_.find(rest) : open_to_twins_.end();
      twins != open_to_twins_.end()) {
    crowd = crowd ? Merge(std::move(crowd), twins->second) : twins->second;
  }
  if (!crowd) crowd = std::make_shared<Crowd>(std::move(rest));
  const Member member{in_line_since, job.group ? job.group->created : in_line_since, &job};
  crowd->members.insert(member);
  if (!crowd->listening) Listen(crowd);
  parked_.emplace(&job, Spot{std::move(crowd), member});
}

const Job* Agenda::FollowerOf(const Job& leader) const {
  const auto led = led_.find(&leader);
  return led == led_.end() ? nullptr : led->second->members.begin()->job;
}

Job& Agenda::PassLead(const Job& leader) { return TakeLeader(*led_.extract(&leader).mapped()); }

void Agenda::WakeFollowers(const Job& leader) {
  const auto led = led_.extract(&leader);
  while (led && !led.mapped()->members.empty()) Wake(*led.mapped()->members.begin()->job);
}

std::optional<uint64_t> Agenda::unoffered_room() const {
  return room_freed_ && !seeking_room_.empty() ? std::optional(offered_version_) : std::nullopt;
}

void Agenda::OfferRoom(absl::FunctionRef<bool(const Shape&)> has_room) {
  std::vector<Crowd*> helped;
  for (const auto& [shape, crowds] : seeking_room_) {
    if (has_room(*shape)) helped.insert(helped.end(), crowds.begin(), crowds.end());
  }
  for (Crowd* crowd : helped) Stir(*crowd);
}

void Agenda::NoteRoomOffered(uint64_t nodes_version) {
  room_freed_ = false;
  offered_version_ = nodes_version;
}

void Agenda::Listen(const SharedCrowd& crowd) {
  const Rest& rest = crowd->rest;
  crowd->listening = true;
  if (rest.likeness) open_to_twins_.emplace(rest, crowd);
  for (int kind = 0; kind < kChangeKinds; ++kind) {
    if (Has(rest.trigger.changes, kind)) listeners_[kind].insert(crowd.get());
  }
  if (rest.trigger.at != kNever) timers_.emplace(rest.trigger.at, crowd.get());
  for (const auto& shape : rest.shapes) seeking_room_[shape.get()].insert(crowd.get());
}

void Agenda::StopListening(Crowd& crowd) {
  if (!std::exchange(crowd.listening, false)) return;
  const Rest& rest = crowd.rest;
  if (rest.likeness) open_to_twins_.erase(rest);
  for (auto& listeners : listeners_) listeners.erase(&crowd);
  timers_.erase({rest.trigger.at, &crowd});
  for (const auto& shape : rest.shapes) {
    auto& crowds = seeking_room_[shape.get()];
    crowds.erase(&crowd);
    if (crowds.empty()) seeking_room_.erase(shape.get());
  }
}

void Agenda::Stir(Crowd& crowd) {
  StopListening(crowd);
  stirred_.insert(&crowd);
}

Job& Agenda::TakeLeader(const Crowd& crowd) {
  Job& leader = *crowd.members.begin()->job;
  if (crowd.members.size() > 1) led_.emplace(&leader, parked_.at(&leader).crowd);
  Unpark(leader);
  return leader;
}

// The smaller joins the larger, so a crowd that is stirred often is not walked each time.
Agenda::SharedCrowd Agenda::Merge(SharedCrowd a, SharedCrowd b) {
  if (a->members.size() < b->members.size()) std::swap(a, b);
  StopListening(*b);
  for (const Member& member : b->members) parked_.at(member.job).crowd = a;
  a->members.merge(b->members);
  return a;
}

void Agenda::Unpark(const Job& job) {
  const auto spot = parked_.extract(&job);
  if (!spot) return;
  Crowd& crowd = *spot.mapped().crowd;
  crowd.members.erase(spot.mapped().member);
  if (!crowd.members.empty()) return;
  StopListening(crowd);
  stirred_.erase(&crowd);
}

}  // namespace basalt
