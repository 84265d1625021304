#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/codec/manifests/documents.h"
#include "scheduler/simulator/scenario.h"

namespace basalt::simulator {

// The objects may come in any order. An error names the file, the object, the field and the cause; what is
// left out is added to `warnings`. A pod that names no scheduler counts as naming the first of
// `scheduler_names`.
absl::StatusOr<Scenario> ReadScenario(const std::vector<manifests::Document>& documents,
                                      const std::vector<std::string>& scheduler_names,
                                      std::vector<std::string>& warnings);

}  // namespace basalt::simulator
