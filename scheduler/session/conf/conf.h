#pragma once

// The text of a scheduler conf as plain values. Whether its names exist is for `Profile` to say.

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/session/conf/arguments.h"

namespace basalt {

struct Conf {
  // An action or a plugin.
  struct Item {
    // `name` is the switch's key without `enable` or `enabled`.
    bool IsOn(const std::string& name, bool fallback = true) const {
      const auto found = switches.find(name);
      return found == switches.end() ? fallback : found->second;
    }

    std::string name;
    int line = 0;
    std::map<std::string, bool> switches;
    std::vector<Arguments::Entry> arguments;
  };

  // The error, and each warning, starts with its line.
  static absl::StatusOr<Conf> Parse(absl::string_view text);

  std::vector<Item> actions;  // There is at least one.
  std::vector<Item> configurations;
  std::vector<std::vector<Item>> tiers;
  std::vector<std::string> warnings;
};

// YAML 1.1's spellings, such as `yes` and `off`, and Go's.
absl::StatusOr<bool> ParseConfBool(absl::string_view text);

std::string AtLine(int line, absl::string_view message);

}  // namespace basalt
