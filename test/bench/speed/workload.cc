#include "test/bench/speed/workload.h"

#include <array>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace basalt::bench {
namespace {

// The standard fixes the engine's numbers, but not what a distribution makes of them.
class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}
  int64_t Below(int64_t bound) { return static_cast<int64_t>(engine_() % bound); }

 private:
  std::mt19937 engine_;
};

std::string AnyZone(Dice& dice) { return absl::StrCat("zone-", dice.Below(3)); }

Gang AnyGang(std::string name, Dice& dice) {
  constexpr std::array<int64_t, 5> kMillicpus = {500, 1000, 2000, 3000, 4000};
  return {.name = std::move(name),
          .millicpus = kMillicpus.at(dice.Below(kMillicpus.size())),
          .memory_mib = int64_t{1024} << dice.Below(4)};
}

}  // namespace

Pairs Machine::labels() const {
  Pairs labels = {{kHostKey, name},
                  {kZoneKey, zone},
                  {"kubernetes.io/arch", "amd64"},
                  {"kubernetes.io/os", "linux"},
                  {"node.kubernetes.io/instance-type", absl::StrCat("gpu-", cpus)}};
  for (size_t tier = 0; tier < domains.size(); ++tier)
    labels.emplace_back(absl::StrCat(kTierKeyStem, tier), domains[tier]);
  return labels;
}

std::string Gang::PodName(int index) const { return absl::StrCat(name, "-worker-", index); }

Pairs Gang::labels(int index) const {
  Pairs labels = {{kJobKey, name},
                  {"volcano.sh/queue-name", "default"},
                  {"volcano.sh/task-index", absl::StrCat(index)},
                  {"volcano.sh/task-spec", "worker"}};
  if (sub_group_size > 0) labels.emplace_back(kPartKey, absl::StrCat(index / sub_group_size));
  return labels;
}

Pairs Gang::annotations(int index) const {
  if (!has_group) return {};
  Pairs annotations = labels(index);
  annotations.emplace_back("scheduling.k8s.io/group-name", name);
  return annotations;
}

int CountPods(const Gangs& gangs) {
  int pods = 0;
  for (const Gang& gang : gangs) pods += gang.size;
  return pods;
}

std::vector<Machine> Machines(int count) {
  Dice dice(1);
  std::vector<Machine> machines;
  for (int index = 0; index < count; ++index) {
    const int64_t cpus = dice.Below(2) == 0 ? 64 : 96;
    machines.push_back({absl::StrFormat("node-%05d", index), AnyZone(dice), cpus, cpus * 4});
  }
  return machines;
}

Gangs Residents(const std::vector<Machine>& machines) {
  Dice dice(2);
  Gangs gangs;
  for (const auto& [per_machine, gpus] : {std::pair(kGpusPerNode, 1), std::pair(2, 0)}) {
    for (size_t position = 0; position < machines.size() * per_machine; ++position) {
      if (position % kGangSize == 0) {
        gangs.push_back(AnyGang(absl::StrCat("resident-", gangs.size()), dice));
        gangs.back().gpus = gpus;
      }
      gangs.back().nodes.push_back(machines[position / per_machine].name);
      gangs.back().size = static_cast<int>(gangs.back().nodes.size());
    }
  }
  return gangs;
}

Gangs PlainGangs(const std::string& stem, int pods, Rule rule) {
  Dice dice(3);
  Gangs gangs;
  for (int index = 0; index < pods / kGangSize; ++index) {
    gangs.push_back(AnyGang(absl::StrCat(stem, "-", index), dice));
    gangs.back().rule = rule;
  }
  return gangs;
}

Gangs PodsThatDiffer(const std::string& stem, int pods) {
  Dice dice(4);
  Gangs gangs;
  for (int index = 0; index < pods; ++index) {
    gangs.push_back({.name = absl::StrCat(stem, "-", index),
                     .size = 1,
                     .millicpus = 100 + dice.Below(3900),
                     .memory_mib = 1024 + index,
                     .zone = index % 3 == 0 ? AnyZone(dice) : ""});
  }
  return gangs;
}

Gangs Giants(const std::string& stem, int pods) {
  Gangs gangs = PlainGangs(stem, pods);
  for (Gang& gang : gangs) gang.millicpus += 100'000;
  return gangs;
}

Gangs WholeNodeResidents(const std::vector<Machine>& machines) {
  Gangs gangs;
  for (const Machine& machine : machines) {
    gangs.push_back({.name = "low-" + machine.name,
                     .size = 1,
                     .millicpus = 8000,
                     .memory_mib = 32768,
                     .gpus = kGpusPerNode,
                     .elastic = true,
                     .nodes = {machine.name}});
  }
  return gangs;
}

Gangs Preemptors(const std::string& stem, int pods) {
  Gangs gangs;
  for (int index = 0; index < pods; ++index) {
    Gang& gang = gangs.emplace_back(Preemptor(absl::StrCat(stem, "-", index)));
    gang.size = 1;
    gang.millicpus += index;
  }
  return gangs;
}

Gang LonePod(const std::string& name) {
  return {.name = name, .size = 1, .millicpus = 100, .memory_mib = 128, .has_group = false};
}

Gang Preemptor(const std::string& name) {
  return {
      .name = name, .size = 64, .millicpus = 8000, .memory_mib = 32768, .gpus = kGpusPerNode, .urgent = true};
}

}  // namespace basalt::bench
