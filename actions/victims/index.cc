#include "actions/victims/index.h"

#include <algorithm>
#include <ranges>

namespace basalt {
namespace {

// Adds up runs of tasks that ask the same, as most of a job's do.
class RequestSum {
 public:
  void Add(const Task& task) {
    if (shape_ != &task.shape() && run_ > 0) sum_ += shape_->requests.Times(std::exchange(run_, 0));
    shape_ = &task.shape();
    ++run_;
  }
  Resources Total() const { return run_ == 0 ? sum_ : sum_ + shape_->requests.Times(run_); }

 private:
  Resources sum_;
  const Shape* shape_ = nullptr;
  int64_t run_ = 0;
};

// A job's tasks as they could be taken at one time.
class Takeable {
 public:
  void Add(const Task& task, const VictimCost& cost, bool goes_alone) {
    whole_ += cost;
    all_.Add(task);
    if (first_node_ == nullptr || (task.node != first_node_ && task.node->name() < first_node_->name()))
      first_node_ = task.node;
    if (!goes_alone) return;
    singles_.Add(task);
    if (!cheapest_single_ || cost < *cheapest_single_) cheapest_single_ = cost;
  }

  Resources Total(bool goes_whole) const { return (goes_whole ? all_ : singles_).Total(); }

  std::optional<RankedJob> Rank(Job& job, bool goes_whole) const {
    if (first_node_ == nullptr || (!goes_whole && !cheapest_single_)) return std::nullopt;
    return RankedJob{cheapest_single_.value_or(whole_), first_node_, &job,
                     goes_whole ? std::optional(whole_) : std::nullopt};
  }

