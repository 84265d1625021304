#include "scheduler/executor/pod_annotator.h"

#include "scheduler/base/runtime/log.h"
#include "scheduler/codec/pod_writes.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/errors.h"

namespace basalt {

void PodAnnotator::Send(const PodAnnotation& annotation) {
  const Key key(annotation.pod.uid, annotation.key);
  if (wanted_.insert_or_assign(key, annotation).second) Deliver(key);
}

Detached PodAnnotator::Deliver(Key key) {
  const kube::ObjectId id = IdOf(wanted_.at(key).pod);
  bool warned = false;
  for (kube::Backoff backoff(absl::Milliseconds(50), absl::Seconds(10));;) {
    co_await context_.api.WaitToSend(WritePriority::kPlan);
    if (context_.cluster().FindTask(id.uid) == nullptr) break;
    const PodAnnotation sent = wanted_.at(key);
    kube::Request request = codec::AnnotatePod(id, sent.key, sent.value);
    const kube::Reply reply = co_await context_.api.Send(request);
    if (absl::IsNotFound(reply.status())) break;
    if (reply.ok()) {
      log::Info("%s %s%s", sent.wording.past, id.ToString(), sent.wording.rest);
      if (wanted_.at(key).value == sent.value) break;
      continue;
    }
    if (!kube::IsTransient(reply.status()) && !std::exchange(warned, true)) {
      log::Warning("cannot update %s on %s: %s", sent.key.view(), id.ToString(), reply.status().message());
    }
    co_await context_.api.loop().Sleep(backoff.Next());
  }
  wanted_.erase(key);
}

}  // namespace basalt
