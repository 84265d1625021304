// The PodGroups of Kubernetes' own workloads follow them.
#include <catch2/catch.hpp>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/substitute.h"
#include "test/batch_fixture/fixture.h"

namespace basalt::batch {
namespace {

constexpr char kGangOfThree[] = "scheduling.volcano.sh/group-min-member: '3'";

struct Manifest {
  std::string Yaml() const {
    const bool is_job = kind == "Job";
    return absl::Substitute(R"(apiVersion: $0
kind: $1
metadata: {name: $2, annotations: {$3}}
spec: {$4 $5 template: {metadata: {labels: {app: $2}, annotations: {$6}}, spec: {schedulerName: volcano, $7
  containers: [{name: main, image: $8, resources: {limits: {$9}}}]}}}
---
)",
                            is_job ? "batch/v1" : "apps/v1", kind, name, annotations, spec,
                            is_job ? "" : "selector: {matchLabels: {app: " + name + "}},", pod_annotations,
                            is_job ? "restartPolicy: Never," : pod_spec, image, limits);
  }

  std::string kind;
  std::string name;
  std::string annotations;
  std::string spec;  // This and `pod_spec` are members that each end in a comma.
  std::string pod_annotations;
  std::string pod_spec;
  std::string image = "old";
  std::string limits = "cpu: 100m";
};

std::string QueueYaml(const std::string& name, const std::string& spec = "") {
  return absl::Substitute(
      "apiVersion: scheduling.volcano.sh/v1beta1\nkind: Queue\nmetadata: {name: $0}\nspec: {$1}\n---\n", name,
      spec);
}

class WorkloadFixture : public Fixture {
 protected:
  std::string GroupOf(const kube::Resource& kind, const std::string& name) {
    return "podgroup-" + Uid(kind, name);
  }

  void AwaitAnnotation(const std::string& group, const std::string& key, const std::string& value) {
    Await(key + " is " + value, [&] {
      const Json stored = Read(kube::kPodGroups, group);
      return stored.view() && stored.view()["metadata"]["annotations"][key].Text() == value;
    });
  }

  void AwaitImage(const std::string& pods, size_t count, const std::string& image) {
    Await(pods + " run " + image, [&] {
      const std::vector<std::string> names = Names(kube::kPods, pods);
      return names.size() == count && std::ranges::all_of(names, [&](const std::string& name) {
               const Json pod = Read(kube::kPods, name);
               return pod.view()["status"]["phase"].Text() == "Running" &&
                      pod.view()["spec"]["containers"].Items().at(0)["image"].Text() == image;
             });
    });
  }
};

}  // namespace

TEST_CASE_METHOD(WorkloadFixture,
                 "a StatefulSet that is lowered to fit its queue runs, and its group follows it") {
  Must(harness.sandbox().AddNode({.name = "gpus", .gpus = 8}));
  Manifest set{.kind = "StatefulSet",
               .name = "db",
               .annotations = "basalt.sh/checkpoint-grace: 1m, basalt.sh/evicted-at: '2020-01-01T00:00:00Z'",
               .pod_annotations = "scheduling.volcano.sh/queue-name: two, volcano.sh/cooldown-time: 5m",
               .limits = "nvidia.com/gpu: 6"};
  Apply(QueueYaml("two", "capability: {nvidia.com/gpu: 2}") + set.Yaml());
  const std::string group = GroupOf(kube::kStatefulSets, "db");
  AwaitField(kube::kPodGroups, group, "status.phase", "Pending");
  AwaitAnnotation(group, "basalt.sh/checkpoint-grace", "1m");
  AwaitAnnotation(group, "basalt.sh/evicted-at", "");
  Patch(kube::kPodGroups, group, R"({"metadata": {"annotations": {"volcano.sh/sla-waiting-time": "1h"}}})");

  set.limits = "nvidia.com/gpu: 1";
  set.pod_annotations = "scheduling.volcano.sh/queue-name: two, volcano.sh/network-topology-mode: soft";
  set.pod_spec = "priorityClassName: high,";
  Apply(set.Yaml());
  // A StatefulSet may wait for a pod to be ready before it replaces it.
  harness.sandbox().client().Call(kube::Delete(kube::kPods, {"default", "db-0"})).IgnoreError();
  AwaitField(kube::kStatefulSets, "db", "status.readyReplicas", "1");
  CHECK(
      AwaitField(kube::kPodGroups, group, "spec.priorityClassName", "high").view()["spec"].Dump() ==
      R"({"minMember":1,"minResources":{"nvidia.com/gpu":"1","pods":"1"},"networkTopology":{"mode":"soft"},)"
      R"("priorityClassName":"high","queue":"two"})");
  AwaitAnnotation(group, "volcano.sh/cooldown-time", "");

  // Edits of the owner alone: while Basalt runs, and while it is down.
  set.annotations = "basalt.sh/checkpoint-grace: 2m";
  Apply(set.Yaml());
  AwaitAnnotation(group, "basalt.sh/checkpoint-grace", "2m");
  KillBasalt();
  set.annotations = "";
  Apply(set.Yaml());
  StartBasalt();
  AwaitAnnotation(group, "basalt.sh/checkpoint-grace", "");
  AwaitAnnotation(group, "volcano.sh/sla-waiting-time", "1h");
}

