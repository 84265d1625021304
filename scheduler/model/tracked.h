#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "scheduler/base/symbol.h"

namespace basalt {

using ObjectName = std::pair<Symbol, Symbol>;  // Its namespace, and its name.

// A store of objects with an `ns` and a `name`, for one reader that follows their changes.
template <typename Info>
class Tracked {
 public:
  // Null when unknown.
  std::shared_ptr<const Info> Find(const ObjectName& name) const {
    const auto found = objects_.find(name);
    return found == objects_.end() ? nullptr : found->second;
  }

  void Put(Info info) {
    const ObjectName name(info.ns, info.name);
    existed_.try_emplace(name, objects_.contains(name));
    objects_[name] = std::make_shared<const Info>(std::move(info));
  }

  void Remove(const Symbol& ns, const Symbol& name) {
    if (objects_.erase({ns, name}) == 0) return;
    // Without a reader, the changes must not grow for ever.
    if (const auto entry = existed_.try_emplace({ns, name}, true).first; !entry->second)
      existed_.erase(entry);
  }

  // The objects that came, changed or went since the last call, sorted. A new reader asks for `all` instead.
  std::vector<ObjectName> TakeChanges(bool all) {
    std::vector<ObjectName> names;
    const auto list = [&names](const auto& map) {
      for (const auto& entry : map) names.push_back(entry.first);
    };
    all ? list(objects_) : list(existed_);
    existed_.clear();
    std::ranges::sort(names);
    return names;
  }

 private:
  absl::flat_hash_map<ObjectName, std::shared_ptr<const Info>> objects_;
  absl::flat_hash_map<ObjectName, bool> existed_;  // At the last call, for each that has changed.
};

}  // namespace basalt
