// Gives a queue its share back, by evicting from queues that have more than theirs.
//
// The preemptor's queue never ends above its share, so nothing can be reclaimed from it in return, and each
// eviction lowers what some queue has in excess: it cannot loop.
#include <algorithm>

#include "actions/gang/turns.h"
#include "actions/victims/pool.h"
#include "actions/victims/search.h"
#include "scheduler/session/action.h"
#include "scheduler/session/nodes/filter_results.h"
#include "scheduler/session/reservations/pipelined.h"

namespace basalt {
namespace {

bool Reclaims(const Session& session) { return !session.profile().hooks().reclaim_rules.empty(); }

// A gang reclaims as a whole, so a launcher with no GPU may come along with its workers.
bool ClaimsAsGang(const Framework& rules, const Job& job) {
  return rules.PlacesTogether(job) && job.Missing() > 0;
}

// Whether the task could run on some node without taking its queue over its share of that node's flavors.
bool HasShareOnSomeNode(const Session& session, const Task& task) {
  const Queue& queue = *task.job->queue;
  const auto is_used_up = [&](const std::pair<ResourceName, ResourceName>& each) {
    const auto& [resource, flavor] = each;
    const Amount amount = task.requests()[resource];
    return amount > 0 && SaturatingAdd(queue.usage.Taken(flavor, Horizon::kSoon), amount) >
                             session.framework().UncappedDeserved(queue, flavor);
  };
  absl::flat_hash_map<ResourceName, bool> has_share;  // By first flavor, which stands for the others.
  return std::ranges::any_of(session.cluster().nodes(), [&](const auto& node) {
    const auto& flavors = node->info.flavors;
    if (!node->present || flavors.empty()) return node->present;
    const auto [known, is_new] = has_share.try_emplace(flavors.front().second);
    if (is_new) known->second = std::ranges::none_of(flavors, is_used_up);
    if (!known->second) return false;
    const Refusal refusal = FilterNode(session.profile().hooks(), task.shape(), *node, Horizon::kSoon);
    return !refusal || refusal.eviction_helps;
  });
}

// What the waiting tasks ask for, and one of each resource that a node may charge them beyond that.
Resources Wanted(const Job& job) {
  Resources wanted = job.waiting.total();
  for (const Task* task : job.tasks) {
    if (task->state == TaskState::kWaiting && !task->shape().possible_charges.empty())
      wanted = wanted.Max(task->shape().possible_charges);
  }
  return wanted;
}

class ReclaimPolicy final : public VictimPolicy {
 public:
  // `needs` is what the job is known to need beyond what it has.
  ReclaimPolicy(const Session& session, const Job& job, bool whole_gangs, const Resources& needs,
                absl::Span<Job* const> draining = {})

      : VictimPolicy(session, EvictionCause::kReclaim, whole_gangs),
        framework_(session.framework()),
        queue_(*job.queue),
        draining_(draining),
        wanted_(Wanted(job)),
        as_gang_(ClaimsAsGang(framework_, job)),
        reclaims_(Reclaims(session)),
        over_share_(framework_.CheckQuota(queue_, needs, QuotaLevel::kDeserved, Horizon::kSoon)) {
    for (const auto& [name, queue] : session.cluster().queues()) {
      if (queue.get() == &queue_ || !JudgeQueue(*queue).allowed()) continue;
      for (const auto& [priority, bucket] : queue->buckets) {
        AddGroup({&bucket.assigned, queue.get(), bucket.allocated[ResourceName::Pods()]});
      }
    }
  }

  Verdict WhyIneligible(const Preemptor& /*preemptor*/, const Task& victim) const override {
    return JudgeQueue(*victim.job->queue);
  }

  Eligibility MayTake(const Preemptor& /*preemptor*/, const Task& /*victim*/) const override {
    return Eligibility::kYes;
  }

