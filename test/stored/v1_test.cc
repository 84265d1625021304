// Today's program takes over from the objects in v1/. The cases see only what a user can: the API server and
// the program's output.
#include <catch2/catch.hpp>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "scheduler/base/text.h"
#include "scheduler/kube/requests.h"
#include "test/sandbox/control_plane/source_tree.h"
#include "test/stored/restored_cluster.h"

namespace basalt::harness {
namespace {

constexpr char kRequested[] = "basalt.sh/checkpoint-requested";

std::string AnnotationOf(JsonView object, absl::string_view key) {
  return object["metadata"]["annotations"][key].Text();
}

Json ReservationOf(JsonView group) { return Json::Parse(AnnotationOf(group, "basalt.sh/hold")); }

void ReportCheckpoint(Harness& harness, const std::string& pod, const std::string& path) {
  harness.Do(kube::Patch(kube::kPods, {"default", pod}, kube::PatchType::kMerge,
                         absl::StrFormat(R"({"metadata": {"annotations": {
      "basalt.sh/last-checkpoint-path": "%s", "basalt.sh/last-checkpoint-time": "%s"}}})",
                                         path, basalt::FormatTime(absl::Now()))));
}

class SavingVictim : public RestoredCluster {
 protected:
  void Start(absl::Duration age) {
    Restore("v1/saving-victim.yaml", age);
    // A new search for victims would now choose `other`, so only the stored reservation leads to `train`.
    ReportCheckpoint(harness, "other-0", "/checkpoints/other");
    StartBasalt();
  }

  void CheckThatThePreemptorStarts() {
    CHECK(journal.Await(Step::kBound, "urgent-0").node == "node-2");
    CHECK(journal.Await(Step::kBound, "urgent-1").node == "node-1");
    harness.AwaitIdle();
    CHECK(journal.Count(Step::kDeleted, "train-0") == 1);
    CHECK(journal.Count(Step::kDeleted) == 1);
    CHECK(journal.Count(Step::kBound, "small") == 0);
    // The victim was not asked a second time.
    CHECK(AnnotationOf(journal.Pod("train-0").view(), kRequested) ==
          AnnotationOf(Stored(kube::kPods, "train-0"), kRequested));
    Await("the reservation is removed",
          [&] { return !ReservationOf(Read(kube::kPodGroups, "urgent").view()).view(); });
  }
};

TEST_CASE_METHOD(SavingVictim, "v1: a victim that was asked to save is evicted when it has saved") {
  Start(/*age=*/absl::Minutes(1));
  harness.AwaitIdle();
  CHECK(journal.Count(Step::kDeleted) == 0);
  CHECK(journal.Count(Step::kBound, "urgent") == 0);

  ReportCheckpoint(harness, "train-0", "/checkpoints/2");
  CheckThatThePreemptorStarts();
}

TEST_CASE_METHOD(SavingVictim, "v1: a victim that does not save is evicted at the stored deadline") {
  // The grace is 10 minutes. If it began again, the case would time out.
  Start(/*age=*/absl::Minutes(10) - absl::Seconds(6));
  const Json reservation = ReservationOf(Stored(kube::kPodGroups, "urgent"));
  const absl::Time deadline =
      Must(ParseTime(reservation.view()["requests"].Items().at(0)["deadline"].Text()));
  CHECK(journal.Await(Step::kDeleted, "train-0").seen >= deadline);
  CheckThatThePreemptorStarts();
}

