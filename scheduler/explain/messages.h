#pragma once

// The model's values in the API's messages, and back.

#include <string>

#include "absl/time/time.h"
#include "proto/basalt/api.pb.h"
#include "scheduler/model/job.h"
#include "scheduler/model/queue.h"
#include "scheduler/model/refusal.h"

namespace basalt::api {

// For an end, so that it has come by the time shown.
inline absl::Time CeilToSecond(absl::Time time) {
  return WholeSeconds(time + absl::Seconds(1) - absl::Nanoseconds(1));
}

google::protobuf::Timestamp ToMessage(absl::Time time);
google::protobuf::Duration ToMessage(absl::Duration span);
v1::JobName ToMessage(const JobKey& key);
v1::JobName ToMessage(const Job& job);
absl::Time FromMessage(const google::protobuf::Timestamp& time);
absl::Duration FromMessage(const google::protobuf::Duration& span);

// What the object itself says, without the jobs and resources.
v1::Queue ToMessage(const QueueInfo& queue);

// Adds a row with the amount that is used, and the queue's own limits. An unlimited share is left out.
v1::Queue::Resource& AddResource(v1::Queue& message, const QueueInfo& queue, const ResourceName& resource,
                                 Amount used, Amount share);

// Those with an amount: cpu, memory, then the others by name. Pod slots come last.
std::vector<ResourceName> NamesIn(const Resources& resources);

v1::Explanation::Source SourceOf(const char* plugin, ReasonCode code);  // `plugin` may be null.

}  // namespace basalt::api
