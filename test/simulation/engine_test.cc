#include <catch2/catch.hpp>

#include "scheduler/simulator/simulation.h"
#include "test/support/builders.h"
#include "test/support/confs.h"

namespace basalt::test {
namespace {

using absl::Hours;
using absl::Minutes;
using simulator::Behaviour;
using simulator::RunInterval;

// One node of 2 CPUs.
struct Simulated {
  void Add(const MakeJob& job, absl::Duration arrival, Behaviour behaviour) {
    scenario.priority_classes.push_back({PriorityClassFor(job.priority()), job.priority()});
    scenario.workloads.push_back({job.BuildGroup(), job.BuildPods(), arrival, behaviour});
  }
  void AddUrgent(int pods) {
    Add(MakeJob("urgent", pods).Priority(9), Minutes(25), {.run_time = Minutes(5)});
  }

  simulator::Outcome Run() const { return Simulate(scenario, ShippedConf("checkpoint"), options).value(); }

  simulator::Scenario scenario{.nodes = {MakeNode("n1", "2").info}};
  simulator::Options options{.record_intervals = true};
};

double LostCpuMinutes(const simulator::JobOutcome& job) {
  return job.lost.contains("cpu") ? 60 * job.lost.at("cpu") : 0;
}

}  // namespace

TEST_CASE_METHOD(Simulated, "an evicted gang loses the work since its checkpoint and does it again") {
  Behaviour behaviour{.run_time = Hours(1)};
  int lost = 25;
  SECTION("with none") {}
  SECTION("with one every 10 minutes, reported or not") {
    behaviour.checkpoint_interval = Minutes(10);
    behaviour.reports = GENERATE(true, false);
    lost = 5;
  }
  Add(MakeJob("train", 2), Minutes(0), behaviour);
  AddUrgent(1);

  const simulator::Outcome outcome = Run();
  CHECK(outcome.jobs[0].evictions == 1);
  CHECK(LostCpuMinutes(outcome.jobs[0]) == Approx(2 * lost));
  CHECK(outcome.jobs[0].used.at("cpu") == Approx(2 * (60.0 + lost) / 60));
  CHECK(outcome.jobs[0].end == Minutes(65 + lost));
  CHECK(outcome.jobs[1].first_start == Minutes(25));
  CHECK(outcome.length == outcome.jobs[0].end);

  REQUIRE(outcome.intervals.size() == 5);
  CHECK(outcome.intervals[0].ending == RunInterval::Ending::kEvicted);
  CHECK(outcome.intervals[0].lost == Minutes(lost));
  CHECK(outcome.intervals[0].why == "to make room for default/urgent (priority 9)");
}

TEST_CASE_METHOD(Simulated, "a gang that is asked loses the time to save, and a deaf one its grace too") {
  const auto [save_time, wait, lost] = GENERATE(table<absl::Duration, int, int>(
      {{Minutes(1), 1, 1}, {Minutes(4), 3, 28}, {absl::InfiniteDuration(), 3, 28}}));
  Add(MakeJob("train", 2).Annotation("basalt.sh/checkpoint-grace", "3m"), Minutes(0),
      {.run_time = Hours(1), .save_time = save_time});
  AddUrgent(1);
  const simulator::Outcome outcome = Run();
  CHECK(outcome.jobs[1].first_start == Minutes(25 + wait));
  CHECK(LostCpuMinutes(outcome.jobs[0]) == Approx(2 * lost));
}

TEST_CASE_METHOD(Simulated, "a regular checkpoint answers a request") {
  Add(MakeJob("train", 2).Annotation("basalt.sh/checkpoint-grace", "10m"), Minutes(0),
      {.run_time = Hours(1), .checkpoint_interval = Minutes(10)});
  AddUrgent(1);
  const simulator::Outcome outcome = Run();
  CHECK(outcome.jobs[1].first_start == Minutes(30));
  CHECK(LostCpuMinutes(outcome.jobs[0]) == 0);
}

TEST_CASE_METHOD(Simulated, "an elastic job loses one pod's work and goes on at half the pace") {
  Add(MakeJob("train", 2).Min(1), Minutes(0), {.run_time = Hours(1), .stop_time = Minutes(2)});
  AddUrgent(1);
  const simulator::Outcome outcome = Run();
  CHECK(outcome.jobs[1].first_start == Minutes(27));
  CHECK(LostCpuMinutes(outcome.jobs[0]) == Approx(27));
  // After 32 minutes it has 32 of 120 pod-minutes, and both pods again.
  CHECK(outcome.jobs[0].end == Minutes(32 + 44));
}

TEST_CASE_METHOD(Simulated, "a simulation ends when only checkpoints are left, and says who waits") {
  Add(MakeJob("service", 2).On("n1"), Minutes(0), {.checkpoint_interval = Minutes(1)});
  Add(MakeJob("next").Cooldown("soon"), Minutes(5), {});
  const simulator::Outcome outcome = Run();
  CHECK(outcome.length == Minutes(5));
  CHECK(outcome.jobs[0].end == simulator::kDidNotHappen);
  CHECK(outcome.jobs[1].first_start == simulator::kDidNotHappen);
  CHECK_THAT(outcome.jobs[1].why_waiting, Catch::Matchers::Contains("Insufficient cpu"));
  REQUIRE(outcome.warnings.size() == 1);
  CHECK_THAT(outcome.warnings[0],
             Catch::Matchers::StartsWith("Pod default/next-0: volcano.sh/cooldown-time"));
}

TEST_CASE_METHOD(Simulated, "a simulation stops at its limit") {
  Add(MakeJob("train"), Minutes(0), {.run_time = Hours(5)});
  options.limit = Hours(2);
  const simulator::Outcome outcome = Run();
  CHECK(outcome.length == Hours(2));
  CHECK(outcome.jobs[0].used.at("cpu") == Approx(2));
  CHECK(LostCpuMinutes(outcome.jobs[0]) == 0);
}

}  // namespace basalt::test
