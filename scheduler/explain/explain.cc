#include <algorithm>

#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/explain/answers.h"
#include "scheduler/explain/assumed_pods.h"
#include "scheduler/explain/findings.h"
#include "scheduler/explain/messages.h"
#include "scheduler/explain/outline.h"
#include "scheduler/explain/remedies/remedies.h"
#include "scheduler/explain/snapshot_scheduler.h"
#include "scheduler/explain/status/reasons.h"
#include "scheduler/explain/status/status.h"
#include "scheduler/model/gpus.h"
#include "scheduler/session/reservations/pipelined.h"

namespace basalt::api {
namespace {

constexpr size_t kMostJobsAhead = 5;
constexpr size_t kMostListedPods = 1000;

// As against one that only its user can help, or whose pods the API server may be refusing.
bool MayStartInTime(const Job& job) {
  return job.group && LacksMinimum(job) && !job.infeasible && !AwaitsPods(job);
}

void FindLine(const Call& call, const Session& session, const Job& job, v1::Explanation::Line& line) {
  std::vector<const Job*> others;
  for (const auto& [key, other] : session.cluster().jobs()) {
    if (other->queue == job.queue && other.get() != &job && IsInLine(session.framework(), *other))
      others.push_back(other.get());
  }
  const LineOrder before{session.framework()};
  std::vector<const Job*> ahead;
  std::ranges::copy_if(others, std::back_inserter(ahead),
                       [&](const Job* other) { return before(other, &job); });
  const Hooks& hooks = session.profile().hooks();
  for (const QueueOrder* order : hooks.queue_orders) {
    if (std::string text = order->ExplainQueueOrder(session.view(), *job.queue); !text.empty())
      line.add_order(std::move(text));
  }
  for (const JobOrder* order : hooks.job_orders) {
    if (std::string text = order->ExplainJobOrder(session.view(), job); !text.empty())
      line.add_order(std::move(text));
  }
  line.set_length(static_cast<int32_t>(others.size()) + 1);
  line.set_position(static_cast<int32_t>(ahead.size()) + 1);
  line.set_fifo(job.queue->info.fifo);
  const size_t named = std::min(ahead.size(), kMostJobsAhead);
  std::ranges::partial_sort(ahead, ahead.begin() + static_cast<ptrdiff_t>(named), before);
  for (size_t i = 0; i < named; ++i) {
    v1::JobName& name = *line.add_ahead();
    if (call.may_see(ahead[i]->key.ns)) name = ToMessage(*ahead[i]);
  }
}

const char* DescribeState(const Task& task) {
  switch (task.state) {
    case TaskState::kGated:
      return "Gated";
    case TaskState::kWaiting:
      return "Waiting";
    case TaskState::kPipelined:
      return "Reserved";
    case TaskState::kPendingEviction:
      return "Saving";
    case TaskState::kSucceeded:
      return "Succeeded";
    case TaskState::kFailed:
      return "Failed";
    default:
      if (!task.assigned()) return "Terminating";
      return task.pod.phase == PodPhase::kRunning ? "Running" : "Starting";
  }
}

void ListPods(const Job& job, v1::Explanation& explanation) {
  std::vector<const Task*> tasks(std::min(job.tasks.size(), kMostListedPods));
  const auto order = [](const Task* task) { return std::tie(task->role, task->ordinal, task->pod.name); };
  std::ranges::partial_sort_copy(job.tasks, tasks, {}, order, order);
  for (const Task* task : tasks) {
    v1::Explanation::Pod& pod = *explanation.add_pods();
    pod.set_name(task->pod.name);
    pod.set_node((task->node != nullptr ? task->node->name() : task->pod.node).str());
    pod.set_state(DescribeState(*task));
    pod.set_gpus(CountGpus(task->charged()));
  }
}

absl::Status Unknown(const JobKey& key) {
  return absl::NotFoundError("the scheduler does not know PodGroup " + Quote(key.str()));
}

}  // namespace

v1::Explanation FindCauses(const Call& call, SnapshotScheduler& snapshot, Job& job) {
  using Cause = PendingReason::Cause;
  v1::Explanation explanation = Outline(job, snapshot.now());
  const Profile& profile = snapshot.scheduler().profile();
  NodeChooser chooser(profile.hooks());
  EvictionRateLimiter rate_limiter = snapshot.scheduler().rate_limiter();
  // It is never closed, so it decides nothing. No real session has its serial number.
  Session session(snapshot.cluster(), profile, chooser, rate_limiter, snapshot.now(),
                  std::numeric_limits<uint64_t>::max());

  const PendingReason& wait = job.pending;
  if (job.group && job.queue->present && LacksMinimum(job))
    FindLine(call, session, job, *explanation.mutable_line());
  if (job.group && (wait.cause == Cause::kNotAdmitted || wait.cause == Cause::kQueueLimit))
    FindLimits(session, job, explanation);
  if (job.group && (wait.cause == Cause::kNoNodeFits || wait.cause == Cause::kQueueLimit)) {
    Unplaced unplaced;
    if (wait.cause == Cause::kNoNodeFits) unplaced = FindFitErrors(session, job, explanation);
    if (!job.infeasible) FindProtections(call, session, job, unplaced, explanation);
    if (wait.preemption.text != nullptr) explanation.set_eviction(wait.preemption.text);
  }
  if (wait.cause == Cause::kPipelined && job.persisted.reservation.drains()) {
    const Transaction trial(session);
    const std::vector<Task*> tasks = PipelinedTasks(session, job);
    for (Task* task : tasks) session.Unassign(*task);
    Unplaced unplaced{{tasks.begin(), tasks.end()}};
    std::ranges::sort(unplaced.tasks, {},
                      [](const Task* task) -> const std::string& { return task->pod.name; });
    unplaced.tasks.erase(
        std::ranges::unique(unplaced.tasks, {}, [](const Task* task) { return &task->shape(); }).begin(),
        unplaced.tasks.end());
    FindProtections(call, session, job, unplaced, explanation);
  }
  for (const Task* task : PipelinedTasks(session, job)) {
    v1::Seat& slot = *explanation.add_held();
    slot.set_pod(task->pod.name);
    slot.set_node(task->node->name().str());
  }
  if (const absl::Time next = NextTry(wait); next != kNever)
    *explanation.mutable_next_try() = ToMessage(CeilToSecond(next));
  return explanation;
}

v1::Explanation Diagnose(const Call& call, SnapshotScheduler& snapshot, Job& job) {
  v1::Explanation explanation = FindCauses(call, snapshot, job);
  AddRemedies(call, snapshot, job, explanation);
  return explanation;
}

absl::StatusOr<v1::Explanation> ExplainJob(const Call& call, const JobKey& key, bool with_pods) {
  std::optional<v1::Explanation> outline;
  BASALT_RETURN_IF_ERROR(call.OnLoop([&](const Live& live) {
    const Job* job = live.cache.cluster().FindJob(key);
    if (job == nullptr) return;
    outline = Outline(*job, absl::Now());
    if (with_pods) ListPods(*job, *outline);
  }));
  if (!outline) return Unknown(key);
  if (outline->state() == v1::Explanation::PLACED || outline->state() == v1::Explanation::FINISHED)
    return *std::move(outline);

  const absl::StatusOr<std::unique_ptr<SnapshotScheduler>> copy = SnapshotScheduler::Of(call);
  if (!copy.ok()) return copy.status();
  SnapshotScheduler& snapshot = **copy;
  if (!snapshot.has_reasons()) BASALT_RETURN_IF_ERROR(snapshot.RunUntilIdle().status());
  Job* job = snapshot.cluster().FindJob(key);
  if (job == nullptr) return Unknown(key);
  v1::Explanation explanation = Diagnose(call, snapshot, *job);
  explanation.mutable_pods()->Swap(outline->mutable_pods());
  if (MayStartInTime(*job)) AddExpectedStart(call, snapshot.EstimateStarts({key}), key, explanation);
  return explanation;
}

absl::StatusOr<v1::ListStartsResponse> ListStarts(const Call& call, const std::string& ns) {
  const absl::StatusOr<std::unique_ptr<SnapshotScheduler>> copy = SnapshotScheduler::Of(call);
  if (!copy.ok()) return copy.status();
  std::set<JobKey> wanted;
  for (const auto& [key, job] : (*copy)->cluster().jobs()) {
    if ((ns.empty() || key.ns.view() == ns) && MayStartInTime(*job)) wanted.insert(key);
  }
  v1::ListStartsResponse response;
  for (const auto& [key, start] : (*copy)->EstimateStarts(std::move(wanted)).starts) {
    v1::ListStartsResponse::Start& entry = *response.add_starts();
    *entry.mutable_job() = ToMessage(key);
    *entry.mutable_expected_start() = ToMessage(CeilToSecond(start.time));
  }
  return response;
}

}  // namespace basalt::api
