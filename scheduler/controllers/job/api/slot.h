#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "scheduler/base/json.h"

namespace basalt::jobs {

// One replica's place in a Job. It gives the pod its name, so two pods can never fill it at once.
struct Slot {
  // Nothing unless the name has the form <job>-<task>-<index>.
  static std::optional<Slot> OfPod(absl::string_view job, absl::string_view pod);
  std::string PodName(absl::string_view job) const;

  auto operator<=>(const Slot&) const = default;

  std::string task;
  int32_t index = 0;
};

using Slots = std::set<Slot>;

// {"ps": "0", "worker": "0-4,7"}. What does not parse is left out.
Json EncodeSlots(const Slots& slots);
Slots DecodeSlots(JsonView wire);

}  // namespace basalt::jobs
