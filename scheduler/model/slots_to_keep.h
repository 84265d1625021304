#pragma once

// A controller's request to keep its pods' resources while it replaces them.

#include <map>
#include <string>

#include "scheduler/model/objects.h"

namespace basalt {

// On the PodGroup.
inline constexpr absl::string_view kKeptRoomKey = "basalt.sh/kept-room";

struct SlotToKeep {
  bool operator==(const SlotToKeep&) const = default;

  Symbol node;
  Resources requests;
};

// By the name of the pod.
using SlotsToKeep = std::map<std::string, SlotToKeep>;

inline bool KeepsSlots(const GroupSpec& group) {
  static const Symbol kKey(kKeptRoomKey);
  return group.annotations.Find(kKey) != nullptr;
}

}  // namespace basalt
