#pragma once

#include <memory>
#include <vector>

#include "scheduler/model/job.h"

namespace basalt::topology {

// Like tasks of one sub-group, or of none, in the order of their ranks.
struct Part {
  const SubGroup* sub_group = nullptr;  // Null too for one that is a single pod and asks for nothing.
  std::shared_ptr<const Shape> shape;   // None of its tasks asks for less.
  std::vector<Task*> tasks;
};

// A pod's index as its controller has labelled it, or else the number that its name ends in.
int64_t RankOf(const Task& task);

// The parts that ask for the most come first, and sub-groups before the other tasks of their shape. Empty if
// the tasks have too many shapes for domains to be counted for each.
std::vector<Part> SplitIntoParts(const std::vector<Task*>& tasks, const Resources& capacity);

// Whether one shape can stand for both: they go to the same nodes and ask for the same devices, like a
// PyTorch master and its workers.
bool CountAlike(const Shape& a, const Shape& b);

}  // namespace basalt::topology
