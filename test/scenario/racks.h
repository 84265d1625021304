#pragma once

#include <set>

#include "absl/strings/str_cat.h"
#include "test/scenario/scenario.h"

namespace basalt::test {

inline constexpr const char* kRackKey = "network.topology.nvidia.com/leaf";
inline constexpr const char* kBlockKey = "network.topology.nvidia.com/spine";
inline constexpr const char* kWholeNode = "nvidia.com/gpu=8";

inline MakeNode GpuNode(absl::string_view name) { return MakeNode(name, "64").With(kWholeNode); }

// The racks a, b and so on, two in each block, with nodes a0, a1 and so on.
inline void AddRacks(TestCluster& cluster, const std::vector<int>& sizes) {
  for (size_t rack = 0; rack < sizes.size(); ++rack) {
    const std::string name(1, static_cast<char>('a' + rack));
    for (int index = 0; index < sizes[rack]; ++index)
      cluster.Add(
          GpuNode(absl::StrCat(name, index)).Label(kRackKey, name).Label(kBlockKey, absl::StrCat(rack / 2)));
  }
}

inline MakeJob Trainer(absl::string_view name, int pods,
                       std::optional<NetworkTopology> topology = std::nullopt) {
  return MakeJob(name, pods).Requests(kWholeNode).EditGroup([&](GroupInfo& group) {
    group.spec.topology = topology;
  });
}

// Adds the job with each `policy.size` pods in a sub-group.
inline void AddPartitioned(TestCluster& cluster, MakeJob job, SubGroupPolicy policy) {
  policy.keys = {Symbol("part")};
  cluster.AddGroup(job.EditGroup([&policy](GroupInfo& group) { group.spec.sub_group_policies = {policy}; }));
  int index = 0;
  for (PodInfo& pod : job.BuildPods()) {
    pod.labels.Set(policy.keys.front(), Symbol(absl::StrCat(index++ / policy.size)));
    cluster.AddPod(std::move(pod));
  }
}

// The rack of each of the job's pods in the order of their ranks, with a dash for one that has no node.
inline std::string RacksOf(const TestCluster& cluster, const std::string& job) {
  std::string racks;
  for (int index = 0; cluster.pods().contains(absl::StrCat(job, "-", index)); ++index) {
    const Symbol& node = cluster.pod(absl::StrCat(job, "-", index)).node;
    racks += node.empty() ? '-' : node.view().front();
  }
  return racks;
}

// The pod is deleted, and its controller makes it again.
inline void Replace(TestCluster& cluster, const std::string& pod) {
  cluster.Terminate(pod);
  cluster.FinishAndRecreate();
}

}  // namespace basalt::test
