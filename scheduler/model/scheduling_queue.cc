#include "scheduler/model/scheduling_queue.h"

namespace basalt {
namespace {

bool Has(ClusterEvents changes, int kind) { return (changes & (1U << kind)) != 0; }

}  // namespace

void SchedulingQueue::Activate(Job& job) {
  RemoveUnschedulable(job);
  active_.insert(&job);
}

void SchedulingQueue::Broadcast(ClusterEvents changes) {
  resources_freed_ |= (changes & kResourcesFreed) != 0;
  for (int kind = 0; kind < kEventKinds; ++kind) {
    if (!Has(changes, kind) || listeners_[kind].empty()) continue;
    for (EquivalenceClass* equivalence_class : std::exchange(listeners_[kind], {}))
      MarkWoken(*equivalence_class);
  }
}

void SchedulingQueue::AdvanceTo(absl::Time now) {
  while (next_timer() <= now) MarkWoken(*timers_.begin()->second);
}

void SchedulingQueue::Forget(Job& job) {
  RemoveUnschedulable(job);
  active_.erase(&job);
  reported_.erase(&job);
}

std::vector<Job*> SchedulingQueue::TakeActive() {
  // A table that once pipelined a backlog would cost its full size to walk ever after, so it is not kept.
  const absl::flat_hash_set<Job*> active = std::exchange(active_, {});
  std::vector<Job*> jobs(active.begin(), active.end());
  for (const EquivalenceClass* equivalence_class : std::exchange(woken_, {}))
    jobs.push_back(&TakeRepresentative(*equivalence_class));
  return jobs;
}

void SchedulingQueue::AddUnschedulable(Job& job, WaitCondition rest, absl::Time queued_since) {
  SharedClass equivalence_class;
  if (const auto represented = represented_.find(&job);
      represented != represented_.end() && represented->second->rest == rest)
    equivalence_class = std::move(represented_.extract(represented).mapped());
  ActivateEquivalents(job);
  if (rest.hint == QueueingHint{} && rest.shapes.empty()) return;

  if (const auto equivalents =
          rest.signature ? classes_by_condition_.find(rest) : classes_by_condition_.end();
      equivalents != classes_by_condition_.end()) {
    equivalence_class =
        equivalence_class ? Merge(std::move(equivalence_class), equivalents->second) : equivalents->second;
  }
  if (!equivalence_class) equivalence_class = std::make_shared<EquivalenceClass>(std::move(rest));
  const Member member{queued_since, job.group ? job.group->created : queued_since, &job};
  equivalence_class->members.insert(member);
  if (!equivalence_class->listening) Listen(equivalence_class);
  unschedulable_.emplace(&job, Membership{std::move(equivalence_class), member});
}

const Job* SchedulingQueue::NextEquivalent(const Job& representative) const {
  const auto represented = represented_.find(&representative);
  return represented == represented_.end() ? nullptr : represented->second->members.begin()->job;
}

Job& SchedulingQueue::TakeNextEquivalent(const Job& representative) {
  return TakeRepresentative(*represented_.extract(&representative).mapped());
}

void SchedulingQueue::ActivateEquivalents(const Job& representative) {
  const auto represented = represented_.extract(&representative);
  while (represented && !represented.mapped()->members.empty())
    Activate(*represented.mapped()->members.begin()->job);
}

std::optional<uint64_t> SchedulingQueue::unoffered_since() const {
  return resources_freed_ && !waiting_for_resources_.empty() ? std::optional(offered_version_) : std::nullopt;
}

void SchedulingQueue::OfferFreedResources(absl::FunctionRef<bool(const Shape&)> fits) {
  std::vector<EquivalenceClass*> helped;
  for (const auto& [shape, classes] : waiting_for_resources_) {
    if (fits(*shape)) helped.insert(helped.end(), classes.begin(), classes.end());
  }
  for (EquivalenceClass* equivalence_class : helped) MarkWoken(*equivalence_class);
}

void SchedulingQueue::NoteOffered(uint64_t nodes_version) {
  resources_freed_ = false;
  offered_version_ = nodes_version;
}

void SchedulingQueue::Listen(const SharedClass& equivalence_class) {
  const WaitCondition& rest = equivalence_class->rest;
  equivalence_class->listening = true;
  if (rest.signature) classes_by_condition_.emplace(rest, equivalence_class);
  for (int kind = 0; kind < kEventKinds; ++kind) {
    if (Has(rest.hint.changes, kind)) listeners_[kind].insert(equivalence_class.get());
  }
  if (rest.hint.at != kNever) timers_.emplace(rest.hint.at, equivalence_class.get());
  for (const auto& shape : rest.shapes) waiting_for_resources_[shape.get()].insert(equivalence_class.get());
}

void SchedulingQueue::StopListening(EquivalenceClass& equivalence_class) {
  if (!std::exchange(equivalence_class.listening, false)) return;
  const WaitCondition& rest = equivalence_class.rest;
  if (rest.signature) classes_by_condition_.erase(rest);
  for (auto& listeners : listeners_) listeners.erase(&equivalence_class);
  timers_.erase({rest.hint.at, &equivalence_class});
  for (const auto& shape : rest.shapes) {
    auto& classes = waiting_for_resources_[shape.get()];
    classes.erase(&equivalence_class);
    if (classes.empty()) waiting_for_resources_.erase(shape.get());
  }
}

void SchedulingQueue::MarkWoken(EquivalenceClass& equivalence_class) {
  StopListening(equivalence_class);
  woken_.insert(&equivalence_class);
}

Job& SchedulingQueue::TakeRepresentative(const EquivalenceClass& equivalence_class) {
  Job& representative = *equivalence_class.members.begin()->job;
  if (equivalence_class.members.size() > 1)
    represented_.emplace(&representative, unschedulable_.at(&representative).equivalence_class);
  RemoveUnschedulable(representative);
  return representative;
}

// The smaller joins the larger, so a class that is stirred often is not walked each time.
SchedulingQueue::SharedClass SchedulingQueue::Merge(SharedClass a, SharedClass b) {
  if (a->members.size() < b->members.size()) std::swap(a, b);
  StopListening(*b);
  for (const Member& member : b->members) unschedulable_.at(member.job).equivalence_class = a;
  a->members.merge(b->members);
  return a;
}

void SchedulingQueue::RemoveUnschedulable(const Job& job) {
  const auto membership = unschedulable_.extract(&job);
  if (!membership) return;
  EquivalenceClass& equivalence_class = *membership.mapped().equivalence_class;
  equivalence_class.members.erase(membership.mapped().member);
  if (!equivalence_class.members.empty()) return;
  StopListening(equivalence_class);
  woken_.erase(&equivalence_class);
}

}  // namespace basalt
