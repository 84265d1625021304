#include "scheduler/executor/victim.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/pod_writes.h"
#include "scheduler/kube/errors.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/model/disruption.h"

namespace basalt {
namespace {

void ReportEvicted(const Context& context, const Eviction& victim, EvictionInFlight& in_flight) {
  log::Info("evicted %s/%s from %s %s; it %s", victim.pod.ns.view(), victim.pod.name, victim.node.view(),
            in_flight.batch.message, DescribeLoss(victim));
  context.metrics.CountEviction(in_flight.batch.cause, victim, /*deleted=*/true);
  const std::string why = absl::StrCat(in_flight.batch.cause, ": ", in_flight.batch.message);
  context.recorder.Record(
      PodEvent(victim.pod, kube::Event::Type::kWarning, "Evict",
               absl::StrCat("Pod is evicted, because of ", why, "; it ", DescribeLoss(victim))));
  const GroupInfo* group = FindStoredGroup(context.cluster(), victim.job);
  const auto untold = in_flight.losses.extract(victim.job);
  if (group == nullptr || !untold) return;
  const auto [pods, work] = untold.mapped();
  const std::string loss = pods == 1 ? "1 pod " + DescribeLoss(victim)
                                     : absl::StrCat(pods, " pods lost ", InSeconds(work), " of work in all");
  kube::Event event = GroupEvent(*group, kube::Event::Type::kNormal, "Evict", absl::StrCat(why, "; ", loss));
  event.annotations = {{codec::kEvictedPods, absl::StrCat(pods)}, {codec::kLostWork, InSeconds(work)}};
  context.recorder.Record(std::move(event));
}

// A pod that stays must not look unready, nor have a later failure of its own excused as a disruption.
Detached Unmark(const Context& context, kube::ObjectId id, codec::PodReading before) {
  const absl::Time deadline = absl::Now() + kEvictionPatience;
  for (kube::Backoff backoff = kEvictionBackoff;;) {
    co_await context.api.WaitToEvict();
    kube::Request request = codec::ReadPod(id);
    kube::Reply reply = co_await context.api.Send(request);
    const absl::StatusOr<codec::PodReading> pod = codec::DecodeReading(reply, id.uid);
    absl::Status status = pod.status();
    if (status.ok()) {
      std::optional<kube::Request> undo = codec::UnmarkDisrupted(*pod, before);
      if (!undo || pod->ending) co_return;
      co_await context.api.WaitToEvict();
      reply = co_await context.api.Send(*undo);
      status = reply.status();
    }
    if (status.ok() || absl::IsNotFound(status)) co_return;
    if (!WorthRetrying(status) || absl::Now() > deadline) {
      log::Warning("cannot restore the conditions of %s: %s", id.ToString(), status.message());
      co_return;
    }
    co_await context.api.loop().Sleep(backoff.Next());
  }
}

// A marked victim stays until its Job's status is ready for that. Past the deadline, `status` says so.
bool WaitsForJob(const Context& context, const kube::ObjectId& pod, const EvictionInFlight& in_flight,
                 absl::Time deadline, absl::Status& status) {
  if (!status.ok() || in_flight.state == EvictionState::kCancelled || context.may_evict(pod.uid))
    return false;
  if (absl::Now() > deadline) status = absl::DeadlineExceededError("its Job's status cannot be stored");
  return status.ok();
}

// A victim that was asked to save must not keep its preemptor waiting for that long again.
std::optional<int32_t> GraceFor(const Context& context, const kube::ObjectId& pod) {
  const Task* task = context.cluster().FindTask(pod.uid);
  return task != nullptr && RequestOn(task->pod) != kNever ? GraceAfterSaving(task->pod) : std::nullopt;
}

bool IsGoneOrGoing(const absl::StatusOr<codec::PodReading>& pod) {
  return pod.ok() ? pod->ending : absl::IsNotFound(pod.status());
}

bool TriesAgain(const absl::Status& failure, EvictionState state, absl::Time deadline) {
  return (WorthRetrying(failure) || absl::IsNotFound(failure)) &&
         (state == EvictionState::kBegun || absl::Now() <= deadline);
}

}  // namespace

bool WorthRetrying(const absl::Status& failure) {
  return kube::IsTransient(failure) || absl::IsAborted(failure);
}

Detached Evict(const Context& context, Eviction victim, std::shared_ptr<EvictionInFlight> in_flight) {
  const kube::ObjectId id = IdOf(victim.pod);
  const codec::Disruption disruption{"Pod is evicted, because of " + in_flight->batch.cause,
                                     absl::StrCat(codec::kEvictedByBasalt, in_flight->batch.message)};
  const absl::Time deadline = absl::Now() + kEvictionPatience;
  EvictionState& state = in_flight->state;
  std::optional<codec::PodReading> unmarked;
  bool maybe_deleted = false;
  absl::Status status;
  for (kube::Backoff backoff = kEvictionBackoff; state != EvictionState::kCancelled;) {
    co_await context.api.WaitToEvict();
    kube::Request request = codec::ReadPod(id);
    kube::Reply reply = co_await context.api.Send(request);
    const absl::StatusOr<codec::PodReading> pod = codec::DecodeReading(reply, id.uid);
    if (IsGoneOrGoing(pod)) {
      in_flight->unready.erase(id.uid);
      if (maybe_deleted) ReportEvicted(context, victim, *in_flight);
      co_return;
    }
    status = pod.status();
    if (status.ok()) {
      unmarked = unmarked.value_or(*pod);  // As it was before the first attempt.
      co_await context.api.WaitToEvict();
      request = codec::MarkDisrupted(*pod, disruption, absl::Now());
      reply = co_await context.api.Send(request);
      status = reply.status();
    }
    while (WaitsForJob(context, id, *in_flight, deadline, status))
      co_await context.api.loop().Sleep(kEvictionPoll);
    if (status.ok()) {
      in_flight->unready.erase(id.uid);
      while (in_flight->AwaitsMarks()) co_await context.api.loop().Sleep(kEvictionPoll);
      CancelIfInVain(context, *in_flight);
      if (state == EvictionState::kCancelled) break;
      state = EvictionState::kBegun;
      co_await context.api.WaitToEvict();
      request = kube::AcceptProtobuf(kube::DeleteExactly(kube::kPods, id, GraceFor(context, id)));
      reply = co_await context.api.Send(request);
      status = reply.status();
      maybe_deleted |= kube::OutcomeUnknown(status);
    }
    if (status.ok()) {
      ReportEvicted(context, victim, *in_flight);
      co_return;
    }
    if (!TriesAgain(status, state, deadline)) break;
    co_await context.api.loop().Sleep(backoff.Next());
  }
  GiveUp(context, victim, *in_flight, status.message());
  if (unmarked) Unmark(context, id, *std::move(unmarked));
}

std::string DescribeLoss(const Eviction& victim) {
  return absl::StrCat("lost ", InSeconds(victim.lost_work), " of work since ",
                      victim.since_checkpoint ? "its last checkpoint" : "it started");
}

}  // namespace basalt
