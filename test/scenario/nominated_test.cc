// Room that another scheduler has cleared for a pod of its own.
#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

struct NominatedPod {
  NominatedPod() {
    cluster.Add(MakeNode("n1", "4"));
    cluster.Add(MakeJob("web").Foreign().Cpu("3").Priority(5).EditPod(
        [](PodInfo& pod) { pod.wait_status.nominated_node = Symbol("n1"); }));
  }

  TestCluster cluster;
};

}  // namespace

TEST_CASE_METHOD(NominatedPod, "a nominated pod keeps its room from lower and equal priorities") {
  cluster.Add(MakeJob("job", 4).Min(1).Priority(GENERATE(0, 5)));
  CHECK(cluster.Run() == Lines{"bind job-0 n1"});
  cluster.Restart();
  CHECK(cluster.Run().empty());

  SECTION("it is bound") {
    cluster.EditPod("web-0",
                    [](PodInfo& pod) { pod.node = std::exchange(pod.wait_status.nominated_node, {}); });
    cluster.Add(MakeJob("higher").Cpu("2").Priority(9));
    CHECK(cluster.Run().empty());
    cluster.RemoveJob("higher");
    cluster.RemovePod("web-0");
  }
  SECTION("it loses its nomination") {
    cluster.EditPod("web-0", [](PodInfo& pod) { pod.wait_status.nominated_node = {}; });
  }
  SECTION("it is nominated to another node") {
    cluster.EditPod("web-0", [](PodInfo& pod) { pod.wait_status.nominated_node = Symbol("n2"); });
  }
  SECTION("it is deleted") { cluster.Terminate("web-0"); }
  CHECK(Count(cluster.Run(), "bind job") == 3);
}

TEST_CASE_METHOD(NominatedPod, "only a higher priority takes a nominated pod's room") {
  cluster.Add(MakeJob("high").Cpu("2").Priority(6));
  cluster.Add(MakeJob("low").Priority(5));
  CHECK(cluster.Run() == Lines{"bind high-0 n1"});
}

TEST_CASE_METHOD(NominatedPod, "nobody is evicted for room that a nominated pod would take") {
  cluster.Add(MakeJob("low").On("n1"));
  cluster.Add(MakeJob("middle").Cpu("2").Priority(3));
  CHECK(cluster.Run().empty());
}

TEST_CASE_METHOD(NominatedPod, "a nominated pod's host port is taken too") {
  const auto listen = [](Shape& shape) { shape.host_ports = {{.protocol = Symbol("TCP"), .port = 80}}; };
  cluster.Add(MakeJob("web").Foreign().EditShape(listen).EditPod(
      [](PodInfo& pod) { pod.wait_status.nominated_node = Symbol("n1"); }));
  cluster.Add(MakeJob("job").EditShape(listen));
  CHECK(cluster.Run().empty());
}

}  // namespace basalt::test
