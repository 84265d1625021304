#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scheduler/kube/transport/transport.h"

namespace basalt::differential {

inline constexpr const char* kReferenceScheduler = "reference";

// Nodes, volumes and the pods that run, and probes: pods that wait for the reference scheduler. Names start
// with the seed, so clusters can follow each other on one API server once the nodes and pods are deleted.
struct RandomCluster {
  static constexpr int kNodes = 10;
  static constexpr int kProbes = 30;

  // The same on every machine.
  static RandomCluster FromSeed(uint32_t seed);
  // What every cluster needs.
  static std::vector<kube::Request> Namespaces();

  std::vector<kube::Request> requests;  // To be sent in order.
};

}  // namespace basalt::differential
