// One large gang with sub-groups, on a half-full cluster with three tiers.

#include <map>
#include <random>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "test/bench/speed/bench_cluster.h"
#include "test/bench/speed/contestant.h"
#include "test/bench/speed/in_process.h"
#include "test/bench/speed/measures.h"
#include "test/bench/speed/trials.h"
#include "test/harness/await.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::bench {
namespace {

constexpr int kRackedNodes = 6000;
constexpr std::array<int, kTiers> kNodesInDomain = {20, 300, 1500};
// A figure of this much means "at least".
constexpr absl::Duration kLongestPlacement = absl::Minutes(3);

std::filesystem::path BuiltInConfFile() { return sandbox::SourcePath("conf/default.conf"); }

std::vector<Machine> RackedMachines(int count) {
  std::vector<Machine> machines = Machines(count);
  for (int index = 0; index < count; ++index) {
    machines[index].zone = machines.front().zone;  // No rack lies in two.
    for (int tier = 0; tier < kTiers; ++tier)
      machines[index].domains.push_back(absl::StrCat("t", tier + 1, "-", index / kNodesInDomain.at(tier)));
  }
  return machines;
}

Gangs ResidentsOnHalf(std::vector<Machine> machines) {
  std::mt19937 random(machines.size());
  std::erase_if(machines, [&random](const Machine& /*machine*/) { return random() % 2 == 0; });
  return WholeNodeResidents(machines);
}

Gang LargeGang(const Settings& settings, bool with_topology) {
  return {.name = "large",
          .size = settings.ScaledPods(1000),
          .millicpus = 8000,
          .memory_mib = 32768,
          .gpus = 4,
          .sub_group_size = with_topology ? 10 : 0};
}

// Without topology the nodes have no such labels either. The tree is built beforehand, as it is once in a
// scheduler's life, but nothing has been counted for the gang's shape.
double MillisecondsToPlace(const Settings& settings, int nodes, bool with_topology) {
  const std::vector<Machine> machines = with_topology ? RackedMachines(nodes) : Machines(nodes);
  InProcessScheduler scheduler(machines, BuiltInConfFile());
  scheduler.Add(ResidentsOnHalf(machines));
  scheduler.Add({LonePod("first")});
  scheduler.RunUntilIdle();
  const Gang gang = LargeGang(settings, with_topology);
  scheduler.Add({gang});
  scheduler.deciding = {};
  scheduler.Confirm(scheduler.Decide());
  if (!scheduler.Runs(gang)) throw std::runtime_error("the large gang was not placed");
  scheduler.CheckNoOverfill();
  return absl::ToDoubleMilliseconds(scheduler.deciding);
}

// Volcano reads no labels without its controller, so both contestants get these.
std::string HyperNodesOf(const std::vector<Machine>& machines) {
  std::map<std::pair<int, std::string>, std::set<std::string>> members;
  for (const Machine& machine : machines) {
    for (int tier = 0; tier < kTiers; ++tier) {
      members[{tier + 1, machine.domains[tier]}].insert(
          absl::Substitute("{type: $0, selector: {exactMatch: {name: $1}}}", tier == 0 ? "Node" : "HyperNode",
                           tier == 0 ? machine.name : machine.domains[tier - 1]));
    }
  }
  std::string yaml;
  for (const auto& [domain, own] : members) {
    absl::SubstituteAndAppend(&yaml,
                              "---\n{apiVersion: topology.volcano.sh/v1alpha1, kind: HyperNode, metadata: "
                              "{name: $0}, spec: {tier: $1, members: [$2]}}\n",
                              domain.second, domain.first, absl::StrJoin(own, ", "));
  }
  return yaml;
}

// From the creation of the PodGroup, whose pods the scheduler has seen by then.
void RaceToFirstBind(const Settings& settings, Scoreboard& board) {
  BenchCluster cluster;
  PrepareForVolcano(cluster.control_plane());
  const std::vector<Machine> machines = RackedMachines(settings.Scaled(kRackedNodes));
  cluster.GrowTo(machines);
  harness::Must(cluster.control_plane().Apply(HyperNodesOf(machines)));
  cluster.Submit(ResidentsOnHalf(machines));
  for (const std::string who : {kBasalt, kVolcano}) {
    const Contestant contestant(cluster.control_plane(), who, settings.volcano, BuiltInConfFile());
    Gang gang = LargeGang(settings, /*with_topology=*/true);
    gang.name += absl::AsciiStrToLower(who);
    Gang probe = LonePod("probe-" + gang.name);
    probe.has_group = true;
    for (int index = 0; index < gang.size; ++index) cluster.SubmitOne(gang, index);
    cluster.SubmitGroups({probe});
    cluster.PlaceOne(probe, 0);
    cluster.AwaitNoWrites();

    const absl::Time start = absl::Now();
    cluster.SubmitGroups({gang});
    absl::Time first = start + kLongestPlacement;
    for (; absl::Now() < first; absl::SleepFor(absl::Milliseconds(100))) {
      for (int index = 0; index < gang.size; ++index)
        first = std::min(first, cluster.BoundAt(gang.PodName(index)).value_or(first));
    }
    board.Record(kRackedFirstBind, who, absl::ToDoubleSeconds(first - start));
    if (who != kBasalt) continue;
    cluster.AwaitBound({gang});
    cluster.Withdraw({gang});
  }
}

}  // namespace

void MeasureRacks(const Settings& settings, Scoreboard& board) {
  const int nodes = settings.Scaled(kRackedNodes);
  for (int round = 0; round < settings.rounds; ++round) {
    board.Record(kRackedGang, kWithoutTopology, MillisecondsToPlace(settings, nodes, false));
    const double with_topology = MillisecondsToPlace(settings, nodes, true);
    board.Record(kRackedGang, kWithTopology, with_topology);
    board.Record(kRackedGangGrowth, kSmall, with_topology);
    board.Record(kRackedGangGrowth, kTenfold, MillisecondsToPlace(settings, 10 * nodes, true));
  }
  if (!settings.volcano.empty()) RaceToFirstBind(settings, board);
}

}  // namespace basalt::bench
