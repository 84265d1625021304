// Lists, and lists as sets.

#include <algorithm>
#include <bit>
#include <numeric>

#include "scheduler/cel/functions.h"

namespace basalt::cel {
namespace {

bool GoesBefore(const Value& a, const Value& b) { return Compare(a, b) == std::partial_ordering::less; }

// Whether the items have one order. It also pays for a pass over them.
bool AreOrdered(const List& items, Meter& meter, size_t passes = 1) {
  return std::ranges::all_of(items, [&](const Value& item) {
    const auto* text = item.As<std::string>();
    return meter.Spend(passes * (1 + (text != nullptr ? text->size() / 16 : 0))) &&
           Compare(items.front(), item) && Compare(item, item) == std::partial_ordering::equivalent;
  });
}

Value IsSorted(const Call& call) {
  if (!call.Takes<List>() || !AreOrdered(call.Items(0), call.meter)) return call.NoOverload();
  return Value::Of(std::ranges::is_sorted(call.Items(0), GoesBefore));
}

Value Extreme(const Call& call) {
  if (!call.Takes<List>() || !AreOrdered(call.Items(0), call.meter)) return call.NoOverload();
  if (call.Items(0).empty()) return Value::Failure("an empty list has no min or max");
  return call.name == "min" ? std::ranges::min(call.Items(0), GoesBefore)
                            : std::ranges::max(call.Items(0), GoesBefore);
}

Value SumOf(const Call& call) {
  if (!call.Takes<List>()) return call.NoOverload();
  std::optional<Value> sum;
  for (const Value& item : call.Items(0)) {
    if (!item.number()) return call.NoOverload();
    sum = sum ? Add({"+", {*sum, item}, call.meter}) : item;
    if (sum->failed()) break;
  }
  return sum.value_or(Value::Of(int64_t{0}));
}

Value Distinct(const Call& call) {
  if (!call.Takes<List>()) return call.NoOverload();
  List distinct;
  for (const Value& item : call.Items(0)) {
    if (!Contains(distinct, item, call.meter)) distinct.push_back(item);
  }
  return Value::Of(std::move(distinct));
}

void AppendFlattened(const List& items, int64_t depth, List& flat, Meter& meter) {
  for (auto item = items.begin(); item != items.end() && meter.Spend(1); ++item) {
    if (depth > 0 && item->As<List>() != nullptr) {
      AppendFlattened(*item->As<List>(), depth - 1, flat, meter);
    } else {
      flat.push_back(*item);
    }
  }
}

Value Flatten(const Call& call) {
  const bool has_depth = call.Takes<List, int64_t>() && call.Int(1) >= 0;
  if (!has_depth && !call.Takes<List>()) return call.NoOverload();
  List flat;
  AppendFlattened(call.Items(0), has_depth ? call.Int(1) : 1, flat, call.meter);
  return Value::Of(std::move(flat));
}

Value Slice(const Call& call) {
  if (!call.Takes<List, int64_t, int64_t>()) return call.NoOverload();
  const List& items = call.Items(0);
  if (call.Int(1) < 0 || call.Int(1) > call.Int(2) || call.Int(2) > std::ssize(items))
    return Value::Failure("index out of range");
  return Value::Of(List(items.begin() + call.Int(1), items.begin() + call.Int(2)));
}

Value Range(const Call& call) {
  if (!call.Takes<int64_t>()) return call.NoOverload();
  List numbers;
  while (std::ssize(numbers) < call.Int(0) && call.meter.Spend(1))
    numbers.push_back(Value::Of<int64_t>(std::ssize(numbers)));
  return Value::Of(std::move(numbers));
}

Value EndOfList(const Call& call) {
  if (!call.Takes<List>()) return call.NoOverload();
  if (call.Items(0).empty()) return Value::Of(Optional());
  return Value::Some(call.name == "first" ? call.Items(0).front() : call.Items(0).back());
}

Value CompareSets(const Call& call) {
  if (!call.Takes<List, List>()) return call.NoOverload();
  const auto is_in = [&call](size_t side) {
    return [&call, side](const Value& item) { return Contains(call.Items(side), item, call.meter); };
  };
  if (call.name == "sets.intersects") return Value::Of(std::ranges::any_of(call.Items(1), is_in(0)));
  return Value::Of(std::ranges::all_of(call.Items(1), is_in(0)) &&
                   (call.name == "sets.contains" || std::ranges::all_of(call.Items(0), is_in(1))));
}

}  // namespace

Value IndexInList(const Call& call) {
  int64_t found = -1;
  for (int64_t index = 0; index < std::ssize(call.Items(0)) && (found < 0 || call.name == "lastIndexOf");
       ++index) {
    if (Equals(call.Items(0)[index], call.arguments[1], call.meter).Is(true)) found = index;
  }
  return Value::Of(found);
}

Value SortByKeys(const List& items, const List& keys, Meter& meter) {
  if (!AreOrdered(keys, meter, std::bit_width(keys.size()))) return Value::Failure("the list has no order");
  std::vector<size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&keys](size_t a, size_t b) { return GoesBefore(keys[a], keys[b]); });
  List sorted;
  for (const size_t index : order) sorted.push_back(items[index]);
  return Value::Of(std::move(sorted));
}

std::vector<Function> ListFunctions() {
  return {
      {"isSorted", IsSorted},
      {"min", Extreme},
      {"max", Extreme},
      {"sum", SumOf},
      {"distinct", Distinct},
      {"flatten", Flatten},
      {"slice", Slice},
      {"lists.range", Range},
      {"first", EndOfList},
      {"last", EndOfList},
      {"sort",
       [](const Call& call) {
         return call.Takes<List>() ? SortByKeys(call.Items(0), call.Items(0), call.meter) : call.NoOverload();
       }},
      {"reverse",
       [](const Call& call) {
         return call.Takes<List>() ? Value::Of(List(call.Items(0).rbegin(), call.Items(0).rend()))
                                   : call.NoOverload();
       }},
      {"sets.contains", CompareSets},
      {"sets.equivalent", CompareSets},
      {"sets.intersects", CompareSets},
  };
}

}  // namespace basalt::cel