TEST_CASE_METHOD(WorkloadFixture, "a Deployment that is a gang starts whole, and its rollouts finish") {
  // Two of its pods fit, until there is a third node.
  Manifest web{.kind = "Deployment",
               .name = "web",
               .annotations = kGangOfThree,
               .spec = "replicas: 3, strategy: {rollingUpdate: {maxUnavailable: 1, maxSurge: 0}},",
               .limits = "cpu: 3"};
  Apply(web.Yaml());
  journal.Await(Step::kCreated, "web", 3);
  for (const std::string& pod : Names(kube::kPods, "web")) journal.AwaitPendingMessage(pod);
  CHECK(journal.Count(Step::kBound) == 0);
  Must(harness.sandbox().AddNode({.name = "third"}));
  AwaitImage("web", 3, "old");

  web.image = "in-place";
  Apply(web.Yaml());
  AwaitImage("web", 3, web.image);

  // Only one more pod fits, whatever the surge.
  Must(harness.sandbox().AddNode({.name = "fourth"}));
  for (const std::string surge : {"1", "2"}) {
    web.image = "surge-" + surge;
    web.spec = "replicas: 3, strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: " + surge + "}},";
    Apply(web.Yaml());
    AwaitImage("web", 3, web.image);
  }
  const Json pod = Read(kube::kPods, Names(kube::kPods, "web").at(0));
  const std::string group =
      "podgroup-" + pod.view()["metadata"]["ownerReferences"].Items().at(0)["uid"].Text();
  AwaitField(kube::kPodGroups, group, "spec.minMember", "3");
}

