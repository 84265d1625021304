// conf/checkpoint.conf: who goes, who is asked first, and who is protected.
#include "scheduler/model/checkpoint.h"

#include <catch2/catch.hpp>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/file.h"
#include "scheduler/base/text.h"
#include "test/e2e/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::harness {
namespace {

using Names = std::vector<std::string>;

Job Graced(const std::string& name, int size, const std::string& grace) {
  Job job = Gang(name, "low", size);
  job.roles[0].annotations[std::string(kCheckpointGraceKey)] = grace;
  return job;
}

class CheckpointFixture : public Fixture {
 protected:
  CheckpointFixture() : Fixture(Must(ReadSmallFile(sandbox::SourcePath("conf/checkpoint.conf")))) {}

  // As if its pods had started so long ago.
  void RunSince(const Job& job, absl::Duration age) {
    Run(job);
    const Json running = Json::Object({{"startedAt", basalt::FormatTime(absl::Now() - age)}});
    const Json patch = Json::Array({Json::Object(
        {{"op", "replace"}, {"path", "/status/containerStatuses/0/state/running"}, {"value", running}})});
    for (int i = 0; i < job.roles[0].replicas; ++i) {
      harness.Do(kube::PatchStatus(kube::kPods, {"default", job.Member(job.roles[0], i).name},
                                   kube::PatchType::kJson, patch.Dump()));
    }
  }

  void Saved(const std::string& pod, absl::Duration ago) {
    harness.Annotate(pod, kCheckpointTimeKey, basalt::FormatTime(absl::Now() - ago));
  }

  std::string RequestOn(const std::string& pod) const {
    return journal.Pod(pod).view()["metadata"]["annotations"][kCheckpointRequestedKey].Text();
  }

  std::string AwaitRequest(const std::string& pod) const {
    Await(pod + " is asked to save", [&] { return !RequestOn(pod).empty(); });
    return RequestOn(pod);
  }

  std::string StoredReservation(const std::string& group) {
    const Json object = harness.Do(kube::Get(kube::kPodGroups, {"default", group}));
    return object.view()["metadata"]["annotations"]["basalt.sh/hold"].Text();
  }

