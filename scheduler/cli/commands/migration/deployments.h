#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "scheduler/cli/commands/connection.h"

namespace basalt::commands {

// One of Volcano's or Basalt's Deployments, whether or not it has been scaled to 0.
struct Component {
  enum class Kind : uint8_t { kBasalt, kScheduler, kControllers, kAdmission };

  // All that the flag is given, with lists split at commas.
  std::set<std::string> Values(const std::string& flag) const;
  std::set<std::string> SchedulerNames() const;
  // The ConfigMap that is mounted where the flag's file is, and the file's key in it. Empty if there is none.
  std::pair<kube::ObjectKey, std::string> SourceOfFile(const std::string& flag) const;

  Kind kind = Kind::kBasalt;
  kube::ObjectKey key;
  std::multimap<std::string, std::string> flags;  // Without their dashes. A bare one is "true".
  Json pod;                                       // The template's spec.
};

absl::StatusOr<std::vector<Component>> FindComponents(const Connection& cluster);

}  // namespace basalt::commands
