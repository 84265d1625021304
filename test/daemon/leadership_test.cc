// When a process may act: the Lease, and a Volcano that is still running.
#include <catch2/catch.hpp>

#include "absl/strings/substitute.h"
#include "test/daemon/support/fixture.h"

namespace basalt::daemon_test {
namespace {

struct LeadershipFixture : Fixture {
  LeadershipFixture() { harness.AddNodes(1, 4); }

  // The pod is named after its app.
  void StartApp(const std::string& app, const char* image) {
    Create(kube::kPods, "default",
           absl::Substitute(R"({"metadata": {"name": "$0", "labels": {"app": "$0"}},
        "spec": {"nodeName": "node-0", "containers": [{"name": "main", "image": "$1"}]}})",
                            app, image));
    journal().Await(Step::kRunning, app);
  }

  const kube::ObjectKey lease{"volcano-system", "volcano"};
};

}  // namespace

TEST_CASE_METHOD(LeadershipFixture, "a standby writes nothing, and carries on when the leader stops") {
  Program& leader = Run();
  leader.AwaitMetric("basalt_leading", 1);
  Program& standby = Run();
  CreatePod({.name = "first", .cpus = 3});
  journal().Await(Step::kBound, "first");
  CHECK(standby.Metric("basalt_leading") == 0);
  CHECK(standby.proxy().Calls("GET").size() == standby.proxy().Calls().size());

  CHECK(leader.Stop() == 0);
  CreatePod({.name = "large", .cpus = 2});
  CreatePod({.name = "small"});
  journal().Await(Step::kBound, "small");
  journal().AwaitPendingMessage("large", "insufficient cpu");
  CHECK(standby.Metric("basalt_leading") == 1);
  CHECK(Read(kube::kLeases, lease).view()["spec"]["leaseTransitions"].Int32() == 1);
}

TEST_CASE_METHOD(LeadershipFixture, "a leader that loses the Lease exits with an error") {
  Program& basalt = Run({"--leader-elect-retry-period=100ms"});
  basalt.AwaitMetric("basalt_leading", 1);
  Patch(kube::kLeases, lease, R"({"spec": {"holderIdentity": "another"}})");
  CHECK(basalt.AwaitExit() == 1);
  CHECK_THAT(basalt.Log(), Catch::Contains("lost Lease volcano-system/volcano"));
  CHECK(Read(kube::kLeases, lease).view()["spec"]["holderIdentity"].Text() == "another");
}

TEST_CASE_METHOD(LeadershipFixture, "a process that may not take the Lease is unready, unlike a standby") {
  Program& basalt = Launch({"run", "--leader-elect-resource-namespace=default"});
  basalt.AwaitLog("in step with the API server");
  basalt.AwaitUnready(
      R"(cannot take Lease default/volcano: leases.coordination.k8s.io "volcano" is forbidden)");
  CHECK(basalt.proxy().Writes().empty());
}

TEST_CASE_METHOD(LeadershipFixture, "Basalt waits for a running Volcano scheduler to go") {
  StartApp("volcano-scheduler", "volcanosh/vc-scheduler:v1.12.0");
  CreatePod({.name = "solo"});
  Program& basalt = Launch({"run"});
  basalt.AwaitUnready(
      "volcano-scheduler is running as pod default/volcano-scheduler; stop it, or give --force");
  basalt.AwaitQuiet();
  CHECK(basalt.proxy().Writes().empty());

  DeletePod("volcano-scheduler");
  journal().Await(Step::kBound, "solo");
}

TEST_CASE_METHOD(LeadershipFixture, "Basalt starts beside a pod that has Volcano's label") {
  SECTION("if it is forced to") {
    StartApp("volcano-scheduler", "volcanosh/vc-scheduler:v1.12.0");
    Run({"--force"});
  }
  SECTION("if that pod runs Basalt") {
    StartApp("volcano-scheduler", "example.com/basalt:0.1");
    Run();
  }
  CreatePod({.name = "solo"});
  CHECK(journal().Await(Step::kBound, "solo").node == "node-0");
}

TEST_CASE_METHOD(LeadershipFixture, "beside Volcano's controllers Basalt schedules, and holds its own back") {
  StartApp("volcano-controller", "volcanosh/vc-controller-manager:v1.12.0");
  CreatePod({.name = "solo"});
  Program& basalt = Run();
  journal().Await(Step::kBound, "solo");
  basalt.AwaitLog("not starting the controllers yet: volcano-controller is running");
  basalt.AwaitQuiet();
  const kube::ObjectKey group{"default",
                              "podgroup-" + journal().Pod("solo").view()["metadata"]["uid"].Text()};
  CHECK_FALSE(Read(kube::kPodGroups, group).view());

  DeletePod("volcano-controller");
  AwaitField(kube::kPodGroups, group, "status.phase", "Running");
  AwaitField(kube::kQueues, {"", "default"}, "status.state", "Open");
}

}  // namespace basalt::daemon_test
