#include "scheduler/model/refusal.h"

#include <array>

#include "absl/strings/str_cat.h"

namespace basalt {

const char* NameOf(ReasonCode code) {
  constexpr std::array kNames = {"Other",    "Insufficient", "NodeSelector",  "Taint",  "NodeUnavailable",
                                 "Volumes",  "QueueLimit",   "ResourceQuota", "Fifo",   "Priority",
                                 "Cooldown", "PluginLimit",  "Topology",      "Devices"};
  return kNames.at(static_cast<size_t>(code));
}

std::string Refusal::str() const { return resource ? absl::StrCat(text, " ", resource->view()) : text; }

}  // namespace basalt
