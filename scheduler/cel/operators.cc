#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/cel/functions.h"

namespace basalt::cel {
namespace {

template <typename T>
Value WholeArithmetic(char operation, T a, T b) {
  T result = 0;
  bool overflows = false;
  if (operation == '+') overflows = __builtin_add_overflow(a, b, &result);
  if (operation == '-') overflows = __builtin_sub_overflow(a, b, &result);
  if (operation == '*') overflows = __builtin_mul_overflow(a, b, &result);
  if (operation == '/' || operation == '%') {
    if (b == 0) return Value::Failure("division by zero");
    overflows = std::is_signed_v<T> && a == std::numeric_limits<T>::min() && b == static_cast<T>(-1);
    if (!overflows) result = operation == '/' ? a / b : a % b;
  }
  return overflows ? Value::Failure("integer overflow") : Value::Of(result);
}

template <char kOperation>
Value Arithmetic(const Call& call) {
  if (call.Takes<int64_t, int64_t>()) return WholeArithmetic(kOperation, call.Int(0), call.Int(1));
  if (call.Takes<uint64_t, uint64_t>())
    return WholeArithmetic(kOperation, *call.Get<uint64_t>(0), *call.Get<uint64_t>(1));
  if (!call.Takes<double, double>() || kOperation == '%') return call.NoOverload();
  const double a = *call.Get<double>(0);
  const double b = *call.Get<double>(1);
  if (kOperation == '+' || kOperation == '-') return Value::Of(kOperation == '+' ? a + b : a - b);
  return Value::Of(kOperation == '*' ? a * b : a / b);
}

Value Minus(const Call& call) {
  if (call.Takes<int64_t>()) return WholeArithmetic<int64_t>('-', 0, call.Int(0));
  return call.Takes<double>() ? Value::Of(-*call.Get<double>(0)) : Arithmetic<'-'>(call);
}

template <bool (*kHolds)(std::partial_ordering)>
Value Relation(const Call& call) {
  const std::optional<std::partial_ordering> order = Compare(call.arguments[0], call.arguments[1]);
  if (order == std::partial_ordering::unordered) return Value::Failure("NaN values cannot be ordered");
  return order ? Value::Of(kHolds(*order)) : call.NoOverload();
}

Value IsIn(const Call& call) {
  if (const auto* map = call.Get<Map>(1))
    return Value::Of(Find(*map, call.arguments[0], call.meter) != nullptr);
  return call.Has<List>(1) ? Value::Of(Contains(call.Items(1), call.arguments[0], call.meter))
                           : call.NoOverload();
}

// An optional, or an error.
Value LookUp(const Call& call, const Value& container) {
  const Value& key = call.arguments[1];
  if (const auto* optional = container.As<Optional>())
    return optional->value ? LookUp(call, *optional->value) : container;
  if (const auto* map = container.As<Map>()) {
    const Value* found = Find(*map, key, call.meter);
    if (found == nullptr && map->fallback) found = &*map->fallback;
    return found != nullptr ? Value::Some(*found) : Value::Of(Optional());
  }
  const auto* list = container.As<List>();
  const std::optional<long double> index = key.number();
  if (list == nullptr || !index || *index != std::floor(*index)) return call.NoOverload();
  return *index >= 0 && *index < static_cast<long double>(list->size())
             ? Value::Some((*list)[static_cast<size_t>(*index)])
             : Value::Of(Optional());
}

Value OptionalIndex(const Call& call) { return LookUp(call, call.arguments[0]); }

Value Index(const Call& call) {
  Value found = OptionalIndex(call);
  if (found.failed() || call.Has<Optional>(0)) return found;
  if (const auto& value = found.As<Optional>()->value) return *value;
  const Value key = ToText(call.arguments[1]);
  return Value::Failure(absl::StrCat(call.Has<Map>(0) ? "no such key: " : "index out of bounds: ",
                                     key.failed() ? "" : Quote(*key.As<std::string>())));
}

Value HasField(const Call& call) {
  Value found = OptionalIndex(call);
  return found.failed() ? found : Value::Of(found.As<Optional>()->value != nullptr);
}

Value SizeOf(const Call& call) {
  const auto count = [](size_t size) { return Value::Of(static_cast<int64_t>(size)); };
  if (call.Takes<std::string>()) return count(CountCodePoints(call.Text(0)));
  if (call.Takes<Bytes>()) return count(call.Get<Bytes>(0)->data.size());
  if (call.Takes<List>()) return count(call.Items(0).size());
  return call.Takes<Map>() ? count(EntriesOf(*call.Get<Map>(0), call.meter).size()) : call.NoOverload();
}

}  // namespace

Value Add(const Call& call) {
  if (call.Takes<std::string, std::string>()) return Value::Of(call.Text(0) + call.Text(1));
  if (call.Takes<Bytes, Bytes>())
    return Value::Of(Bytes{call.Get<Bytes>(0)->data + call.Get<Bytes>(1)->data});
  if (!call.Takes<List, List>()) return Arithmetic<'+'>(call);
  List joined = call.Items(0);
  joined.insert(joined.end(), call.Items(1).begin(), call.Items(1).end());
  return Value::Of(std::move(joined));
}

std::vector<Function> Operators() {
  return {
      {"+", Add},
      {"-", Minus},
      {"*", Arithmetic<'*'>},
      {"/", Arithmetic<'/'>},
      {"%", Arithmetic<'%'>},
      {"!",
       [](const Call& call) {
         return call.Takes<bool>() ? Value::Of(!*call.Get<bool>(0)) : call.NoOverload();
       }},
      {"==", [](const Call& call) { return Equals(call.arguments[0], call.arguments[1], call.meter); }},
      {"!=",
       [](const Call& call) {
         return Value::Of(!Equals(call.arguments[0], call.arguments[1], call.meter).Is(true));
       }},
      {"<", Relation<std::is_lt>},
      {"<=", Relation<std::is_lteq>},
      {">", Relation<std::is_gt>},
      {">=", Relation<std::is_gteq>},
      {"in", IsIn},
      {"[]", Index},
      {"[?]", OptionalIndex},
      {"has()", HasField},
      {"size", SizeOf},
  };
}

}  // namespace basalt::cel
