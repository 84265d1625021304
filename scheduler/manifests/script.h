#pragma once

#include <string>

#include "scheduler/manifests/field.h"
#include "scheduler/simulator/scenario.h"

namespace basalt::manifests {

// What an object's `simulate.basalt.sh/` annotations say.
struct Script {
  // Those that the object has replace what was read before.
  void Read(const Field& object);
  std::string NameOfCopy(const std::string& name, int index) const;

  absl::Duration arrival;
  simulator::Behaviour behaviour;
  int copies = 1;
  absl::Duration arrival_interval;  // Between copies.
};

}  // namespace basalt::manifests
