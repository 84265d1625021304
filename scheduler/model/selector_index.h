#pragma once

#include <cstddef>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "scheduler/model/labels.h"

namespace basalt {

// Of the selector's `In` requirements, the one whose labels have the least sum of `equivalence_class(label)`.
// Null if it has none. Whatever the selector matches has one of that requirement's labels.
template <typename EquivalenceClass>
const Requirement* NarrowestRequirement(const Selector& selector, EquivalenceClass&& equivalence_class) {
  const Requirement* narrowest = nullptr;
  size_t least = 0;
  for (const Requirement& requirement : selector.requirements) {
    if (requirement.op != Requirement::Operator::kIn) continue;
    size_t sum = 0;
    for (const Symbol& value : requirement.values)
      sum += equivalence_class(Labels::Entry(requirement.key, value));
    if (narrowest == nullptr || sum < least) {
      narrowest = &requirement;
      least = sum;
    }
  }
  return narrowest;
}

// Finds the items whose selectors may match some labels, without looking at all of them. An item is filed
// under the least crowded label that its selector demands: `app=train, job=7` ends up under `job=7`.
template <typename Item>
class SelectorIndex {
 public:
  void Add(const Selector& selector, Item* item) {
    const Requirement* anchor = NarrowestRequirement(selector, [this](const Labels::Entry& label) {
      const auto found = by_label_.find(label);
      return found == by_label_.end() ? 0 : found->second.size();
    });
    if (anchor == nullptr) {
      unanchored_.insert(item);
      return;
    }
    for (const Symbol& value : anchor->values) by_label_[{anchor->key, value}].insert(item);
  }

  // `selector` is the one that the item was added with.
  void Remove(const Selector& selector, Item* item) {
    unanchored_.erase(item);
    for (const Requirement& requirement : selector.requirements) {
      for (const Symbol& value : requirement.values) {
        const auto found = by_label_.find({requirement.key, value});
        if (found == by_label_.end()) continue;
        found->second.erase(item);
        if (found->second.empty()) by_label_.erase(found);
      }
    }
  }

  // Visits each item that matches, and perhaps others, once and in no meaningful order.
  template <typename Visit>
  void ForEachCandidate(const Labels& labels, Visit&& visit) const {
    for (Item* item : unanchored_) visit(*item);
    if (by_label_.empty()) return;
    for (const Labels::Entry& label : labels) {
      const auto found = by_label_.find(label);
      if (found == by_label_.end()) continue;
      for (Item* item : found->second) visit(*item);
    }
  }

 private:
  absl::flat_hash_map<Labels::Entry, absl::flat_hash_set<Item*>> by_label_;
  absl::flat_hash_set<Item*> unanchored_;
};

}  // namespace basalt