TEST_CASE_METHOD(RestoredCluster, "v1: an sla reservation keeps small jobs off its node") {
  Restore("v1/sla.yaml", /*age=*/absl::Minutes(1));
  // Node-1 now has less in use than the reserved node-0, so a new reservation would be made there.
  harness.Annotate("c-0", sandbox::kRunFor, "0s");
  journal.Await(Step::kEnded, "c-0");
  // The API server sets the creation time, from which the job's waiting time of 1 s counts.
  const absl::Time created =
      Must(ParseTime(Read(kube::kPodGroups, "large").view()["metadata"]["creationTimestamp"].Text()));
  Await("the job is overdue again", [&] { return absl::Now() > created + absl::Seconds(1); });
  StartBasalt();

  CHECK(journal.Await(Step::kBound, "small-0").node == "node-1");
  harness.Submit({.name = "later", .priority = "low", .roles = {{.cpus = 2}}});
  journal.AwaitPendingMessage("later-worker-0");
  harness.AwaitIdle();
  CHECK(journal.Count(Step::kBound, "later") == 0);
  CHECK(ReservationOf(Read(kube::kPodGroups, "large").view()).view()["drainingSince"].Text() ==
        ReservationOf(Stored(kube::kPodGroups, "large")).view()["drainingSince"].Text());

  harness.Annotate("a-0", sandbox::kRunFor, "0s");
  CHECK(journal.Await(Step::kBound, "large-0").node == "node-0");
  CHECK(journal.Count(Step::kDeleted) == 0);
}

TEST_CASE_METHOD(RestoredCluster, "v1: a gang keeps its nodes until its volumes are provisioned") {
  Restore("v1/volumes.yaml");
  const auto binder = Must(harness.sandbox().control_plane().StartControllers("persistentvolume-binder"));
  StartBasalt();
  harness.AwaitIdle();
  CHECK(journal.Count(Step::kBound, "train") == 0);

  // What the provisioner would do. These volumes can attach to any node.
  for (const std::string claim : {"data-0", "data-1"}) {
    harness.Do(kube::Create(kube::kVolumes, "",
                            absl::StrFormat(R"({"metadata": {"name": "%1$s"}, "spec": {
        "storageClassName": "cloud", "capacity": {"storage": "2Gi"}, "accessModes": ["ReadWriteOnce"],
        "csi": {"driver": "disk.example.com", "volumeHandle": "%1$s"},
        "claimRef": {"namespace": "default", "name": "%1$s", "uid": "%2$s"}}})",
                                            claim, Stored(kube::kClaims, claim)["metadata"]["uid"].Text())));
  }
  CHECK(journal.Await(Step::kBound, "train-0").node == "node-0");
  CHECK(journal.Await(Step::kBound, "train-1").node == "node-1");
  CHECK(journal.Count(Step::kBound, "small") == 0);
}

// How a Job of redeploys.yaml must end.
struct Redeployed {
  std::string job;
  std::string node;
  std::string phase;
  std::string image;
  std::string restore_path;
  bool same_pods = false;
};

class Redeploys : public RestoredCluster {
 protected:
  std::string PhaseOf(const std::string& job) {
    return Read(kube::kJobs, job).view()["status"]["redeploy"]["phase"].Text();
  }

  static std::string RestorePath(JsonView container) {
    for (const JsonView variable : container["env"].Items()) {
      if (variable["name"].Text() == "BASALT_RESTORE_PATH") return variable["value"].Text();
    }
    return "";
  }

  void CheckOutcome(const Redeployed& wanted) {
    CAPTURE(wanted.job);
    Await(wanted.job + " is in phase " + wanted.phase, [&] { return PhaseOf(wanted.job) == wanted.phase; });
    CHECK_FALSE(Read(kube::kJobs, wanted.job).view()["status"]["retryCount"]);
    for (const std::string& name : {wanted.job + "-w-0", wanted.job + "-w-1"}) {
      const Json pod = Read(kube::kPods, name);
      const JsonView container = pod.view()["spec"]["containers"].Items().at(0);
      CHECK(pod.view()["status"]["phase"].Text() == "Running");
      CHECK(pod.view()["spec"]["nodeName"].Text() == wanted.node);
      CHECK(container["image"].Text() == wanted.image);
      CHECK(RestorePath(container) == wanted.restore_path);
      if (wanted.same_pods)
        CHECK(pod.view()["metadata"]["uid"].Text() == Stored(kube::kPods, name)["metadata"]["uid"].Text());
    }
    const std::string group = wanted.job + "-" + Stored(kube::kJobs, wanted.job)["metadata"]["uid"].Text();
    Await("nothing is reserved for " + wanted.job, [&] {
      const Json object = Read(kube::kPodGroups, group);
      return object.view() && AnnotationOf(object.view(), "basalt.sh/kept-room").empty();
    });
  }
};

