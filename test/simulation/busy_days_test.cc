// Days and weeks on a full GPU cluster, under the shipped confs.
#include <catch2/catch.hpp>

#include "absl/strings/str_cat.h"
#include "scheduler/simulator/simulation.h"
#include "test/support/builders.h"
#include "test/support/confs.h"

namespace basalt::test {
namespace {

MakeJob GpuJob(absl::string_view name, int pods, int gpus) {
  return MakeJob(name, pods)
      .Requests(absl::StrCat(kGpu, "=", gpus))
      .MinResources(absl::StrCat(kGpu, "=", pods * gpus));
}

// Nodes have 8 GPUs. The first job is the one that a case is about, and a stream of small ones follows.
struct GpuCluster {
  void AddNodes(int count) {
    for (int i = 0; i < count; ++i)
      scenario.nodes.push_back(MakeNode(absl::StrCat("n", i), "64").With(absl::StrCat(kGpu, "=8")).info);
  }
  void AddQueue(const char* name, int gpus) {
    scenario.queues.push_back(MakeQueue(name).info);
    scenario.queues.back().deserved.Set(ResourceName(kGpu),
                                        Amounts(absl::StrCat(kGpu, "=", gpus))[ResourceName(kGpu)]);
  }
  void Add(const MakeJob& job, absl::Duration arrival, simulator::Behaviour behaviour) {
    scenario.priority_classes.push_back({PriorityClassFor(job.priority()), job.priority()});
    scenario.workloads.push_back({job.BuildGroup(), job.BuildPods(), arrival, behaviour});
  }
  void AddStream(int count, absl::Duration gap, absl::Duration run_time, int gpus, const char* queue,
                 int priority = 0) {
    stream = scenario.workloads.size();
    for (int i = 0; i < count; ++i) {
      Add(GpuJob(absl::StrCat("small", i), 1, gpus).Queue(queue).Priority(priority), gap * (i + 1),
          {.run_time = run_time});
    }
  }

  const simulator::JobOutcome& Run(const std::string& conf) {
    outcome = Simulate(scenario, conf, {.limit = absl::Hours(8 * 24)}).value();
    return outcome.jobs.front();
  }
  absl::Duration LongestWaitOfStream() const {
    absl::Duration longest;
    for (size_t i = stream; i < outcome.jobs.size(); ++i)
      longest = std::max(longest, outcome.jobs[i].first_start - scenario.workloads[i].arrival);
    return longest;
  }

