// What the end of a pod means for its Job, when the pod is also deleted.
#include <catch2/catch.hpp>

#include "proto/k8s/core.pb.h"
#include "scheduler/controllers/job/decide/decide.h"
#include "test/jobs/test_job.h"

namespace basalt::jobs::test {
namespace {

// Times are seconds after its containers exited with 0.
struct Ending {
  std::optional<int> deleted;  // The deletion timestamp.
  int grace = 0;
  std::optional<int> disrupted;
  PodPhase phase = PodPhase::kSucceeded;
};

JobPod Decoded(const Ending& ending) {
  constexpr int64_t kExit = 2'000'000'000;
  k8s::Pod pod;
  k8s::ObjectMeta& meta = *pod.mutable_metadata();
  meta.set_name("j-w-0");
  meta.set_uid("same");
  k8s::OwnerReference& owner = *meta.add_owner_references();
  owner.set_api_version("batch.volcano.sh/v1alpha1");
  owner.set_kind("Job");
  owner.set_name("j");
  owner.set_controller(true);
  if (ending.deleted) meta.mutable_deletion_timestamp()->set_seconds(kExit + *ending.deleted);
  meta.set_deletion_grace_period_seconds(ending.grace);
  k8s::PodStatus& status = *pod.mutable_status();
  status.add_container_statuses()->mutable_state()->mutable_terminated()->mutable_finished_at()->set_seconds(
      kExit);
  if (ending.disrupted) {
    k8s::Condition& condition = *status.add_conditions();
    condition.set_type("DisruptionTarget");
    condition.set_status("True");
    condition.mutable_last_transition_time()->set_seconds(kExit + *ending.disrupted);
  }
  return DecodeJobPod(pod, {.phase = ending.phase}).value().job_pod;
}

void Collect(TestJob& job, const std::string& pod) {
  job.Exit(pod, 0);
  job.Remove(pod);
}

std::string Minimum(const TestJob& job) {
  const JsonView spec = job.stored_group()["spec"];
  return spec["minMember"].Dump() + " " + spec["minTaskMember"].Dump() + " cpu " +
         spec["minResources"]["cpu"].Text();
}

}  // namespace

TEST_CASE("one version of a pod tells whether it succeeded before it was deleted") {
  CHECK(Decoded({}).succeeded());
  CHECK(Decoded({.disrupted = -5}).succeeded());               // It was marked, and never told to stop.
  CHECK(Decoded({.deleted = 600}).succeeded());                // Collected with its node.
  CHECK(Decoded({.deleted = 2, .disrupted = 2}).succeeded());  // Drained afterwards.
  CHECK_FALSE(Decoded({.deleted = 25, .grace = 30}).succeeded());
  CHECK_FALSE(Decoded({.deleted = -5}).succeeded());  // The kubelet's delete kept the first time.
  CHECK_FALSE(Decoded({.deleted = 2}).succeeded());   // It moved the time.
  CHECK_FALSE(Decoded({.deleted = 600, .disrupted = -5}).succeeded());
}

TEST_CASE("the order of a pod's versions decides, wherever the decisions fall between them") {
  const bool deleted_first = GENERATE(true, false);
  const int decisions = GENERATE(range(0, 8));
  CAPTURE(deleted_first, decisions);
  // The last version is the same in both.
  const std::vector<Ending> versions =
      deleted_first ? std::vector<Ending>{{.deleted = 25, .grace = 30, .phase = PodPhase::kRunning},
                                          {.deleted = 25, .grace = 30},
                                          {.deleted = 2}}
                    : std::vector<Ending>{{.phase = PodPhase::kRunning}, {}, {.deleted = 2}};
  TestJob job(
      "minSuccess: 1, tasks: [{name: w, replicas: 1}], policies: [{event: PodEvicted, action: RestartPod}]");
  job.Launch();
  job.stops_slowly = true;
  for (size_t index = 0; index < versions.size(); ++index) {
    job.observed.PutPod({"w", 0}, Decoded(versions[index]));
    if ((decisions >> index & 1) != 0) job.Run();
  }
  job.Remove("w-0");
  job.Run();
  CHECK(job.status().phase == (deleted_first ? Phase::kPending : Phase::kCompleted));
  CHECK(job.status().pods.succeeded == (deleted_first ? 0 : 1));
  CHECK(job.status().retry_count == (deleted_first ? 1 : 0));
  CHECK(job.observed.pods.size() == (deleted_first ? 1 : 0));
}

TEST_CASE("a pod that exits with 0 because it is deleted completes no task and frees no other") {
  TestJob job(R"(tasks: [{name: a, replicas: 1, policies: [{event: TaskCompleted, action: CompleteJob}]},
      {name: b, replicas: 1, dependsOn: {name: [a]}}])");
  job.Run();
  job.stops_slowly = true;
  job.pod("a-0").terminating = true;
  job.Exit("a-0", 0);
  CHECK(job.Run().empty());
  CHECK(job.status().pods.succeeded == 0);
  job.FinishDeletions();
  CHECK(job.Run() == "+a-0");
}

