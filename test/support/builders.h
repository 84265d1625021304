#pragma once

// Objects for scenarios. Each builder defaults whatever a test is not about.

#include <functional>
#include <string>
#include <vector>

#include "scheduler/model/objects.h"

namespace basalt::test {

inline constexpr const char* kGpu = "nvidia.com/gpu";

// From `cpu=2,memory=1Gi`.
Resources Amounts(absl::string_view text);

// 64Gi of memory and 110 pod slots.
class MakeNode {
 public:
  explicit MakeNode(absl::string_view name, absl::string_view cpu);

  MakeNode& With(absl::string_view amounts);
  MakeNode& Label(absl::string_view key, absl::string_view value);
  MakeNode& Tainted();
  MakeNode& Cordoned();

  NodeInfo info;
};

class MakeQueue {
 public:
  explicit MakeQueue(absl::string_view name);

  MakeQueue& Weight(int weight);
  MakeQueue& Capability(absl::string_view amounts);
  MakeQueue& Guarantee(absl::string_view amounts);
  MakeQueue& Edit(const std::function<void(QueueInfo&)>& edit);

  QueueInfo info;
};

// A rigid gang in the queue `default`, of pods that ask for 1 CPU and are named `job-0`, `job-1` and so on.
class MakeJob {
 public:
  // Pods of one template.
  struct Set {
    std::string role;
    int count = 1;
    PodInfo pod;
    Shape shape;
    std::vector<std::string> nodes;
  };

  explicit MakeJob(absl::string_view name, int pods = 1);

  MakeJob& Min(int members);
  MakeJob& Priority(int value);
  MakeJob& Queue(absl::string_view name);
  MakeJob& MinResources(absl::string_view amounts);
  MakeJob& EditGroup(const std::function<void(GroupInfo&)>& edit);
  // Its pods belong to another scheduler.
  MakeJob& Foreign();

  // Starts a set of pods named `job-role-0` and so on. The first call replaces the constructor's pods.
  MakeJob& Role(absl::string_view role, int pods, int minimum = 0);

  // These apply to the latest set.
  MakeJob& Cpu(absl::string_view amount);
  MakeJob& Requests(absl::string_view amounts);  // Replaces the CPU too.
  MakeJob& Annotation(absl::string_view key, absl::string_view value);
  MakeJob& Label(absl::string_view key, absl::string_view value);
  MakeJob& Cooldown(absl::string_view time) { return Annotation("volcano.sh/cooldown-time", time); }
  MakeJob& Preemptable(absl::string_view value) { return Annotation("volcano.sh/preemptable", value); }
  MakeJob& EditPod(const std::function<void(PodInfo&)>& edit);
  MakeJob& EditShape(const std::function<void(Shape&)>& edit);
  // The pods run already, on these nodes in turn.
  MakeJob& On(std::vector<std::string> nodes);
  MakeJob& On(const char* node) { return On(std::vector<std::string>{node}); }

  // With no UIDs or times yet.
  GroupInfo BuildGroup() const;
  std::vector<PodInfo> BuildPods() const;
  int priority() const { return priority_; }
  bool foreign() const { return foreign_; }

 private:
  GroupInfo group_;
  std::optional<int> minimum_;
  int priority_ = 0;
  bool foreign_ = false;
  std::vector<Set> sets_;
};

// The name of the class that `MakeJob::Priority` refers to.
Symbol PriorityClassFor(int value);

}  // namespace basalt::test