  bool MayTakeFor(const Preemptor& preemptor, const Job& victim_job, const Task* single,
                  const Resources& freed) const override {
    const Shape& shape = preemptor.task.shape();
    if (!as_gang_ && !framework_.MayClaim(queue_, shape.requests.Max(shape.possible_charges))) return false;
    const Resources loss =
        single != nullptr ? RequestsEvictedTogether(*single) : victim_job.allocated.total();
    const bool is_pipelined = single != nullptr ? single->state == TaskState::kPipelined
                                                : victim_job.count(TaskState::kPipelined) > 0;
    // A job may have reclaimed past what is reserved for its queue's overdue jobs. If that then counted
    // against it, two queues could take one node from each other for ever.
    const auto inflates_queue = [&victim_job](const Job* owner) {
      return owner->queue == victim_job.queue && owner->persisted.reservation.drains();
    };
    const bool counts_pipelined = is_pipelined && (victim_job.persisted.reservation.drains() ||
                                                   std::ranges::none_of(draining_, inflates_queue));
    return framework_.MayReclaim(
        {queue_, preemptor.unassigned, *victim_job.queue, loss, freed, counts_pipelined});
  }

  Amount QueueLimit(const ResourceName& resource) const override {
    return framework_.Deserved(queue_, resource);
  }

  QuotaLevel quota_level() const override { return QuotaLevel::kDeserved; }

  // A share comes before what other queues' jobs have or keep under a common parent.
  Preemptible Overridden(const Queue& level) const override {
    return {
        .within_minimum = level.demand.within_minimum.total().Excess(queue_.demand.within_minimum.total()),
        .inqueue = level.demand.kept.total().Excess(queue_.demand.kept.total())};
  }

 private:
  Verdict JudgeQueue(const Queue& other) const {
    if (!reclaims_) return Verdict::Deny("in another queue, and the conf does not reclaim");
    if (!other.info.reclaimable) return Verdict::Deny("in a queue that is not reclaimable");
    const Resources nothing;
    if (!framework_.MayReclaim({queue_, nothing, other, nothing, wanted_, /*is_pipelined=*/true}))
      return Verdict::Deny("within their queue's share");
    return over_share_ ? Verdict::Deny("in another queue, and this job would exceed its own queue's share")
                       : Verdict::Allow();
  }

  const Framework& framework_;
  const Queue& queue_;
  const absl::Span<Job* const> draining_;
  const Resources wanted_;
  const bool as_gang_;

