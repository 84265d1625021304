// Network topology, from the manifests to the binds.

#include <catch2/catch.hpp>

#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "test/batch_fixture/fixture.h"
#include "test/harness/await.h"

namespace basalt::batch {
namespace {

// The racks a, b and c of two nodes each, by NVIDIA's label. A node has 8 GPUs.
class Racks : public Fixture {
 protected:
  Racks() {
    for (const std::string name : {"a0", "a1", "b0", "b1", "c0", "c1"})
      Must(harness.sandbox().AddNode(
          {.name = name, .gpus = 8, .labels = {{"nvidia.com/gpu.clique", name.substr(0, 1)}}}));
    harness.AwaitIdle();
  }

  static std::string GpuSpec(int gpus, const std::string& more = "") {
    return absl::Substitute(
        "{$1 schedulerName: volcano, terminationGracePeriodSeconds: 1, containers: [{name: c, image: none, "
        "resources: {limits: {nvidia.com/gpu: $0}}}]}",
        gpus, more);
  }

  static std::string GpuJob(const std::string& name, int pods, const std::string& spec,
                            const std::string& task = "", int gpus = 8) {
    return Job(name, absl::Substitute("$0 tasks: [{name: w, replicas: $1, $2 template: {spec: $3}}]", spec,
                                      pods, task, GpuSpec(gpus)));
  }

  void Run(const std::string& name, const std::string& yaml) {
    Apply(yaml);
    AwaitPhase(name, "Running");
  }

  void RestartWith(const std::string& conf) {
    KillBasalt();
    harness.SetConf(conf);
    StartBasalt();
  }

  // A pod that nothing evicts or moves.
  void Occupy(const std::string& node, int gpus = 8) {
    Apply(
        absl::Substitute("---\n{apiVersion: v1, kind: Pod, metadata: {name: on-$0}, spec: {nodeName: $0, "
                         "restartPolicy: Never, containers: [{name: "
                         "c, image: none, resources: {limits: {nvidia.com/gpu: $1}}}]}}\n",
                         node, gpus));
    journal.Await(Step::kRunning, "on-" + node);
  }

  std::string NodeOf(const std::string& pod) {
    return Read(kube::kPods, pod).view()["spec"]["nodeName"].Text();
  }

  // The rack of each pod whose name starts so, with a dash for one that has no node.
  std::string RacksOf(const std::string& prefix) {
    std::string racks;
    for (const std::string& pod : Names(kube::kPods, prefix)) racks += (NodeOf(pod) + "-").front();
    return racks;
  }

