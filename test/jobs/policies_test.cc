#include <catch2/catch.hpp>

#include "scheduler/controllers/job/decide/decide.h"
#include "scheduler/controllers/job/render/pod_draft.h"
#include "scheduler/model/checkpoint.h"
#include "test/jobs/test_job.h"

namespace basalt::jobs::test {

TEST_CASE("each action deletes what it should when a pod fails") {
  const auto [policy, story, retries] = GENERATE(table<std::string, std::string, int>({
      {"event: PodFailed, action: RestartJob", kRestartAll, 1},
      {"event: '*', action: RestartJob", kRestartAll, 1},
      {"events: [PodEvicted, PodFailed], action: RestartTask", "Restarting -w-0 -w-1 Pending +w-0 +w-1", 1},
      {"exitCode: 7, action: RestartPod", "Restarting -w-1 Pending +w-1", 1},
      {"exitCode: 8, action: RestartPod", "", 0},
      {"event: PodFailed, action: AbortJob", "Aborting -ps-0 -w-0 Aborted", 0},
      {"event: PodFailed, action: TerminateJob", "Terminating -ps-0 -w-0 Terminated", 0},
      {"event: PodFailed, action: CompleteJob", "Completing -ps-0 -w-0 Completed", 0},
      {"event: PodFailed, action: ResumeJob", "", 0},
      {"event: PodEvicted, action: RestartJob", "", 0},
  }));
  CAPTURE(policy);
  TestJob job(With(policy));
  job.Launch();
  job.Exit("w-1", 7);
  CHECK(job.Run() == story);
  CHECK(job.status().retry_count == retries);
}

TEST_CASE("a task's policy comes first, and an ending outweighs a restart") {
  TestJob job(R"(policies: [{event: PodFailed, action: RestartJob}], tasks: [
      {name: ps, replicas: 1, policies: [{event: TaskCompleted, action: CompleteJob}, {exitCode: 3, action: RestartPod}]},
      {name: w, replicas: 1}])");
  job.Launch();
  job.Exit("ps-0", 3);
  CHECK(job.Run() == "Restarting -ps-0 Pending +ps-0");
  job.Exit("ps-0", 0);
  job.Exit("w-0", 1);
  CHECK(job.Run() == "Completed");
  CHECK(job.TakeEvents() == Lines{"ExecuteAction: RestartPod after PodFailed of pod j-ps-0",
                                  "ExecuteAction: CompleteJob after TaskCompleted of task ps"});
}

TEST_CASE("a partition restarts alone, and failures that come together spend one retry") {
  TestJob job(R"(policies: [{event: PodFailed, action: RestartPartition}],
      tasks: [{name: w, replicas: 6, partitionPolicy: {totalPartitions: 3, partitionSize: 2}}])");
  job.Launch();
  job.Exit("w-1", 1);
  job.Exit("w-4", 1);
  CHECK(job.Run() == "Restarting -w-0 -w-1 -w-4 -w-5 Pending +w-0 +w-1 +w-4 +w-5");
  CHECK(job.status().retry_count == 1);
}

TEST_CASE("maxRetry counts attempts, and the last one's logs stay") {
  TestJob job(With("event: PodFailed, action: RestartJob") + "maxRetry: 2");
  for (const std::string& story : {kRestartAll, std::string("Failed -ps-0 -w-1")}) {
    job.Launch();
    job.Exit("w-0", 1);
    CHECK(job.Run() == story);
  }
  CHECK(job.status().retry_count == 2);
  CHECK(job.status().reason == "RetriesExhausted");
}

TEST_CASE("a restart waits for its pods to stop, and their going raises nothing") {
  TestJob job(With("event: '*', action: RestartJob"));
  job.Launch();
  job.stops_slowly = true;
  job.pod("w-0").terminating = true;
  CHECK(job.Run() == "Restarting -ps-0 -w-1");
  job.Exit("ps-0", 143);
  CHECK(job.Run().empty());
  job.FinishDeletions();
  CHECK(job.Run() == "Pending +ps-0 +w-0 +w-1");
  CHECK(job.status().retry_count == 1);
}

TEST_CASE("a pod of the last attempt that shows up late is replaced, at no cost") {
  TestJob job(With("event: '*', action: RestartJob"));
  job.Launch();
  job.Exit("w-0", 1);
  job.admits = false;
  job.observed.group.reset();
  job.Run();
  job.observed.pods[{"w", 1}] = {.phase = PodPhase::kFailed, .version = 0};
  job.admits = true;
  CHECK(job.Run() == "-w-1 +ps-0 +w-0 +w-1");
  CHECK(job.status().retry_count == 1);
}

