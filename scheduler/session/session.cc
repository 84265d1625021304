#include "scheduler/session/session.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "scheduler/model/pipelined_jobs.h"
#include "scheduler/session/action.h"
#include "scheduler/session/eviction.h"
#include "scheduler/session/handle.h"
#include "scheduler/session/nodes/charges.h"
#include "scheduler/session/queue/equivalent_jobs.h"
#include "scheduler/session/reservations/pipelined.h"

namespace basalt {
namespace {

// Which waiting jobs could be helped by a task's move from `before` to where it is now.
ClusterEvents ChangesBy(const Assignment& before) {
  const Task& task = *before.task;
  ClusterEvents changes = 0;
  if (before.node != nullptr && (task.node != before.node || task.presence() == Presence::kReleasing)) {
    changes |= kResourcesFreed;
  }
  if (task.assigned() || task.state == TaskState::kStuckTerminating) changes |= kTaskAssigned;
  if (task.assigned() && task.job->members() > task.job->min_member()) changes |= kVictimsChanged;
  if (task.assigned() && before.state == TaskState::kPendingEviction) changes |= kVictimsChanged;
  return changes;
}

// The reason that is left once all actions have run.
PendingReason FinalWait(CycleState& cycle) {
  const Job& job = cycle.job;
  const bool any_waiting = job.count(TaskState::kWaiting) > 0;
  if (!cycle.placeable || !job.admitted) return std::move(cycle.pending);
  if (cycle.pre_bind) return {.cause = PendingReason::Cause::kPreBind, .limit = cycle.pre_bind};
  if (job.count(TaskState::kPipelined) > 0 && job.Missing() == 0) {
    PendingReason reason{.cause = PendingReason::Cause::kPipelined};
    // It still looks for victims, and what protects them is the real cause of its wait.
    if (job.persisted.reservation.drains() && !cycle.pending.preemption.protections.empty())
      reason.preemption = std::move(cycle.pending.preemption);
    return reason;
  }

  if (!any_waiting) return {};
  if (cycle.pending.cause == PendingReason::Cause::kNone) return {.cause = PendingReason::Cause::kNoAction};
  return std::move(cycle.pending);
}

bool WaitsOnlyForAllocate(const Job& job) {
  const auto is_best_effort = [](const Task* task) { return task->shape().best_effort(); };
  return job.admitted && WaitsPlainly(job) && std::ranges::none_of(job.tasks, is_best_effort);
}

// A free node for one member can let another move out of the way, so every waiting shape counts.
SchedulingQueue::Shapes ShapesWaitingForResources(const CycleState& cycle) {
  SchedulingQueue::Shapes shapes;
  if (!cycle.waits_for_resources || (cycle.hint.changes & kResourcesFreed) != 0) return shapes;
  for (const Task* task : cycle.tasks) {
    const bool repeated = !shapes.empty() && shapes.back() == task->pod.shape;
    if ((task->state == TaskState::kWaiting || task->state == TaskState::kPipelined) && !repeated)
      shapes.push_back(task->pod.shape);
  }
  return shapes;
}

}  // namespace

Session::Session(Cluster& cluster, const Profile& profile, NodeChooser& chooser,
                 EvictionRateLimiter& rate_limiter, absl::Time now, uint64_t serial, Tuning tuning)
    : cluster_(cluster),
      profile_(profile),
      chooser_(chooser),
      rate_limiter_(rate_limiter),
      now_(now),
      serial_(serial),
      tuning_(tuning),
      framework_(profile.hooks(), view()) {
  cluster_.scheduling_queue().AdvanceTo(now);
  OfferFreedResources();
  cluster_.scheduling_queue().NoteOffered(cluster_.nodes_version());
}

// The resources are offered again as the session closes, to the jobs that are not unschedulable yet.
void Session::BroadcastNow(ClusterEvents changes) {
  cluster_.scheduling_queue().Broadcast(changes);
  if ((changes & kResourcesFreed) != 0 && opening_) OfferFreedResources();
}

void Session::OfferFreedResources() {
  SchedulingQueue& scheduling_queue = cluster_.scheduling_queue();
  const std::optional<uint64_t> version = scheduling_queue.unoffered_since();
  if (!version) return;
  freed_.AddNodes(*version);
  const std::vector<Job*> jobs =
      scheduling_queue.WaitingFor([this](const Shape& shape) { return freed_.Fits(shape); });
  const bool one_by_one =
      jobs.size() > tuning_.jobs_woken_at_once && profile_.hooks().external_callers.empty();
  for (Job* job : jobs) {
    if (one_by_one && WaitsOnlyForAllocate(*job)) {
      freed_.OfferTo(*job);
    } else {
      scheduling_queue.WakeIfListening(*job);
    }
  }
  if (one_by_one) scheduling_queue.Broadcast(kResourcesWanted);
}

// As the session closes. If what it has freed fits any job, the next session offers it.
void Session::WakeForFreedResources() {
  SchedulingQueue& scheduling_queue = cluster_.scheduling_queue();

  if (const std::optional<uint64_t> version = scheduling_queue.unoffered_since()) {
    FreedResources freed(cluster_, profile_.hooks(), framework_);
    freed.AddNodes(*version);
    if (!scheduling_queue.WaitingFor([&freed](const Shape& shape) { return freed.Fits(shape); }).empty()) {
      plan_.wake_at = now_;
      return;
    }
  }
  scheduling_queue.NoteOffered(cluster_.nodes_version());
}

std::vector<CycleState*> Session::StartActiveJobs() {
  cluster_.scheduling_queue().ReviewSearches([this](const Job& job) {
    const auto may_find = [&](const Action* action) { return action->MayFindVictims(*this, job); };
    // A reason that names a time has to be brought up to date.
    return !WaitsPlainly(job) || job.pending.preemption.until != kNever ||
           std::ranges::any_of(profile_.all_actions(), may_find);
  });
  searches_to_resume_ -= cluster_.scheduling_queue().WakeDueSearches(searches_to_resume_);
  std::vector<Job*> jobs = cluster_.scheduling_queue().TakeActive();
  std::ranges::sort(jobs, {}, [](const Job* job) { return std::tie(job->priority, job->key); });
  std::vector<CycleState*> started;
  started.reserve(jobs.size());
  const auto turn = [this](const Job* job) {
    const absl::Time since = job->group ? framework_.QueuedSince(*job) : now_;
    return std::tuple(job->search_due_in, -int64_t{job->priority}, since,
                      job->group ? job->group->created : since, job->key);
  };
  for (Job* job : jobs) {
    started.push_back(&StartCycle(*job));
    if (job->search_due_in != 0 && (longest_due_ == nullptr || turn(job) < turn(longest_due_)))
      longest_due_ = job;
  }
  return started;
}

CycleState* Session::StartNextEquivalent(const Job& representative) {
  const Job* next_equivalent = cluster_.scheduling_queue().NextEquivalent(representative);
  if (next_equivalent == nullptr ||
      FailsForEquivalents(view(), representative, *next_equivalent, profile_.hooks()))
    return nullptr;
  return &StartCycle(cluster_.scheduling_queue().TakeNextEquivalent(representative));
}

CycleState* Session::StartNextOffered(const Queue& queue, const Job* rival) {
  while (Job* job = freed_.TakeNext(queue, rival)) {
    if (cluster_.scheduling_queue().TakeUnschedulable(*job)) return &StartCycle(*job);
  }
  return nullptr;
}

bool Session::ContinueOpening() {
  const SchedulingQueue& scheduling_queue = cluster_.scheduling_queue();
  return opening_ =
             scheduling_queue.any_awake() || (searches_to_resume_ > 0 && scheduling_queue.any_search_due());
}

CycleState& Session::StartCycle(Job& job) {
  CycleState& cycle = cycles_.emplace_back(CycleState{.job = job});
  cycle_of_.emplace(&job, &cycle);
  return cycle;
}

std::vector<CycleState*> Session::SchedulableJobs() {
  std::vector<CycleState*> schedulable;
  for (CycleState& cycle : cycles_) {
    if (cycle.placeable && cycle.job.admitted && !cycle.tasks.empty()) schedulable.push_back(&cycle);
  }
  return schedulable;
}

const std::vector<Task*>& Session::TasksOf(CycleState& cycle) const {
  if (!std::exchange(cycle.sorted, true)) {
    std::ranges::sort(cycle.tasks,
                      [this](const Task* a, const Task* b) { return framework_.Before(*a, *b); });
  }
  return cycle.tasks;
}

void Session::UpdateTotals(Job& job) { events_ |= cluster_.UpdateTotals(job); }

void Session::Requeue(Job& job) {
  if (const auto cycle = cycle_of_.find(&job); cycle != cycle_of_.end()) cycle->second->requeued = true;
  requeued_.push_back(&job);
  // Nodes that it took and lost in this session are no net move, yet others may have been refused for
  // them.
  events_ |= kResourcesFreed;
  UpdateTotals(job);
}

NodeChooser::Choice Session::ChooseNode(const Task& task, Horizon horizon, const NodeSet* within,
                                        QuotaLevel quota_level) {
  CountNominatedFor(task);
  const auto choose = [&](QuotaLevel level) {
    return chooser_.Choose(view(), task, horizon, within,
                           TestCharges(cluster_, framework_, task, level, horizon));
  };
  NodeChooser::Choice choice = choose(QuotaLevel::kDeserved);
  if (quota_level != QuotaLevel::kDeserved && choice.by_queue_limit()) choice = choose(quota_level);
  return choice;
}

Refusal Session::CheckNode(const Task& task, const Node& node, Horizon horizon,
                           QuotaLevel quota_level) const {
  CountNominatedFor(task);
  Refusal refusal = chooser_.Check(view(), task, node, horizon);
  if (refusal && (!refusal.eviction_helps || quota_level != QuotaLevel::kDeserved)) return refusal;
  const std::unique_ptr<NodeTest> charges = TestCharges(cluster_, framework_, task, quota_level, horizon);
  Refusal limit = charges ? charges->Check(node) : Refusal();
  return limit && (!refusal || !limit.eviction_helps) ? limit : refusal;
}

void Session::Move(Task& task, TaskState state, Node* node) {
  undo_log_.push_back(Assignment::Of(task));
  Allocations allocations = node == task.node ? task.allocations : Allocations();
  if (node != task.node && (state == TaskState::kPipelined || state == TaskState::kAllocated)) {
    for (const BindRule* rule : profile_.hooks().bind_rules)
      allocations.Add(rule->Allocate(view(), task, *node));
  }
  cluster_.Move(task, state, node, std::move(allocations));
}

void Session::Restore(const Assignment& earlier, TaskState state) {
  undo_log_.push_back(Assignment::Of(*earlier.task));
  cluster_.Move(*earlier.task, state, earlier.node, earlier.allocations);
}

void Session::Reassign(const Assignment& earlier, TaskState state) {
  if (earlier.allocations.provisional()) {
    Move(*earlier.task, state, earlier.node);
  } else {
    Restore(earlier, state);
  }
}

void Session::Evict(Task& task) {
  if (task.assumed()) {
    Unassign(task);
  } else {
    Move(task, TaskState::kReleasing, task.node);
  }
}

absl::Time Session::EvictionsPermittedAt(int victims) const {
  return profile_.may_evict() || victims == 0 ? rate_limiter_.Permits(victims, now_) : kNever;
}

void Session::Delete(absl::Span<Task* const> victims, EvictionBatch batch) {
  if (victims.empty()) return;
  for (Task* victim : victims) {
    victim->evicted = true;
    Job& job = *victim->job;
    // A gang that is released for nobody never ran, and keeps its place in line.
    const bool loses_minimum = !batch.beneficiary.name.empty() && (job.Missing() > 0 || job.assigned() == 0);
    if (loses_minimum) job.persisted.evicted_at = WholeSeconds(now_);
    batch.victims.push_back(EvictionOf(*victim, now_));
  }
  std::ranges::sort(batch.victims, {},
                    [](const Eviction& victim) { return std::tie(victim.job, victim.pod.name); });
  plan_.evictions.push_back(std::move(batch));
}

// `ReviewRefusedBinds` tries it again.
bool Session::HoldBackBind(Task& task) {
  constexpr absl::Duration kPause = absl::Milliseconds(100);
  absl::Time since = kNever;
  for (const BindRule* rule : profile_.hooks().bind_rules)
    since = std::min(since, rule->NodeBusySince(view(), task));
  if (since == kNever) return false;
  RetryState& retry = task.EnsureRetryState();
  retry.retry_at = now_ + kPause;
  if (retry.refusals == 0) retry.refused_since = since;
  if (since + absl::Seconds(10) < now_) {
    retry.bind_node = task.node->name();
    retry.bind_error = "the node has yet to start another pod";
  }
  Handle(*this).Requeue(*task.job, {.at = retry.retry_at});
  return true;
}

void Session::BindAgain(Task& task) {
  if (HoldBackBind(task)) return;
  const Queue* queue = task.job->charged_queue();
  Bind& bind = plan_.binds.emplace_back(Bind{PodRef::Of(task.pod), task.node->name(), task.job->key,
                                             queue != nullptr ? queue->name() : Symbol()});
  for (const BindRule* rule : profile_.hooks().bind_rules) rule->AnnotateBind(view(), task, bind.annotations);
}

Plan Session::Close() && {
  cluster_.CountNominatedFrom(Cluster::kAnyPriority);
  // Those that `allocate` has not asked for.
  for (const Job* job : freed_.TakeAll()) cluster_.scheduling_queue().WakeIfListening(*job);
  const std::vector<Assignment> moves = NetMoves();
  CloseMoves(moves);
  for (CycleState& cycle : cycles_) CloseCycle(cycle);
  for (const Assignment& before : moves) {
    for (const Node* node : {before.node, before.task->node})
      WakeJobsPipelinedOn(cluster_, node, *before.task);
  }
  SchedulingQueue& scheduling_queue = cluster_.scheduling_queue();
  for (Job* job : requeued_) {
    reservations_.Refresh(*job);
    job->changed = true;
    CloseJob(*job);
    plan_.changed_jobs.push_back(job->key);
    scheduling_queue.Activate(*job);
  }
  for (const Job* job : scheduling_queue.TakeReported()) plan_.changed_jobs.push_back(job->key);
  scheduling_queue.Broadcast(events_);

  WakeForFreedResources();

  std::ranges::sort(plan_.changed_jobs);
  const auto repeated = std::ranges::unique(plan_.changed_jobs);
  plan_.changed_jobs.erase(repeated.begin(), repeated.end());
  plan_.wake_at =
      scheduling_queue.any_active() ? now_ : std::min(plan_.wake_at, scheduling_queue.next_timer());
  return std::move(plan_);
}

// Where each task that has ended up elsewhere began, in the order of their first moves.
std::vector<Assignment> Session::NetMoves() const {
  std::vector<Assignment> moves;
  moves.reserve(undo_log_.size());
  absl::flat_hash_set<const Task*> seen(undo_log_.size());
  for (const Assignment& before : undo_log_) {
    const bool first = seen.insert(before.task).second;
    if (first && (before.state != before.task->state || before.node != before.task->node))
      moves.push_back(before);
  }
  return moves;
}

void Session::CloseMoves(const std::vector<Assignment>& moves) {
  std::vector<std::vector<Task*>> gangs;
  absl::flat_hash_map<const Job*, size_t> turn_of;
  for (const Assignment& before : moves) {
    Task& task = *before.task;
    events_ |= ChangesBy(before);
    if (task.job == nullptr) continue;
    task.job->changed = true;
    if (task.state != TaskState::kAllocated) continue;
    const auto [turn, is_first] = turn_of.try_emplace(task.job, gangs.size());
    if (is_first) gangs.emplace_back();
    gangs[turn->second].push_back(&task);
  }
  plan_.binds.reserve(plan_.binds.size() + moves.size());
  for (Task* task : gangs | std::views::join) {
    task->retry.reset();
    task->job->eviction_backoff = {};
    cluster_.Move(*task, TaskState::kBinding, task->node);
    BindAgain(*task);
  }
}

void Session::CloseCycle(CycleState& cycle) {
  Job& job = cycle.job;
  reservations_.Refresh(job);
  UpdateTotals(job);
  PendingReason pending = FinalWait(cycle);
  if (pending.limit.resource && pending.limit.nodes_help)
    pending.fault = framework().ExplainLimit(*job.queue, *pending.limit.resource);
  if (!cycle.requeued && pending != job.pending) {
    job.pending = std::move(pending);
    job.changed = true;
  }
  cycle.hint.Add(job.pending.limit.lifted_by);
  CloseJob(job);
  if (std::exchange(job.changed, false)) plan_.changed_jobs.push_back(job.key);

  const bool holds = job.count(TaskState::kPipelined) > 0;

  // One that waits only for its plugins has its nodes checked again when they wake it.
  const bool awaits_plugins = cycle.pre_bind && job.persisted.reservation.kind == Reservation::Kind::kPreBind;
  if (holds && !awaits_plugins && !WaitsOnlyForOwnNodes(*this, job))
    cycle.hint.changes |= kResourcesFreed | kTaskAssigned | kQuotaChanged;
  for (const EvictionNotice& notice : job.persisted.reservation.notices)
    cycle.hint.Add({kAnnotated | kVictimsChanged, notice.deadline});
  if (holds && (job.persisted.reservation.empty() || job.persisted.reservation.drains()))
    cycle.hint.changes |= kResourcesWanted;
  if (holds || job.count(TaskState::kWaiting) > 0) {
    cycle.hint.changes |= kNodesChanged;
  } else if (job.started || job.finished()) {
    cycle.hint.changes = cycle.search_hint.changes = 0;
  }
  if (cycle.search_hint.at != absl::InfinitePast()) job.search_due_in = 0;
  cluster_.scheduling_queue().AddUnschedulable(
      job,
      {cycle.hint, ShapesWaitingForResources(cycle), SignatureOf(job, profile_.hooks()), cycle.search_hint,
       cycle.search_lacks},
      job.group ? framework_.QueuedSince(job) : now_);
}

void Session::CloseJob(Job& job) {
  if (job.count(TaskState::kPendingEviction) == 0) job.notice.reset();
  Handle handle(*this);
  for (const JobHook* hook : profile_.hooks().job_hooks) hook->OnClose(handle, job);
}

Transaction::~Transaction() {
  session_.reservations_.EndTransaction(reservations_start_, committed_);
  if (committed_) return;
  for (auto& log = session_.undo_log_; log.size() > start_; log.pop_back()) {
    session_.cluster_.Move(*log.back().task, log.back().state, log.back().node,
                           std::move(log.back().allocations));
  }
}

}  // namespace basalt
