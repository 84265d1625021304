// Gangs stay whole, and quota follows the work, when pods come late, exit with 0 or outlive their groups.
#include <catch2/catch.hpp>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "test/batch_fixture/fixture.h"

namespace basalt::batch {
namespace {

std::string CappedQueue(const std::string& name, int cpus) {
  return absl::Substitute(
      "apiVersion: scheduling.volcano.sh/v1beta1\nkind: Queue\nmetadata: {name: $0}\n"
      "spec: {capability: {cpu: $1}}\n---\n",
      name, cpus);
}

std::string Workers(int replicas, int cpus, const std::string& annotations = "") {
  return absl::StrReplaceAll("tasks: [" + Task("w", replicas, "", annotations) + "]",
                             {{"100m", absl::StrCat(cpus)}});
}

class QuotaFixture : public Fixture {
 protected:
  std::string ReasonOf(const std::string& pod, absl::string_view words = "") const {
    journal.AwaitPendingMessage(pod, words);
    return journal.Pod(pod).view()["status"]["conditions"].Items().at(0)["reason"].Text();
  }

  // As the Spark operator does: a group for all of an application's pods, and its driver.
  void SubmitDriver(const std::string& name, const std::string& queue, int cpus) {
    Apply(
        absl::Substitute("apiVersion: scheduling.volcano.sh/v1beta1\nkind: PodGroup\nmetadata: {name: $0}\n"
                         "spec: {minMember: 1, queue: $1, minResources: {cpu: $2}}\n",
                         name, queue, cpus));
    AddPod(name, "driver");
  }

