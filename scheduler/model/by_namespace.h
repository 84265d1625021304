#pragma once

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

  void Put(Info info) {
    Info& stored = namespaces_[info.ns][info.name];
    stored = std::move(info);
  }

  void Remove(const Symbol& ns, const Symbol& name) {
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

 private:
  absl::flat_hash_map<Symbol, ByName> namespaces_;
};

}  // namespace basalt
