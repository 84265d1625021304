#include "scheduler/model/scheduling_queue.h"

namespace basalt {
namespace {

bool Has(ClusterEvents changes, int kind) { return (changes & (1U << kind)) != 0; }

}  // namespace

void SchedulingQueue::Activate(Job& job) {
  RemoveUnschedulable(job);
  active_.insert(&job);
}

void SchedulingQueue::Broadcast(ClusterEvents changes, const Resources* freed) {
  if ((changes & kResourcesFreed) != 0) {
    for (auto& [resource, classes] : searches_lacking_) {
      if (classes.empty() || (freed != nullptr && (*freed)[resource] == 0)) continue;
      for (EquivalenceClass* equivalence_class : std::exchange(classes, {}))
        MarkSearchForReview(*equivalence_class);
    }
    absl::erase_if(searches_lacking_, [](const auto& entry) { return entry.second.empty(); });
  }
  resources_freed_ |= (changes & kResourcesFreed) != 0;
  review_searches_ |= (changes & ~(kResourcesWanted | kAnnotated)) != 0;
  for (int kind = 0; kind < kEventKinds; ++kind) {
    if (!Has(changes, kind)) continue;
    if (!search_listeners_[kind].empty()) {
      for (EquivalenceClass* equivalence_class : std::exchange(search_listeners_[kind], {}))
        MarkSearchForReview(*equivalence_class);
    }
    if (listeners_[kind].empty()) continue;
    for (EquivalenceClass* equivalence_class : std::exchange(listeners_[kind], {}))
      MarkWoken(*equivalence_class);
  }
}

void SchedulingQueue::AdvanceTo(absl::Time now) {
  while (FirstOf(timers_) <= now) MarkWoken(*timers_.begin()->second);
  while (FirstOf(search_timers_) <= now) MarkSearchDue(*search_timers_.begin()->second);
  ++round_;
}

void SchedulingQueue::ReviewSearches(absl::FunctionRef<bool(const Job&)> may_succeed) {
  if (!std::exchange(review_searches_, false) || searches_to_review_.empty()) return;
  absl::erase_if(searches_to_review_, [&](EquivalenceClass* equivalence_class) {
    if (!may_succeed(*equivalence_class->members.begin()->job)) return false;
    MarkSearchDue(*equivalence_class);
    return true;
  });
}

int SchedulingQueue::WakeDueSearches(int most) {
  int woken = 0;
  for (; woken < most && !due_searches_.empty(); ++woken) MarkWoken(*due_searches_.begin()->second);
  return woken;
}

bool SchedulingQueue::TakeUnschedulable(const Job& job) {
  const auto membership = unschedulable_.find(&job);
  if (membership == unschedulable_.end()) return false;
  const SharedClass equivalence_class = membership->second.equivalence_class;
  if (equivalence_class->members.begin()->job != &job) return false;
  if (!equivalence_class->listening && woken_.erase(equivalence_class.get()) == 0) return false;
  StopListening(*equivalence_class);
  TakeRepresentative(*equivalence_class);
  return true;
}

void SchedulingQueue::WakeIfListening(const Job& job) {
  EquivalenceClass& equivalence_class = *unschedulable_.at(&job).equivalence_class;
  if (equivalence_class.listening) MarkWoken(equivalence_class);
}

void SchedulingQueue::Forget(Job& job) {
  RemoveUnschedulable(job);
  active_.erase(&job);
  reported_.erase(&job);
}

std::vector<Job*> SchedulingQueue::TakeActive() {
  // A table that once had a backlog would cost its full size to walk ever after, so it is not kept.
  const absl::flat_hash_set<Job*> active = std::exchange(active_, {});
  std::vector<Job*> jobs(active.begin(), active.end());
  for (const EquivalenceClass* equivalence_class : std::exchange(woken_, {}))
    jobs.push_back(&TakeRepresentative(*equivalence_class));
  return jobs;
}

void SchedulingQueue::AddUnschedulable(Job& job, WaitCondition condition, absl::Time queued_since) {
  SharedClass equivalence_class;
  if (const auto represented = represented_.find(&job);
      represented != represented_.end() && represented->second->condition == condition)
    equivalence_class = std::move(represented_.extract(represented).mapped());
  ActivateEquivalents(job);
  if (condition.hint == QueueingHint{} && condition.search_hint == QueueingHint{} && condition.shapes.empty())
    return;

  if (const auto equivalents =
          condition.signature ? classes_by_condition_.find(condition) : classes_by_condition_.end();
      equivalents != classes_by_condition_.end()) {
    equivalence_class =
        equivalence_class ? Merge(std::move(equivalence_class), equivalents->second) : equivalents->second;
  }
  if (!equivalence_class) equivalence_class = std::make_shared<EquivalenceClass>(std::move(condition));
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

std::vector<Job*> SchedulingQueue::WaitingFor(absl::FunctionRef<bool(const Shape&)> fits) const {
  std::vector<Job*> jobs;
  for (const auto& [shape, classes] : waiting_for_resources_) {
    if (!fits(*shape)) continue;
    for (const EquivalenceClass* equivalence_class : classes)
      jobs.push_back(equivalence_class->members.begin()->job);
  }
  return jobs;
}

void SchedulingQueue::NoteOffered(uint64_t nodes_version) {
  resources_freed_ = false;
  offered_version_ = nodes_version;
}

void SchedulingQueue::Listen(const SharedClass& equivalence_class) {
  const WaitCondition& condition = equivalence_class->condition;
  equivalence_class->listening = true;
  if (condition.signature) classes_by_condition_.emplace(condition, equivalence_class);
  for (int kind = 0; kind < kEventKinds; ++kind) {
    if (Has(condition.hint.changes, kind)) listeners_[kind].insert(equivalence_class.get());
    if (Has(condition.search_hint.changes, kind)) search_listeners_[kind].insert(equivalence_class.get());
  }
  if (condition.search_lacks) searches_lacking_[*condition.search_lacks].insert(equivalence_class.get());
  if (condition.search_hint.at == absl::InfinitePast()) {
    MarkSearchDue(*equivalence_class);
  } else if (condition.search_hint.at != kNever) {
    search_timers_.emplace(condition.search_hint.at, equivalence_class.get());
  }
  if (condition.hint.at != kNever) timers_.emplace(condition.hint.at, equivalence_class.get());
  for (const auto& shape : condition.shapes)
    waiting_for_resources_[shape.get()].insert(equivalence_class.get());
}

void SchedulingQueue::StopListening(EquivalenceClass& equivalence_class) {
  if (!std::exchange(equivalence_class.listening, false)) return;
  const WaitCondition& condition = equivalence_class.condition;
  if (condition.signature) classes_by_condition_.erase(condition);
  for (int kind = 0; kind < kEventKinds; ++kind) {
    if (Has(condition.hint.changes, kind)) listeners_[kind].erase(&equivalence_class);
  }
  if (equivalence_class.search_turn) {
    due_searches_.erase({*std::exchange(equivalence_class.search_turn, std::nullopt), &equivalence_class});
  } else if (searches_to_review_.erase(&equivalence_class) == 0) {
    StopListeningForSearch(equivalence_class);
  }
  timers_.erase({condition.hint.at, &equivalence_class});
  for (const auto& shape : condition.shapes) {
    auto& classes = waiting_for_resources_[shape.get()];
    classes.erase(&equivalence_class);
    if (classes.empty()) waiting_for_resources_.erase(shape.get());
  }
}

void SchedulingQueue::StopListeningForSearch(EquivalenceClass& equivalence_class) {
  const QueueingHint& hint = equivalence_class.condition.search_hint;
  for (int kind = 0; kind < kEventKinds; ++kind) {
    if (Has(hint.changes, kind)) search_listeners_[kind].erase(&equivalence_class);
  }
  search_timers_.erase({hint.at, &equivalence_class});
  if (const std::optional<ResourceName>& lacks = equivalence_class.condition.search_lacks) {
    if (const auto found = searches_lacking_.find(*lacks); found != searches_lacking_.end())
      found->second.erase(&equivalence_class);
  }
}

void SchedulingQueue::MarkSearchForReview(EquivalenceClass& equivalence_class) {
  StopListeningForSearch(equivalence_class);
  searches_to_review_.insert(&equivalence_class);
  review_searches_ = true;
}

void SchedulingQueue::MarkSearchDue(EquivalenceClass& equivalence_class) {
  StopListeningForSearch(equivalence_class);
  const auto& [queued_since, created, job] = *equivalence_class.members.begin();
  if (job->search_due_in == 0) job->search_due_in = round_;
  equivalence_class.search_turn = {job->search_due_in, -int64_t{job->priority}, queued_since, created,
                                   job->key};
  due_searches_.emplace(*equivalence_class.search_turn, &equivalence_class);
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

// The smaller joins the larger, so a class that is woken often is not walked each time.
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
