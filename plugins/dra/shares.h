#pragma once

#include <optional>
#include <vector>

#include "scheduler/model/devices.h"

namespace basalt::dra {

// Whether a name as a claim or a Queue writes it, with or without its domain, is this capacity's.
bool Names(absl::string_view name, const Device::Capacity& capacity);

// What a request would consume of each capacity of a shareable device, or nothing if the device cannot serve
// it. Of any other device it takes no share, and its amounts only say how large the device must be.
std::optional<std::vector<Millis>> ShareFor(const NamedQuantities& requested, const Device& device);

}  // namespace basalt::dra