  void AddPod(const std::string& group, const std::string& name) {
    // Without an owner, which the garbage collector would look for.
    harness.Do(harness::CreatePod(
        {.name = group + "-" + name, .annotations = {{"scheduling.k8s.io/group-name", group}}}));
  }
};

}  // namespace

TEST_CASE_METHOD(QuotaFixture, "drivers start only with quota for their executors, also after a restart") {
  Apply(CappedQueue("spark", 6));
  for (const char* name : {"a", "b", "c"}) SubmitDriver(name, "spark", 3);
  journal.Await(Step::kRunning, "", 2);
  KillBasalt();
  StartBasalt();
  CHECK(ReasonOf("c-driver") == "WaitingForQuota");
  for (const char* name : {"a", "b"}) {
    for (const char* executor : {"1", "2"}) AddPod(name, executor);
    journal.Await(Step::kRunning, absl::StrCat(name, "-"), 3);
  }
  CHECK(journal.Count(Step::kBound, "c-") == 0);

  // The operator removes the pods of one that has finished, and leaves its group.
  for (const char* pod : {"a-driver", "a-1", "a-2"}) Exit(pod, 0);
  AwaitField(kube::kPodGroups, "a", "status.phase", "Completed");
  for (const char* pod : {"a-driver", "a-1", "a-2"}) harness.Do(kube::Delete(kube::kPods, {"default", pod}));
  journal.Await(Step::kRunning, "c-driver");
  CHECK(Read(kube::kPodGroups, "a").view()["status"]["phase"].Text() == "Completed");
}

TEST_CASE_METHOD(QuotaFixture, "the pod of a deleted Job is charged until it is gone, also after a restart") {
  Apply(CappedQueue("three", 3) +
        Job("old", "queue: three, " + Workers(1, 3, "sandbox.basalt.sh/stop-takes: 1h")));
  const std::string group = "old-" + AwaitPhase("old", "Running").view()["metadata"]["uid"].Text();
  Must(control_plane().Kubectl({"delete", "vcjob", "old"}));
  AwaitGone(kube::kPodGroups, group);
  journal.Await(Step::kDeleted, "old-w-0");
  KillBasalt();
  StartBasalt();
  harness.Do(
      harness::CreatePod({.name = "new", .annotations = {{"scheduling.volcano.sh/queue-name", "three"}}}));
  harness.Do(harness::CreatePod({.name = "other"}));
  journal.Await(Step::kRunning, "other");
  CHECK(journal.Count(Step::kBound, "new") == 0);

  harness.Annotate("old-w-0", sandbox::kStopTakes, "0s");
  CHECK(journal.Await(Step::kBound, "new").position > journal.Await(Step::kEnded, "old-w-0").position);
}

TEST_CASE_METHOD(QuotaFixture, "a gang whose pods exit with 0 when it is evicted starts again only whole") {
  Apply(Job("train", "priorityClassName: low, " + Workers(2, 4)));
  AwaitPhase("train", "Running");
  Apply(Job("urgent", "priorityClassName: high, " + Workers(1, 4)));
  AwaitPhase("urgent", "Running");
  journal.Await(Step::kGone, "train", 2);
  harness.AwaitEvent({"default", "train-" + Uid(kube::kJobs, "train")}, "2/2 tasks in gang unschedulable");
  // One node is idle, which would do for one pod.
  for (const std::string& pod : Names(kube::kPods, "train"))
    CHECK_FALSE(Read(kube::kPods, pod).view()["spec"]["nodeName"]);
  CHECK_FALSE(Read(kube::kJobs, "train").view()["status"]["succeeded"]);
  Exit("urgent-w-0", 0);
  AwaitField(kube::kJobs, "train", "status.running", "2");
}

TEST_CASE_METHOD(QuotaFixture, "of two Jobs that lose a member with a node, one is ended for the other") {
  harness.SetConf(
      "actions: enqueue, allocate\ntiers:\n- plugins:\n  - name: predicates\n  - name: gang\n"
      "    arguments: {gang.deadlockTimeout: 1s}\n");
  KillBasalt();
  StartBasalt();
  Must(harness.sandbox().AddNode({.name = "third"}));
  // With three pods on nodes that hold two, one node has a pod of each Job.
  for (const char* name : {"one", "two"}) {
    Apply(Job(name, Workers(3, 2)));
    AwaitPhase(name, "Running");
  }
  std::map<std::string, std::set<char>> jobs_on;
  for (const auto& bind : journal.Entries(Step::kBound)) jobs_on[bind.node].insert(bind.pod.front());
  const auto shared = std::ranges::find_if(jobs_on, [](const auto& node) { return node.second.size() == 2; });
  REQUIRE(shared != jobs_on.end());
  harness.Do(kube::Delete(kube::kNodes, {"", shared->first}));
  // The pod garbage collector would take a minute.
  for (const auto& bind : journal.Entries(Step::kBound)) {
    if (bind.node == shared->first)
      Must(control_plane().Kubectl({"delete", "pod", bind.pod, "--force", "--wait=false"}));
  }

  const auto running = [this](const char* job) {
    return Read(kube::kJobs, job).view()["status"]["running"].Int32().value_or(0);
  };
  Await("one Job is whole, and the other has no pod on a node", [&] {
    return std::min(running("one"), running("two")) == 0 && std::max(running("one"), running("two")) == 3;
  });
}

TEST_CASE_METHOD(QuotaFixture, "a node that kube-scheduler has nominated for a pod is left to it") {
  harness.Do(
      harness::CreatePod({.name = "web", .priority = "low", .cpus = 4, .scheduler = "default-scheduler"}));
  harness.Do(kube::PatchStatus(kube::kPods, {"default", "web"}, kube::PatchType::kMerge,
                               R"({"status": {"nominatedNodeName": "node-0"}})"));
  harness.Do(harness::CreatePod({.name = "first", .priority = "low", .cpus = 4}));
  CHECK(journal.Await(Step::kBound, "first").node == "node-1");
  harness.Do(harness::CreatePod({.name = "second", .priority = "low", .cpus = 4}));
  CHECK(ReasonOf("second") == "Unschedulable");
  harness.Do(kube::Delete(kube::kPods, {"default", "web"}));
  CHECK(journal.Await(Step::kBound, "second").node == "node-0");
}

TEST_CASE_METHOD(QuotaFixture, "one tenant's names of resources keep no other's pod from a new kind of GPU") {
  for (int group = 0; group < 6; ++group) {
    std::string amounts;
    for (int name = 0; name < 190; ++name)
      absl::StrAppend(&amounts, "example.com/r", group, "-", name, ": 1,");
    Apply(
        absl::Substitute("apiVersion: scheduling.volcano.sh/v1beta1\nkind: PodGroup\nmetadata: {name: g$0}\n"
                         "spec: {minResources: {$1}}\n",
                         group, amounts));
  }
  AwaitField(kube::kPodGroups, "g5", "status.phase", "Pending");
  harness.Do(harness::CreatePod({.name = "gpu", .gpus = 1}));
  CHECK(ReasonOf("gpu", "nvidia.com/gpu") == "Unschedulable");
  Must(harness.sandbox().AddNode({.name = "gpus", .gpus = 8}));
  journal.Await(Step::kRunning, "gpu");
}

}  // namespace basalt::batch
