#include "scheduler/executor/signaller.h"

#include "scheduler/base/runtime/log.h"
#include "scheduler/codec/pod_writes.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/errors.h"

namespace basalt {

void Signaller::Send(const SaveSignal& signal) {
  if (wanted_.insert_or_assign(signal.pod.uid, signal.asked_at).second) Deliver(signal.pod);
}

Detached Signaller::Deliver(PodRef pod) {
  const kube::ObjectId id = IdOf(pod);
  bool warned = false;
  for (kube::Backoff backoff(absl::Milliseconds(50), absl::Seconds(10));;) {
    co_await context_.api.Turn(Rank::kPlan);
    if (context_.cluster().FindTask(id.uid) == nullptr) break;
    const absl::Time sent = wanted_.at(id.uid);
    kube::Request request = codec::AskToSave(id, sent);
    const kube::Reply reply = co_await context_.api.Send(request);
    if (absl::IsNotFound(reply.status())) break;
    if (reply.ok()) {
      log::Info("%s %s to save", sent == kNever ? "no longer asking" : "asked", id.ToString());
      if (wanted_.at(id.uid) == sent) break;
      continue;
    }
    if (!kube::IsTransient(reply.status()) && !std::exchange(warned, true)) {
      log::Warning("cannot update the request to save on %s: %s", id.ToString(), reply.status().message());
    }
    co_await context_.api.loop().Sleep(backoff.Next());
  }
  wanted_.erase(id.uid);
}

}  // namespace basalt
