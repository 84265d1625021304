#pragma once

// What the API server should say of each object, derived from the state when the writer is ready to
// write. Call these between sessions, for jobs that a plan has named. An answer equals what is stored when
// there is nothing to write.

#include <optional>
#include <string>

#include "scheduler/model/cluster.h"
#include "scheduler/model/objects.h"

namespace basalt {

// The reason of a pod that keeps its queue's gate. Any other reason means that the gate is to be lifted.
inline constexpr const char* kSchedulingGated = "SchedulingGated";

// The job must be `restored`. Conditions that stay as they are keep their time and ID; a changed one gets
// `now`. What else belongs on the PodGroup is `job.persisted`.
GroupStatus WantedGroupStatus(const Job& job, absl::Time now);

// Nothing for a task that is neither waiting, held nor refused its bind, or that has no reason yet.
std::optional<PodWaitStatus> WantedPodStatus(const Task& task);

// Whether its waiting pods lack nodes, of which a capability lets their queue use only so many.
bool AsksAgainstCapability(const Job& job);

// Why the job, or some of its pods, wait, in a sentence or two. Empty when nothing does.
std::string DescribeWait(const Job& job);

// The same with the amounts behind it, as the PodGroup says it.
std::string SummariseWait(const Job& job);

// For `status.allocated`: what the bound tasks of the queue and its descendants ask for.
Resources QueueAllocated(const Cluster& cluster, const Queue& queue);

}  // namespace basalt
