#pragma once

// Kubernetes' scores of a node's load once the pod is on it, each from 0 to 100. Tasks that are releasing
// count as gone, and pipelined ones as there.

#include <cstdint>

#include "scheduler/model/node.h"

namespace basalt {

// The mean over cpu and memory of the percentage that stays free, or that is used.
int64_t LeastRequestedScore(const Shape& shape, const Node& node);
int64_t MostRequestedScore(const Shape& shape, const Node& node);

// 75 if the pod leaves the node's use of cpu, memory and GPUs as even as it was; up to 25 more if it evens it
// out, and up to 25 less if it tilts it. 0 for a pod that asks for none of them.
int64_t BalanceScore(const Shape& shape, const Node& node);

}  // namespace basalt