TEST_CASE("a lost pod is replaced, or raises PodEvicted; only Basalt's evictions are free") {
  SECTION("no policy") {
    TestJob job(kPair);
    job.Launch();
    job.Remove("w-0");
    CHECK(job.Run() == "+w-0 Pending");
    CHECK_FALSE(job.group().inelastic);
  }
  SECTION("a policy") {
    TestJob job(With("event: PodEvicted, action: RestartJob"));
    job.Launch();
    CHECK(job.group().inelastic);
    const bool by_basalt = GENERATE(true, false);
    by_basalt ? job.Evict("w-0") : job.Remove("w-0");
    CHECK(job.Run() == "Restarting -ps-0 -w-1 Pending +ps-0 +w-0 +w-1");
    CHECK(job.status().retry_count == (by_basalt ? 0 : 1));
  }
  SECTION("a victim that was spared spends a retry if it is lost later") {
    TestJob job(With("event: PodEvicted, action: RestartPod"));
    job.Launch();
    for (const bool marked : {true, false}) {
      job.pod("w-0").evicted = marked;
      job.Run();
    }
    job.Remove("w-0");
    CHECK(job.Run() == "Restarting Pending +w-0");
    CHECK(job.status().retry_count == 1);
    CHECK_FALSE(job.group().inelastic);
  }
}

TEST_CASE("a timeout is kept in the status, and ends when the pod runs again") {
  TestJob job(With("event: PodEvicted, action: TerminateJob, timeout: 10m"));
  job.Launch();
  job.Remove("w-0");
  CHECK(job.Run() == "+w-0 Pending");
  CHECK(job.wake_at == job.now + absl::Minutes(10));
  CHECK(job.RunAfter(absl::Seconds(599)).empty());
  SECTION("it does not") {
    CHECK(job.RunAfter(absl::Seconds(1)) == "Terminating -ps-0 -w-0 -w-1 Terminated");
  }
  SECTION("it does") {
    job.Start("w-0");
    CHECK(job.RunAfter(absl::Hours(1)) == "Running");
    CHECK(job.wake_at == kNever);
  }
}

TEST_CASE("a Job does not fail while a timer may restart it") {
  TestJob job(
      "tasks: [{name: w, replicas: 1}], policies: [{event: PodFailed, action: RestartPod, timeout: 5s}]");
  job.Launch();
  job.Exit("w-0", 1);
  CHECK(job.Run().empty());
  CHECK(job.RunAfter(absl::Seconds(5)) == "Restarting -w-0 Pending +w-0");
}

TEST_CASE("PodPending counts from the pod's creation, and needs a timeout") {
  TestJob job(With("event: PodPending, action: RestartPod, timeout: 1m"));
  job.Run();
  job.Start("ps-0");
  job.Start("w-0");
  CHECK(job.RunAfter(absl::Seconds(59)).empty());
  CHECK(job.RunAfter(absl::Seconds(1)) == "Restarting -w-1 Pending +w-1");
  CHECK(TestJob(With("event: PodPending, action: AbortJob")).Run() == "Pending +ps-0 +w-0 +w-1");
}

TEST_CASE("TaskFailed sums a task's container restarts") {
  TestJob job(With("event: TaskFailed, action: RestartTask"));
  job.Launch();
  job.pod("ps-0").restarts = job.pod("w-0").restarts = 2;
  CHECK(job.Run().empty());
  job.pod("w-1").restarts = 1;
  CHECK(job.Run() == "Restarting -w-0 -w-1 Pending +w-0 +w-1");
}

TEST_CASE("Unknown is raised each time that the gang splits, once") {
  TestJob job(With("event: Unknown, action: RestartJob") + "maxRetry: 9");
  for (int time = 0; time < 2; ++time) {
    job.Launch();
    job.observed.group->status.phase = GroupPhase::kUnknown;
    CHECK(job.Run() == kRestartAll);
    job.observed.group->status.phase = GroupPhase::kRunning;
  }
}