  simulator::Scenario scenario;
  simulator::Outcome outcome;
  size_t stream = 0;
};

// Every 3 hours a job of one minute may evict a gang that has all 64 GPUs.
struct Sledgehammer : GpuCluster {
  explicit Sledgehammer(simulator::Behaviour gang, bool reclaims = true) {
    AddNodes(8);
    AddQueue("train", reclaims ? 63 : 64);
    AddQueue("dev", reclaims ? 1 : 0);
    Add(GpuJob("gang", 8, 8).Queue("train").Priority(5), absl::ZeroDuration(), gang);
    AddStream(56, absl::Hours(3), absl::Minutes(1), 1, reclaims ? "dev" : "train", reclaims ? 0 : 9);
  }
};

}  // namespace

TEST_CASE("a gang that small jobs keep evicting still finishes, and they do not wait long") {
  Sledgehammer cluster({.run_time = absl::Hours(4)}, /*reclaims=*/GENERATE(true, false));
  const simulator::JobOutcome& gang =
      cluster.Run(ShippedConf(GENERATE("checkpoint", "capacity", "gpu-cluster")));
  CHECK(gang.evictions > 0);
  CHECK(gang.end < absl::Hours(24));
  CHECK(cluster.LongestWaitOfStream() <= absl::Hours(4));
}

TEST_CASE("so does a gang of 30 hours, and nobody waits for longer than it runs") {
  Sledgehammer cluster({.run_time = absl::Hours(30)});
  CHECK(cluster.Run(ShippedConf("gpu-cluster")).end != simulator::kDidNotHappen);
  CHECK(cluster.LongestWaitOfStream() <= absl::Hours(30));
}

TEST_CASE("nobody waits for a gang that never ends for longer than gang.maxProtection") {
  Sledgehammer cluster({});
  cluster.Run(ShippedConf("gpu-cluster", "name: gang", "{name: gang, arguments: {gang.maxProtection: 5h}}"));
  CHECK(cluster.LongestWaitOfStream() > absl::Hours(1));
  CHECK(cluster.LongestWaitOfStream() <= absl::Hours(5));
}

TEST_CASE("a gang finishes no sooner for keeping silent about its checkpoints") {
  simulator::Behaviour behaviour{.run_time = absl::Hours(GENERATE(4, 24, 72)),
                                 .checkpoint_interval = absl::Minutes(25)};
  const simulator::JobOutcome reporter = Sledgehammer(behaviour).Run(ShippedConf("gpu-cluster"));
  behaviour.reports = false;
  const simulator::JobOutcome silent = Sledgehammer(behaviour).Run(ShippedConf("gpu-cluster"));
  CHECK(reporter.evictions > 0);
  CHECK(reporter.end <= silent.end);
}

TEST_CASE_METHOD(GpuCluster, "a service and a gang that needs every GPU do not idle the cluster") {
  AddNodes(4);
  Add(GpuJob("gang", 4, 8), absl::Minutes(1), {.run_time = absl::Minutes(10)});
  Add(GpuJob("service", 1, 1), absl::ZeroDuration(), {});
  AddStream(1000, absl::Minutes(10), absl::Minutes(5), 1, "default");
  CHECK_THAT(Run(ShippedConf(GENERATE("sla", "capacity", "gpu-cluster"))).why_waiting,
             Catch::Matchers::Contains("service-0 on n"));
  // Two timeouts, since a small job ends during the first.
  CHECK(LongestWaitOfStream() < absl::Hours(4) + absl::Minutes(10));
}

TEST_CASE_METHOD(GpuCluster,
                 "an overdue gang above its share gets past another queue's stream of small jobs") {
  AddNodes(4);
  for (const char* queue : {"a", "b"}) AddQueue(queue, 16);
  Add(GpuJob("gang", 3, 8).Queue("a").Priority(GENERATE(0, 9)), absl::Minutes(10),
      {.run_time = absl::Minutes(10)});
  AddStream(200, absl::Seconds(100), absl::Seconds(1100), 2, "b");
  const simulator::JobOutcome& gang = Run(ShippedConf(GENERATE("capacity", "gpu-cluster")));
  CHECK(gang.end < absl::Hours(2));
  CHECK(gang.evictions == 0);
  CHECK(LongestWaitOfStream() < absl::Hours(1));
}

TEST_CASE_METHOD(GpuCluster, "an urgent pod does not wait beside GPUs that are reserved for a low gang") {
  AddNodes(4);
  Add(GpuJob("gang", 4, 8), absl::Minutes(1), {.run_time = absl::Minutes(10)});
  Add(GpuJob("long", 1, 1), absl::ZeroDuration(), {.run_time = absl::Hours(10)});
  AddStream(1, absl::Hours(2), absl::Minutes(1), 1, "default", 9);
  CHECK(Run(ShippedConf(GENERATE("sla", "capacity", "gpu-cluster"))).first_start == absl::Hours(10));
  CHECK(LongestWaitOfStream() == absl::ZeroDuration());
  CHECK(outcome.jobs[1].evictions == 0);
}

TEST_CASE_METHOD(GpuCluster, "the recommended conf caps a cooldown of a hundred years") {
  AddNodes(1);
  AddQueue("owner", 8);
  Add(GpuJob("borrower", 1, 8).Cooldown("876000h"), absl::ZeroDuration(), {});
  AddStream(1, absl::Minutes(1), absl::Minutes(1), 4, "owner");
  CHECK(Run(ShippedConf("gpu-cluster")).evictions == 1);
  CHECK(LongestWaitOfStream() == absl::Minutes(59));
}

}  // namespace basalt::test
