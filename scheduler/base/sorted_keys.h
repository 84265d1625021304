#pragma once

#include <algorithm>
#include <vector>

namespace basalt {

// Of a hash map or set. Its own order differs from run to run, and must not reach the order of writes: the
// same events then give the same requests, and a simulated fault can be replayed.
template <typename Table>
std::vector<typename Table::key_type> SortedKeys(const Table& table) {
  std::vector<typename Table::key_type> keys;
  keys.reserve(table.size());
  for (const auto& entry : table) {
    if constexpr (requires { typename Table::mapped_type; }) {
      keys.push_back(entry.first);
    } else {
      keys.push_back(entry);
    }
  }
  std::ranges::sort(keys);
  return keys;
}

}  // namespace basalt
