#pragma once

// The simpler kinds that plugins read, and their stores. Volumes are in `storage.h`.

#include <optional>

#include "scheduler/model/by_namespace.h"
#include "scheduler/model/labels.h"
#include "scheduler/model/resources.h"

namespace basalt {

// A PodDisruptionBudget, by its status.
struct BudgetInfo {
  bool operator==(const BudgetInfo&) const = default;

  Symbol ns;
  Symbol name;
  std::optional<Selector> selector;
  int32_t allowed = 0;          // `disruptionsAllowed`; 0 while the status is older than the spec.
  int32_t healthy = 0;          // `currentHealthy`.
  bool unready_may_go = false;  // `unhealthyPodEvictionPolicy: AlwaysAllow`.
};

// What a ResourceQuota has left for pods, under bare names.
struct QuotaInfo {
  bool operator==(const QuotaInfo&) const = default;

  Symbol ns;
  Symbol name;
  Limits requests;
  Limits limits;
};

struct ConfigMapInfo {
  Symbol ns;
  Symbol name;
  Labels data;
};

using Budgets = ByNamespace<BudgetInfo>;
using Quotas = ByNamespace<QuotaInfo>;
using ConfigMaps = ByNamespace<ConfigMapInfo>;

}  // namespace basalt
