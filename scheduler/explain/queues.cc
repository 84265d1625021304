#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/explain/answers.h"
#include "scheduler/explain/messages.h"
#include "scheduler/explain/status/status.h"
#include "scheduler/model/quantity.h"
#include "scheduler/session/framework.h"

namespace basalt::api {
namespace {

v1::Queue DescribeQueue(const Cluster& cluster, const Framework& rules, const Queue& queue) {
  v1::Queue message = ToMessage(queue.info);
  // Having queues below it is a fault only for the jobs that name it.
  const bool runs_jobs = !queue.buckets.empty() || queue.children.empty();
  if (runs_jobs) message.set_fault(rules.FaultOf(queue));
  for (const auto& [priority, bucket] : queue.buckets) {
    message.set_jobs(message.jobs() + bucket.job_count);
    message.set_placed_jobs(message.placed_jobs() + static_cast<int32_t>(bucket.assigned.size()));
  }
  // The root stands for the cluster, whether or not the conf makes a tree.
  const bool root = message.parent().empty();
  const Resources used = root ? QueueAllocated(cluster, queue) : queue.usage.used.total();
  Resources wanted = queue.demand.request.total();
  if (root) {
    for (const auto& [name, other] : cluster.queues()) {
      if (other->parent == nullptr && other.get() != &queue) wanted += other->demand.request.total();
    }
  }
  Resources named = cluster.capacity() + used + wanted + queue.info.guarantee;
  for (const Limits* limits : {&queue.info.deserved, &queue.info.capability}) {
    for (const auto& [resource, amount] : limits->entries()) named.Set(resource, 1);
  }
  for (const ResourceName& resource : NamesIn(named)) {
    const Amount share = root ? cluster.capacity()[resource] : rules.Deserved(queue, resource);
    AddResource(message, queue.info, resource, used[resource], share)
        .set_wanted(FormatAmount(resource, wanted[resource]));
  }
  return message;
}

}  // namespace

// Totals are kept up to date, so this needs no copy.
absl::StatusOr<v1::ListQueuesResponse> ListQueues(const Call& call, const std::string& name) {
  v1::ListQueuesResponse response;
  BASALT_RETURN_IF_ERROR(call.OnLoop([&](const Live& live) {
    const Cluster& cluster = live.cache.cluster();
    const SessionView view{cluster, absl::Now()};
    const Framework rules(live.scheduler.profile().hooks(), view);
    for (const auto& [key, queue] : cluster.queues()) {
      if (!queue->present || (!name.empty() && key.view() != name)) continue;
      v1::Queue& message = *response.add_queues() = DescribeQueue(cluster, rules, *queue);
      for (const QueueOrder* order : live.scheduler.profile().hooks().queue_orders) {
        if (std::string text = order->ExplainQueueOrder(view, *queue); !text.empty())
          message.add_order(std::move(text));
      }
    }
  }));
  if (!name.empty() && response.queues().empty())
    return absl::NotFoundError("there is no queue " + Quote(name));
  return response;
}

}  // namespace basalt::api
