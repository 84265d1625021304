#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "scheduler/controllers/job/render/group_update.h"
#include "scheduler/kube/event_recorder.h"
#include "scheduler/kube/write_queue.h"
#include "scheduler/model/cluster.h"

namespace basalt {

// Makes the podgroup controller's writes. It belongs to the loop's thread.
class PodGroupWriter {
 public:
  // `on_ignored` is called when a write has changed nothing, so that no watch event will follow it.
  PodGroupWriter(const Cluster& cluster, WriteQueue& api, EventRecorder& recorder,
                 std::function<void(const JobKey&)> on_ignored)
      : cluster_(cluster), api_(api), recorder_(recorder), on_ignored_(std::move(on_ignored)) {}

  // Until this is called, nothing is written and warnings are only logged.
  void Start() { started_ = true; }
  bool started() const { return started_; }

  // Creates the PodGroup if `object.version` is empty, and else replaces that version. It takes the place of
  // an earlier write that has not been sent.
  void Store(const JobKey& key, kube::Revision object);
  void Cancel(const JobKey& key);
  // Call it when the PodGroup is removed or has lost its last pod.
  void Forget(const JobKey& key);
  jobs::SpecWrite LastWrite(const JobKey& key) const;

  // Deletes the PodGroup in a moment, if it has no pods by then and `is_ours` says so.
  Detached Retire(JobKey key, std::function<bool()> is_ours);
  // Annotates the pod with the group that it has in the cache, for as long as `wanted` says so.
  Detached NameGroupOn(std::string pod_uid, std::function<bool()> wanted);

  // In the log, and as an event on the group's oldest live pod.
  void Warn(const JobKey& key, const std::string& message);

 private:
  struct Writes {
    std::optional<kube::Revision> next;
    std::optional<std::string> outdated;  // A version that the API server has left, though the watch has not.
    jobs::SpecWrite last;
    bool running = false;
  };

  Detached Send(JobKey key, std::shared_ptr<Writes> writes);

  const Cluster& cluster_;
  WriteQueue& api_;
  EventRecorder& recorder_;
  const std::function<void(const JobKey&)> on_ignored_;
  bool started_ = false;
  absl::flat_hash_map<JobKey, std::shared_ptr<Writes>> writes_;
};

}  // namespace basalt
