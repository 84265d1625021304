#include "scheduler/session/session.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/session/eviction.h"
#include "scheduler/session/twins.h"

namespace basalt {
namespace {

// Which waiting jobs could be helped by a task's move from `before` to where it is now.
Changes ChangesBy(const Session::Seat& before) {
  const Task& task = *before.task;
  Changes changes = 0;
  if (before.node != nullptr && (task.node != before.node || task.presence() == Presence::kLeaving)) {
    changes |= kRoomFreed;
  }
  if (task.seated() || task.state == TaskState::kStuck) changes |= kTaskSeated;
  if (task.seated() && task.job->members() > task.job->min_member()) changes |= kVictimsChanged;
  if (task.seated() && before.state == TaskState::kYielding) changes |= kVictimsChanged;
  return changes;
}

// The stored hold follows the held tasks, and ends with the last of them.
void RefreshHold(Job& job) {
  Hold& hold = job.memory.hold;
  if (hold.seats.empty()) return;
  hold.seats.clear();
  for (const Task* task : job.tasks) {
    if (task->state == TaskState::kHeld) hold.seats.push_back({task->pod.name, task->node->name()});
  }
  std::ranges::sort(hold.seats, {}, &Hold::Seat::pod);
  if (hold.seats.empty()) hold = {};
}

// The reason that is left once all actions have run.
Wait FinalWait(Visit& visit) {
  const Job& job = visit.job;
  const bool any_waiting = job.count(TaskState::kWaiting) > 0;
  if (!visit.placeable || !job.admitted) return std::move(visit.wait);
  if (visit.awaits_volumes) return {.cause = Wait::Cause::kAwaitingVolumes};
  if (job.count(TaskState::kHeld) > 0 && job.Missing() == 0) return {.cause = Wait::Cause::kRoomHeld};
  if (!any_waiting) return {};
  if (visit.wait.cause == Wait::Cause::kNone) return {.cause = Wait::Cause::kNoAction};
  return std::move(visit.wait);
}

// Room for one member can let another move out of the way, so every waiting shape counts.
Agenda::Shapes ShapesToFindRoomFor(const Visit& visit) {
  Agenda::Shapes shapes;
  if (!visit.seeks_room || (visit.trigger.changes & kRoomFreed) != 0) return shapes;
  for (const Task* task : visit.tasks) {
    const bool repeated = !shapes.empty() && shapes.back() == task->pod.shape;
    if (task->state == TaskState::kWaiting && !repeated) shapes.push_back(task->pod.shape);
  }
  return shapes;
}

}  // namespace

Session::Session(Cluster& cluster, const Policy& policy, Placer& placer, EvictionBrake& brake, absl::Time now,
                 uint64_t serial)
    : cluster_(cluster),
      policy_(policy),
      placer_(placer),
      brake_(brake),
      now_(now),
      serial_(serial),
      rules_(policy.hooks(), view()) {
  cluster_.agenda().AdvanceTo(now);
  OfferRoom();
  cluster_.agenda().NoteRoomOffered(cluster_.nodes_version());
}

// The room is offered again as the session closes, to the jobs that are not parked yet.
void Session::AnnounceNow(Changes changes) {
  cluster_.agenda().Announce(changes);
  if ((changes & kRoomFreed) != 0) OfferRoom();
}

void Session::OfferRoom() {
  Agenda& agenda = cluster_.agenda();
  if (const std::optional<uint64_t> version = agenda.unoffered_room()) {
    std::vector<const Node*> nodes;
    cluster_.ForEachNodeChangedSince(*version, [&nodes](const Node& node) {
      if (node.present) nodes.push_back(&node);
    });
    agenda.OfferRoom([&](const Shape& shape) {
      return std::ranges::any_of(nodes, [&](const Node* node) {
        const Refusal refusal = FilterNode(policy_.hooks(), shape, *node, Horizon::kSoon);
        // Room that is only held may be given up for a job whose turn comes first.
        return !refusal || (refusal.eviction_helps && !node->usage.arriving.total().empty());
      });
    });
  }
}

std::vector<Visit*> Session::VisitAwakeJobs() {
  std::vector<Job*> jobs = cluster_.agenda().TakeAwake();
  std::ranges::sort(jobs, {}, [](const Job* job) { return std::tie(job->priority, job->key); });
  std::vector<Visit*> started;
  started.reserve(jobs.size());
  for (Job* job : jobs) started.push_back(&StartVisit(*job));
  return started;
}

Visit* Session::VisitFollower(const Job& leader) {
  const Job* follower = cluster_.agenda().FollowerOf(leader);
  if (follower == nullptr || FailsForItsTwins(view(), leader, *follower, policy_.hooks())) return nullptr;
  return &StartVisit(cluster_.agenda().PassLead(leader));
}

Visit& Session::StartVisit(Job& job) {
  Visit& visit = visits_.emplace_back(Visit{.job = job});
  visit_of_.emplace(&job, &visit);
  return visit;
}

std::vector<Visit*> Session::Contenders() {
  std::vector<Visit*> contenders;
  for (Visit& visit : visits_) {
    if (visit.placeable && visit.job.admitted && !visit.tasks.empty()) contenders.push_back(&visit);
  }
  return contenders;
}

const std::vector<Task*>& Session::TasksOf(Visit& visit) const {
  if (!std::exchange(visit.sorted, true)) {
    std::ranges::sort(visit.tasks, [this](const Task* a, const Task* b) { return rules_.Before(*a, *b); });
  }
  return visit.tasks;
}

void Session::Settle(Job& job) { announcements_ |= cluster_.Settle(job); }

void Session::Displace(Job& job) {
  if (const auto visit = visit_of_.find(&job); visit != visit_of_.end()) visit->second->displaced = true;
  displaced_.push_back(&job);
  // Seats that it took and lost in this session are no net move, yet others may have been refused for them.
  announcements_ |= kRoomFreed;
  Settle(job);
}

void Session::Move(Task& task, TaskState state, Node* node) {
  undo_log_.push_back(Seat::Of(task));
  cluster_.Move(task, state, node);
}

void Session::Evict(Task& task) {
  if (task.tentative()) {
    Unseat(task);
  } else {
    Move(task, TaskState::kLeaving, task.node);
  }
}

absl::Time Session::EvictionsPermittedAt(int victims) const {
  return policy_.may_evict() || victims == 0 ? brake_.Permits(victims, now_) : kNever;
}

void Session::Delete(absl::Span<Task* const> victims, EvictionBatch batch) {
  if (victims.empty()) return;
  for (Task* victim : victims) {
    victim->evicted = true;
    Job& job = *victim->job;
    // A gang that is released for nobody never ran, and keeps its place in line.
    const bool loses_minimum = !batch.beneficiary.name.empty() && (job.Missing() > 0 || job.seated() == 0);
    if (loses_minimum) job.memory.evicted_at = WholeSeconds(now_);
    batch.victims.push_back(EvictionOf(*victim, now_));
  }
  std::ranges::sort(batch.victims, {},
                    [](const Eviction& victim) { return std::tie(victim.job, victim.pod.name); });
  plan_.evictions.push_back(std::move(batch));
}

void Session::Order(const VolumeOrder& order) {
  cluster_.storage().NoteOrder(order.claim, now_);
  plan_.volume_orders.push_back(order);
}

void Session::BindAgain(const Task& task) {
  const Queue* queue = task.job->charged_queue();
  plan_.binds.push_back(
      {PodRef::Of(task.pod), task.node->name(), task.job->key, queue != nullptr ? queue->name() : Symbol()});
}

Plan Session::Close() && {
  cluster_.CountNominatedFrom(Cluster::kAnyPriority);
  CloseMoves();
  for (Visit& visit : visits_) CloseVisit(visit);
  Agenda& agenda = cluster_.agenda();
  for (Job* job : displaced_) {
    RefreshHold(*job);
    Signal(*job);
    plan_.changed_jobs.push_back(job->key);
    agenda.Wake(*job);
  }
  for (const Job* job : agenda.TakeReported()) plan_.changed_jobs.push_back(job->key);
  agenda.Announce(announcements_);
  OfferRoom();
  agenda.NoteRoomOffered(cluster_.nodes_version());

  std::ranges::sort(plan_.changed_jobs);
  const auto repeated = std::ranges::unique(plan_.changed_jobs);
  plan_.changed_jobs.erase(repeated.begin(), repeated.end());
  plan_.wake_at = agenda.any_awake() ? now_ : agenda.next_timer();
  return std::move(plan_);
}

// Where each task that has ended up elsewhere began, in the order of their first moves.
std::vector<Session::Seat> Session::NetMoves() const {
  std::vector<Seat> moves;
  moves.reserve(undo_log_.size());
  absl::flat_hash_set<const Task*> seen(undo_log_.size());
  for (const Seat& before : undo_log_) {
    const bool first = seen.insert(before.task).second;
    if (first && (before.state != before.task->state || before.node != before.task->node))
      moves.push_back(before);
  }
  return moves;
}

void Session::CloseMoves() {
  const std::vector<Seat> moves = NetMoves();
  std::vector<std::vector<Task*>> gangs;
  absl::flat_hash_map<const Job*, size_t> turn_of;
  for (const Seat& before : moves) {
    Task& task = *before.task;
    announcements_ |= ChangesBy(before);
    if (task.job == nullptr) continue;
    task.job->changed = true;
    if (task.state != TaskState::kPlaced) continue;
    const auto [turn, is_first] = turn_of.try_emplace(task.job, gangs.size());
    if (is_first) gangs.emplace_back();
    gangs[turn->second].push_back(&task);
  }
  plan_.binds.reserve(plan_.binds.size() + moves.size());
  for (Task* task : gangs | std::views::join) {
    task->setback.reset();
    task->job->eviction_backoff = {};
    cluster_.Move(*task, TaskState::kBinding, task->node);
    BindAgain(*task);
  }
}

void Session::CloseVisit(Visit& visit) {
  Job& job = visit.job;
  RefreshHold(job);
  Settle(job);
  Wait wait = FinalWait(visit);
  if (wait.limit.resource && wait.limit.nodes_help)
    wait.fault = rules().ExplainLimit(*job.queue, *wait.limit.resource);
  if (!visit.displaced && wait != job.wait) {
    job.wait = std::move(wait);
    job.changed = true;
  }
  if (std::exchange(job.changed, false)) {
    plan_.changed_jobs.push_back(job.key);
    Signal(job);
  }

  const bool holds = job.count(TaskState::kHeld) > 0;
  if (job.in_line) visit.trigger.changes |= kQuotaChanged;
  if (holds) visit.trigger.changes |= kRoomFreed | kTaskSeated | kQuotaChanged;
  for (const SaveRequest& request : job.memory.hold.requests) {
    visit.trigger.Add({kCheckpointed | kVictimsChanged, request.deadline});
  }
  if (holds && (job.memory.hold.seats.empty() || job.memory.hold.drains()))
    visit.trigger.changes |= kRoomWanted;
  if (holds || job.count(TaskState::kWaiting) > 0) {
    visit.trigger.changes |= kNodesChanged;
  } else if (job.started || job.finished()) {
    visit.trigger.changes = 0;
  }
  cluster_.agenda().Park(job, {visit.trigger, ShapesToFindRoomFor(visit), LikenessOf(job, policy_.hooks())},
                         job.group ? rules_.InLineSince(job) : now_);
}

// Every pod that runs is told, since the one that saves for the gang need not be a victim.
void Session::Signal(Job& job) {
  if (job.count(TaskState::kYielding) == 0) job.request.reset();
  absl::Time wanted = job.group ? RequestOn(job.spec()) : kNever;
  if (job.request && (wanted == kNever || wanted < job.request->asked_at)) wanted = job.request->asked_at;
  for (Task* task : job.tasks) {
    if (task->state != TaskState::kBound && task->state != TaskState::kYielding) continue;
    const bool ordered = task->setback && task->setback->signalled;
    if ((ordered ? *task->setback->signalled : RequestOn(task->pod)) == wanted) continue;
    task->EnsureSetback().signalled = wanted;
    plan_.signals.push_back({PodRef::Of(task->pod), wanted});
  }
}

Transaction::~Transaction() {
  if (committed_) return;
  for (auto& log = session_.undo_log_; log.size() > start_; log.pop_back()) {
    session_.cluster_.Move(*log.back().task, log.back().state, log.back().node);
  }
}

}  // namespace basalt
