#pragma once

#include <string>

#include "scheduler/model/kept_room.h"

namespace basalt::codec {

// Empty without the annotation. What does not parse is left out.
KeptRoom DecodeKeptRoom(const GroupSpec& group);
// The annotation's value.
std::string EncodeKeptRoom(const KeptRoom& room);

}  // namespace basalt::codec
