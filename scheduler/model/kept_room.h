#pragma once

// Room that a controller keeps for its pods while it replaces them.

#include <map>
#include <string>

#include "scheduler/model/objects.h"

namespace basalt {

// On the PodGroup.
inline constexpr absl::string_view kKeptRoomKey = "basalt.sh/kept-room";

struct KeptSeat {
  bool operator==(const KeptSeat&) const = default;

  Symbol node;
  Resources requests;
};

// By the name of the pod.
using KeptRoom = std::map<std::string, KeptSeat>;

inline bool KeepsRoom(const GroupSpec& group) {
  static const Symbol kKey(kKeptRoomKey);
  return group.annotations.Find(kKey) != nullptr;
}

}  // namespace basalt