TEST_CASE_METHOD(Redeploys, "v1: a redeploy continues from each phase, and keeps its nodes") {
  Restore("v1/redeploys.yaml", /*age=*/absl::Minutes(1));
  // This Job's last pod stops while no Basalt runs. Only `basalt.sh/kept-room` then keeps `small` off its
  // node.
  harness.Annotate("rolling-back-w-1", sandbox::kStopTakes, "0s");
  journal.Await(Step::kGone, "rolling-back-w-1");
  StartBasalt();

  CheckOutcome({"recovering", "node-2", "Running", "v2", "/checkpoint"});
  CheckOutcome({"rolling-back", "node-6", "DeployFailed", "v1", "/savepoint"});

  // The others wait for their pods.
  CHECK(PhaseOf("savepointing") == "Savepointing");
  CHECK(AnnotationOf(journal.Pod("savepointing-w-0").view(), kRequested) ==
        AnnotationOf(Stored(kube::kPods, "savepointing-w-0"), kRequested));
  CHECK(PhaseOf("submitting") == "Submitting");
  CHECK(PhaseOf("starting") == "Submitting");
  ReportCheckpoint(harness, "savepointing-w-0", "/savepoint");
  for (const std::string index : {"0", "1"}) {
    harness.Annotate("submitting-w-" + index, sandbox::kStopTakes, "0s");
    harness.Annotate("starting-w-" + index, sandbox::kStartTakes, "0s");
  }
  CheckOutcome({"savepointing", "node-1", "Running", "v2", "/savepoint"});
  CheckOutcome({"submitting", "node-4", "Running", "v2", "/savepoint"});
  CheckOutcome({"starting", "node-3", "Running", "v2", "/savepoint", /*same_pods=*/true});

  // The stored hashes still match the templates, so these two begin no redeploy.
  harness.AwaitIdle();
  CheckOutcome({"running", "node-0", "Running", "v1", "", /*same_pods=*/true});
  CheckOutcome({"deploy-failed", "node-5", "DeployFailed", "v1", "", /*same_pods=*/true});
  CHECK(journal.Count(Step::kBound, "small") == 0);
}

TEST_CASE("v1: a snapshot can be simulated") {
  const auto workspace = Must(sandbox::Workspace::Create());
  const Json output = Json::Parse(Must(workspace->Run(
      {BuiltProgram("basalt"), "simulate", "-f", sandbox::SourcePath("test/stored/v1/snapshot.yaml"),
       "--scheduler-conf", sandbox::SourcePath("conf/checkpoint.conf"), "-o", "json"},
      absl::Minutes(1))));
  const JsonView run = output.view()["runs"].Items().at(0);
  std::map<std::string, JsonView> jobs;
  for (const JsonView job : run["jobs"].Items()) jobs[job["name"].Text()] = job;

  // As version 0.1.0 simulates it: `urgent` evicts `train`, which does not save within its grace of 10
  // minutes.
  CHECK(run["warnings"].Items().empty());
  CHECK(jobs.size() == 4);
  CHECK(run["evictions"].Int32() == 1);
  CHECK(jobs.at("default/train")["evictions"].Int32() == 1);
  CHECK(jobs.at("default/urgent")["wait_seconds"].Text() == "600.0");
  CHECK_FALSE(jobs.at("default/small")["wait_seconds"]);
}

}  // namespace
}  // namespace basalt::harness
