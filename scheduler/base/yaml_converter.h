#pragma once

#include <cstddef>

#include "scheduler/base/json.h"

namespace YAML {  // NOLINT(readability-identifier-naming)
class Node;
}  // namespace YAML

namespace basalt {

// Turns the nodes of one YAML text into JSON, with aliases and merge keys resolved. Like the parser, it
// reports a fault by a YAML::Exception.
class YamlConverter {
 public:
  // Aliases can make a short text endless, or enormous.
  explicit YamlConverter(size_t text_size) : values_left_(1'000'000 + text_size) {}

  Json Convert(const YAML::Node& node, int depth = 0);

 private:
  Json Mapping(const YAML::Node& node, int depth);

  size_t values_left_;
};

}  // namespace basalt
