#include "scheduler/model/labels.h"

#include <algorithm>

#include "absl/strings/numbers.h"

namespace basalt {

Labels::Labels(std::vector<Entry> entries) : entries_(std::move(entries)) { std::ranges::sort(entries_); }

Labels::Labels(std::initializer_list<std::pair<absl::string_view, absl::string_view>> entries) {
  for (const auto& [key, value] : entries) Set(Symbol(key), Symbol(value));
}

void Labels::Set(Symbol key, Symbol value) {
  const auto place = std::ranges::lower_bound(entries_, key, {}, &Entry::first);
  if (place != entries_.end() && place->first == key) {
    place->second = std::move(value);
  } else {
    entries_.emplace(place, std::move(key), std::move(value));
  }
}

bool Requirement::Admits(const Symbol* value) const {
  const auto listed = [&] { return value != nullptr && std::ranges::find(values, *value) != values.end(); };
  switch (op) {
    case Operator::kIn:
      return listed();
    case Operator::kNotIn:
      return !listed();
    case Operator::kExists:
      return value != nullptr;
    case Operator::kDoesNotExist:
      return value == nullptr;
    case Operator::kGt:
    case Operator::kLt:
      break;
  }
  int64_t actual = 0;
  int64_t bound = 0;
  if (value == nullptr || values.size() != 1 || !absl::SimpleAtoi(value->view(), &actual) ||
      !absl::SimpleAtoi(values.front().view(), &bound)) {
    return false;
  }
  return op == Operator::kGt ? actual > bound : actual < bound;
}

bool Selector::Matches(const Labels& labels) const {
  return std::ranges::all_of(requirements,
                             [&](const Requirement& r) { return r.Admits(labels.Find(r.key)); });
}

}  // namespace basalt