TEST_CASE("a pod that succeeded is not run again when it is collected, and still counts") {
  TestJob job(With("event: PodEvicted, action: TerminateJob"));
  job.Launch();
  job.Exit("w-0", 0);
  SECTION("in the same batch") { job.Remove("w-0"); }
  SECTION("while a finalizer keeps it") { job.pod("w-0").terminating = true; }
  SECTION("while Basalt is down") {
    CHECK(IsDecision(job.status(), Decide(job.observed, job.now).status));
    job.Run();
    job.observed.pods.erase({"w", 0});
  }
  job.stops_slowly = true;
  CHECK(job.Run().empty());
  CHECK(job.status().tasks.at("w") == PodCounts{.running = 1, .succeeded = 1});
  CHECK(job.status().terminating == 0);
  CHECK(Minimum(job) == R"(2 {"ps":1,"w":1} cpu 2)");
  job.FinishDeletions();
  Collect(job, "ps-0");
  Collect(job, "w-1");
  CHECK(job.Run() == "Completed");
  CHECK(job.status().pods.succeeded == 3);
}

TEST_CASE(
    "a pod that came, succeeded and went between two decisions counts for dependsOn and TaskCompleted") {
  TestJob job(R"(tasks: [{name: a, replicas: 1}, {name: c, replicas: 1},
      {name: b, replicas: 2, dependsOn: {name: [a]}, policies: [{event: TaskCompleted, action: CompleteJob}]}])");
  job.Run();
  job.observed.status.expectations->known.clear();
  Collect(job, "a-0");
  CHECK(job.Run() == "+b-0 +b-1");
  CHECK(Minimum(job) == R"(3 {"a":0,"b":2,"c":1} cpu 3)");
  Collect(job, "b-0");
  CHECK(job.Run().empty());
  Collect(job, "b-1");
  CHECK(job.Run() == "Completing -c-0 Completed");
}

TEST_CASE("a restart runs again the collected pods that it covers, under their minimum") {
  const auto [action, story, minimum] = GENERATE(table<std::string, std::string, std::string>({
      {"RestartJob", "Restarting -w-1 Pending +ps-0 +w-0 +w-1", R"(3 {"ps":1,"w":2} cpu 3)"},
      {"RestartTask", "Restarting -w-1 Pending +w-0 +w-1", R"(2 {"ps":0,"w":2} cpu 2)"},
      {"RestartPod", "Restarting -w-1 Pending +w-1", R"(1 {"ps":0,"w":1} cpu 1)"},
  }));
  TestJob job(With("event: PodFailed, action: " + action));
  job.Launch();
  Collect(job, "ps-0");
  Collect(job, "w-0");
  job.Run();
  job.Exit("w-1", 1);
  CHECK(job.Run() == story);
  CHECK(Minimum(job) == minimum);
}

TEST_CASE("a restart undoes a success though the pod is slow to go") {
  TestJob job(With("event: PodFailed, action: RestartTask"));
  job.Launch();
  job.stops_slowly = true;
  job.Exit("w-0", 0);
  job.Exit("w-1", 1);
  CHECK(job.Run() == "Restarting -w-0 -w-1");
  job.FinishDeletions();
  CHECK(job.Run() == "Pending +w-0 +w-1");
}

TEST_CASE("a collected success outlasts a pause, and ends when it is scaled away") {
  TestJob job(kPair);
  job.Launch();
  Collect(job, "w-1");
  job.IssueCommand("AbortJob");
  job.Run();
  job.IssueCommand("ResumeJob");
  CHECK(job.Run() == "Restarting Pending +ps-0 +w-0");
  job.Edit("tasks: [{name: ps, replicas: 1}, {name: w, replicas: 1}]");
  job.Run();
  job.Edit(kPair);
  CHECK(job.Run() == "+w-1");
}

TEST_CASE("one task's spare successes do not lower another's minimum") {
  TestJob job("tasks: [{name: ps, replicas: 1}, {name: w, replicas: 3, minAvailable: 1}]");
  job.Launch();
  Collect(job, "w-0");
  Collect(job, "w-1");
  job.Run();
  CHECK(Minimum(job) == R"(1 {"ps":1,"w":0} cpu 1)");
}

TEST_CASE("a collection does not pass for a split of the gang, and a later split is still raised") {
  TestJob job(With("event: Unknown, action: TerminateJob"));
  job.Launch();
  Collect(job, "w-0");
  job.observed.group->status.phase = GroupPhase::kUnknown;
  CHECK(job.Run().empty());
  job.Remove("w-1");
  CHECK(job.Run() == "Terminating -ps-0 Terminated");
}

TEST_CASE("a failed pod that is removed is replaced, since its work is not done") {
  TestJob job(kPair);
  job.Launch();
  job.Exit("w-0", 1);
  job.Run();
  job.Remove("w-0");
  CHECK(job.Run() == "+w-0 Pending");
}

}  // namespace basalt::jobs::test
