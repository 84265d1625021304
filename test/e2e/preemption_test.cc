#include <catch2/catch.hpp>
#include <csignal>

#include "absl/time/clock.h"
#include "test/e2e/fixture.h"
#include "test/sandbox/cluster/pod_status.h"

namespace basalt::harness {
namespace {

Job Elastic(int workers, Annotations annotations = {}) {
  return {.name = "train",
          .priority = "low",
          .min_member = 3,
          .roles = {{.replicas = workers, .annotations = std::move(annotations)}}};
}

std::string NominatedNode(const Journal& journal, const std::string& pod) {
  return journal.Pod(pod).view()["status"]["nominatedNodeName"].Text();
}

TEST_CASE_METHOD(Fixture, "no pod is evicted inside its cooldown, and one is as it ends") {
  // Between equal priorities it is drf, in the second tier, that offers the victim.
  const std::string priority = GENERATE("high", "low");
  CAPTURE(priority);
  const Job train = Elastic(8, {{kPreemptable, "true"}, {kCooldown, "1h"}});
  Run(train);
  harness.Submit(Gang("urgent", priority, 1));
  journal.AwaitPendingMessage("urgent-worker-0", "cooldown");
  AwaitIdle();
  CHECK(Evicted().empty());

  // Shortening it now, not starting with a short one, makes sure that urgent waits however slow the machine.
  const std::string victim = "train-worker-2";
  const absl::Time started = StartedAt(journal.Pod(victim));
  const absl::Duration cooldown = absl::Ceil(absl::Now() - started, absl::Seconds(1)) + absl::Seconds(2);
  harness.Annotate(victim, kCooldown, absl::FormatDuration(cooldown));

  const absl::Duration late = journal.Await(Step::kDeleted, "train").seen - (started + cooldown);
  CHECK(late >= absl::ZeroDuration());
  ReportLatency("from a cooldown's end to the eviction", late);
  journal.Await(Step::kRunning, "urgent");
  CHECK(Evicted() == std::vector{victim});

  CHECK(sandbox::FindCondition(journal.Pod(victim).view(), "DisruptionTarget")["reason"].Text() ==
        "PreemptionByScheduler");
  CHECK(harness.AwaitEvent({"default", victim}, "default/urgent").view()["reason"].Text() == "Evict");
}

TEST_CASE_METHOD(Fixture, "a lower priority evicts nobody, in or out of a cooldown") {
  Run({.name = "serve",
       .priority = "high",
       .min_member = 1,
       .roles = {{"cooling", 4, {{kCooldown, "1h"}}}, {"cold", 4}}});
  harness.Submit(Gang("humble", "low", 1));
  journal.AwaitPendingMessage("humble-worker-0", "Insufficient cpu");
  AwaitIdle();
  CHECK(Evicted().empty());
  CHECK(journal.Count(Step::kBound, "humble") == 0);
}

TEST_CASE_METHOD(Fixture, "with only the workers marked preemptable, ps pods never go") {
  // The ps pods start last, which would otherwise make them the first victims.
  Job train = Elastic(6, {{kPreemptable, "true"}});
  train.roles.push_back({"ps", 2});
  Run(train);

  Run(Gang("urgent", "high", 5));
  CHECK(journal.Count(Step::kDeleted, "train-worker") == 5);

  // What is left is the job's minimum, and it cannot go whole without its ps pods.
  harness.Submit(Gang("late", "high", 1));
  journal.AwaitPendingMessage("late-worker-0");
  AwaitIdle();
  CHECK(Evicted().size() == 5);
  CHECK(journal.Count(Step::kDeleted, "train-ps") == 0);
}

TEST_CASE_METHOD(Fixture, "nothing is evicted for a gang that still would not fit") {
  harness.Do(CreatePod({.name = "foreign", .cpus = 3, .scheduler = "default-scheduler", .node = "node-0"}));
  Run(Elastic(5));
  harness.Submit(Gang("large", "high", 6));
  journal.AwaitPendingMessage("large-worker-5", "Insufficient cpu");
  AwaitIdle();
  CHECK(Evicted().empty());

  // The same victims do go for a gang that fits.
  Run(Gang("small", "high", 5));
  CHECK(journal.Count(Step::kDeleted, "train") == 5);
  CHECK(journal.Count(Step::kBound, "large") == 0);
}

TEST_CASE_METHOD(Fixture, "one eviction is enough while the victim takes 30 s to stop", "[slow]") {
  const Job train = Elastic(8, {{std::string(sandbox::kStopTakes), "30s"}});
  Run(train);
  harness.Do(CreatePod(train.Member({.name = "replacement"}, 0)));
  journal.AwaitPendingMessage("train-replacement-0");

  harness.Submit(Gang("urgent", "high", 1));
  const Journal::Entry victim = journal.Await(Step::kDeleted, "train");
  ReportLatency("from an urgent pod's creation to the eviction",
                victim.seen - journal.Await(Step::kCreated, "urgent").seen);
  Await("urgent is nominated", [&] { return NominatedNode(journal, "urgent-worker-0") == victim.node; });

  const Journal::Entry bound = journal.Await(Step::kBound, "urgent");
  const Journal::Entry stopped = journal.Await(Step::kEnded, victim.pod);
  CHECK(stopped.position < bound.position);
  CHECK(bound.node == victim.node);
  ReportLatency("from a victim's end to the preemptor's bind", bound.seen - stopped.seen);
  AwaitIdle();
  CHECK(Evicted() == std::vector{victim.pod});
  CHECK(journal.Count(Step::kBound, "train-replacement") == 0);
}

TEST_CASE_METHOD(Fixture, "an urgent gang with minResources gets in among rigid gangs, and one goes whole") {
  for (const char* name : {"rigid-a", "rigid-b"}) {
    Job rigid = Gang(name, "low", 4);
    rigid.min_resources = true;
    Run(rigid);
  }

  // Like Volcano's job controller, this creates no pod until the group is admitted.
  Job urgent = Gang("urgent", "high", 3);
  urgent.min_resources = true;
  harness.Do(CreateGroup(urgent));
  Await("urgent is admitted", [&] {
    return harness.Do(kube::Get(kube::kPodGroups, {"default", "urgent"})).view()["status"]["phase"].Text() ==
           "Inqueue";
  });
  harness.CreatePods(urgent);
  journal.Await(Step::kRunning, "urgent", 3);
  AwaitIdle();

  const size_t of_a = journal.Count(Step::kDeleted, "rigid-a");
  const size_t of_b = journal.Count(Step::kDeleted, "rigid-b");
  CHECK(std::min(of_a, of_b) == 0);
  CHECK(std::max(of_a, of_b) == 4);
}

TEST_CASE_METHOD(Fixture, "a reservation survives kill -9", "[slow]") {
  const Job train = Elastic(7, {{std::string(sandbox::kStopTakes), "10m"}});
  Run(train);
  // It is to have the one free CPU and a victim's.
  harness.Submit(Gang("urgent", "high", 2));
  const Journal::Entry victim = journal.Await(Step::kDeleted, "train");
  CHECK(harness.StopBasalt(SIGKILL) == 128 + SIGKILL);

  // Without the reservation it would take the free CPU, and a second pod would have to be evicted.
  harness.Do(CreatePod(train.Member({.name = "replacement"}, 0)));
  harness.StartBasalt();
  journal.AwaitPendingMessage("train-replacement-0");
  AwaitIdle();
  CHECK(journal.Count(Step::kBound, "urgent") == 0);

  harness.Annotate(victim.pod, sandbox::kStopTakes, "0s");
  journal.Await(Step::kRunning, "urgent", 2);
  AwaitIdle();
  CHECK(Evicted() == std::vector{victim.pod});
  CHECK(journal.Count(Step::kBound, "train-replacement") == 0);
}

}  // namespace
}  // namespace basalt::harness
