#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "scheduler/kube/watch/watcher.h"

namespace basalt::harness {

enum class Step { kCreated, kBound, kRunning, kDeleted, kEnded, kGone };

// What has happened to the pods of the default namespace, in the API server's order. Thread-safe.
//
// Pods are chosen by the start of their names: "train" is a job's pods, and "train-ps" those of one role.
class Journal {
 public:
  struct Entry {
    std::string pod;
    Step step = Step::kCreated;
    std::string node;
    absl::Time seen;  // A few milliseconds after it happened.
    size_t position = 0;
  };

  explicit Journal(kube::Client& client);  // The client must outlive it.

  std::vector<Entry> Entries(Step step, absl::string_view pods = "") const;
  size_t Count(Step step, absl::string_view pods = "") const { return Entries(step, pods).size(); }
  // Waits until so many of the pods have taken the step, and returns the last of those.
  Entry Await(Step step, absl::string_view pods, size_t count = 1) const;

  // As last seen, even if it is gone. Null if it never was.
  Json Pod(const std::string& name) const;
  // Waits until the pod says that it is not scheduled, with `words` in its message, and returns the message.
  std::string AwaitPendingMessage(const std::string& name, absl::string_view words = "") const;

  // One line for each entry.
  std::string ToString() const;

 private:
  void OnPod(const kube::WireObject& object);
  void Record(const std::string& pod, Step step);  // Needs the lock. A pod takes each step once.

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  std::map<std::string, Json> pods_;
  bool in_sync_ = false;

  kube::Watcher watcher_;  // Last, so that it stops before the rest is destroyed.
};

// When the pod's first container started, by its status. Infinitely late if it has not.
absl::Time StartedAt(const Json& pod);

}  // namespace basalt::harness
