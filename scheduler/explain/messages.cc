#include "scheduler/explain/messages.h"

#include <algorithm>

#include "scheduler/codec/queue.h"
#include "scheduler/model/quantity.h"

namespace basalt::api {

google::protobuf::Timestamp ToMessage(absl::Time time) {
  // The type ends with the year 9999, and a cooldown need not.
  constexpr int64_t kLastSecond = 253'402'300'799;
  google::protobuf::Timestamp message;
  message.set_seconds(std::clamp<int64_t>(absl::ToUnixSeconds(time), 0, kLastSecond));
  return message;
}

google::protobuf::Duration ToMessage(absl::Duration span) {
  constexpr int64_t kMostSeconds = 315'576'000'000;
  google::protobuf::Duration message;
  message.set_seconds(std::clamp<int64_t>(absl::ToInt64Seconds(span), 0, kMostSeconds));
  return message;
}

v1::JobName ToMessage(const JobKey& key) {
  v1::JobName name;
  name.set_namespace_(key.ns.str());
  name.set_pod_group(key.name.str());
  return name;
}

v1::JobName ToMessage(const Job& job) {
  v1::JobName name = ToMessage(job.key);
  if (name.pod_group().starts_with("podgroup-") && !job.tasks.empty())
    name.set_pod(std::ranges::min(job.tasks, {}, [](const Task* task) {
                   return std::tie(task->ordinal, task->pod.name);
                 })->pod.name);
  return name;
}

v1::Explanation::Source SourceOf(const char* plugin, ReasonCode code) {
  v1::Explanation::Source source;
  if (plugin != nullptr) source.set_plugin(plugin);
  source.set_code(NameOf(code));
  return source;
}

absl::Time FromMessage(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds());
}

absl::Duration FromMessage(const google::protobuf::Duration& span) { return absl::Seconds(span.seconds()); }

v1::Queue ToMessage(const QueueInfo& queue) {
  v1::Queue message;
  message.set_name(queue.name.str());
  if (queue.name.view() != kRootQueue)
    message.set_parent(queue.parent.empty() ? std::string(kRootQueue) : queue.parent.str());
  message.set_state(std::string(codec::NameOf(queue.state)));
  message.set_weight(queue.weight);
  message.set_priority(queue.priority);
  message.set_reclaimable(queue.reclaimable);
  message.set_fifo(queue.fifo);
  message.set_fault(queue.fault);
  return message;
}

v1::Queue::Resource& AddResource(v1::Queue& message, const QueueInfo& queue, const ResourceName& resource,
                                 Amount used, Amount share) {
  v1::Queue::Resource& row = *message.add_resources();
  row.set_name(std::string(resource.view()));
  row.set_used(FormatAmount(resource, used));
  if (share != kUnlimited) row.set_share(FormatAmount(resource, share));
  if (queue.guarantee[resource] > 0) row.set_guarantee(FormatAmount(resource, queue.guarantee[resource]));
  if (queue.capability[resource] != kUnlimited)
    row.set_capability(FormatAmount(resource, queue.capability[resource]));
  return row;
}

std::vector<ResourceName> NamesIn(const Resources& resources) {
  std::vector<ResourceName> names;
  resources.ForEach([&names](const ResourceName& name, Amount /*amount*/) { names.push_back(name); });
  std::ranges::sort(names, {}, [](const ResourceName& name) {
    return std::tuple(name == ResourceName::Pods(), name != ResourceName::Cpu(),
                      name != ResourceName::Memory(), name.view());
  });
  return names;
}

}  // namespace basalt::api
