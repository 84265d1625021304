#pragma once

// The annotations through which Volcano's vGPU device plugin and a scheduler talk.

#include <string>
#include <vector>

#include "scheduler/model/node.h"

namespace basalt::vgpu {

struct Card {
  Symbol uuid;
  int64_t slots = 0;
  Amount memory = 0;
  std::string model;  // In upper case.
  bool healthy = true;
  bool is_partitioned = false;  // The mode `mig`.
};

// What one container has of one card.
struct CardShare {
  int32_t container = 0;
  Symbol uuid;
  Amount memory = 0;
  Amount cores = 0;
};

struct CardChoice : Allocation {
  bool provisional() const override { return true; }

  std::vector<CardShare> shares;
};

// Null if the node has registered none.
const absl::StatusOr<std::vector<Card>>* CardsOf(const Node& node);

// From its annotation once it is bound, and until then from its allocation.
const std::vector<CardShare>& SharesOf(const Task& task);

void AnnotateForDevicePlugin(const Task& task, absl::Time now, Labels& annotations);

// It has cards, and the device plugin has not handed them to its containers yet.
bool AwaitsDevicePlugin(const Task& task);

}  // namespace basalt::vgpu
