#include "scheduler/cache/explain.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "scheduler/api/answers.h"
#include "scheduler/api/findings.h"
#include "scheduler/api/messages.h"
#include "scheduler/api/mirror.h"
#include "scheduler/cache/status.h"
#include "scheduler/model/check.h"
#include "scheduler/model/text.h"
#include "scheduler/session/holds.h"

namespace basalt::api {
namespace {

constexpr size_t kMostJobsAhead = 5;

v1::Explanation::Cause CauseOf(const Wait& wait) {
  using Cause = Wait::Cause;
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
    case Cause::kInLine:
      return Message::IN_LINE;
    case Cause::kAwaitingPlugin:
      return Message::AWAITING_PLUGIN;
    case Cause::kNotAdmitted:
      return Message::NOT_ADMITTED;
    case Cause::kQueueLimit:
      return Message::QUEUE_LIMIT;
    case Cause::kNoRoom:
      return Message::NO_ROOM;
    case Cause::kRoomHeld:
      return Message::ROOM_HELD;
    case Cause::kAwaitingVolumes:
      return Message::AWAITING_VOLUMES;
    case Cause::kBackingOff:
      return Message::BACKING_OFF;
    case Cause::kNoAction:
      return Message::NO_ACTION;
    case Cause::kNone:
      break;
  }
  return Message::CAUSE_UNSPECIFIED;
}

int32_t PlacedPods(const Job& job) {
  return job.count(TaskState::kBinding) + job.count(TaskState::kBound) + job.count(TaskState::kYielding);
}

int32_t WaitingPods(const Job& job) {
  return job.count(TaskState::kWaiting) + job.count(TaskState::kHeld) + job.count(TaskState::kGated);
}

bool LacksMinimum(const Job& job) {
  if (job.finished()) return false;
  return PlacedPods(job) == 0 || job.MissingWithoutHeld() > job.count(TaskState::kYielding);
}

// All that can be said without trying anything.
v1::Explanation Outline(const Job& job, absl::Time now) {
  v1::Explanation explanation;
  *explanation.mutable_job() = ToMessage(job.key);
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
    explanation.set_cause(CauseOf(job.wait));
  } else {
    explanation.set_state(v1::Explanation::PLACED);
  }
  return explanation;
}

void FindLine(const Call& call, const Session& session, const Job& job, v1::Explanation::Line& line) {
  const auto before = [&](const Job* a, const Job* b) {
    return job.queue->info.fifo ? Queue::ByArrival()(a, b) : session.rules().Before(*a, *b);
  };
  std::vector<const Job*> ahead;
  int32_t length = 1;
  for (const auto& [key, other] : session.cluster().jobs()) {
    if (other->queue != job.queue || other.get() == &job || !LacksMinimum(*other)) continue;
    if (job.queue->info.fifo && !other->in_line) continue;
    ++length;
    if (before(other.get(), &job)) ahead.push_back(other.get());
  }
  line.set_length(length);
  line.set_position(static_cast<int32_t>(ahead.size()) + 1);
  line.set_fifo(job.queue->info.fifo);
  const size_t named = std::min(ahead.size(), kMostJobsAhead);
  std::ranges::partial_sort(ahead, ahead.begin() + static_cast<ptrdiff_t>(named), before);
  for (size_t i = 0; i < named; ++i) {
    v1::JobName& name = *line.add_ahead();
    if (call.may_see(ahead[i]->key.ns)) name = ToMessage(ahead[i]->key);
  }
}

absl::Status Unknown(const JobKey& key) {
  return absl::NotFoundError("the scheduler does not know PodGroup " + Quote(key.str()));
}

}  // namespace

v1::Explanation Diagnose(const Call& call, Mirror& mirror, Job& job) {
  using Cause = Wait::Cause;
  v1::Explanation explanation = Outline(job, mirror.now());
  const Policy& policy = mirror.scheduler().policy();
  Placer placer(policy.hooks());
  EvictionBrake brake = mirror.scheduler().brake();
  // It is never closed, so it decides nothing. No real session has its serial number.
  Session session(mirror.cluster(), policy, placer, brake, mirror.now(),
                  std::numeric_limits<uint64_t>::max());

  const Wait& wait = job.wait;
  if (job.group && job.queue->present && LacksMinimum(job))
    FindLine(call, session, job, *explanation.mutable_line());
  if (job.group && (wait.cause == Cause::kNotAdmitted || wait.cause == Cause::kQueueLimit))
    FindLimits(session, job, explanation);
  if (job.group && (wait.cause == Cause::kNoRoom || wait.cause == Cause::kQueueLimit)) {
    std::vector<const Task*> misfits;
    if (wait.cause == Cause::kNoRoom) misfits = FindMisfits(session, job, explanation);
    if (!job.fits_nowhere) FindProtections(call, session, job, misfits, explanation);
    if (wait.obstacle.text != nullptr) explanation.set_eviction(wait.obstacle.text);
  }
  for (const Task* task : HeldTasks(session, job)) {
    v1::Seat& seat = *explanation.add_held();
    seat.set_pod(task->pod.name);
    seat.set_node(task->node->name().str());
  }
  if (const absl::Time next = NextTry(wait); next != kNever)
    *explanation.mutable_next_try() = ToMessage(CeilToSecond(next));
  AddRemedies(explanation);
  return explanation;
}

absl::StatusOr<v1::Explanation> ExplainJob(const Call& call, const JobKey& key) {
  std::optional<v1::Explanation> outline;
  BASALT_RETURN_IF_ERROR(call.OnLoop([&](const Live& live) {
    if (const Job* job = live.cache.cluster().FindJob(key)) outline = Outline(*job, absl::Now());
  }));
  if (!outline) return Unknown(key);
  if (outline->state() == v1::Explanation::PLACED || outline->state() == v1::Explanation::FINISHED)
    return *std::move(outline);

  const absl::StatusOr<std::unique_ptr<Mirror>> copy = Mirror::Of(call);
  if (!copy.ok()) return copy.status();
  Mirror& mirror = **copy;
  if (!mirror.has_reasons()) BASALT_RETURN_IF_ERROR(mirror.Settle().status());
  Job* job = mirror.cluster().FindJob(key);
  if (job == nullptr) return Unknown(key);
  return Diagnose(call, mirror, *job);
}

}  // namespace basalt::api
