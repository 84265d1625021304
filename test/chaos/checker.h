#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "scheduler/kube/watch/watcher.h"

namespace basalt::chaos {

inline constexpr char kNamespace[] = "chaos";
inline constexpr int kNodes = 4;
inline constexpr int kCpusOfANode = 6;
inline constexpr char kCappedQueue[] = "capped";
inline constexpr int kCapability = 8;
inline constexpr absl::Duration kCooldown = absl::Seconds(8);

// Watches the API server directly, and judges what Basalt does by its own reading of the objects. Every pod
// asks for one CPU. Thread-safe.
class Checker {
 public:
  struct Counts {
    int binds = 0;
    int evictions = 0;
    int releases = 0;  // Of pods whose gang could not be bound.
    int ticks = 0;
  };

  explicit Checker(kube::Client& client);

  bool in_step() const { return pods_in_step_ && groups_in_step_ && jobs_in_step_; }
  Counts counts() const;
  // The Jobs that have not been deleted, with their phases.
  std::map<std::string, std::string> jobs() const;
  // One line for each broken rule so far.
  std::vector<std::string> Verdict() const;

 private:
  struct Pod {
    std::string group;
    std::string queue;
    std::string node;  // Empty unless it uses a node's resources.
    int64_t bound_in = 0;
    bool stopping = false;
    bool marked = false;
  };
  using Pods = std::map<std::string, Pod>;  // By UID.

  struct Eviction {
    std::string victim;
    std::string preemptor;
    std::string description;
    int64_t marked_in = 0;
    bool of_high_priority = false;
    Pods cluster;
  };

  void OnPod(const kube::WireObject& object);
  void OnGroup(const kube::WireObject& object);
  void OnJob(const kube::WireObject& object);
  void RecordEviction(const kube::WireObject& object, JsonView mark);
  void RecordDeletion(const std::string& name, const Pod& victim);
  std::string FaultOfPlan(const Eviction& eviction) const;

  mutable std::mutex mutex_;
  Pods pods_;
  std::vector<Eviction> evictions_;
  std::map<std::pair<std::string, std::string>, Json>
      reservations_;  // The first PodGroup that named a victim.
  std::set<std::string> victims_;
  std::map<std::string, std::set<std::string>> ever_bound_;  // The names of each group's pods.
  std::map<std::string, std::string> jobs_;
  std::map<std::string, std::string> ticks_;  // The UID under each name.
  std::map<std::string, int> minimums_;       // By group.
  std::vector<std::string> faults_;
  Counts counts_;

  std::atomic<bool> pods_in_step_ = false;
  std::atomic<bool> groups_in_step_ = false;
  std::atomic<bool> jobs_in_step_ = false;
  // Last, so that they stop before the rest is destroyed.
  kube::Watcher pod_watcher_;
  kube::Watcher group_watcher_;
  kube::Watcher job_watcher_;
};

}  // namespace basalt::chaos
