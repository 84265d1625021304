#include "scheduler/daemon/standard_queues.h"

#include <vector>

#include "scheduler/base/runtime/log.h"
#include "scheduler/codec/queue.h"
#include "scheduler/kube/backoff.h"

namespace basalt {
namespace {

Detached CreateInOrder(WriteQueue& api, std::vector<absl::string_view> names) {
  kube::Backoff backoff(absl::Milliseconds(200), absl::Minutes(1));
  for (const absl::string_view name : names) {
    while (true) {
      co_await api.WaitToSend(
          WritePriority::kPlan);  // Volcano's webhook refuses PodGroups until their queue exists.
      kube::Request request = kube::Create(kube::kQueues, "", codec::StandardQueue(name).Dump());
      const kube::Reply reply = co_await api.Send(request);
      if (reply.ok() || absl::IsAlreadyExists(reply.status())) break;
      log::Warning("cannot create queue %s: %s", name, reply.status().message());
      co_await api.loop().Sleep(backoff.Next());
    }
  }
}

}  // namespace

void ProvideStandardQueues(const Context& context, absl::string_view default_queue, bool dry_run) {
  std::vector<absl::string_view> missing;
  // The parent first.
  for (const absl::string_view name : {kRootQueue, kDefaultQueue, default_queue}) {
    const Queue* queue = context.cluster().FindQueue(Symbol(name));
    if (queue != nullptr && queue->present) continue;
    context.cache.PutQueue(codec::DecodeQueue(codec::StandardQueue(name).view()).info);
    missing.push_back(name);
  }
  if (missing.empty()) return;
  context.on_cache_changed();
  if (!dry_run) CreateInOrder(context.api, std::move(missing));
}

}  // namespace basalt
