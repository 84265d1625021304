#pragma once

#include <any>
#include <map>
#include <set>
#include <string>

namespace basalt {

// Objects of one kind that a plugin reads. `codec/inputs.cc` lists the kinds, with the store that each fills.
struct Input {
  auto operator<=>(const Input&) const = default;

  std::string kind;
  std::string ns;    // Empty for all.
  std::string name;  // Empty for all.
};

// The part of the cluster's state that only plugins understand, with one value of each type. It outlives a
// conf, and is copied with the cluster, so a store must be copyable and point at nothing outside itself.
class Stores {
 public:
  // A default one until something is stored.
  template <typename Store>
  const Store& Get() const {
    static const Store kEmpty{};
    const auto found = stores_.find(&kTag<Store>);
    return found == stores_.end() ? kEmpty : *std::any_cast<Store>(&found->second);
  }

  template <typename Store>
  Store& Edit() {
    std::any& store = stores_[&kTag<Store>];
    return store.has_value() ? *std::any_cast<Store>(&store) : store.emplace<Store>();
  }

  // False while the API server forbids reading the kind, so that its store may lack objects.
  bool IsReadable(const std::string& kind) const { return !unreadable_.contains(kind); }
  void SetReadable(const std::string& kind, bool readable) {
    if (readable) {
      unreadable_.erase(kind);
    } else {
      unreadable_.insert(kind);
    }
  }

  // True where no API server stands behind the stores, as in a simulation. A plugin's writes then go nowhere.
  bool is_local() const { return is_local_; }
  void MakeLocal() { is_local_ = true; }

 private:
  // Not const, so that the linker cannot give two types one address.
  template <typename Store>
  static inline char kTag = 0;  // NOLINT(readability-identifier-naming)

  std::map<const void*, std::any> stores_;
  std::set<std::string> unreadable_;
  bool is_local_ = false;
};

}  // namespace basalt
