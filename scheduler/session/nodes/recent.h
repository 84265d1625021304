#pragma once

#include <algorithm>
#include <cstddef>
#include <list>

namespace basalt {

// The few items that were used last. References stay valid until the item is pushed out.
template <typename Item, size_t kKept>
class Recent {
 public:
  // The item that matches, or else a new one from `arguments`.
  template <typename Matches, typename... Arguments>
  Item& Use(Matches matches, const Arguments&... arguments) {
    if (const auto found = std::ranges::find_if(items_, matches); found != items_.end()) {
      items_.splice(items_.begin(), items_, found);
      return items_.front();
    }
    if (items_.size() == kKept) items_.pop_back();
    return items_.emplace_front(arguments...);
  }

 private:
  std::list<Item> items_;  // The most recently used first.
};

}  // namespace basalt
