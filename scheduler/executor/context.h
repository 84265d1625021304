#pragma once

#include <functional>
#include <string>

#include "scheduler/cache/cache.h"
#include "scheduler/kube/event.h"
#include "scheduler/kube/event_recorder.h"
#include "scheduler/kube/write_queue.h"
#include "scheduler/server/metrics.h"
#include "scheduler/session/plan.h"

namespace basalt {

// What the parts that write to the API server share. All of it belongs to the loop's thread and outlives
// them.
struct Context {
  const Cluster& cluster() const { return cache.cluster(); }

  Cache& cache;
  WriteQueue& api;
  EventRecorder& recorder;
  Metrics& metrics;
  std::function<void()> on_cache_changed;  // Asks for a session.
  std::function<bool(const std::string& pod_uid)>
      may_evict;  // Whether a marked victim's Job is ready for it.
};

inline kube::ObjectId IdOf(const PodRef& pod) { return {{pod.ns.str(), pod.name}, pod.uid}; }

inline kube::Event PodEvent(const PodRef& pod, kube::Event::Type type, std::string reason,
                            std::string message) {
  return {kube::kPods, {pod.ns.str(), pod.name}, pod.uid, type, std::move(reason), std::move(message)};
}

inline kube::Event GroupEvent(const GroupInfo& group, kube::Event::Type type, std::string reason,
                              std::string message) {
  const kube::ObjectKey key{group.key.ns.str(), group.key.name.str()};
  return {kube::kPodGroups, key, group.uid, type, std::move(reason), std::move(message)};
}

// Null unless the API server has the job's PodGroup.
inline const GroupInfo* FindStoredGroup(const Cluster& cluster, const JobKey& key) {
  const Job* job = cluster.FindJob(key);
  return job != nullptr && job->group && !job->group->uid.empty() ? job->group.get() : nullptr;
}

}  // namespace basalt
