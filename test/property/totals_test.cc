// The totals that the cluster keeps, against sums over its tasks.
#include <catch2/catch.hpp>

#include "test/property/world.h"

namespace basalt::test {
namespace {

using TaskTest = std::function<bool(const Task&)>;

Resources SumOver(const Cluster& cluster, const TaskTest& counts) {
  Resources sum;
  for (const auto& [key, job] : cluster.jobs()) {
    for (const Task* task : job->tasks) {
      if (counts(*task)) sum += task->requests();
    }
  }
  return sum;
}

bool UsageAddsUp(const Cluster& cluster, Usage usage, const TaskTest& belongs,
                 bool stuck_is_leaving = false) {
  return std::ranges::all_of(
      std::array{Presence::kUsed, Presence::kReleasing, Presence::kPipelined}, [&](Presence presence) {
        return usage[presence].total() == SumOver(cluster, [&](const Task& task) {
                 return (stuck_is_leaving && task.terminating() ? Presence::kReleasing : task.presence()) ==
                            presence &&
                        belongs(task);
               });
      });
}

bool NodesAddUp(const Cluster& cluster) {
  Resources capacity;
  for (const auto& node : cluster.nodes()) {
    if (!UsageAddsUp(cluster, node->usage, [&](const Task& task) { return task.node == node.get(); }))
      return false;
    const Resources& size = node->info.allocatable;
    if (node->present) capacity += node->info.cordoned ? size.Min(node->usage.used.total()) : size;
  }
  return capacity == cluster.capacity() &&
         UsageAddsUp(cluster, cluster.usage(), [](const Task& task) { return task.node->present; });
}

bool JobAddsUp(const Job& job) {
  Resources allocated;
  Resources waiting;
  decltype(job.counts) counts{};
  for (const Task* task : job.tasks) {
    ++counts.at(static_cast<size_t>(task->state));
    if (task->assigned()) allocated += task->requests();
    if (task->state == TaskState::kWaiting) waiting += task->requests();
  }
  return counts == job.counts && allocated == job.allocated.total() && waiting == job.waiting.total();
}

bool QueueAddsUp(const Cluster& cluster, const Queue& queue) {
  const auto is_within = [&queue](const Job& job) {
    return job.queue != nullptr && job.queue->IsWithin(queue);
  };
  Demand demand;
  for (const auto& [key, job] : cluster.jobs()) {
    if (!is_within(*job)) continue;
    demand.request += job->allocated.total() + job->releasing.total();
    if (!job->infeasible) demand.request += job->waiting.total();
    demand.inqueue += job->demand.inqueue;
    demand.kept += job->demand.kept;
    demand.within_minimum += job->allocated.total().Min(job->spec().min_resources.value_or(Resources()));
  }
  return demand == Demand{queue.demand.request.total(), queue.demand.inqueue.total(),
                          queue.demand.kept.total(), queue.demand.within_minimum.total()} &&
         UsageAddsUp(
             cluster, queue.usage, [&](const Task& task) { return is_within(*task.job); },
             /*stuck_is_leaving=*/true);
}

}  // namespace

TEST_CASE("kept totals equal plain sums") {
  const uint32_t seed = GENERATE(range(0U, 40U));
  const bool sharing = seed % 2 == 1;
  World world(seed, ShippedConf(sharing ? "capacity" : "checkpoint"), sharing);
  for (int step = 0; step < 60; ++step) {
    world.Stir();
    world.cluster().Run();
    const Cluster& cluster = world.cluster().cache().cluster();
    CAPTURE(seed, step);
    REQUIRE(NodesAddUp(cluster));
    REQUIRE(std::ranges::all_of(cluster.jobs(), [](const auto& entry) { return JobAddsUp(*entry.second); }));
    REQUIRE(std::ranges::all_of(cluster.queues(),
                                [&](const auto& entry) { return QueueAddsUp(cluster, *entry.second); }));
  }
}

TEST_CASE("the names of pods and jobs that have gone are not kept") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  const auto churn = [&cluster](int first, int last) {
    for (int index = first; index < last; ++index) {
      const std::string name = "job" + std::to_string(index);
      cluster.Add(MakeJob(name, 2).Label("run", name + "-run").EditShape([&](Shape& shape) {
        shape.images = {Symbol(name + ":1")};
      }));
      REQUIRE(cluster.Run().size() == 2);
      cluster.RemoveJob(name);
    }
    return Symbol::LiveCount();
  };
  // By then the caches of recent shapes are full.
  const size_t early = churn(0, 200);
  CHECK(churn(200, 600) == early);
}

}  // namespace basalt::test
