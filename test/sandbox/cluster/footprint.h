#pragma once

// The sandbox's own resource arithmetic. It shares nothing with the scheduler's, so that a mistake there
// shows up as an overfilled node here.

#include <map>
#include <string>

#include "absl/numeric/int128.h"
#include "scheduler/base/json.h"

namespace basalt::sandbox {

// Thousandths of a unit, by resource name.
using Footprint = std::map<std::string, absl::int128>;

// Reads a resource list that the API server has validated.
Footprint ReadFootprint(JsonView resources);

// The most that a pod requests at any point of its life, with its overhead and one of `pods`.
Footprint PodFootprint(JsonView pod_spec);
// The same without the extended resources that a claim provides, or that no node lists.
Footprint FootprintOnNode(JsonView pod);

void Add(Footprint& total, const Footprint& part);
void Subtract(Footprint& total, const Footprint& part);

}  // namespace basalt::sandbox