  // Submits the job in a queue of its name, and does not wait for its pods.
  void SubmitInOwnQueue(Job job) {
    const Json queue = Json::Object({{"apiVersion", kube::kQueues.api_version},
                                     {"kind", kube::kQueues.kind},
                                     {"metadata", Json::Object({{"name", job.name}})},
                                     {"spec", Json::Object({{"weight", 1}})}});
    const kube::Reply reply = harness.sandbox().client().Call(kube::Create(kube::kQueues, "", queue.Dump()));
    if (!absl::IsAlreadyExists(reply.status())) Must(reply);
    job.queue = job.name;
    harness.Submit(job);
  }
};

TEST_CASE_METHOD(CheckpointFixture, "of eight full nodes, the one whose job has just saved is emptied") {
  harness.AddNodes(8, 2);
  for (int i = 0; i < 8; ++i) {
    const std::string name = absl::StrCat("job", i);
    RunSince({.name = name, .priority = "low", .roles = {{.cpus = 2}}}, absl::Minutes(90 - 10 * i));
    Saved(name + "-worker-0", i == 2 ? absl::Seconds(30) : absl::Minutes(15 - i));
  }
  Run({.name = "urgent", .priority = "high", .roles = {{.cpus = 2}}});
  CHECK(Evicted() == Names{"job2-worker-0"});
  CHECK_THAT(
      harness.AwaitEvent({"default", "job2-worker-0"}, "evicted").view()["message"].Text(),
      Catch::Matches(
          ".* to make room for default/urgent .*; it lost (1m)?\\d+s of work since its last checkpoint"));
}

TEST_CASE_METHOD(CheckpointFixture,
                 "one pod 10 minutes past its checkpoint goes before a gang of 8 that is 5 past") {
  harness.AddNodes(3, 3);
  RunSince(Gang("single", "low", 1), absl::Hours(1));
  RunSince(Gang("gang", "low", 8), absl::Hours(1));
  Saved("single-worker-0", absl::Minutes(10));
  Saved("gang-worker-3", absl::Minutes(5));
  Run(Gang("urgent", "high", 1));
  CHECK(Evicted() == Names{"single-worker-0"});
  harness.AwaitEvent({"default", "single"}, "1 pod lost 1");
}

TEST_CASE_METHOD(CheckpointFixture, "a victim with a grace is asked, saves, and only then goes") {
  harness.AddNodes(1, 2);
  Run(Graced("train", 2, "5m"));
  harness.Submit(Gang("urgent", "high", 1));
  const std::string asked = AwaitRequest("train-worker-0");
  CHECK(AwaitRequest("train-worker-1") == asked);
  harness.AwaitEvent({"default", "train"}, "Asked to save within 5m, to make room for default/urgent");
  // It is written beside the requests, and only a delete waits for it.
  Await("the reservation is stored", [&] { return !StoredReservation("urgent").empty(); });
  CHECK_THAT(StoredReservation("urgent"), Catch::Contains(asked));

  if (GENERATE(false, true)) {
    INFO("after kill -9");
    const std::string hold = StoredReservation("urgent");
    CHECK(harness.StopBasalt(SIGKILL) == 128 + SIGKILL);
    harness.StartBasalt();
    AwaitIdle();
    CHECK(RequestOn("train-worker-0") == asked);
    CHECK(StoredReservation("urgent") == hold);
  }
  AwaitIdle();
  CHECK(Evicted().empty());

  Saved("train-worker-1", absl::ZeroDuration());
  journal.Await(Step::kRunning, "urgent");
  harness.AwaitEvent({"default", "train"}, "2 pods lost");
  CHECK(journal.Await(Step::kDeleted, "train", 2).node == "node-0");
}

TEST_CASE_METHOD(CheckpointFixture, "a silent victim goes when its grace ends") {
  harness.AddNodes(1, 1);
  Run(Graced("train", 1, "2s"));
  const absl::Time before = absl::Now();
  harness.Submit(Gang("urgent", "high", 1));
  AwaitRequest("train-worker-0");
  CHECK(journal.Await(Step::kDeleted, "train").seen >= before + absl::Seconds(2));
  journal.Await(Step::kRunning, "urgent");
  harness.AwaitEvent({"default", "train-worker-0"}, "of work since it started");
}

TEST_CASE_METHOD(CheckpointFixture, "a request is withdrawn when the eviction is no longer needed") {
  harness.AddNodes(1, 1);
  Run(Graced("train", 1, "5m"));
  harness.Submit(Gang("urgent", "high", 1));
  AwaitRequest("train-worker-0");
  SECTION("the preemptor is deleted") {
    harness.Do(kube::Delete(kube::kPods, {"default", "urgent-worker-0"}));
  }
  SECTION("a node is added") {
    Must(harness.sandbox().AddNode({.name = "spare"}));
    CHECK(journal.Await(Step::kRunning, "urgent").node == "spare");
  }
  Await("the request is withdrawn", [&] { return RequestOn("train-worker-0").empty(); });
  Saved("train-worker-0", absl::ZeroDuration());
  AwaitIdle();
  CHECK(journal.Count(Step::kDeleted, "train") == 0);
}

TEST_CASE_METHOD(CheckpointFixture, "a GPU preemptor evicts the one GPU pod and no CPU pod beside it") {
  Must(harness.sandbox().AddNode({.name = "node-0", .cpu = "4", .gpus = 1}));
  RunSince({.name = "gpu", .priority = "low", .roles = {{.gpus = 1}}}, absl::Hours(1));
  Run({.name = "cpu", .priority = "low", .roles = {{.replicas = 3}}});
  Run({.name = "urgent", .priority = "high", .roles = {{.gpus = 1}}});
  AwaitIdle();
  CHECK(Evicted() == Names{"gpu-worker-0"});
}

TEST_CASE_METHOD(CheckpointFixture,
                 "two equal queues settle after two evictions, and not inside a cooldown") {
  harness.AddNodes(1, 11);
  const Job first{.name = "first", .roles = {{"worker", 5, {{kCooldown, "1h"}}, 2}}};
  SubmitInOwnQueue(first);
  journal.Await(Step::kRunning, "first", 5);
  SubmitInOwnQueue({.name = "second", .roles = {{.replicas = 5, .cpus = 2}}});
  journal.AwaitPendingMessage("second-worker-0", "cooldown");
  AwaitIdle();
  CHECK(Evicted().empty());

  for (int i = 0; i < 5; ++i) harness.Annotate(absl::StrCat("first-worker-", i), kCooldown, "0s");
  for (int i = 0; i < 2; ++i) {
    journal.Await(Step::kDeleted, "first", i + 1);
    harness.Do(CreatePod(first.Member({.name = "again", .cpus = 2}, i)));
  }
  journal.Await(Step::kRunning, "second", 2);
  journal.AwaitPendingMessage("first-again-1");
  AwaitIdle();
  CHECK(Evicted().size() == 2);
  CHECK(journal.Count(Step::kBound, "first") == 5);
  CHECK(journal.Count(Step::kBound, "second") == 2);
  harness.AwaitEvent({"default", Evicted()[0]}, "reclaim: to make room for default/second (queue second)");
}

TEST_CASE_METHOD(CheckpointFixture, "evictions stay within a budget that Kubernetes keeps") {
  const auto manager = Must(harness.sandbox().control_plane().StartControllers("disruption"));
  harness.AddNodes(1, 3);
  Run({.name = "serve", .priority = "low", .roles = {{.replicas = 3}}});
  const kube::ObjectKey budget{"default", "serve"};
  harness.Do(
      kube::Create(kube::kBudgets, budget.ns, R"({"metadata": {"name": "serve"}, "spec": {"minAvailable": 2,
      "selector": {"matchLabels": {"job": "serve"}}}})"));
  Await("the budget allows one disruption", [&] {
    return harness.Do(kube::Get(kube::kBudgets, budget)).view()["status"]["disruptionsAllowed"].Int32() == 1;
  });

  harness.Submit({.name = "urgent", .priority = "high"});
  harness.Submit({.name = "late", .priority = "high"});
  journal.Await(Step::kRunning, "urgent");
  journal.AwaitPendingMessage("late-worker-0", "disruption budget");
  AwaitIdle();
  CHECK(Evicted().size() == 1);

  harness.Do(
      kube::Patch(kube::kBudgets, budget, kube::PatchType::kMerge, R"({"spec": {"minAvailable": 1}})"));
  journal.Await(Step::kRunning, "late");
  CHECK(Evicted().size() == 2);
}

}  // namespace
}  // namespace basalt::harness
