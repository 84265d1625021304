#include <catch2/catch.hpp>

#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "scheduler/base/text.h"
#include "test/batch_fixture/fixture.h"

namespace basalt::batch {
namespace {

using Catch::Contains;
using Texts = std::vector<std::string>;

int Retries(const Json& job) { return job.view()["status"]["retryCount"].Int32().value_or(0); }

}  // namespace

TEST_CASE_METHOD(Fixture, "a Job runs, scales, is suspended and resumed, completes and expires") {
  Apply(Job("life",
            "ttlSecondsAfterFinished: 3600, plugins: {ssh: [], svc: []}, tasks: [" + Task("w", 2) + "]"));
  const std::string group = "life-" + AwaitPhase("life", "Running").view()["metadata"]["uid"].Text();
  const std::string key = Read(kube::kSecrets, "life-ssh").view()["data"]["id_rsa"].Text();
  CHECK_FALSE(key.empty());

  harness.Do(kube::Patch(kube::kJobs, {"default", "life"}, kube::PatchType::kJson,
                         R"([{"op": "replace", "path": "/spec/tasks/0/replicas", "value": 3}])"));
  AwaitField(kube::kJobs, "life", "status.running", "3");
  AwaitField(kube::kPodGroups, group, "spec.minMember", "3");
  CHECK(Read(kube::kConfigMaps, "life-svc").view()["data"]["VC_W_NUM"].Text() == "3");
  CHECK(Read(kube::kSecrets, "life-ssh").view()["data"]["id_rsa"].Text() == key);

  Apply(Command("AbortJob", "life"));
  AwaitPhase("life", "Aborted");
  AwaitGone(kube::kCommands, "order");
  AwaitGone(kube::kPodGroups, group);
  CHECK(Names(kube::kPods, "life").empty());
  Apply(Command("ResumeJob", "life"));
  CHECK(Retries(AwaitPhase("life", "Running")) == 0);

  for (const std::string& pod : Names(kube::kPods, "life")) Exit(pod, 0);
  CHECK(AwaitPhase("life", "Completed").view()["status"]["succeeded"].Int32() == 3);
  AwaitGone(kube::kSecrets, "life-ssh");
  AwaitGone(kube::kNetworkPolicies, "life");
  Patch(kube::kJobs, "life", R"({"spec": {"ttlSecondsAfterFinished": 1}})");
  AwaitGone(kube::kJobs, "life");
  CHECK(Names(kube::kPods, "life").empty());
  CHECK(WarningReasons("life").empty());
}

TEST_CASE_METHOD(Fixture, "a new process loses no failure, no eviction, no timer and no Command") {
  const std::string tasks = "tasks: [" + Task("w", 2) + "], ";
  Apply(Job("fails", tasks + "policies: [{exitCode: 7, action: RestartJob}]") +
        Job("loses", tasks + "policies: [{event: PodEvicted, action: TerminateJob}]") +
        Job("waits", tasks + "policies: [{event: PodFailed, action: AbortJob, timeout: 2s}]") +
        Job("obeys", tasks));
  for (const char* job : {"fails", "loses", "waits", "obeys"}) AwaitPhase(job, "Running");
  Exit("waits-w-0", 1);
  AwaitField(kube::kJobs, "waits", "status.failed", "1");

  KillBasalt();
  const std::string survivor = Uid(kube::kPods, "fails-w-1");
  Exit("fails-w-0", 7);
  harness.Do(kube::Delete(kube::kPods, {"default", "loses-w-0"}));
  AwaitGone(kube::kPods, "loses-w-0");
  Apply(Command("CompleteJob", "obeys"));
  StartBasalt();

  AwaitReplacement("fails-w-1", survivor);
  CHECK(Retries(AwaitPhase("fails", "Running")) == 1);
  AwaitPhase("loses", "Terminated");
  AwaitPhase("waits", "Aborted");
  AwaitPhase("obeys", "Completed");
}

TEST_CASE_METHOD(Fixture, "a Job whose pods have all failed is scheduled again when it restarts") {
  Apply(Job("again", "policies: [{event: PodFailed, action: RestartJob}], tasks: [" +
                         Task("w", 1, "", "sandbox.basalt.sh/run-for: 0s, sandbox.basalt.sh/exit-code: '1'") +
                         "]"));
  CHECK(Retries(AwaitPhase("again", "Failed")) == 3);
  CHECK(
      Read(kube::kPods, "again-w-0").view()["metadata"]["annotations"]["volcano.sh/job-retry-count"].Text() ==
      "2");
}

TEST_CASE_METHOD(Fixture, "a preempted Job goes whole, spends no retry, and restarts from its checkpoint") {
  Apply(Job("train",
            "priorityClassName: low, minAvailable: 1, maxRetry: 1, policies: [{event: PodEvicted, action: "
            "RestartJob}], tasks: [" +
                Task("w", 2) + "]"));
  AwaitField(kube::kJobs, "train", "status.running", "2");
  const std::string old_uid = Uid(kube::kPods, "train-w-0");
  // The report and the preemptor come while Basalt is away, so that the eviction races with the status.
  KillBasalt();
  harness.Annotate("train-w-1", "basalt.sh/last-checkpoint-path", "/saves/7");
  harness.Annotate("train-w-1", "basalt.sh/last-checkpoint-time", basalt::FormatTime(absl::Now()));
  harness.Submit(harness::Gang("urgent", "high", 8));
  StartBasalt();

  journal.Await(Step::kDeleted, "train");
  CHECK(Read(kube::kJobs, "train").view()["status"]["checkpoint"]["path"].Text() == "/saves/7");
  journal.Await(Step::kRunning, "urgent", 8);
  for (const std::string& pod : Names(kube::kPods, "urgent")) Exit(pod, 0);
  const Json pod = AwaitReplacement("train-w-0", old_uid);
  CHECK(pod.view()["spec"]["containers"].Items().at(0)["env"].Dump() ==
        R"([{"name":"BASALT_RESTORE_PATH","value":"/saves/7"}])");
  CHECK(Retries(AwaitPhase("train", "Running")) == 0);
  harness.AwaitEvent({"default", "train"}, "RestartJob after PodEvicted");
}

TEST_CASE_METHOD(Fixture, "all 16 pairs of deletion policies, on success and on failure") {
  struct Case {
    std::string name;
    bool success;
    std::string policy;  // The one that applies.
  };
  const Texts policies = {"DeleteNone", "DeleteWorkers", "DeleteCluster", "DeleteSelf"};
  std::vector<Case> cases;
  std::string manifest;
  for (size_t index = 0; index < 32; ++index) {
    const std::string& on_success = policies[index % 4];
    const std::string& on_failure = policies[index / 4 % 4];
    const bool success = index < 16;
    cases.push_back({absl::Substitute("pair$0x", index), success, success ? on_success : on_failure});
    const std::string driver = Task(
        "driver", 1,
        "dependsOn: {name: [head, worker]}, "
        "policies: [{event: TaskCompleted, action: CompleteJob}, {event: PodFailed, action: TerminateJob}],",
        absl::Substitute("sandbox.basalt.sh/run-for: 0s, sandbox.basalt.sh/exit-code: '$0'",
                         success ? 0 : 1));
    manifest += Job(cases.back().name,
                    absl::Substitute(
                        "plugins: {svc: []}, deletionPolicy: {onSuccess: $0, onFailure: $1}, tasks: [$2$3$4]",
                        on_success, on_failure, Task("head", 1), Task("worker", 1), driver));
  }
  Apply(manifest);

  for (const auto& [name, success, policy] : cases) {
    CAPTURE(name, policy);
    Texts pods;
    if (policy == "DeleteNone" || policy == "DeleteWorkers") pods = {name + "-driver-0", name + "-head-0"};
    if (policy == "DeleteNone") pods.push_back(name + "-worker-0");
    journal.Await(Step::kEnded, name + "-driver");
    if (policy == "DeleteSelf") {
      AwaitGone(kube::kJobs, name);
    } else {
      const Json job = AwaitPhase(name, success ? "Completed" : "Terminated");
      CHECK(job.view()["status"][success ? "succeeded" : "failed"].Int32() == 1);
    }
    if (pods.empty()) {
      AwaitGone(kube::kServices, name);
      Await("its PodGroup is gone", [&, &job = name] { return Names(kube::kPodGroups, job).empty(); });
    } else {
      AwaitField(kube::kPodGroups, name + "-" + Uid(kube::kJobs, name), "spec.minMember",
                 std::to_string(pods.size() - 1));
      AwaitField(kube::kPods, name + "-head-0", "status.phase", "Running");
      CHECK(Read(kube::kServices, name).view());
    }
    Await(name + " has just the pods that it keeps",
          [&, &job = name] { return Names(kube::kPods, job) == pods; });
  }
  // Eight Jobs keep two pods running, and eight keep one.
  AwaitField(kube::kQueues, "default", "status.allocated.cpu", "2400m");
}

TEST_CASE_METHOD(Fixture, "kubectl apply refuses a bad Job, and names the field") {
  const std::string tasks = "tasks: [" + Task("w", 2) + "], ";
  const std::string unnamed = "tasks: [{template: {spec: {containers: [{name: c, image: none}]}}}]";
  Apply(Job("good", tasks) + Job("unnamed", unnamed));
  const std::pair<std::string, const char*> refusals[] = {
      {Job("bad", tasks + "minAvailable: 5"), "spec.minAvailable"},
      {Job("bad", "tasks: [" + Task("w", 1) + Task("w", 1) + "]"), "a task's name may occur only once"},
      {Job("bad", "tasks: [" + Task("w", 1, "minAvailable: 2,") + "]"), "spec.tasks[0].minAvailable"},
      {Job("bad", tasks + "policies: [{event: PodFailed, action: Explode}]"), "spec.policies[0].action"},
      {Job("bad", tasks + "policies: [{action: AbortJob}]"), "spec.policies[0]"},
      {Job("bad", tasks + "deletionPolicy: {onSuccess: DeleteAll}"), "spec.deletionPolicy.onSuccess"},
      {Job("bad", tasks + "plugins: {horovod: []}"), "spec.plugins"},
      {Job("good", tasks + "queue: other"), "spec.queue"},
      {Job("good", "tasks: [" + Task("renamed", 2) + "]"), "spec.tasks"},
      {Job("good", unnamed), "renamed"},
      {Job("unnamed", tasks), "renamed"},
      {Job("unnamed", "tasks: [" + Task("default1", 0) + "]"), "renamed"},
      {Command("Pause", "good"), "action"},
  };
  for (const auto& [manifest, field] : refusals)
    CHECK_THAT(control_plane().Apply(manifest).ToString(), Contains(field));
  CHECK(control_plane().Apply(Job("unnamed", "tasks: [" + Task("default0", 0) + "]")).ok());
}

TEST_CASE_METHOD(Fixture,
                 "what the definition cannot see is in the status and in one event, until it is put right") {
  const std::string tasks = "tasks: [" + Task("w", 1) + "], ";
  Apply(Job("cycle", "tasks: [" + Task("w", 1, "dependsOn: {name: [w]},") + "]") +
        Job("unqueued", tasks + "queue: late") +
        Job("unclaimed", tasks + "volumes: [{mountPath: /data, volumeClaimName: missing}]") +
        Job("classless", tasks + "priorityClassName: missing") + Command("AbortJob", "nobody"));
  for (const auto& [job, reason] : {std::pair("cycle", "InvalidSpec"),
                                    {"unqueued", "QueueNotOpen"},
                                    {"unclaimed", "PVCError"},
                                    {"classless", "FailedCreate"}}) {
    const Json object = AwaitField(kube::kJobs, job, "status.state.reason", reason);
    harness.AwaitEvent({"default", job}, object.view()["status"]["state"]["message"].Text());
    CHECK(WarningReasons(job) == Texts{reason});
  }
  Apply(Job("cycle", tasks) +
        "apiVersion: scheduling.volcano.sh/v1beta1\nkind: Queue\nmetadata: {name: late}\nspec: {}\n");
  for (const char* job : {"cycle", "unqueued"})
    CHECK_FALSE(AwaitPhase(job, "Running").view()["status"]["state"]["reason"]);
  harness.AwaitEvent({"default", "order"}, "there is no Job nobody");
}

TEST_CASE_METHOD(Fixture, "a Job that Volcano left running is taken over untouched") {
  KillBasalt();
  Apply(Job("old", R"(minAvailable: 2, schedulerName: volcano, plugins: {ssh: [], svc: []},
      policies: [{events: [PodFailed, PodEvicted], action: RestartJob}], tasks: [)" +
                       Task("w", 3, "minAvailable: 3, maxRetry: 3,") + "]"));
  const std::string uid = Uid(kube::kJobs, "old");
  const auto child = [&](const char* version, const char* kind, const std::string& metadata,
                         const std::string& rest) {
    return absl::Substitute(R"(apiVersion: $0
kind: $1
metadata: {$2, ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: old, uid: $3, controller: true}]}
$4
---
)",
                            version, kind, metadata, uid, rest);
  };
  std::string manifest =
      child("scheduling.volcano.sh/v1beta1", "PodGroup", "name: old",
            R"(spec: {minMember: 2, minTaskMember: {w: 3},
      minResources: {cpu: 200m, requests.cpu: 200m, pods: '2', count/pods: '2'}}