TEST_CASE_METHOD(WorkloadFixture, "a gang never waits for pods that its workload will not make") {
  Manifest ordered{
      .kind = "StatefulSet", .name = "ordered", .annotations = kGangOfThree, .spec = "replicas: 3,"};
  Manifest parallel{.kind = "StatefulSet",
                    .name = "parallel",
                    .annotations = kGangOfThree,
                    .spec = "replicas: 3, podManagementPolicy: Parallel,"};
  const Manifest sum{
      .kind = "Job", .name = "sum", .annotations = kGangOfThree, .spec = "parallelism: 3, completions: 4,"};
  const Manifest agent{.kind = "DaemonSet", .name = "agent", .annotations = kGangOfThree};
  Apply(ordered.Yaml() + parallel.Yaml() + sum.Yaml() + agent.Yaml());
  AwaitImage("agent", 2, "old");
  harness.Do(kube::Delete(kube::kDaemonSets, {"default", "agent"}));
  harness.AwaitEvent({"default", "ordered-0"}, "set spec.podManagementPolicy to Parallel");
  for (Manifest* set : {&ordered, &parallel}) {
    AwaitImage(set->name, 3, "old");
    set->image = "new";
    Apply(set->Yaml());
    AwaitImage(set->name, 3, "new");
    AwaitField(kube::kPodGroups, GroupOf(kube::kStatefulSets, set->name), "spec.minMember", "3");
  }

  Patch(kube::kStatefulSets, "parallel", R"({"spec": {"replicas": 2}})");
  AwaitField(kube::kPodGroups, GroupOf(kube::kStatefulSets, "parallel"), "spec.minMember", "2");
  const std::string lost = Uid(kube::kPods, "parallel-0");
  harness.Do(kube::Delete(kube::kPods, {"default", "parallel-0"}));
  AwaitReplacement("parallel-0", lost);

  // The last completion's pod comes, and the others are collected, while Basalt is down.
  AwaitImage("sum", 3, "old");
  KillBasalt();
  const std::vector<std::string> pods = Names(kube::kPods, "sum");
  for (const std::string& pod : pods) Exit(pod, 0);
  AwaitField(kube::kBatchJobs, "sum", "status.succeeded", "3");
  for (const std::string& pod : pods) harness.Do(kube::Delete(kube::kPods, {"default", pod}));
  StartBasalt();
  AwaitImage("sum", 1, "old");
  AwaitField(kube::kPodGroups, GroupOf(kube::kBatchJobs, "sum"), "spec.minMember", "1");
}

TEST_CASE_METHOD(WorkloadFixture, "pods of one owner are charged to their own queues, also after a restart") {
  Apply(QueueYaml("left") + QueueYaml("right") + "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: flow}\n");
  const std::string uid = Uid(kube::kConfigMaps, "flow");
  const std::string first = "podgroup-" + uid;
  const auto add_pod = [&](const char* name, const char* queue, const std::string& more = "") {
    Apply(absl::Substitute(R"(apiVersion: v1
kind: Pod
metadata: {name: $0, annotations: {scheduling.volcano.sh/queue-name: $1, $2},
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: flow, uid: $3, controller: true}]}
spec: {schedulerName: volcano, containers: [{name: main, image: none, resources: {limits: {cpu: 1}}}]}
)",
                           name, queue, more, uid));
  };
  const auto named_group = [&](const std::string& pod) {
    std::string group;
    Await(pod + " names its group", [&] {
      group = Read(kube::kPods, pod).view()["metadata"]["annotations"]["scheduling.k8s.io/group-name"].Text();
      return !group.empty();
    });
    return group;
  };
  add_pod("step-a", "left");
  add_pod("step-b", "right");
  AwaitField(kube::kQueues, "left", "status.allocated.cpu", "1");
  AwaitField(kube::kQueues, "right", "status.allocated.cpu", "1");
  CHECK(named_group("step-a") == first);
  const std::string second = named_group("step-b");
  AwaitField(kube::kPodGroups, second, "spec.queue", "right");

  // Volcano's controller, and an older Basalt, put every pod in the first group.
  KillBasalt();
  add_pod("step-c", "left");
  add_pod("step-d", "right");
  add_pod("step-e", "right", "scheduling.k8s.io/group-name: " + first);
  StartBasalt();
  AwaitField(kube::kQueues, "left", "status.allocated.cpu", "2");
  AwaitField(kube::kQueues, "right", "status.allocated.cpu", "3");
  CHECK(named_group("step-c") == first);
  CHECK(named_group("step-d") == second);
  Await("step-e names its own queue's group", [&] { return named_group("step-e") == second; });
  CHECK(Names(kube::kPodGroups) == std::vector{first, second});
  CHECK(journal.Count(Step::kDeleted) == 0);
}

