// Drains, lost nodes and the history of a Job.
#include <catch2/catch.hpp>

#include "scheduler/base/text.h"
#include "scheduler/controllers/job/decide/decide.h"
#include "scheduler/controllers/job/render/pod_draft.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/model/disruption.h"
#include "test/jobs/test_job.h"

namespace basalt::jobs::test {
namespace {

using Catch::Contains;

const std::string kOnEither = With("events: [PodEvicted, PodFailed], action: RestartJob");
const std::string kWithGrace = "annotations: {basalt.sh/checkpoint-grace: 2m}";

// Each pod runs on a node of its own name.
struct JobOnNodes : TestJob {
  explicit JobOnNodes(const std::string& spec, const std::string& metadata = "") : TestJob(spec, metadata) {
    observed.node = [this](const Symbol& name) { return nodes[name.str()]; };
    RunForAnHour();
  }

  void RunForAnHour() {
    Launch();
    for (auto& [replica, each] : observed.pods) each.node = Symbol(replica.PodName("").substr(1));
    RunAfter(absl::Hours(1));
  }

  void Drain(const std::string& name) {
    pod(name).disruption_reason = "EvictionByEvictionAPI";
    pod(name).terminating = true;
  }

  void Save(const std::string& name) {
    pod(name).report.Consider(kCheckpointTimeKey, basalt::FormatTime(now));
  }

  Json NewPod() const { return PodManifest(observed.job, status(), {"w", 0}, {}); }