  const bool reclaims_;
  const bool over_share_;
};

// Whether running pods fill a queue above both jobs, so that nothing has drained there yet.
bool ShareFullAncestor(const Job& job, const Job& other) {
  for (const Queue* level = job.queue->parent; level != nullptr; level = level->parent) {
    const auto is_full = [level](const ResourceName& resource, Amount /*amount*/) {
      return level->usage.used[resource] >= level->info.capability[resource];
    };
    if (other.queue->IsWithin(*level) && job.waiting.total().FindFirst(is_full)) return true;
  }
  return false;
}

// What is reserved for overdue jobs counts in their queue, and can keep the queue from reclaiming a share
// that it does not use. These are the tasks that `cycle` may overlook for that: those of jobs that come after
// it, those on nodes where it could start only by evicting, and those of other queues under a full ancestor.
std::vector<Assignment> OverlookableTasks(const Session& session, const CycleState& cycle,
                                          const std::vector<Job*>& draining) {
  const Job& job = cycle.job;
  const auto could_start_on = [&cycle](const Node& node) {
    const Resources idle = node.info.allocatable.Excess(node.usage.used.total());
    return std::ranges::any_of(cycle.tasks,
                               [&idle](const Task* task) { return !task->requests().FirstAbove(idle); });
  };
  const auto uses_up_share = [&](const ResourceName& resource, Amount /*amount*/) {
    return job.queue->usage.used[resource] >= session.framework().Deserved(*job.queue, resource);
  };
  std::vector<Assignment> assignments;
  for (const Job* owner : draining) {
    if (owner == &job || !owner->persisted.reservation.drains()) continue;
    const bool is_sibling = owner->queue != job.queue;
    if (is_sibling && !ShareFullAncestor(job, *owner)) continue;
    if (job.waiting.total().FindFirst(uses_up_share)) break;
    const bool gives_way = is_sibling || session.framework().Before(job, *owner);
    for (Task* task : PipelinedTasks(session, *owner)) {
      if (gives_way || !could_start_on(*task->node)) assignments.push_back(Assignment::Of(*task));
    }
  }
  return assignments;
}

// Runs `attempt` without these tasks on their nodes. If it succeeds, each reservation that is then in the
// job's way ends, and is made anew by the next session.
bool WithoutTasks(Session& session, const Job& job, const std::vector<Assignment>& overlooked,
                  absl::FunctionRef<bool()> attempt) {
  if (overlooked.empty()) return false;
  Transaction transaction(session);
  for (const Assignment& assignment : overlooked) session.Unassign(*assignment.task);
  if (!attempt()) return false;
  transaction.Commit();
  for (const Assignment& assignment : overlooked) session.Restore(assignment);
  for (const Assignment& assignment : overlooked) {
    Task& task = *assignment.task;
    if (task.state != TaskState::kPipelined) continue;
    const bool shares_node = std::ranges::count(task.node->tasks, &job, &Task::job) > 0;
    const bool shares_quota =
        session.framework()
            .CheckQuota(*job.queue, task.requests(), QuotaLevel::kCapability, Horizon::kSoon)
            .resource.has_value();
    if (!shares_node && !shares_quota) continue;
    ReleaseReservation(session, *task.job);
    session.Requeue(*task.job);
  }
  return true;
}

class Reclaim : public Action {
 public:
  explicit Reclaim(Arguments& arguments) : whole_gangs_(arguments.Bool("allowWholeBundle", true)) {
    arguments.Accept("predicateErrorCacheEnable");
    arguments.Accept("maxDomains");
  }

  Traits traits() const override { return {.evicts = EvictionCause::kReclaim}; }

  void JudgeVictims(const Session& session, const Preemptor& preemptor, absl::Span<Job* const> jobs,
                    OnProtected report) const override {
    ReportProtected(ReclaimPolicy(session, preemptor.job, whole_gangs_, preemptor.unassigned), preemptor,
                    jobs, report);
  }

  void Run(Session& session) const override {
    if (!Reclaims(session)) return;
    std::vector<CycleState*> waiting = session.SchedulableJobs();
    std::erase_if(waiting, [](const CycleState* cycle) {
      return cycle->job.count(TaskState::kWaiting) == 0 && !cycle->job.persisted.reservation.drains();
    });
    VictimIndex index(session);
    std::vector<Job*> draining;
    for (const CycleState* cycle : waiting) {
      if (cycle->job.persisted.reservation.drains()) draining.push_back(&cycle->job);
    }
    TakeTurns(session, waiting, [&](CycleState& cycle) {
      const auto is_reclaimable = [&cycle](const auto& entry) {
        return entry.second.get() != cycle.job.queue && entry.second->info.reclaimable;
      };
      if (std::ranges::none_of(session.cluster().queues(), is_reclaimable)) return false;
      const auto reclaim = [&] { return TakeTurn(index, cycle, draining); };
      const auto in_any_way = [&] {
        if (reclaim()) return true;
        const std::vector<Assignment> overlooked = OverlookableTasks(session, cycle, draining);
        const bool reclaimed = WithoutTasks(session, cycle.job, overlooked, reclaim);
        for (const Assignment& assignment : overlooked) index.NoteChange(*assignment.task->job);
        return reclaimed;
      };
      return WithoutDrain(session, cycle.job, in_any_way) && cycle.job.count(TaskState::kWaiting) > 0;
    });
  }

