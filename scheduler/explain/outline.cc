#include "scheduler/explain/outline.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/explain/messages.h"
#include "scheduler/explain/status/status.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/model/disruption.h"
#include "scheduler/model/run_time.h"

namespace basalt::api {
namespace {

constexpr int kMostUnreachable = 3;

v1::Explanation::Cause CauseOf(const PendingReason& wait) {
  using Cause = PendingReason::Cause;
  using Message = v1::Explanation;
  switch (wait.cause) {
    case Cause::kNoGroup:
      return Message::NO_POD_GROUP;
    case Cause::kGroupFault:
      return Message::POD_GROUP_FAULT;
    case Cause::kNoQueue:
      return Message::NO_QUEUE;
    case Cause::kQueueFault:
      return Message::QUEUE_FAULT;
    case Cause::kQueueNotOpen:
      return Message::QUEUE_NOT_OPEN;
    case Cause::kTooFewPods:
      return Message::TOO_FEW_PODS;
    case Cause::kGated:
      return wait.limit.code == ReasonCode::kFifo ? Message::IN_LINE : Message::PLUGIN;
    case Cause::kAwaitingPlugin:
      return Message::AWAITING_PLUGIN;
    case Cause::kNotAdmitted:
      return Message::NOT_ADMITTED;
    case Cause::kQueueLimit:
      return Message::QUEUE_LIMIT;
    case Cause::kNoNodeFits:
      return Message::NO_ROOM;
    case Cause::kPipelined:
      return Message::ROOM_HELD;
    case Cause::kPreBind:
      return wait.limit.code == ReasonCode::kVolumes ? Message::AWAITING_VOLUMES : Message::PLUGIN;
    case Cause::kBackingOff:
      return Message::BACKING_OFF;
    case Cause::kNoAction:
      return Message::NO_ACTION;
    case Cause::kNone:
      break;
  }
  return Message::CAUSE_UNSPECIFIED;
}

void AddSaves(const Job& job, absl::Time now, v1::Explanation& explanation) {
  const StoredCheckpoint stored = StoredCheckpoint::Of(job, now);
  if (const absl::Time newest = std::max(job.checkpoint.at, stored.time); newest != absl::InfinitePast())
    *explanation.mutable_checkpoint_time() = ToMessage(newest);
  explanation.set_checkpoint_path(stored.path);

  absl::Time asked = job.notice ? job.notice->given_at : kNever;
  for (const Task* task : job.tasks) {
    if (task->state == TaskState::kPendingEviction)
      *explanation.mutable_save_request()->mutable_preemptor() = ToMessage(task->retry->preemptor);
    if (task->state == TaskState::kBound || task->state == TaskState::kPendingEviction)
      asked = std::min(asked, RequestOn(task->pod));
  }
  if (asked != kNever) *explanation.mutable_save_request()->mutable_time() = ToMessage(asked);
  if (job.notice)
    *explanation.mutable_save_request()->mutable_deadline() = ToMessage(CeilToSecond(job.notice->deadline));
}

}  // namespace

int32_t PlacedPods(const Job& job) {
  return job.count(TaskState::kBinding) + job.count(TaskState::kBound) +
         job.count(TaskState::kPendingEviction);
}

int32_t WaitingPods(const Job& job) {
  return job.count(TaskState::kWaiting) + job.count(TaskState::kPipelined) + job.count(TaskState::kGated);
}

bool LacksMinimum(const Job& job) {
  if (job.finished()) return false;
  return PlacedPods(job) == 0 || job.MissingWithoutPipelined() > job.count(TaskState::kPendingEviction);
}

v1::Explanation Outline(const Job& job, absl::Time now) {
  v1::Explanation explanation;
  *explanation.mutable_job() = ToMessage(job);
  *explanation.mutable_time() = ToMessage(now);
  if (job.group) explanation.set_queue(job.spec().queue.str());
  explanation.set_priority(job.priority);
  explanation.set_min_member(job.min_member());
  explanation.set_placed_pods(PlacedPods(job));
  explanation.set_waiting_pods(WaitingPods(job));
  explanation.set_summary(SummariseWait(job));
  if (job.finished()) {
    explanation.set_state(v1::Explanation::FINISHED);
  } else if (LacksMinimum(job) || WaitingPods(job) > 0) {
    explanation.set_state(LacksMinimum(job) ? v1::Explanation::WAITING : v1::Explanation::PARTLY_PLACED);
    explanation.set_cause(CauseOf(job.pending));
    if (job.pending.cause == PendingReason::Cause::kGroupFault && RunTime::Of(job).exceeded)
      explanation.mutable_refusal()->set_plugin("run-time-limits");
    if (const Refusal& limit = job.pending.limit)
      *explanation.mutable_refusal() = SourceOf(limit.plugin, limit.code);
  } else {
    explanation.set_state(v1::Explanation::PLACED);
  }
  for (const Task* task : job.tasks) {
    if (!task->terminating() || task->node->info.unreachable_since == kNever ||
        explanation.remedies_size() == kMostUnreachable)
      continue;
    const absl::string_view node = task->node->name().view();
    explanation.add_remedies(
        absl::StrCat(DescribeUnreachable(task->pod.name, node), " ", RemedyForUnreachable(node)));
  }
  AddSaves(job, now, explanation);
  return explanation;
}

bool IsInLine(const Framework& rules, const Job& job) {
  if (!job.group || !LacksMinimum(job) || job.pending.cause == PendingReason::Cause::kGroupFault)
    return false;
  return !job.queue->info.fifo || rules.Gate(job, JobHook::Stage::kPlacement).code == ReasonCode::kFifo;
}

}  // namespace basalt::api
