#include "scheduler/session/reservations/pre_bind.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/session/handle.h"
#include "scheduler/session/paced_writes.h"
#include "scheduler/session/reservations/pipelined.h"

namespace basalt {
namespace {

constexpr absl::Duration kFirstPreBindBackoff = absl::Seconds(30);
constexpr absl::Duration kLongestPreBindBackoff = absl::Minutes(10);

std::vector<Task*> AllocatedTasks(const Session& session, CycleState& cycle) {
  std::vector<Task*> allocated = session.TasksOf(cycle);
  std::erase_if(allocated, [](const Task* task) { return task->state != TaskState::kAllocated; });
  return allocated;
}

void UndoAbandoned(Session& session, Job& job) {
  std::vector<Write> writes;
  std::erase_if(job.prepared, [&](const auto& entry) {
    const Task* task = session.cluster().FindTask(entry.first);
    if (task != nullptr && task->node != nullptr && task->node->name() == entry.second.node)
      return !task->pod.node.empty();
    for (const BindRule* rule : session.profile().hooks().bind_rules)
      rule->Undo(session.view(), entry.second, writes);
    return true;
  });
  for (Write& write : writes) session.Send(std::move(write));
}

// Lets others have the nodes.
void StopWaiting(Session& session, Job& job, const PreBindWait& wait) {
  job.bind_backoff.Extend(session.now(), kFirstPreBindBackoff, kLongestPreBindBackoff);
  job.pre_bind_failure = wait.timeout_message;
  for (Task* task : PipelinedTasks(session, job)) session.Unassign(*task);
  session.Requeue(job);
  session.RecordEvent(
      {.job = job.key,
       .reason = wait.timeout_reason,
       .message = absl::StrCat(wait.timeout_message, " within ", absl::FormatDuration(wait.timeout))});
}

// Pipelines the allocated tasks that are not ready. Returns the wait with the shortest timeout, if there is
// any.
std::optional<PreBindWait> AskPlugins(Session& session, CycleState& cycle, std::vector<Write>& writes) {
  Handle handle(session);
  std::optional<PreBindWait> first;
  for (Task* task : AllocatedTasks(session, cycle)) {
    const size_t earlier_writes = writes.size();
    bool ready = true;
    for (const BindRule* rule : session.profile().hooks().bind_rules) {
      std::optional<PreBindWait> wait = rule->PreBind(handle, *task, writes);
      if (!wait) continue;
      ready = false;
      cycle.hint.Add(wait->reason.lifted_by);
      wait->reason.plugin = rule->plugin_name();
      if (!first || wait->timeout < first->timeout) first = std::move(wait);
    }
    if (writes.size() > earlier_writes)
      cycle.job.prepared[task->pod.uid] = {PodRef::Of(task->pod), task->node->name(), task->allocations};
    if (!ready) session.Move(*task, TaskState::kPipelined, task->node);
  }
  return first;
}

void PrepareBinds(Session& session, CycleState& cycle) {
  Job& job = cycle.job;
  std::vector<Write> writes;
  const std::optional<PreBindWait> wait = AskPlugins(session, cycle, writes);
  if (wait) {
    absl::flat_hash_set<const SubGroup*> unready;
    for (const Task* task : PipelinedTasks(session, job)) {
      if (task->sub_group != nullptr && task->sub_group->members == task->sub_group->assumed)
        unready.insert(task->sub_group);
    }
    for (Task* task : AllocatedTasks(session, cycle)) {
      if (unready.contains(task->sub_group)) session.Move(*task, TaskState::kPipelined, task->node);
    }
    if (session.framework().AwaitsGang(job)) {
      for (Task* task : AllocatedTasks(session, cycle))
        session.Move(*task, TaskState::kPipelined, task->node);
    }
    const Reservation& reservation = job.persisted.reservation;
    // Its nodes have drained, so no other overdue job may take its place any more.
    if (reservation.empty() || reservation.drains())
      session.reservations().Reserve(job, Reservation::Kind::kPreBind, session.now());
    if (reservation.free_since == kNever)
      session.reservations().SetFreeSince(job, std::min(cycle.pre_bind_since, WholeSeconds(session.now())));
    if (reservation.free_since + wait->timeout <= session.now()) {
      StopWaiting(session, job, *wait);
      return;
    }
    cycle.pre_bind = wait->reason;
    cycle.LookAgainAt(reservation.free_since + wait->timeout);
  }
  for (Write& write : writes) cycle.LookAgainAt(SendPaced(session, std::move(write)));
}

}  // namespace

void ReviewAllocations(Session& session, CycleState& cycle) {
  const std::vector<Task*> pipelined = PipelinedTasks(session, cycle.job);
  const auto holds = [&session](const Task* task) {
    return task->allocations.empty() ||
           std::ranges::all_of(session.profile().hooks().bind_rules,
                               [&](const BindRule* rule) { return rule->StillHolds(session.view(), *task); });
  };
  if (std::ranges::all_of(pipelined, holds)) return;
  // The timeout goes on, or a job whose every node fails would never back off.
  cycle.pre_bind_since = cycle.job.persisted.reservation.free_since;
  for (Task* task : pipelined) session.Unassign(*task);
}

void RunPreBind(Session& session) {
  if (session.profile().hooks().bind_rules.empty()) return;
  for (CycleState& cycle : session.cycles()) {
    if (!cycle.job.prepared.empty()) UndoAbandoned(session, cycle.job);
    if (cycle.job.count(TaskState::kAllocated) > 0) PrepareBinds(session, cycle);
  }
}

}  // namespace basalt
