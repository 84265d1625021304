// Hard gangs of like pods on small seeded clusters, against exhaustive search.

#include <bit>
#include <catch2/catch.hpp>
#include <random>

#include "test/scenario/racks.h"

namespace basalt::test {
namespace {

constexpr int kSeeds = 1000;

// A victim then costs the time that it has run, as `LossOn` counts it.
std::string ConfThatCostsByAge() {
  return ShippedConf("checkpoint", "silentJobs: discount",
                     "silentJobs: start\n      checkpoint.restartCost: 0s");
}

// Up to 12 nodes in up to 6 racks, each free or wholly used by a job of its own.
struct SmallCluster {
  SmallCluster(int seed, int busy_percent) : random(seed), cluster(ConfThatCostsByAge()) {
    std::vector<int> sizes(Between(2, 6));
    for (int& size : sizes) size = Between(1, 12 / static_cast<int>(sizes.size()) + 1);
    AddRacks(cluster, sizes);
    for (const auto& [name, node] : cluster.nodes()) nodes.push_back(name);
    std::ranges::shuffle(nodes, random);
    for (; nodes.size() > 12; nodes.pop_back()) cluster.RemoveNode(nodes.back());
    for (const std::string& node : nodes) {
      cluster.Advance(absl::Minutes(Between(1, 60)));
      if (Between(1, 100) > busy_percent) continue;
      cluster.Add(Trainer("on-" + node, 1).On({node}));
      busy_since[node] = cluster.now();
    }
    cluster.Advance(absl::Minutes(1));
    cluster.Run();
  }

  int Between(int least, int most) { return least + static_cast<int>(random() % (most - least + 1)); }

  // How many blocks and racks the nodes are in.
  static std::pair<size_t, size_t> SpanOf(const std::vector<std::string>& chosen) {
    std::set<int> blocks;
    std::set<int> racks;
    for (const std::string& node : chosen) {
      racks.insert(node.front());
      blocks.insert((node.front() - 'a') / 2);
    }
    return {blocks.size(), racks.size()};
  }

  // Every choice of so many nodes that is within one domain of the tier.
  std::vector<std::vector<std::string>> Choices(int count, int tier) const {
    std::vector<std::vector<std::string>> choices;
    for (unsigned set = 0; set < 1U << nodes.size(); ++set) {
      if (std::popcount(set) != count) continue;
      std::vector<std::string> chosen;
      for (size_t index = 0; index < nodes.size(); ++index) {
        if ((set >> index & 1U) != 0) chosen.push_back(nodes[index]);
      }
      if (tier == 3 || (tier == 1 ? SpanOf(chosen).second : SpanOf(chosen).first) == 1)
        choices.push_back(chosen);
    }
    return choices;
  }

  absl::Duration LossOn(const std::vector<std::string>& chosen) const {
    absl::Duration loss;
    for (const std::string& node : chosen)
      loss += busy_since.contains(node) ? cluster.now() - busy_since.at(node) : absl::ZeroDuration();
    return loss;
  }

  std::vector<std::string> NodesOfGang() const {
    std::vector<std::string> chosen;
    for (const auto& [name, pod] : cluster.pods()) {
      if (pod.group.view() == "gang" && !pod.node.empty()) chosen.push_back(pod.node.str());
    }
    return chosen;
  }

  std::mt19937 random;
  TestCluster cluster;
  std::vector<std::string> nodes;
  std::map<std::string, absl::Time> busy_since;
};

}  // namespace

TEST_CASE("a hard gang is placed whenever it can be, in the fewest blocks and then the fewest racks") {
  int placed = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    SmallCluster small(seed, 30);
    const int pods = small.Between(2, 6);
    const int tier = small.Between(1, 3);
    std::optional<std::pair<size_t, size_t>> fewest;
    for (const std::vector<std::string>& chosen : small.Choices(pods, tier)) {
      if (small.LossOn(chosen) == absl::ZeroDuration() && (!fewest || SmallCluster::SpanOf(chosen) < *fewest))
        fewest = SmallCluster::SpanOf(chosen);
    }
    small.cluster.Add(Trainer("gang", pods, NetworkTopology{.tier = tier}));
    small.cluster.Run();
    CAPTURE(seed, pods, tier);
    CHECK(SmallCluster::SpanOf(small.NodesOfGang()) == fewest.value_or(std::pair<size_t, size_t>()));
    placed += fewest ? 1 : 0;
  }
  CHECK(placed > kSeeds / 3);
}

TEST_CASE("a hard gang that has to evict clears the cheapest nodes of the cheapest domain") {
  int evicting = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    SmallCluster small(seed, 80);
    const int pods = small.Between(2, 4);
    const int tier = small.Between(1, 2);
    absl::Duration least = absl::InfiniteDuration();
    for (const std::vector<std::string>& chosen : small.Choices(pods, tier))
      least = std::min(least, small.LossOn(chosen));
    small.cluster.Add(Trainer("gang", pods, NetworkTopology{.tier = tier}).Priority(10));
    const int evicted = Count(small.cluster.Run(), "evict");
    small.cluster.FinishEvictions();
    small.cluster.Run();
    const std::vector<std::string> chosen = small.NodesOfGang();
    CAPTURE(seed, pods, tier);
    CHECK((chosen.empty() ? absl::InfiniteDuration() : small.LossOn(chosen)) == least);
    CHECK(evicted == std::ranges::count_if(chosen, [&small](const std::string& node) {
            return small.busy_since.contains(node);
          }));
    evicting += evicted > 0 ? 1 : 0;
  }
  CHECK(evicting > kSeeds / 3);
}

}  // namespace basalt::test
