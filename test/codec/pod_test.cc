#include <catch2/catch.hpp>

#include "proto/k8s/objects.pb.h"
#include "scheduler/codec/cluster_objects.h"
#include "scheduler/model/quantity.h"
#include "test/codec/pods.h"

namespace basalt::codec {

TEST_CASE("a hard requirement that Basalt cannot check is named") {
  TestPod pod;
  std::string expected;
  SECTION("gpu-share") {
    pod.Container({{"volcano.sh/gpu-memory", "1"}});
    expected = "a GPU in the gpu-share mode";
  }
  SECTION("DRA") {
    pod.spec()->add_resource_claims()->set_name("gpu");
    expected = "a DRA resource claim";
  }
  SECTION("part of a GPU") {
    pod.Container({{"volcano.sh/vgpu-number", "1"}});
    expected = "a shared GPU";
  }
  SECTION("NUMA") {
    Annotate(pod.meta(), "volcano.sh/numa-topology-policy", GENERATE("restricted", "single-numa-node"));
    expected = "a NUMA policy";
  }
  SECTION("but not a wish, a whole GPU or a local volume") {
    Annotate(pod.meta(), "volcano.sh/numa-topology-policy", "best-effort");
    pod.Container({{"nvidia.com/gpu", "1"}}).spec()->add_volumes()->set_name("scratch");
  }
  CHECK(pod.Decode().info.shape->unsupported.str() == expected);

  // A pod that runs keeps it, since no new place can be found for a move.
  pod.spec()->set_node_name("n1");
  CHECK(pod.Decode().info.shape->unsupported.str() == expected);
  pod.spec()->set_scheduler_name("other");
  CHECK(pod.Decode().info.shape->unsupported.empty());
}

TEST_CASE("heads and submitters are known by what their operators write") {
  TestPod pod;
  const auto label = [&pod](const char* key, const char* value) {
    k8s::StringEntry& entry = *pod.meta()->add_labels();
    entry.set_key(key);
    entry.set_value(value);
  };
  PodKind expected = PodKind::kHead;
  SECTION("Spark's driver") { label("spark-role", "driver"); }
  SECTION("Ray's head") { label("ray.io/node-type", "head"); }
  SECTION("any pod that says so") { Annotate(pod.meta(), "basalt.sh/no-surplus", "true"); }
  SECTION("Ray's submitter") {
    Annotate(pod.meta(), "volcano.sh/task-spec", GENERATE("submittergroup", "submitter"));
    expected = PodKind::kSubmitter;
  }
  SECTION("but not their workers") {
    label("spark-role", "executor");
    label("ray.io/node-type", "worker");
    expected = PodKind::kWorker;
  }
  CHECK(pod.Decode().info.kind == expected);
}

TEST_CASE("a ReplicaSet's pod is a service, and a batch Job's is not") {
  TestPod pod;
  k8s::OwnerReference& owner = *pod.meta()->add_owner_references();
  owner.set_controller(true);
  owner.set_api_version("batch/v1");
  CHECK_FALSE(pod.Decode().info.is_service);
  owner.set_api_version("apps/v1");
  CHECK(pod.Decode().info.is_service);
}

TEST_CASE("a pod depends on another only if that is its one owner") {
  TestPod pod;
  k8s::OwnerReference& owner = *pod.meta()->add_owner_references();
  owner.set_api_version("v1");
  owner.set_name("driver");
  CHECK(pod.Decode().info.owner_pod.empty());
  owner.set_kind("Pod");
  CHECK(pod.Decode().info.owner_pod.str() == "driver");
  pod.meta()->add_owner_references()->set_kind("ConfigMap");
  CHECK(pod.Decode().info.owner_pod.empty());
}

TEST_CASE("a pod's group is the one it names, else its controller's, else its own") {
  TestPod pod;
  k8s::OwnerReference& owner = *pod.meta()->add_owner_references();
  owner.set_uid("uid-owner");
  CHECK(pod.Decode().info.group.str() == "podgroup-uid-p");
  owner.set_controller(true);
  CHECK(pod.Decode().info.group.str() == "podgroup-uid-owner");
  CHECK(pod.Decode().owner.value().uid == "uid-owner");

  Annotate(pod.meta(), "scheduling.k8s.io/group-name", "train");
  CHECK(pod.Decode().info.group.str() == "train");
  CHECK_FALSE(pod.Decode().owner);

  pod.spec()->set_scheduler_name("default-scheduler");
  CHECK(pod.Decode().info.group.empty());
  CHECK_FALSE(pod.Decode().revision);
}

TEST_CASE("a task's priority is its annotation if that parses, else the pod's, else 1") {
  TestPod pod;
  CHECK(pod.Decode().info.priority == 1);
  pod.spec()->set_priority(0);
  CHECK(pod.Decode().info.priority == 0);
  const auto [text, priority] =
      GENERATE(table<std::string, int>({{"-7", -7}, {"high", 0}, {"4294967297", 0}}));
  Annotate(pod.meta(), "volcano.sh/task-priority", text);
  CHECK(pod.Decode().info.priority == priority);
}

TEST_CASE("the mark of Basalt's bind counts only on a pod that has a node") {
  TestPod pod;
  Annotate(pod.meta(), "basalt.sh/placed", "true");
  CHECK_FALSE(pod.Decode().info.placed_by_basalt);
  pod.spec()->set_node_name("n1");
  CHECK(pod.Decode().info.placed_by_basalt);
}

TEST_CASE("pods that ask the same share a shape, and a decoder carries nothing over") {
  TestPod first;
  first.Container({{"cpu", "1"}});
  TestPod second;
  second.Container({{"cpu", "1000m"}}).meta()->set_name("q");
  CHECK(first.Decode().info.shape == second.Decode().info.shape);

  second.Sidecar({{"memory", "1Gi"}}).spec()->add_scheduling_gates();
  PodDecoder decoder({"volcano"});
  CHECK(decoder.Decode(second.proto.SerializeAsString()).value().info.gated);
  CHECK(decoder.Decode(first.proto.SerializeAsString()).value().info == first.Decode().info);
}

TEST_CASE("a node's oversubscription is added, and an amount that does not parse is none") {
  k8s::Node node;
  Fill(node.mutable_status()->mutable_allocatable(), {{"cpu", "4"}, {"memory", "1Gi"}, {"pods", "many"}});
  Annotate(node.mutable_metadata(), "volcano.sh/oversubscription-cpu", "500");
  Annotate(node.mutable_metadata(), "volcano.sh/oversubscription-memory", "-1Gi");
  CHECK(FormatResources(DecodeNode(node.SerializeAsString()).value().allocatable) == "cpu 4500m, memory 1Gi");
}

TEST_CASE("a checkpoint is the later time of a Checkpointed condition that is True") {
  TestPod pod;
  CHECK(pod.Decode().info.checkpointed == kNever);
  k8s::Condition& condition = *pod.status()->add_conditions();
  condition.set_type("basalt.sh/Checkpointed");
  condition.set_status("True");
  CHECK(pod.Decode().info.checkpointed == kNever);
  condition.mutable_last_probe_time()->set_seconds(200);
  CHECK(pod.Decode().info.checkpointed == absl::FromUnixSeconds(200));
  const int transition = GENERATE(100, 300);
  condition.mutable_last_transition_time()->set_seconds(transition);
  CHECK(pod.Decode().info.checkpointed == absl::FromUnixSeconds(std::max(200, transition)));
  condition.set_status(GENERATE("False", "Unknown"));
  CHECK(pod.Decode().info.checkpointed == kNever);
}

TEST_CASE("a pod is ready only while its condition is True") {
  TestPod pod;
  CHECK_FALSE(pod.Decode().info.ready);
  const std::string status = GENERATE("True", "False", "Unknown");
  k8s::Condition& condition = *pod.status()->add_conditions();
  condition.set_type("Ready");
  condition.set_status(status);
  CHECK(pod.Decode().info.ready == (status == "True"));
}

TEST_CASE("a budget allows nothing while its status is behind its spec") {
  const auto [observed, allowed] = GENERATE(table<int, int>({{0, 2}, {2, 0}, {3, 2}}));
  k8s::PodDisruptionBudget proto;
  proto.mutable_metadata()->set_generation(3);
  proto.mutable_status()->set_observed_generation(observed);
  proto.mutable_status()->set_disruptions_allowed(2);
  proto.mutable_status()->set_current_healthy(5);
  CHECK(DecodeBudget(proto.SerializeAsString()).value() == BudgetInfo{.allowed = allowed, .healthy = 5});
}

TEST_CASE("a budget without a selector covers no pod, and with an empty one all") {
  k8s::PodDisruptionBudget proto;
  CHECK_FALSE(DecodeBudget(proto.SerializeAsString()).value().selector);
  proto.mutable_spec()->mutable_selector();
  proto.mutable_spec()->set_unhealthy_pod_eviction_policy("AlwaysAllow");
  CHECK(DecodeBudget(proto.SerializeAsString()).value() ==
        BudgetInfo{.selector = Selector(), .unready_may_go = true});
}

TEST_CASE("bytes that are no message are an error") {
  const std::string whole = TestPod().proto.SerializeAsString();
  const std::string cut = whole.substr(0, whole.size() - 1);
  CHECK(absl::IsDataLoss(PodDecoder({"volcano"}).Decode(cut).status()));
  CHECK(absl::IsDataLoss(DecodeNode(cut).status()));
  CHECK(absl::IsDataLoss(DecodePriorityClass(cut).status()));
  CHECK(absl::IsDataLoss(DecodeNamespace(cut).status()));
}

}  // namespace basalt::codec
