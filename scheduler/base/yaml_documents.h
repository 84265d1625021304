#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

namespace basalt {

// Use it in place of `YAML::LoadAll`, which in yaml-cpp 0.7 and 0.8 takes a stray "," for an endless series
// of empty documents, and does not end a line at a lone CR. It throws as that does.
std::vector<YAML::Node> LoadYamlDocuments(std::string text);

}  // namespace basalt
