#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "scheduler/base/hashable.h"
#include "scheduler/base/symbol.h"

namespace basalt {

// An object's labels or annotations, sorted by key.
class Labels {
 public:
  using Entry = std::pair<Symbol, Symbol>;

  Labels() = default;
  explicit Labels(std::vector<Entry> entries);  // Keys are distinct, in any order.
  Labels(std::initializer_list<std::pair<absl::string_view, absl::string_view>> entries);

  void Set(Symbol key, Symbol value);
  void Erase(const Symbol& key) {
    std::erase_if(entries_, [&key](const Entry& entry) { return entry.first == key; });
  }

  // Null when the key is absent, which differs from an empty value.
  const Symbol* Find(const Symbol& key) const {
    for (const Entry& entry : entries_) {
      if (entry.first == key) return &entry.second;
    }
    return nullptr;
  }

  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  BASALT_HASHABLE(Labels, entries_)

 private:
  std::vector<Entry> entries_;
};

// One expression of a label or node selector. A `matchLabels` entry is kIn with one value.
struct Requirement {
  enum class Operator : uint8_t { kIn, kNotIn, kExists, kDoesNotExist, kGt, kLt };

  // `value` is what the object has under `key`, or null.
  bool Admits(const Symbol* value) const;

  Symbol key;
  Operator op = Operator::kIn;
  std::vector<Symbol> values;
  BASALT_HASHABLE(Requirement, key, op, values)
};

// All of its requirements; an empty selector matches everything. Kubernetes' null selector, which
// matches nothing, is an empty `std::optional<Selector>`.
struct Selector {
  bool Matches(const Labels& labels) const;

  std::vector<Requirement> requirements;
  BASALT_HASHABLE(Selector, requirements)
};

}  // namespace basalt
