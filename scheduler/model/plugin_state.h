#pragma once

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "scheduler/model/annotations.h"

namespace basalt {

class Cluster;
struct Job;
struct Queue;

// Names a text that a plugin keeps on a job, a queue or the cluster. It is set through `Handle::SetState`,
// and stored within seconds as this annotation: on the PodGroup, on the Queue, or for the cluster on the
// Queue `root`. So it outlives a restart and a conf, and whoever may edit that object can change it
// meanwhile.
class StateKey : public Annotation {
 public:
  explicit StateKey(absl::string_view key) noexcept : Annotation(key, AnnotationUse::kState) {}

  // Empty if it is not set.
  absl::string_view Of(const Job& job) const;
  absl::string_view Of(const Cluster& cluster, const Queue& queue) const;
  absl::string_view Of(const Cluster& cluster) const;
};

// The state that plugins keep on queues. What this process has set comes before what is stored.
class QueueStates {
 public:
  absl::string_view Find(const Symbol& queue, const Symbol& key) const;
  void Set(const Symbol& queue, const Symbol& key, const Symbol& value) { set_[queue].Set(key, value); }

  // Moves the state out of the annotations of a Queue that has just been read.
  void TakeStored(const Symbol& queue, Labels& annotations);
  void Forget(const Symbol& queue);

  // The values that differ from the stored ones. An empty value is to be removed.
  Labels Unstored(const Symbol& queue) const;

 private:
  absl::flat_hash_map<Symbol, Labels> stored_;
  absl::flat_hash_map<Symbol, Labels> set_;
};

}  // namespace basalt
