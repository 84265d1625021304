#pragma once

#include <cstdint>
#include <utility>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "scheduler/base/symbol.h"

namespace basalt {

// Objects that have an `ns` and a `name`, and are read a namespace at a time.
template <typename Info>
class ByNamespace {
 public:
  using ByName = absl::btree_map<Symbol, Info>;

  const ByName& In(const Symbol& ns) const {
    static const ByName kNone;
    const auto found = namespaces_.find(ns);
    return found == namespaces_.end() ? kNone : found->second;
  }

  // Null when unknown.
  const Info* Find(const Symbol& ns, const Symbol& name) const {
    const ByName& objects = In(ns);
    const auto found = objects.find(name);
    return found == objects.end() ? nullptr : &found->second;
  }

  size_t size() const { return versions_.size(); }
  uint64_t version() const { return version_; }  // Grows with each `Put`.

  void Put(Info info) {
    const Key key(info.ns, info.name);
    by_version_.erase(std::exchange(versions_[key], ++version_));
    by_version_.emplace(version_, key);
    Info& stored = namespaces_[info.ns][info.name];
    stored = std::move(info);
  }

  void Remove(const Symbol& ns, const Symbol& name) {
    if (const auto entry = versions_.extract(Key(ns, name))) by_version_.erase(entry.mapped());
    ByName& objects = namespaces_[ns];
    objects.erase(name);
    if (objects.empty()) namespaces_.erase(ns);
  }

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [ns, objects] : namespaces_) {
      for (const auto& [name, info] : objects) visit(info);
    }
  }

  // Visits those that were put after that version and are still there.
  template <typename Visit>
  void ForEachPutSince(uint64_t version, Visit visit) const {
    for (auto each = by_version_.upper_bound(version); each != by_version_.end(); ++each)
      visit(*Find(each->second.first, each->second.second));
  }

 private:
  using Key = std::pair<Symbol, Symbol>;

  absl::flat_hash_map<Symbol, ByName> namespaces_;
  absl::flat_hash_map<Key, uint64_t> versions_;
  absl::btree_map<uint64_t, Key> by_version_;
  uint64_t version_ = 0;
};

}  // namespace basalt