TEST_CASE("suspending and resuming spends no retry, and reruns nothing that has ended") {
  TestJob job(With("event: PodEvicted, action: TerminateJob") +
              "plugins: {ssh: []}, ttlSecondsAfterFinished: 0");
  job.Launch();
  job.Exit("w-1", 0);
  for (int time = 0; time < 5; ++time) {
    job.IssueCommand("AbortJob");
    CHECK(job.Run() == "Aborting -ps-0 -w-0 Aborted");
    CHECK_FALSE(job.observed.group);
    CHECK(job.observed.resource_state == ResourceState::kDeleted);
    job.IssueCommand("ResumeJob");
    CHECK(job.Run() == "Restarting Pending +ps-0 +w-0");
    CHECK(job.observed.resource_state == ResourceState::kCreated);
  }
  CHECK(job.status().retry_count == 0);
}

TEST_CASE("the failure that suspended a Job does not suspend it again") {
  TestJob job(With("event: PodFailed, action: AbortJob"));
  job.Launch();
  job.Exit("w-1", 1);
  job.Run();
  job.IssueCommand("ResumeJob");
  CHECK(job.Run() == "Restarting Pending +ps-0 +w-0");
}

TEST_CASE("a Command is obeyed once, also during a restart") {
  TestJob job(kPair);
  job.Launch();
  job.stops_slowly = true;
  job.IssueCommand("RestartJob");
  const Command restart = job.observed.command.value();
  CHECK(job.Run() == "Restarting -ps-0 -w-0 -w-1");
  job.observed.command = restart;  // A crash kept it from being deleted.
  job.Run();
  CHECK(job.status().version == 1);
  CHECK_FALSE(job.observed.command);

  job.IssueCommand("TerminateJob");
  CHECK(job.Run() == "Terminating");
  job.IssueCommand("ResumeJob");
  CHECK(job.Run().empty());
  CHECK(job.TakeEvents().back() ==
        R"(CommandIgnored: "ResumeJob" of Command order does not apply to a Job that is Terminating)");
}

TEST_CASE("taking over replays no failure that was counted, and misses none that was not") {
  TestJob job(With("event: PodFailed, action: RestartPod"));
  job.Launch();
  job.observed.status.expectations.reset();
  job.observed.status.tasks["w"].failed = 1;
  job.Exit("w-1", 1);
  job.now += absl::Hours(1);
  SECTION("nothing has happened since") { CHECK(job.Run().empty()); }
  SECTION("another pod has failed") {
    job.Exit("w-0", 1);
    CHECK(job.Run() == "Restarting -w-0 Pending +w-0");
  }
  SECTION("Volcano was about to delete a pod") {
    job.pod("ps-0").out_of_sync = true;
    CHECK(job.Run() == "-ps-0 +ps-0 Pending");
  }
  SECTION("Volcano was restarting the Job") {
    job.observed.status.phase = Phase::kRestarting;
    ++job.observed.status.version;
    CHECK(job.Run() == "-ps-0 -w-0 -w-1 Pending +ps-0 +w-0 +w-1");
  }
}

TEST_CASE("a pod that fails for the loss of an evicted peer spends no retry, and its successor does") {
  TestJob job(With("event: PodFailed, action: RestartPod"));
  job.Launch();
  job.now += absl::Hours(1);
  job.Evict("w-0");
  job.Run();
  const bool soon = GENERATE(true, false);
  job.now += absl::Minutes(soon ? 30 : 40);
  for (int failures = 1; failures <= 2; ++failures) {
    job.Exit("w-1", 1);
    CHECK(job.Run() == "Restarting -w-1 Pending +w-1");
    CHECK(job.status().retry_count == failures - (soon ? 1 : 0));
  }
}

TEST_CASE("a failure counts though its pod was deleted before anyone looked") {
  TestJob job(With("exitCode: 7, action: TerminateJob"));
  job.Launch();
  job.Exit("w-1", 7);
  job.pod("w-1").terminating = true;
  if (GENERATE(false, true)) job.observed.vanished.insert(job.observed.pods.extract({"w", 1}));
  CHECK(job.Run() == "Terminating -ps-0 -w-0 Terminated");
}

TEST_CASE("what happens while the spec has a fault is answered once it has none") {
  const std::string spec = With("event: PodEvicted, action: RestartJob");
  TestJob job(spec);
  job.Launch();
  job.Edit(kPair + "minAvailable: 9");
  const bool by_basalt = GENERATE(true, false);
  by_basalt ? job.Evict("w-0") : job.Remove("w-0");
  CHECK(job.Run().empty());
  job.Edit(spec);
  CHECK(job.Run() == "Restarting -ps-0 -w-1 Pending +ps-0 +w-0 +w-1");
  CHECK(job.status().retry_count == (by_basalt ? 0 : 1));
}

}  // namespace basalt::jobs::test
