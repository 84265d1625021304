#pragma once

#include <compare>
#include <string>

#include "scheduler/base/hashable.h"
#include "scheduler/base/symbol.h"

namespace basalt {

// A job is named after its PodGroup.
struct JobKey {
  std::string str() const { return ns.str() + "/" + name.str(); }

  Symbol ns;
  Symbol name;
  auto operator<=>(const JobKey&) const = default;
  BASALT_HASHABLE(JobKey, ns, name)
};

}  // namespace basalt
