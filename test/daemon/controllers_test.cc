// The podgroup and queue controllers.
#include <catch2/catch.hpp>

#include "absl/strings/substitute.h"
#include "test/daemon/support/fixture.h"

namespace basalt::daemon_test {
namespace {

constexpr char kGroupAnnotation[] = "metadata.annotations.scheduling.k8s.io/group-name";

std::string UidOf(const Json& object) { return object.view()["metadata"]["uid"].Text(); }

}  // namespace

TEST_CASE_METHOD(Fixture, "a bare pod is bound first, and gets its PodGroup afterwards") {
  harness.AddNodes(1, 4);
  Program& basalt = Run();
  basalt.proxy().Inject("POST /apis/scheduling.volcano.sh/v1beta1/namespaces/default/podgroups",
                        {.before = [&] { journal().Await(Step::kBound, "solo"); }});
  CreatePod({.name = "solo", .priority = "low", .cpus = 2, .annotations = {{harness::kCooldown, "5m"}}});
  journal().Await(Step::kBound, "solo");

  const std::string uid = UidOf(journal().Pod("solo"));
  const Json group = AwaitField(kube::kPodGroups, {"default", "podgroup-" + uid}, "status.running", "1");
  CHECK(
      group.view()["spec"].Dump() ==
      R"({"minMember":1,"minResources":{"cpu":"2","pods":"1"},"priorityClassName":"low","queue":"default"})");
  CHECK(group.view()["metadata"]["annotations"][harness::kCooldown].Text() == "5m");
  CHECK(group.view()["metadata"]["ownerReferences"].Items().at(0)["uid"].Text() == uid);
  AwaitField(kube::kPods, {"default", "solo"}, kGroupAnnotation, "podgroup-" + uid);
}

TEST_CASE_METHOD(Fixture, "a workload's pods are one gang, whose PodGroup goes with the last of them") {
  harness.AddNodes(1, 4);
  const std::string uid = UidOf(Create(kube::kReplicaSets, "default", R"({
      "metadata": {"name": "web", "annotations": {"scheduling.volcano.sh/group-min-member": "2"}},
      "spec": {"replicas": 2, "selector": {"matchLabels": {"a": "b"}},
               "template": {"metadata": {"labels": {"a": "b"}},
                            "spec": {"containers": [{"name": "main", "image": "none"}]}}}})"));
  const auto add_replica = [&](const char* name) {
    Create(kube::kPods, "default",
           absl::Substitute(R"({
        "metadata": {"name": "$0", "ownerReferences": [
            {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "$1", "controller": true}]},
        "spec": {"schedulerName": "volcano", "containers": [{"name": "main", "image": "none"}]}})",
                            name, uid));
  };
  const kube::ObjectKey group{"default", "podgroup-" + uid};
  Program& basalt = Run();

  add_replica("web-0");
  journal().AwaitPendingMessage("web-0", "does not have the pods for its minimum of 2");
  add_replica("web-1");
  AwaitField(kube::kPodGroups, group, "status.running", "2");

  harness.Submit(harness::Gang("named", "", 1));
  AwaitField(kube::kPodGroups, {"default", "named"}, "status.running", "1");
  for (const char* pod : {"named-worker-0", "web-0", "web-1"}) DeletePod(pod);
  AwaitGone(kube::kPodGroups, group);
  CHECK(basalt.proxy().Calls("DELETE").size() == 1);  // A group that its pods named is not the controller's.
}

TEST_CASE_METHOD(Fixture,
                 "without controllers, a bare pod is still bound and a queue with no state is open") {
  harness.AddNodes(1, 4);
  Create(kube::kQueues, "", R"({"metadata": {"name": "team"}, "spec": {}})");
  CreatePod({.name = "solo", .annotations = {{"scheduling.volcano.sh/queue-name", "team"}}});
  Program& basalt = Run({"--controllers=none"});
  AwaitField(kube::kQueues, {"", "team"}, "status.allocated.cpu", "1");
  basalt.AwaitQuiet();

  CHECK(journal().Count(Step::kBound) == 1);
  CHECK(harness.Do(kube::List(kube::kPodGroups)).view()["items"].Items().empty());
  CHECK(basalt.proxy().Calls("PATCH").empty());
  const Json team = Read(kube::kQueues, {"", "team"});
  CHECK_FALSE(team.view()["status"]["state"]);
  CHECK_FALSE(team.view()["spec"]["parent"]);
}

TEST_CASE_METHOD(Fixture, "the standard queues are created, and every queue gets a parent and a state") {
  Create(kube::kQueues, "", R"({"metadata": {"name": "team"}, "spec": {"weight": 3}})");
  Run();
  const Json root = AwaitField(kube::kQueues, {"", "root"}, "status.state", "Open");
  CHECK_FALSE(root.view()["spec"]["parent"]);
  CHECK(root.view()["spec"]["reclaimable"].Bool() == false);
  for (const char* name : {"default", "team"}) {
    CHECK(AwaitField(kube::kQueues, {"", name}, "status.state", "Open").view()["spec"]["parent"].Text() ==
          "root");
  }
  CHECK(Read(kube::kQueues, {"", "team"}).view()["spec"]["weight"].Int32() == 3);
}

TEST_CASE_METHOD(Fixture, "Commands close and open a queue with its children") {
  const auto command = [&](const char* action, const char* queue) {
    Create(kube::kCommands, "default",
           absl::Substitute(R"({"metadata": {"name": "order"}, "action": "$0",
        "target": {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "name": "$1"}})",
                            action, queue));
    AwaitGone(kube::kCommands, {"default", "order"});
  };
  const auto await_state = [&](const char* queue, const char* state) {
    AwaitField(kube::kQueues, {"", queue}, "status.state", state);
  };
  harness.AddNodes(1, 4);
  Create(kube::kQueues, "", R"({"metadata": {"name": "org"}, "spec": {}})");
  Create(kube::kQueues, "", R"({"metadata": {"name": "busy"}, "spec": {"parent": "org"}})");
  Create(kube::kQueues, "", R"({"metadata": {"name": "shut"}, "spec": {"parent": "org"}})");
  Create(kube::kPodGroups, "default", R"({"metadata": {"name": "job"}, "spec": {"queue": "busy"}})");
  Run();

  command("CloseQueue", "shut");
  await_state("shut", "Closed");
  command("CloseQueue", "org");
  await_state("org", "Closed");
  await_state("busy", "Closing");
  CreatePod({.name = "job-0", .group = "job"});
  journal().AwaitPendingMessage("job-0", R"(Queue "busy" is not open.)");
  DeletePod("job-0");
  harness.Do(kube::Delete(kube::kPodGroups, {"default", "job"}));
  await_state("busy", "Closed");

  command("OpenQueue", "busy");
  harness.AwaitEvent({"default", "order"}, "cannot be opened while its parent is closed");
  command("CloseQueue", "root");
  harness.AwaitEvent({"default", "order"}, "the root queue cannot be closed");

  command("OpenQueue", "org");
  await_state("busy", "Open");
  AwaitField(kube::kQueues, {"", "busy"}, "metadata.annotations.volcano.sh/closed-by-parent", "false");
  CHECK(Read(kube::kQueues, {"", "shut"}).view()["status"]["state"].Text() == "Closed");
}

}  // namespace basalt::daemon_test