 private:
  VictimCost whole_;
  std::optional<VictimCost> cheapest_single_;
  RequestSum all_;
  RequestSum singles_;
  const Node* first_node_ = nullptr;
};

// A survey of the whole cluster spends most of its time waiting for memory.
void Prefetch(const Job& job) {
  for (const Task* task : job.tasks) {
    __builtin_prefetch(&task->state);
    __builtin_prefetch(&task->bound_at);
    __builtin_prefetch(&task->pod.shape);
    __builtin_prefetch(&task->pod.priority);
    __builtin_prefetch(&task->pod.started);
  }
}

void Replace(std::vector<RankedJob>& ranked, const std::optional<RankedJob>& before,
             const std::optional<RankedJob>& after) {
  if (before) ranked.erase(std::ranges::lower_bound(ranked, *before, std::less()));
  if (after) ranked.insert(std::ranges::lower_bound(ranked, *after, std::less()), *after);
}

}  // namespace

bool RankedJob::operator<(const RankedJob& other) const {
  if (cheapest < other.cheapest || other.cheapest < cheapest) return cheapest < other.cheapest;
  return first_node != other.first_node ? first_node->name() < other.first_node->name()
                                        : job->key < other.job->key;
}

void AddProtection(PreemptionFailure& failure, const Verdict& verdict, int pods) {
  auto& counts = failure.protections;
  auto known =
      std::ranges::find(counts, verdict.reason, [](const auto& entry) { return entry.first.reason; });
  if (known == counts.end()) {
    known = counts.emplace(known, verdict, 0);
    known->first.until = kNever;
  }
  if ((known->second += pods) == 0) counts.erase(known);
  failure.until = std::min(failure.until, verdict.until);
}

VictimIndex::Survey VictimIndex::SurveyJob(const VictimPolicy& policy, Job& job, bool with_vetoes) {
  const EvictionRules& rules = policy.rules();
  Survey survey{.assumed = job.count(TaskState::kPipelined) + job.count(TaskState::kAllocated)};
  Takeable now;
  Takeable later;
  PreemptionFailure vetoes;
  absl::Time whole_from = policy.MayGoWhole(job) ? absl::InfinitePast() : kNever;
  int needed_by_gang = 0;
  for (const Task* task : job.tasks) {
    if (!task->assigned()) continue;
    const Verdict verdict = with_vetoes ? rules.MayEvict(*task) : Verdict::Allow();
    if (!verdict.allowed()) {
      AddProtection(vetoes, verdict, 1);
      whole_from = std::max(whole_from, verdict.until);
      if (verdict.until == kNever) continue;
    }
    const bool goes_alone = !rules.KeepsGangs() || job.CanSpare(*task);
    const VictimCost cost = VictimCost::Of(rules, *task);
    for (const Task* dependent : rules.EndingWith(*task)) owners_[dependent->job].insert(&job);

    if (with_vetoes) later.Add(*task, cost, goes_alone);
    if (verdict.allowed()) {
      now.Add(*task, cost, goes_alone);
      needed_by_gang += static_cast<int>(!goes_alone);
    } else if (goes_alone) {
      survey.delayed.push_back({verdict.until, task->requests(), &job});
    }
  }
  const bool whole_now = whole_from == absl::InfinitePast();
  survey.now = now.Rank(job, whole_now);
  survey.later = later.Rank(job, whole_from != kNever);
  survey.evictable = now.Total(whole_now);
  if (!whole_now && whole_from != kNever)
    survey.delayed.push_back({whole_from, later.Total(true) - later.Total(false), &job});
  if (!whole_now && needed_by_gang > 0) AddProtection(vetoes, Verdict::Deny(kNeededByGang), needed_by_gang);
  survey.protections = std::move(vetoes.protections);
  return survey;
}

void VictimIndex::Count(Group& group, const Survey& survey, int sign) {
  group.evictable.Apply(survey.evictable, sign);
  group.assumed += sign * survey.assumed;
  for (const auto& [verdict, pods] : survey.protections)
    AddProtection(group.protections, verdict, sign * pods);
  const std::optional<RankedJob>& ranked = survey.later ? survey.later : survey.now;
  if (sign > 0 && ranked && ranked->whole)
    group.largest_whole = group.largest_whole.Max(ranked->job->allocated.total());
}

void VictimIndex::Build(const VictimPolicy& policy, const VictimGroup& source, Group& group) {
  // The next session builds it again, so the searches must be worth that.
  constexpr int64_t kJobsWorthOneBudget = 1000;
  budget_ += session_.tuning().search_budget / kJobsWorthOneBudget * std::ssize(*source.jobs);
  group.surveys.reserve(source.jobs->size());
  for (auto next = source.jobs->begin(); next != source.jobs->end();) {
    Job* job = *next++;
    if (next != source.jobs->end()) Prefetch(**next);
    const Survey& survey = group.surveys[job] = SurveyJob(policy, *job, group.with_vetoes);
    Count(group, survey, +1);
    if (survey.now) group.now.push_back(*survey.now);
    if (survey.later) group.later.push_back(*survey.later);
    group.delayed.insert(group.delayed.end(), survey.delayed.begin(), survey.delayed.end());
  }
  std::ranges::sort(group.now, std::less());
  std::ranges::sort(group.later, std::less());
  std::ranges::sort(group.delayed, {}, &Delayed::until);
}

void VictimIndex::Update(const VictimPolicy& policy, Job& job, bool is_member, Group& group) {
  Survey& known = group.surveys[&job];
  const Survey before =
      std::exchange(known, is_member ? SurveyJob(policy, job, group.with_vetoes) : Survey());
  Count(group, before, -1);
  Count(group, known, +1);
  Replace(group.now, before.now, known.now);
  Replace(group.later, before.later, known.later);
  if (!before.delayed.empty())
    std::erase_if(group.delayed, [&job](const Delayed& each) { return each.job == &job; });
  const auto middle = group.delayed.insert(group.delayed.end(), known.delayed.begin(), known.delayed.end());
  std::ranges::sort(middle, group.delayed.end(), {}, &Delayed::until);
  std::ranges::inplace_merge(group.delayed, middle, {}, &Delayed::until);
}

void VictimIndex::NoteChange(Job& job) {
  changed_.push_back(&job);
  if (const auto owners = owners_.find(&job); owners != owners_.end())
    changed_.insert(changed_.end(), owners->second.begin(), owners->second.end());
}

void VictimIndex::Prepare(const VictimPolicy& policy, bool with_vetoes) {
  std::ranges::sort(changed_);
  changed_.erase(std::ranges::unique(changed_).begin(), changed_.end());
  for (Job* job : std::exchange(changed_, {})) {
    const Queue::PriorityBucket& bucket = job->queue->buckets.at(job->priority);
    for (const auto* jobs : {&bucket.assigned, &bucket.elastic}) {
      if (const auto group = groups_.find(jobs); group != groups_.end())
        Update(policy, *job, jobs->contains(job), group->second);
    }
  }

  Amount pods = 0;
  for (const VictimGroup& source : policy.groups()) pods += source.queue != nullptr ? source.pods : 0;
  in_use_ = pods > 0 && pods >= session_.tuning().indexed_victims;
  if (!in_use_) return;
  CountFree();
  with_vetoes |= searches_++ > 0;
  for (const VictimGroup& source : policy.groups()) {
    const auto [entry, is_new] = groups_.try_emplace(source.jobs);
    if (!is_new && (entry->second.with_vetoes || !with_vetoes)) continue;
    Build(policy, source, entry->second = {.with_vetoes = with_vetoes});
  }
}

// Node by node, so that one that is overbooked does not hide what the others have.
void VictimIndex::CountFree() {
  const Cluster& cluster = session_.cluster();
  free_on_.resize(cluster.nodes().size());
  cluster.ForEachNodeChangedSince(std::exchange(nodes_version_, cluster.nodes_version()),
                                  [this](const Node& node) {
                                    free_.Subtract(free_on_[node.index]);
                                    free_.Add(free_on_[node.index] = node.Free(Horizon::kSoon));
                                  });
}

const std::vector<RankedJob>& VictimIndex::Ranked(const VictimPolicy& policy,
                                                  const VictimGroup& group) const {
  return policy.overlooks_delays() ? GroupOf(group).later : GroupOf(group).now;
}

bool VictimIndex::AnyWholeFitsTwice(const VictimPolicy& policy, const Resources& requests) const {
  const Resources twice = requests.Times(2);
  return std::ranges::any_of(policy.groups(), [&](const VictimGroup& group) {
    return !twice.FirstAbove(GroupOf(group).largest_whole);
  });
}

bool VictimIndex::AnyAssumed(const VictimPolicy& policy) const {
  return std::ranges::any_of(policy.groups(),
                             [this](const VictimGroup& group) { return GroupOf(group).assumed > 0; });
}

bool VictimIndex::AnyVictim(const VictimPolicy& policy) const {
  return std::ranges::any_of(policy.groups(),
                             [this](const VictimGroup& group) { return !GroupOf(group).now.empty(); });
}

std::optional<ResourceName> VictimIndex::Lacks(const VictimPolicy& policy, const Resources& needed) const {
  Resources lacking = needed.Excess(free_.total());
  for (auto group = policy.groups().begin(); group != policy.groups().end() && !lacking.empty(); ++group)
    lacking = lacking.Excess(GroupOf(*group).evictable.total());
  // Fewer pods have devices, so fewer ends wake a job that waits for those.
  const auto device =
      lacking.FindFirst([](const ResourceName& name, Amount /*amount*/) { return IsDevice(name); });
  return device ? device : lacking.FirstAbove({});
}

absl::Time VictimIndex::EnoughAt(const VictimPolicy& policy, const Resources& needed) const {
  Resources lacking = needed.Excess(free_.total());
  std::vector<absl::Span<const Delayed>> delayed;  // A heap, by the first of each.
  for (const VictimGroup& source : policy.groups()) {
    if (lacking.empty()) break;
    const Group& group = GroupOf(source);
    lacking = lacking.Excess(group.evictable.total());
    if (!group.delayed.empty()) delayed.emplace_back(group.delayed);
  }
  const auto until = [](absl::Span<const Delayed> each) { return each.front().until; };
  std::ranges::make_heap(delayed, std::greater(), until);
  absl::Time time = session_.now();
  while (!lacking.empty() && !delayed.empty()) {
    std::ranges::pop_heap(delayed, std::greater(), until);
    time = delayed.back().front().until;
    lacking = lacking.Excess(delayed.back().front().requests);
    delayed.back().remove_prefix(1);
    if (delayed.back().empty()) {
      delayed.pop_back();
    } else {
      std::ranges::push_heap(delayed, std::greater(), until);
    }
  }
  return lacking.empty() ? time : kNever;
}

void VictimIndex::AddProtections(const VictimPolicy& policy, PreemptionFailure& failure) const {
  for (const VictimGroup& source : policy.groups()) {
    const Group& group = GroupOf(source);
    for (const auto& [verdict, pods] : group.protections.protections) AddProtection(failure, verdict, pods);
    if (!group.delayed.empty()) failure.until = std::min(failure.until, group.delayed.front().until);
  }
}

}  // namespace basalt
