#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

namespace basalt {

// Use it in place of `YAML::LoadAll`, which in yaml-cpp 0.7 and 0.8 takes a stray "," for an endless series
// of empty documents. It throws as that does.
std::vector<YAML::Node> LoadYamlDocuments(const std::string& text);

}  // namespace basalt
