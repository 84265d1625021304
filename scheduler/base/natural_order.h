#pragma once

#include <cstring>
#include <string>

namespace basalt {

// The order in which people list names: node-2 comes before node-10.
inline bool NaturallyBefore(const std::string& a, const std::string& b) {
  return strverscmp(a.c_str(), b.c_str()) < 0;
}

}  // namespace basalt
