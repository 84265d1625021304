#pragma once

// What a session decided. It is a plain value that names objects and points at none.

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/model/objects.h"
#include "scheduler/model/storage.h"

namespace basalt {

struct PodRef {
  static PodRef Of(const PodInfo& pod) { return {pod.ns, pod.name, pod.uid}; }

  Symbol ns;
  std::string name;
  std::string uid;
};

// The state already counts it as done. Whoever carries it out reports a failure to the cache.
struct Bind {
  PodRef pod;
  Symbol node;
  JobKey job;
  Symbol queue;
};

struct Eviction {
  PodRef pod;
  Symbol node;
  JobKey job;
  absl::Duration lost_work;
  bool since_checkpoint = false;  // As against since it started.
};

// Evictions that were decided together. They too count as done.
struct EvictionBatch {
  // Whom the room is for. Its `Job::memory`, which has the hold, must be stored before any victim is
  // deleted. The name is empty when the room is for nobody.
  JobKey beneficiary;
  std::string cause;    // For metrics and events, such as `preempt`. docs/metrics.md has them all.
  std::string message;  // For whom and why, as in "to make room for ml/urgent (priority 1000)".
  std::vector<Eviction> victims;
};

// Sets a pod's `basalt.sh/checkpoint-requested`, or with `kNever` removes it.
struct SaveSignal {
  PodRef pod;
  absl::Time asked_at;
};

// An event: on the queue or the pod if it has a name, else on the job's PodGroup.
struct ObjectEvent {
  JobKey job;
  PodRef pod;
  std::string reason;
  std::string message;
  bool warning = true;
  Symbol queue;
};

struct Plan {
  std::vector<Bind> binds;  // A gang's are next to each other.
  std::vector<EvictionBatch> evictions;
  std::vector<VolumeOrder> volume_orders;
  std::vector<SaveSignal> signals;
  std::vector<ObjectEvent> events;
  // The jobs for which `cache/status.h` may now give other answers, sorted. Their queues' may differ too.
  std::vector<JobKey> changed_jobs;
  // When to run a session even if nothing happens; the session's own time if there is more to do at once.
  absl::Time wake_at = kNever;
};

}  // namespace basalt