  bool MayFindVictims(const Session& session, const Job& job) const override {
    return Reclaims(session) &&
           !LeastNeeded(session, job).FindFirst([&](const ResourceName& resource, Amount amount) {
             return SaturatingAdd(job.queue->usage.Taken(resource, Horizon::kSoon), amount) >
                    session.framework().Deserved(*job.queue, resource);
           });
  }

  // The job's pods may not exist yet, so its queue's share does not show what it would be given.
  void AddPreemptible(const Session& session, const Job& job, Preemptible& total) const override {
    if (!Reclaims(session) || !job.may_preempt || session.EvictionsPermittedAt(1) == kNever) return;
    if (!session.framework().MayClaim(*job.queue, *job.spec().min_resources)) return;
    const Resources has = job.queue->allocated();
    const Resources claims = has + job.queue->demand.inqueue.total();
    Resources owed;
    const auto too_much =
        job.spec().min_resources->FindFirst([&](const ResourceName& resource, Amount amount) {
          const Amount share = session.framework().UncappedDeserved(*job.queue, resource);
          owed.Set(resource, share - has[resource]);
          return SaturatingAdd(claims[resource], amount) > share;
        });
    if (too_much) return;
    total.elastic += owed.Min(Reclaimable(session).Excess(job.queue->info.reclaimable ? has : Resources()));
  }

 private:
  bool TakeTurn(VictimIndex& index, CycleState& cycle, absl::Span<Job* const> draining) const {
    Session& session = index.session();
    const Job& job = cycle.job;

    cycle.search_hint.changes |= kQuotaChanged | kResourcesFreed | kDemandGrew;
    const Framework& rules = session.framework();
    // An ancestor's limit is no bar: the queues beside this one may be what fills it.
    const auto over_share = [&](const ResourceName& resource, Amount amount) {
      return SaturatingAdd(job.queue->usage.Taken(resource, Horizon::kSoon), amount) >
             rules.Deserved(*job.queue, resource);
    };
    const Shape* last = nullptr;
    const bool has_share = std::ranges::any_of(cycle.tasks, [&](const Task* task) {
      return task->state == TaskState::kWaiting && std::exchange(last, &task->shape()) != &task->shape() &&
             !task->requests().FindFirst(over_share) && HasShareOnSomeNode(session, *task);
    });
    if (!has_share || !rules.MayClaim(*job.queue, job.allocated.total() + Wanted(job))) return false;
    // Listing the queues that borrow takes a pass over all of them.
    if (PutOff(index, cycle) || WaitsForRateLimit(session, cycle)) return false;
    cycle.search_hint.changes |= kTaskAssigned;

    ReclaimPolicy policy(session, job, whole_gangs_, Resources(), draining);
    return !policy.groups().empty() && FindVictims(index, cycle, std::move(policy));
  }

  // What the queues that can be reclaimed from have, the job's own among them.
  const Resources& Reclaimable(const Session& session) const {
    const Usage& usage = session.cluster().usage();
    const auto state = std::tuple(session.view().serial, usage.used.total(), usage.pipelined.total());
    if (std::exchange(summed_in_, state) == state) return reclaimable_;
    reclaimable_ = {};
    for (const auto& [name, queue] : session.cluster().queues()) {
      if (queue->info.reclaimable && queue->children.empty()) reclaimable_ += queue->allocated();
    }
    return reclaimable_;
  }

  bool whole_gangs_;
  mutable std::tuple<uint64_t, Resources, Resources> summed_in_;
  mutable Resources reclaimable_;
};

// Volcano's gang-aware variant, which never leaves half a gang.
struct GangReclaim final : Reclaim {
  using Reclaim::Reclaim;

  Traits traits() const override { return {.evicts = EvictionCause::kReclaim, .keeps_gangs = true}; }
};

BASALT_REGISTER_ACTION("reclaim", Reclaim);
BASALT_REGISTER_ACTION("gangreclaim", GangReclaim);

}  // namespace
}  // namespace basalt
