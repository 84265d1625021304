#include "scheduler/model/objects.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace basalt {

bool IsSchedulingAnnotation(absl::string_view key) {
  const absl::string_view domain = key.substr(0, key.find('/'));
  return absl::EndsWith(domain, "volcano.sh") || absl::EndsWith(domain, "basalt.sh") ||
         key == "sla-waiting-time";
}

std::string JobKey::str() const { return absl::StrCat(ns.view(), "/", name.view()); }

}  // namespace basalt