TEST_CASE_METHOD(WorkloadFixture, "a pod's group follows its queue, unless a user made the PodGroup") {
  KillBasalt();
  for (const char* name : {"theirs", "ours"})
    harness.Do(
        harness::CreatePod({.name = name, .annotations = {{"scheduling.volcano.sh/queue-name", "missing"}}}));
  const std::string theirs = GroupOf(kube::kPods, "theirs");
  const Json made = harness.Do(harness::CreateGroup({.name = theirs, .priority = "low"}));
  StartBasalt();
  AwaitField(kube::kPodGroups, GroupOf(kube::kPods, "ours"), "spec.queue", "missing");
  harness.Annotate("ours", "scheduling.volcano.sh/queue-name", "default");
  AwaitField(kube::kPodGroups, GroupOf(kube::kPods, "ours"), "status.running", "1");
  CHECK(AwaitField(kube::kPodGroups, theirs, "status.running", "1").view()["spec"].Dump() ==
        made.view()["spec"].Dump());
}

TEST_CASE_METHOD(WorkloadFixture,
                 "without the right to watch workloads, a group follows when pods come or go") {
  KillBasalt();
  const std::string role = Must(control_plane().Kubectl({"get", "clusterrole", "basalt", "--output=json"}));
  const Json parsed = Json::Parse(role);
  Json rules;
  for (const JsonView rule : parsed.view()["rules"].Items()) {
    const bool of_apps = rule["apiGroups"].Texts() == std::vector<std::string>{"apps"};
    rules.Append(of_apps ? Json(rule).Set("verbs", Json::Array({"get"})) : Json(rule));
  }
  Must(control_plane().Kubectl({"patch", "clusterrole", "basalt", "--type=merge", "--patch",
                                Json::Object({{"rules", rules}}).Dump()}));
  const absl::Cleanup restore = [&] { harness.InstallPermissions(); };
  StartBasalt();

  Apply(Manifest{.kind = "ReplicaSet", .name = "blind", .annotations = kGangOfThree, .spec = "replicas: 3,"}
            .Yaml());
  const std::string group = GroupOf(kube::kReplicaSets, "blind");
  AwaitField(kube::kPodGroups, group, "status.running", "3");
  Await("it says so",
        [&] { return harness.BasaltLog().find("cannot watch replicasets") != std::string::npos; });
  Patch(kube::kReplicaSets, "blind", R"({"spec": {"replicas": 2}})");
  AwaitField(kube::kPodGroups, group, "spec.minMember", "2");
}

TEST_CASE_METHOD(WorkloadFixture,
                 "the group of a workload that was scaled to 0 while Basalt was down is deleted") {
  Apply(Manifest{.kind = "ReplicaSet", .name = "web"}.Yaml());
  const std::string group = GroupOf(kube::kReplicaSets, "web");
  AwaitField(kube::kPodGroups, group, "status.phase", "Running");
  KillBasalt();
  Patch(kube::kReplicaSets, "web", R"({"spec": {"replicas": 0}})");
  journal.Await(Step::kGone, "web");
  REQUIRE(Read(kube::kPodGroups, group).view());
  StartBasalt();
  AwaitGone(kube::kPodGroups, group);
}

TEST_CASE_METHOD(WorkloadFixture, "the later pods of a batch Job are a gang too") {
  Apply(Manifest{.kind = "Job",
                 .name = "waves",
                 .annotations = "scheduling.volcano.sh/group-min-member: '2'",
                 .spec = "parallelism: 2, completions: 4,",
                 .limits = "cpu: 4"}
            .Yaml());
  journal.Await(Step::kRunning, "waves", 2);
  Must(control_plane().Kubectl({"cordon", "node-0"}));
  KillBasalt();
  for (const std::string& pod : Names(kube::kPods, "waves")) Exit(pod, 0);
  journal.Await(Step::kCreated, "waves", 4);
  StartBasalt();
  AwaitField(kube::kPodGroups, GroupOf(kube::kBatchJobs, "waves"), "spec.minMember", "4");
  journal.AwaitPendingMessage(journal.Entries(Step::kCreated, "waves").back().pod);
  CHECK(journal.Count(Step::kBound, "waves") == 2);
  Must(control_plane().Kubectl({"uncordon", "node-0"}));
  journal.Await(Step::kRunning, "waves", 4);
}

}  // namespace basalt::batch
