#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/container/node_hash_map.h"

namespace basalt {

// A cache that forgets what is no longer asked for, so churn does not grow it. Whenever it has doubled, it
// drops the values that were not used since the last time. Only `Use` invalidates references.
template <typename Key, typename Value>
class AgingMap {
 public:
  // The value of `key`, from `make()` if there is none. `drop(value)` is told of each one that is forgotten.
  template <typename Make, typename Drop>
  Value& Use(const Key& key, Make&& make, Drop&& drop) {
    auto found = entries_.find(key);
    if (found == entries_.end()) {
      if (entries_.size() >= sweep_at_) Sweep(drop);
      found = entries_.emplace(key, Entry{.value = make()}).first;
    }
    found->second.used = true;
    return found->second.value;
  }
  template <typename Make>
  Value& Use(const Key& key, Make&& make) {
    return Use(key, std::forward<Make>(make), [](const Value&) {});
  }

  // Does not count as a use. Null when absent.
  Value* Peek(const Key& key) {
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : &found->second.value;
  }

  size_t size() const { return entries_.size(); }

 private:
  static constexpr size_t kFirstSweep = 256;

  struct Entry {
    Value value;
    bool used = false;
  };

  template <typename Drop>
  void Sweep(Drop& drop) {
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      if (std::exchange(entry->second.used, false)) {
        ++entry;
      } else {
        drop(entry->second.value);
        entries_.erase(entry++);
      }
    }
    sweep_at_ = std::max(kFirstSweep, 2 * entries_.size());
  }

  absl::node_hash_map<Key, Entry> entries_;
  size_t sweep_at_ = kFirstSweep;
};

}  // namespace basalt
