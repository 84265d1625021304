#pragma once

// How a pod's shape stands to a node's own labels and taints, by Kubernetes' rules.

#include <optional>
#include <vector>

#include "scheduler/model/objects.h"

namespace basalt {

bool Tolerates(const std::vector<Toleration>& tolerations, const Taint& taint);

// Every NoSchedule and NoExecute taint of the node.
bool ToleratesHardTaints(const std::vector<Toleration>& tolerations, const NodeInfo& node);

bool MatchesNodeTerm(const NodeTerm& term, const NodeInfo& node);

// Both `nodeSelector` and required node affinity.
bool MatchesRequiredNodes(const Selector& selector, const std::optional<std::vector<NodeTerm>>& terms,
                          const NodeInfo& node);

}  // namespace basalt
