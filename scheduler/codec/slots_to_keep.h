#pragma once

#include <string>

#include "scheduler/model/slots_to_keep.h"

namespace basalt::codec {

// Empty without the annotation. What does not parse is left out.
SlotsToKeep DecodeSlotsToKeep(const GroupSpec& group);
// The annotation's value.
std::string EncodeSlotsToKeep(const SlotsToKeep& slots);

}  // namespace basalt::codec
