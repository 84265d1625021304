#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/session/plugin.h"

namespace basalt {

// For each resource, whether pods are packed or spread, and how much that matters.
class Strategies {
 public:
  // From the argument `resources`. With none, cpu and memory are spread.
  static Strategies Read(Arguments& resources);
  // Whether the pod's annotations replace the conf's strategies, and with what.
  static bool AreSetBy(const PodInfo& pod);
  static absl::StatusOr<Strategies> Of(const PodInfo& pod);

  // From 0 to 100: the weighted mean, over the resources that the shape asks for, of the fraction that is
  // used with it, or free.
  double Score(const Shape& shape, const Node& node) const;

 private:
  struct Strategy {
    std::string name;
    bool is_prefix = false;
    bool packs = false;
    double weight = 1;
  };

  static Strategies ForCpuAndMemory(bool packs);
  void Add(std::string pattern, bool packs, double weight);

  std::vector<Strategy> strategies_;  // The first that matches counts: exact names, then the longest prefix.
};

}  // namespace basalt