  void AwaitRacks(const std::string& prefix, const std::string& racks) {
    harness::Await(absl::StrCat(prefix, " is in ", racks), [&] { return RacksOf(prefix) == racks; });
  }
};

std::string HyperNode(const std::string& name, int tier, const std::string& members) {
  return absl::Substitute(
      "---\n{apiVersion: topology.volcano.sh/v1alpha1, kind: HyperNode, metadata: {name: $0}, spec: {tier: "
      "$1, members: [$2]}}\n",
      name, tier, members);
}

}  // namespace

TEST_CASE_METHOD(Racks, "a hard Job waits for one rack, and a soft one takes two") {
  for (const char* node : {"a0", "b0", "c0"}) Occupy(node);
  Apply(GpuJob("hard", 2, "networkTopology: {mode: hard, highestTierName: nvidia.com/gpu.clique},"));
  journal.AwaitPendingMessage("hard-w-1", "The best gpu.clique has room for 1 of 2 pods");
  Run("soft", GpuJob("soft", 2, "networkTopology: {mode: soft},"));
  CHECK(RacksOf("soft") == "ab");
  harness.Annotate("on-c0", sandbox::kRunFor, "0s");
  AwaitRacks("hard", "cc");
}

TEST_CASE_METHOD(Racks, "HyperNodes come before labels, are validated, and get a status") {
  const auto nodes = [](const char* pattern) {
    return absl::Substitute("{type: Node, selector: {regexMatch: {pattern: '$0'}}}", pattern);
  };
  for (const std::string& members : {std::string(), nodes("("), std::string("{type: Node, selector: {}}")})
    CHECK_FALSE(control_plane().Apply(HyperNode("bad", 1, members)).ok());
  Apply(HyperNode("ones", 1, nodes("^[a-c]1")) +
        HyperNode("top", 2,
                  "{type: HyperNode, selector: {exactMatch: {name: ones}}}, {type: HyperNode, selector: "
                  "{exactMatch: {name: top}}}"));
  Json top;
  harness::Await("the status is written", [&] {
    top = harness.Do(kube::Get(kube::kHyperNodes, {"", "top"}));
    return top.view()["status"]["nodeCount"].Int32() == 3;
  });
  CHECK_THAT(top.view()["status"]["conditions"].Dump(), Catch::Contains("has tier 2, which is not below 2"));
  Run("hard", GpuJob("hard", 3, "networkTopology: {highestTierAllowed: 1},"));
  CHECK(RacksOf("hard") == "abc");
}

TEST_CASE_METHOD(Racks, "each partition gets a rack, and one that loses a node moves alone") {
  Run("train", GpuJob("train", 4, "",
                      "partitionPolicy: {totalPartitions: 2, partitionSize: 2, networkTopology: "
                      "{highestTierAllowed: 1}},"));
  CHECK(RacksOf("train") == "aabb");
  const std::string stays = Uid(kube::kPods, "train-w-0");
  KillBasalt();
  harness.Do(kube::Delete(kube::kNodes, {"", NodeOf("train-w-3")}));
  harness.Do(kube::Delete(kube::kPods, {"default", "train-w-3"}));
  StartBasalt();
  AwaitRacks("train", "aacc");
  CHECK(Uid(kube::kPods, "train-w-0") == stays);
}

TEST_CASE_METHOD(Racks, "a PodGroup as KubeRay writes it starts whole replicas of several hosts") {
  RestartWith(harness.cooldown_conf() + "- plugins: [{name: network-topology-aware}]\n");
  Occupy("a0");
  std::string yaml = R"(---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: ray}, spec: {minMember: 3, subGroupPolicy: [
  {name: headgroup, subGroupSize: 1, minSubGroups: 1, labelSelector: {matchLabels: {ray.io/group: headgroup}}, matchLabelKeys: [ray.io/group]},
  {name: gpu, subGroupSize: 2, minSubGroups: 1, labelSelector: {matchLabels: {ray.io/group: gpu}},
   matchLabelKeys: [ray.io/worker-group-replica-name]}]}}
)";
  const auto pod = [](const std::string& name, const std::string& labels, int gpus) {
    return absl::Substitute(
        "---\n{apiVersion: v1, kind: Pod, metadata: {name: $0, labels: {$1}, annotations: "
        "{scheduling.k8s.io/group-name: ray}}, spec: $2}\n",
        name, labels, GpuSpec(gpus));
  };
  for (int index = 0; index < 6; ++index)
    yaml += pod(absl::StrCat("ray-gpu-", index),
                absl::StrCat("ray.io/group: gpu, ray.io/worker-group-replica-name: gpu-", index / 2), 8);
  Apply(yaml + pod("ray-head", "ray.io/group: headgroup", 0));
  journal.Await(Step::kRunning, "ray-", 5);
  harness.AwaitIdle();
  CHECK(RacksOf("ray-gpu") == "bbcc--");
}

TEST_CASE_METHOD(Racks, "an urgent hard Job clears one rack") {
  Occupy("a0");
  Occupy("c1");
  for (int index = 0; index < 4; ++index)
    Run(absl::StrCat("low", index), GpuJob(absl::StrCat("low", index), 1, "priorityClassName: low,"));
  Run("urgent", GpuJob("urgent", 2, "priorityClassName: high, networkTopology: {highestTierAllowed: 1},"));
  CHECK(RacksOf("urgent") == "bb");
  CHECK(journal.Count(Step::kDeleted, "low") == 2);
}

TEST_CASE_METHOD(Racks, "consolidate moves a small Job out of a large one's way") {
  RestartWith(absl::StrReplaceAll(harness.cooldown_conf(), {{"allocate,", "allocate, consolidate,"}}));
  for (const char* node : {"a0", "a1", "b0", "b1", "c0"}) Occupy(node);
  Run("small", GpuJob("small", 1, "", "", 1));
  harness.Annotate("on-a0", sandbox::kRunFor, "0s");
  journal.Await(Step::kEnded, "on-a0");
  Must(control_plane().Apply(absl::StrCat(
      "---\n{apiVersion: v1, kind: Pod, metadata: {name: one}, spec: ", GpuSpec(1, "nodeName: a0,"), "}\n")));
  Run("large", GpuJob("large", 1, ""));
  CHECK(NodeOf("large-w-0") == "c1");
  AwaitRacks("small", "a");
  harness.AwaitEvent({"default", "small-w-0"}, "it moves to another node");
}

}  // namespace basalt::batch