  std::map<std::string, NodeHealth> nodes;
};

}  // namespace

TEST_CASE("a drain, a kubelet's shutdown and a deleted node spend no retry") {
  JobOnNodes job(GENERATE(std::string(kOnEither), With("event: PodEvicted, action: RestartJob")));
  const std::string reason =
      GENERATE("EvictionByEvictionAPI", "NodeDrained", "TerminationByKubelet", "NodeDeleted");
  for (int round = 1; round <= 5; ++round) {
    if (reason == "TerminationByKubelet") {
      job.pod("w-1").disruption_reason = reason;
      job.Exit("w-1", 137);
    } else {
      if (reason == "EvictionByEvictionAPI") job.Drain("w-1");
      job.nodes["w-1"] = {.present = reason != "NodeDeleted", .leaving = reason == "NodeDrained"};
      job.Remove("w-1");
    }
    CHECK_THAT(job.Run(), Contains("Pending +ps-0 +w-0 +w-1"));
    REQUIRE(std::ssize(job.status().disruptions) == round);
    const Disruption& last = job.status().disruptions.back();
    CHECK(std::tie(last.reason, last.node, last.pods, last.lost_work) ==
          std::tuple(reason, "w-1", 3, absl::Hours(1)));
    job.nodes.clear();
    job.RunForAnHour();
  }
  CHECK(job.status().retry_count == 0);
}

TEST_CASE("the history has one entry for each preemptor, with all the pods that went for it") {
  const auto mark = [](TestJob& job, const std::string& name, const std::string& preemptor) {
    job.pod(name).evicted = true;
    job.pod(name).disruption_message = "Evicted by Basalt to make room for " + preemptor;
  };
  const auto history = [](TestJob& job) {
    std::vector<int32_t> pods;
    for (const Disruption& each : job.status().disruptions) pods.push_back(each.pods);
    return pods;
  };

  SECTION("two preemptors within a minute") {
    JobOnNodes job(With("event: TaskCompleted, action: CompleteJob"));
    for (const auto& [name, preemptor] : {std::pair("w-0", "a"), {"w-1", "a"}, {"ps-0", "b"}}) {
      mark(job, name, preemptor);
      job.pod(name).terminating = true;
      job.RunAfter(absl::Seconds(1));
    }
    CHECK(history(job) == std::vector{2, 1});
  }
  SECTION("a restart that comes before the last victims are deleted") {
    JobOnNodes job(kOnEither);
    for (const char* name : {"w-0", "w-1", "ps-0"}) mark(job, name, "a");
    job.pod("w-0").terminating = true;
    job.Run();
    CHECK(history(job) == std::vector{3});
  }
}

TEST_CASE("an evicted Job that its queue does not admit again is Pending, although it has no pods") {
  JobOnNodes job(With("event: TaskCompleted, action: CompleteJob"));
  for (const char* name : {"w-0", "w-1", "ps-0"}) {
    job.pod(name).evicted = true;
    job.Remove(name);
  }
  job.observed.group->status.phase = GroupPhase::kPending;
  job.Run();
  CHECK(job.observed.pods.empty());
  CHECK(job.status().phase == Phase::kPending);
}

TEST_CASE("a pod that was drained while no controller ran spends no retry") {
  JobOnNodes job(kOnEither);
  job.nodes["w-1"].leaving = true;
  job.observed.pods.erase({"w", 1});
  CHECK_THAT(job.Run(), Contains("Restarting"));
  CHECK(job.status().retry_count == 0);
}

TEST_CASE("a deletion by hand, and a failure on a cordoned node, spend a retry") {
  JobOnNodes job(kOnEither);
  const bool fails = GENERATE(false, true);
  job.nodes["w-1"].leaving = fails;
  fails ? job.Exit("w-1", 3) : job.Remove("w-1");
  job.Run();
  CHECK(job.status().retry_count == 1);
  REQUIRE(job.status().disruptions.size() == 1);
  const Disruption& last = job.status().disruptions.back();
  CHECK(last.message == (fails ? "pod j-w-1 exited with 3" : "pod j-w-1 was deleted"));
  CHECK((last.spent_retry && last.pods == 3));
}

TEST_CASE("peers that fail after a drain spend no retry") {
  JobOnNodes job(With("event: PodFailed, action: RestartJob"));
  job.Drain("w-1");
  CHECK(job.Run() == "+w-1 Pending");
  job.Exit("w-0", 1);
  CHECK_THAT(job.RunAfter(absl::Seconds(5)), Contains("Restarting"));
  CHECK(job.status().retry_count == 0);
  CHECK(job.status().disruptions.size() == 1);
}

TEST_CASE("without a policy, a pod that its kubelet has stopped is replaced") {
  JobOnNodes job("tasks: [{name: w, replicas: 1}]");
  job.pod("w-0").disruption_reason = "TerminationByKubelet";
  job.Exit("w-0", 137);
  CHECK(job.Run() == "-w-0 +w-0 Pending");
}

TEST_CASE("a pod that always exhausts its node still fails, although it saves") {
  JobOnNodes job(GENERATE(std::string(kOnEither), std::string("tasks: [{name: w, replicas: 1}]")),
                 "annotations: {basalt.sh/max-disruptions: '2'}");
  int rounds = 0;
  for (; job.status().phase != Phase::kFailed && rounds < 20; ++rounds) {
    job.Save("w-0");
    job.pod("w-0").disruption_reason = std::string(kNodePressureReason);
    job.Exit("w-0", 137);
    job.Run();
    if (job.status().phase != Phase::kFailed) job.RunForAnHour();
  }
  CHECK(rounds == (job.observed.job.policies.empty() ? 3 : 5));
}

TEST_CASE("a Job that saves between drains is never failed for them, and its history stays short") {
  JobOnNodes job(kOnEither);
  for (int round = 0; round < 30; ++round) {
    job.Save("ps-0");
    job.Drain("w-1");
    job.Run();
    job.RunForAnHour();
  }
  CHECK(job.status().retry_count == 0);
  CHECK(job.status().disruptions.size() == 10);
}

TEST_CASE("peers are not stopped until the gang has saved, or the grace ends") {
  JobOnNodes job(kOnEither, kWithGrace);
  job.Save("ps-0");
  job.RunAfter(absl::Seconds(3));
  job.Drain("w-1");
  CHECK(job.Run().empty());
  CHECK(job.RunAfter(absl::Seconds(100)).empty());
  const bool saves = GENERATE(true, false);
  if (saves) job.Save("ps-0");
  if (!saves) job.now = job.wake_at;
  CHECK(job.Run() == "Restarting -ps-0 -w-0 Pending +ps-0 +w-0 +w-1");
  CHECK(job.status().retry_count == 0);
  CHECK(job.status().disruptions.at(0).lost_work == absl::Seconds(saves ? 0 : 3));
}

TEST_CASE("a pod has its checkpoint grace to stop in") {
  const Json pod = JobOnNodes(kOnEither, kWithGrace).NewPod();
  CHECK(pod.view()["spec"]["terminationGracePeriodSeconds"].Int32() == 120);
  CHECK(pod.view()["metadata"]["annotations"][kOwnTerminationGraceKey].Text() == "30");
  CHECK_FALSE(JobOnNodes(kOnEither).NewPod().view()["spec"]["terminationGracePeriodSeconds"]);
}

TEST_CASE("a retry is given back when a peer's node turns out to have died") {
  JobOnNodes job(kOnEither);
  job.stops_slowly = true;
  job.Exit("w-0", 1);
  job.Run();
  REQUIRE(job.status().retry_count == 1);
  const bool soon = GENERATE(true, false);
  job.now += absl::Seconds(soon ? 50 : 200);
  job.nodes["w-1"].unreachable_since = job.now;
  job.Run();
  CHECK(job.status().retry_count == (soon ? 0 : 1));
  CHECK(job.status().disruptions.at(0).node == (soon ? "w-1" : "w-0"));
}

TEST_CASE("the last retry waits for news of the peers' nodes") {
  JobOnNodes job(kOnEither + "maxRetry: 1", kWithGrace);
  job.Exit("w-0", 1);
  CHECK(job.Run().empty());
  const bool died = GENERATE(true, false);
  if (died) job.nodes["w-1"].unreachable_since = job.now + absl::Seconds(50);
  CHECK_THAT(job.RunAfter(absl::Seconds(died ? 50 : 70)), Catch::StartsWith(died ? "Restarting" : "Failed"));
}

TEST_CASE("a pod that cannot stop is named, and forced out only where that is allowed") {
  const std::string own = GENERATE("", "10m", "never", "soon");
  JobOnNodes job(kOnEither,
                 own.empty() ? "" : "annotations: {basalt.sh/replace-unreachable-after: " + own + "}");
  const std::string of_queue = job.observed.queue_replaces_after = GENERATE("", "5m");
  job.stops_slowly = true;
  job.nodes["w-1"].unreachable_since = job.now;
  job.Exit("w-0", 1);
  job.Run();
  CHECK(job.status().retry_count == 0);
  CHECK(job.status().unreachable_pods == std::vector<UnreachablePod>{{"j-w-1", "w-1"}});
  CHECK_THAT(job.status().message, Contains("Pod j-w-1 cannot stop") && Contains("kubectl taint node w-1"));
  CHECK((job.PersistentEvents().at(0).find("\"soon\"") != std::string::npos) == (own == "soon"));

  const auto forced_after = [&job](int minutes) {
    return Decide(job.observed, job.now + absl::Minutes(minutes)).force_out.size();
  };
  CHECK(forced_after(4) == 0);
  CHECK(forced_after(5) == (own.empty() && !of_queue.empty() ? 1 : 0));
  CHECK(forced_after(600) == (own == "10m" || (own.empty() && !of_queue.empty()) ? 1 : 0));
  job.nodes["w-1"].out_of_service = true;
  CHECK(forced_after(600) == 0);  // Kubernetes removes it, and must not hit its replacement.
}

TEST_CASE("new pods avoid a node on which the Job has failed twice") {
  JobOnNodes job(kOnEither + "maxRetry: 9");
  const auto fail = [&job](const std::string& name) {
    job.Exit(name, 1);
    job.Run();
    job.RunForAnHour();
    return job.NewPod().view()["metadata"]["annotations"][kAvoidNodesKey].Text();
  };
  CHECK(fail("w-1").empty());
  CHECK(fail("w-0").empty());
  job.TakeEvents();
  CHECK(fail("w-1") == "w-1");
  CHECK_THAT(job.TakeEvents(),
             Catch::VectorContains(std::string(
                 "AvoidingNode: the Job has failed twice on node w-1, so its new pods avoid that node")));
  job.RunAfter(absl::Hours(24));
  CHECK(fail("w-0").empty());
}

TEST_CASE("only a Job that can restart reserves its nodes for that") {
  const auto reserves = [](const JobOnNodes& job) {
    return job.stored_group()["metadata"]["annotations"][kRestartReservationKey].Text();
  };
  CHECK(reserves(JobOnNodes(kOnEither)) == "10m");
  CHECK(reserves(JobOnNodes(kOnEither, "annotations: {basalt.sh/restart-reservation: 0s}")) == "0s");
  CHECK(reserves(JobOnNodes(kPair)).empty());
}

}  // namespace basalt::jobs::test
