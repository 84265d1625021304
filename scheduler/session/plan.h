#pragma once

// What a session decided. It is a plain value that names objects and points at none.

#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/model/objects.h"

namespace basalt {

// The state already counts it as done. Whoever carries it out reports a failure to the cache.
struct Bind {
  PodRef pod;
  Symbol node;
  JobKey job;
  Symbol queue;
  Labels annotations;  // From plugins.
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
  // Whom they are evicted for. That job's reservation must be stored before any victim is deleted. The name
  // is empty when they are evicted for nobody.
  JobKey beneficiary;
  std::string cause;    // For metrics and events, such as `preempt`. docs/troubleshooting.md has them all.
  std::string message;  // For whom and why, as in "to make room for ml/urgent (priority 1000)".
  std::vector<Eviction> victims;
};

// Sets one annotation of a pod, or with an empty value removes it.
struct PodAnnotation {
  // For the log, around the pod's name, as in "ask ml/train-0 to save".
  struct Wording {
    const char* verb = "annotate";
    const char* past = "annotated";
    const char* rest = "";
  };

  PodRef pod;
  Symbol key;
  Symbol value;
  Wording wording;
};

// An object of a kind that plugins can read.
struct ObjectRef {
  bool operator==(const ObjectRef&) const = default;

  std::string kind;
  Symbol ns;
  Symbol name;
  std::string uid;
};

// A plugin's change to an object. It is tried once, and the plugin sees the result in its input.
struct Write {
  enum class Verb : uint8_t { kPatch, kPatchStatus, kCreate };

  ObjectRef object;   // It may also be a Pod.
  std::string patch;  // A JSON merge patch. With `metadata.resourceVersion` it applies only to that version.
  Verb verb = Verb::kPatch;  // To create an object, `patch` is the whole of it.
  // For an object that takes several writes in a row. One with another step is sent at once.
  std::string step;
  // The object that the write is about, if that is another. There is one write for a subject at a time, and a
  // failure becomes a Warning event on it.
  std::optional<ObjectRef> subject;
  std::string purpose;  // Completes "cannot ...".
  const char* failure_reason = "FailedWrite";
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
  std::vector<Write> writes;
  std::vector<PodAnnotation> annotations;
  std::vector<ObjectEvent> events;
  // The jobs for which `explain/status/status.h` may now give other answers, sorted. Their queues' may differ
  // too.
  std::vector<JobKey> changed_jobs;
  std::vector<Symbol> changed_queues;  // Those on which a plugin has set state.
  // When to run a session even if nothing happens; the session's own time if there is more to do at once.
  absl::Time wake_at = kNever;
};

}  // namespace basalt
