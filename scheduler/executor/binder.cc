#include "scheduler/executor/binder.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/codec/pod_writes.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/errors.h"

namespace basalt {
namespace {

// A bind that vanishes this often, while reads get through, counts as refused.
constexpr int kMostLosses = 3;

struct BindInFlight : Bind {
  uint32_t node_removals = 0;
};

// False once the pod has been bound or deleted, or has lost its node. A node that has come back does not
// count, since the rest of the gang may have been placed far from it meanwhile.
bool StillWanted(const Context& context, const BindInFlight& bind) {
  const Task* task = context.cluster().FindTask(bind.pod.uid);
  if (task == nullptr || task->state != TaskState::kBinding || task->node->name() != bind.node) return false;
  if (task->node->present && task->node->removals == bind.node_removals) return true;
  context.cache.BindAbandoned(bind.pod.uid);
  context.on_cache_changed();
  return false;
}

void ReportBound(const Context& context, const BindInFlight& bind) {
  log::Debug("bound %s/%s to %s", bind.pod.ns.view(), bind.pod.name, bind.node.view());
  context.metrics.CountBound(context.cluster().FindTask(bind.pod.uid));
  context.recorder.Record(PodEvent(bind.pod, kube::Event::Type::kNormal, "Scheduled",
                                   absl::StrCat("Successfully assigned ", bind.pod.ns.view(), "/",
                                                bind.pod.name, " to ", bind.node.view())));
}

void ReportRefused(const Context& context, const BindInFlight& bind, const absl::Status& failure) {
  log::Warning("cannot bind %s/%s to %s: %s", bind.pod.ns.view(), bind.pod.name, bind.node.view(),
               failure.message());
  context.metrics.CountBindRefused();
  context.cache.BindRefused(bind.pod.uid, std::string(failure.message()), absl::Now());
  context.on_cache_changed();
}

bool WasAnswered(const absl::Status& failure) {
  return !kube::OutcomeUnknown(failure) || absl::IsInternal(failure);
}

// Even a refusal can hide a success, when the request reached the server twice. Only the pod can tell.
Detached Resolve(const Context& context, BindInFlight bind, absl::Status failure, int losses);

Detached Attempt(const Context& context, BindInFlight bind, int losses) {
  bool gate_lifted = false;
  for (kube::Backoff backoff(absl::Milliseconds(50), absl::Seconds(5));;) {
    co_await context.api.WaitToSend(WritePriority::kPlan);
    if (!StillWanted(context, bind)) co_return;
    const bool gated = !gate_lifted && context.cluster().FindTask(bind.pod.uid)->pod.queue_gated;
    kube::Request request =
        gated ? codec::LiftQueueGate(IdOf(bind.pod))
              : codec::BindPod(IdOf(bind.pod), bind.node.view(), bind.queue.view(), bind.annotations);
    const absl::Time sent = absl::Now();
    const kube::Reply reply = co_await context.api.Send(request);
    if (reply.ok() && gated) {
      gate_lifted = true;
      continue;
    }
    if (reply.ok()) {
      context.metrics.CountBindRequest(absl::Now() - sent);
      ReportBound(context, bind);
      co_return;
    }
    if (!absl::IsResourceExhausted(reply.status())) {
      Resolve(context, std::move(bind), reply.status(), losses);
      co_return;
    }
    co_await context.api.loop().Sleep(backoff.Next());
  }
}

Detached Resolve(const Context& context, BindInFlight bind, absl::Status failure, int losses) {
  absl::StatusOr<codec::PodReading> pod;
  for (kube::Backoff backoff(absl::Milliseconds(100), absl::Seconds(2));;) {
    co_await context.api.WaitToSend(WritePriority::kPlan);
    kube::Request request = codec::ReadPod(IdOf(bind.pod));
    const kube::Reply reply = co_await context.api.Send(request);
    pod = codec::DecodeReading(reply, bind.pod.uid);
    if (pod.ok() || !kube::IsTransient(pod.status())) break;
    co_await context.api.loop().Sleep(kube::Jittered(backoff.Next()));
  }

  if (pod.ok() && pod->node == bind.node.view()) {
    ReportBound(context, bind);
  } else if (absl::IsNotFound(pod.status()) || (pod.ok() && (pod->ending || !pod->node.empty()))) {
    co_return;  // The watch brings the news.
  } else if (!WasAnswered(failure) && losses < kMostLosses) {
    Attempt(context, std::move(bind), losses + 1);
  } else if (StillWanted(context, bind)) {
    ReportRefused(context, bind, failure);
  }
}

}  // namespace

void CarryOutBind(const Context& context, Bind bind) {
  const Node* node = context.cluster().FindNode(bind.node);
  Attempt(context, {std::move(bind), node != nullptr ? node->removals : 0}, /*losses=*/0);
}

}  // namespace basalt
