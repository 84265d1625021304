#include <catch2/catch.hpp>

#include "scheduler/model/quantity.h"
#include "test/codec/pods.h"

namespace basalt::codec {
namespace {

std::string Requests(const TestPod& pod) { return FormatResources(pod.Decode().info.shape->requests); }
std::string Padding(const TestPod& pod) { return FormatResources(pod.Decode().info.shape->scoring_padding); }

// What the kubelet has set aside for a container or a pod, and what is in force.
template <typename Status>
void Report(Status* status, const Amounts& allocated, const Amounts& in_force) {
  Fill(status->mutable_allocated_resources(), allocated);
  Fill(status->mutable_resources()->mutable_requests(), in_force);
}

k8s::ContainerStatus* AddStatus(Repeated<k8s::ContainerStatus>* statuses, const char* container) {
  k8s::ContainerStatus* status = statuses->Add();
  status->set_name(container);
  return status;
}

void SetResizePending(TestPod& pod, const std::string& reason) {
  k8s::Condition& condition = *pod.status()->add_conditions();
  condition.set_type("PodResizePending");
  condition.set_status("True");
  condition.set_reason(reason);
}

}  // namespace

TEST_CASE("a pod asks for the sum of its containers, and one slot") {
  CHECK(Requests(TestPod().Container({})) == "pods 1");
  CHECK(Requests(TestPod()
                     .Container({{"cpu", "1.5"}, {"memory", "1Gi"}, {"nvidia.com/gpu", "1"}})
                     .Container({{"cpu", "250m"}, {"ephemeral-storage", "2Gi"}, {"nvidia.com/gpu", "2"}})) ==
        "cpu 1750m, ephemeral-storage 2Gi, memory 1Gi, nvidia.com/gpu 3, pods 1");
}

TEST_CASE("the largest init container counts, resource by resource") {
  CHECK(Requests(TestPod()
                     .Init({{"cpu", "4"}, {"memory", "1Gi"}})
                     .Init({{"cpu", "3"}, {"example.com/key", "1"}})
                     .Container({{"cpu", "1"}, {"memory", "2Gi"}})) ==
        "cpu 4, example.com/key 1, memory 2Gi, pods 1");
}

TEST_CASE("a sidecar adds to the containers, and to the init containers that start after it") {
  const Amounts one = {{"cpu", "1"}};
  const Amounts four = {{"cpu", "4"}};
  CHECK(Requests(TestPod().Sidecar(one).Container(one)) == "cpu 2, pods 1");
  CHECK(Requests(TestPod().Sidecar(one).Init(four).Container(one)) == "cpu 5, pods 1");
  CHECK(Requests(TestPod().Init(four).Sidecar(one).Container(one)) == "cpu 4, pods 1");
  CHECK(Requests(TestPod().Sidecar(one).Init(four).Sidecar(four).Container(one)) == "cpu 6, pods 1");
}

TEST_CASE("a pod's own requests replace its containers', and overhead comes on top") {
  TestPod pod;
  pod.Init({{"cpu", "2"}}).Container({{"cpu", "1"}, {"memory", "1Gi"}, {"nvidia.com/gpu", "1"}});
  Fill(pod.spec()->mutable_resources()->mutable_requests(),
       {{"cpu", "3"}, {"hugepages-2Mi", "4Mi"}, {"nvidia.com/gpu", "8"}});
  CHECK(Requests(pod) == "cpu 3, hugepages-2Mi 4Mi, memory 1Gi, nvidia.com/gpu 1, pods 1");
  Fill(pod.spec()->mutable_overhead(), {{"cpu", "100m"}, {"memory", "512Mi"}});
  CHECK(Requests(pod) == "cpu 3100m, hugepages-2Mi 4Mi, memory 1536Mi, nvidia.com/gpu 1, pods 1");
}

TEST_CASE("while a resize is under way, the larger of old and new counts") {
  const Amounts wanted = {{"cpu", "4"}, {"memory", "1Gi"}};
  const Amounts allocated = {{"cpu", "2"}, {"memory", "1Gi"}};
  const Amounts in_force = {{"cpu", "1"}, {"memory", "3Gi"}};
  TestPod pod;
  SECTION("of a container") {
    pod.Container({}).Container(wanted);
    Report(AddStatus(pod.status()->mutable_container_statuses(), "c1"), allocated, in_force);
  }
  SECTION("of a sidecar") {
    pod.Sidecar(wanted).Container({});
    Report(AddStatus(pod.status()->mutable_init_container_statuses(), "i0"), allocated, in_force);
  }
  SECTION("of the whole pod") {
    Fill(pod.Container({}).spec()->mutable_resources()->mutable_requests(), wanted);
    Report(pod.status(), allocated, in_force);
  }
  CHECK(Requests(pod) == "cpu 4, memory 3Gi, pods 1");

  TestPod deferred = pod;
  SetResizePending(deferred, "Deferred");
  CHECK(Requests(deferred) == "cpu 4, memory 3Gi, pods 1");
  SetResizePending(pod, "Infeasible");
  CHECK(Requests(pod) == "cpu 2, memory 3Gi, pods 1");
}

TEST_CASE("a status does not count for what cannot be resized") {
  const Amounts much = {{"cpu", "9"}};
  TestPod pod;
  pod.Init({{"cpu", "2"}}).Container({{"cpu", "1"}});
  Report(AddStatus(pod.status()->mutable_init_container_statuses(), "i0"), much, much);
  Report(pod.status(), much, much);  // The pod has no requests of its own.
  CHECK(Requests(pod) == "cpu 2, pods 1");
}

TEST_CASE("fractions are added before they are rounded up, and huge sums saturate") {
  CHECK(Requests(TestPod().Container({{"memory", "1500m"}}).Container({{"memory", "1500m"}})) ==
        "memory 3, pods 1");
  CHECK(Requests(TestPod().Container({{"cpu", "1e-6"}, {"memory", "100m"}})) == "cpu 1m, memory 1, pods 1");
  const Amounts huge = {{"cpu", "9E"}, {"memory", "7Ei"}};
  const DecodedPod pod = TestPod().Container(huge).Container(huge).Decode();
  CHECK(pod.info.shape->requests[ResourceName::Cpu()] == kUnlimited);
  CHECK(pod.info.shape->requests[ResourceName::Memory()] == kUnlimited);
}

TEST_CASE("scoring assumes a little for a request that is missing, but not for one of zero") {
  CHECK(Padding(TestPod().Container({}).Container({{"cpu", "1"}})) == "cpu 100m, memory 400Mi");
  CHECK(Padding(TestPod().Container({{"cpu", "0"}})) == "memory 200Mi");
  CHECK(Padding(TestPod().Init({{"cpu", "1"}}).Container({})) == "memory 200Mi");
}

TEST_CASE("a request that does not parse makes the pod wait, and names the field") {
  TestPod pod;
  std::string field;
  SECTION("in a container") {
    pod.Container({{"cpu", "1"}}).Container({{"memory", "1Gb"}});
    field = "memory of c1";
  }
  SECTION("in the overhead") {
    Fill(pod.spec()->mutable_overhead(), {{"memory", "1Gb"}});
    field = "memory of spec.overhead";
  }
  CHECK_THAT(pod.Decode().info.shape->unsupported.str(),
             Catch::StartsWith("an unreadable request (" + field + R"(: "1Gb" is not a quantity)"));
  CHECK(Requests(pod) == "pods 1");
}

TEST_CASE("resource names that a tenant makes up are freed, and keep nobody else's out") {
  const auto made_up = [](int first, int count) {
    Amounts amounts = {{"nvidia.com/gpu", "1"}};
    while (count-- > 0) amounts["example.com/r" + std::to_string(first++)] = "1";
    return TestPod().Container(amounts);
  };
  CHECK(made_up(0, 63).Decode().info.shape->unsupported.empty());
  TestPod greedy = made_up(0, 64);
  CHECK_THAT(greedy.Decode().info.shape->unsupported.str(),
             Catch::Contains("more than 64 kinds of resource"));
  greedy.spec()->set_node_name("n1");
  CHECK(greedy.Decode().info.shape->requests[ResourceName("nvidia.com/gpu")] == 1);

  const size_t symbols = Symbol::LiveCount();
  {
    std::vector<PodInfo> pods;
    for (int first = 0; first < 2000; first += 50) pods.push_back(made_up(first, 50).Decode().info);
    const PodInfo other = TestPod().Container({{"amd.com/gpu", "2"}}).Decode().info;
    CHECK(other.shape->unsupported.empty());
    CHECK(other.shape->requests[ResourceName("amd.com/gpu")] == 2);
    CHECK(Symbol::LiveCount() > symbols + 2000);
  }
  CHECK(Symbol::LiveCount() == symbols);
}

}  // namespace basalt::codec
