// Pods of a Job that are deleted before or after they end, and edits that must reach its PodGroup.
#include <catch2/catch.hpp>

#include "test/batch_fixture/fixture.h"

namespace basalt::batch {

TEST_CASE_METHOD(Fixture, "a pod that exits with 0 because it is deleted has not succeeded") {
  Apply(Job("save",
            "minSuccess: 1, maxRetry: 9, policies: [{event: PodEvicted, action: RestartPod}], tasks: [" +
                Task("w", 2) + "]"));
  AwaitPhase("save", "Running");
  const std::string first = Uid(kube::kPods, "save-w-0");
  harness.Do(kube::Delete(kube::kPods, {"default", "save-w-0"}));
  AwaitReplacement("save-w-0", first);
  CHECK(journal.Count(Step::kEnded, "save-w-0") == 1);
  AwaitPhase("save", "Running");

  // A new process sees only the version that the kubelet's own delete leaves.
  KillBasalt();
  const std::string second = Uid(kube::kPods, "save-w-1");
  Patch(kube::kPods, "save-w-1", R"({"metadata": {"finalizers": ["example.com/keep"]}})");
  harness.Do(kube::Delete(kube::kPods, {"default", "save-w-1"}));
  CHECK(AwaitField(kube::kPods, "save-w-1", "metadata.deletionGracePeriodSeconds", "0")
            .view()["status"]["phase"]
            .Text() == "Succeeded");
  StartBasalt();
  AwaitField(kube::kJobs, "save", "status.retryCount", "2");
  Patch(kube::kPods, "save-w-1", R"({"metadata": {"finalizers": null}})");
  AwaitReplacement("save-w-1", second);
  CHECK_FALSE(AwaitPhase("save", "Running").view()["status"]["succeeded"]);
}

TEST_CASE_METHOD(Fixture, "a pod that succeeded and is collected runs again only for a restart") {
  Apply(Job("once", "policies: [{event: Unknown, action: TerminateJob}], tasks: [" +
                        Task("early", 2, "policies: [{event: PodEvicted, action: TerminateJob}],") +
                        Task("late", 1) + "]"));
  const std::string group = "once-" + AwaitPhase("once", "Running").view()["metadata"]["uid"].Text();
  const auto succeed = [&](const std::string& pod) {
    Exit(pod, 0);
    AwaitField(kube::kPods, pod, "status.phase", "Succeeded");
  };
  succeed("once-early-0");
  harness.Do(kube::Delete(kube::kPods, {"default", "once-early-0"}));
  AwaitField(kube::kPodGroups, group, "spec.minMember", "2");
  succeed("once-early-1");
  AwaitField(kube::kJobs, "once", "status.succeeded", "2");
  KillBasalt();
  harness.Do(kube::Delete(kube::kPods, {"default", "once-early-1"}));
  StartBasalt();

  // Its peer's replacement is a gang of one.
  const std::string late = Uid(kube::kPods, "once-late-0");
  CHECK(AwaitField(kube::kPodGroups, group, "spec.minMember", "1")
            .view()["spec"]["minResources"]["cpu"]
            .Text() == "100m");
  AwaitField(kube::kPodGroups, group, "status.phase", "Running");
  harness.Do(kube::Delete(kube::kPods, {"default", "once-late-0"}));
  AwaitReplacement("once-late-0", late);
  CHECK(AwaitPhase("once", "Running").view()["status"]["succeeded"].Int32() == 2);
  CHECK(Names(kube::kPods, "once") == std::vector<std::string>{"once-late-0"});

  Apply(Command("RestartJob", "once"));
  AwaitField(kube::kJobs, "once", "status.running", "3");
  CHECK(Read(kube::kPodGroups, group).view()["spec"]["minMember"].Int32() == 3);
}

TEST_CASE_METHOD(Fixture, "an edit of a Job's topology and annotations reaches its PodGroup") {
  const std::string tasks = "tasks: [" + Task("w", 1) + "], ";
  Apply(Job("near", tasks + "networkTopology: {highestTierAllowed: 1}", "team: a"));
  const std::string group = "near-" + Uid(kube::kJobs, "near");
  harness.AwaitEvent({"default", "near"}, "no network topology is known");
  Apply(Job("near", tasks + "networkTopology: {mode: soft}", "volcano.sh/sla-waiting-time: 1h"));
  AwaitPhase("near", "Running");
  const Json stored = AwaitField(kube::kPodGroups, group, "status.phase", "Running");
  CHECK(stored.view()["spec"]["networkTopology"].Dump() == R"({"mode":"soft"})");
  CHECK(stored.view()["metadata"]["annotations"]["volcano.sh/sla-waiting-time"].Text() == "1h");
  CHECK_FALSE(stored.view()["metadata"]["annotations"]["team"]);
}

}  // namespace basalt::batch