status: {phase: Running, running: 2, failed: 1})") +
      child("v1", "Secret", "name: old-ssh",
            "stringData: {id_rsa: private, id_rsa.pub: public, authorized_keys: public}") +
      child("v1", "Service", "name: old", "spec: {clusterIP: None, selector: {volcano.sh/job-name: old}}");
  for (int index = 0; index < 3; ++index) {
    manifest += child("v1", "Pod",
                      absl::Substitute(R"(name: old-w-$0, annotations: {scheduling.k8s.io/group-name: old,
        volcano.sh/job-name: old, volcano.sh/task-spec: w, volcano.sh/job-version: '1'})",
                                       index),
                      "spec: {nodeName: node-0, schedulerName: volcano, restartPolicy: Never, containers: "
                      "[{name: w, image: none}]}");
  }
  Apply(manifest);
  Exit("old-w-2", 1);
  journal.Await(Step::kEnded, "old-w-2");
  harness.Do(kube::PatchStatus(kube::kJobs, {"default", "old"}, kube::PatchType::kMerge, R"({"status": {
      "state": {"phase": "Running", "lastTransitionTime": "2020-01-01T00:00:00Z"}, "version": 1, "retryCount": 1, "minAvailable": 2,
      "running": 2, "failed": 1, "taskStatusCount": {"w": {"phase": {"Running": 2, "Failed": 1}}},
      "controlledResources": {"plugin-ssh": "ssh", "plugin-svc": "svc"}}})"));
  const std::string service = Uid(kube::kServices, "old");
  const std::string first = Uid(kube::kPods, "old-w-0");

  StartBasalt();
  AwaitField(kube::kJobs, "old", "status.ledger.known.w", "0-2");
  AwaitField(kube::kNetworkPolicies, "old", "metadata.name",
             "old");  // The last of its objects to be looked at.
  const Json job = Read(kube::kJobs, "old");
  CHECK(job.view()["status"]["state"]["lastTransitionTime"].Text() == "2020-01-01T00:00:00Z");
  CHECK(Retries(job) == 1);
  CHECK(journal.Count(Step::kDeleted, "old") == 0);
  CHECK(Uid(kube::kServices, "old") == service);
  CHECK(Names(kube::kPodGroups, "old") == Texts{"old"});

  Exit("old-w-1", 1);
  AwaitReplacement("old-w-0", first);
  CHECK(Retries(AwaitPhase("old", "Running")) == 2);
  CHECK(Read(kube::kSecrets, "old-ssh").view()["data"]["id_rsa"].Text() == "cHJpdmF0ZQ==");
}

}  // namespace basalt::batch
