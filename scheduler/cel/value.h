#pragma once

// The values of the Common Expression Language. Copies share their strings, lists and maps.

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "scheduler/cel/semver.h"
#include "scheduler/model/quantity.h"

namespace basalt::cel {

class Value;
struct Map;
using List = std::vector<Value>;

// It is a value, since `error || true` is true.
struct Error {
  std::string message;
};
struct Bytes {
  std::string data;
};
struct Quantity {
  Millis millis;
};
struct Optional {
  std::shared_ptr<const Value> value;
};

class Value {
 public:
  Value() = default;  // null

  // `T` is bool, int64_t, uint64_t, double, std::string, List, Map, Semver or one of the structs above.
  template <typename T>
  static Value Of(T content) {
    Value value;
    value.content_.emplace<Stored<T>>(Store(std::move(content)));
    return value;
  }
  static Value Failure(std::string message) { return Of(Error{std::move(message)}); }
  static Value Some(Value value) { return Of(Optional{std::make_shared<const Value>(std::move(value))}); }

  // Null if it has another type.
  template <typename T>
  const T* As() const {
    const auto* stored = std::get_if<Stored<T>>(&content_);
    if constexpr (std::is_arithmetic_v<T>) {
      return stored;
    } else {
      return stored != nullptr ? stored->get() : nullptr;
    }
  }
  bool failed() const { return As<Error>() != nullptr; }
  bool Is(bool truth) const { return As<bool>() != nullptr && *As<bool>() == truth; }
  bool is_null() const { return content_.index() == 0; }
  bool HasTypeOf(const Value& other) const { return content_.index() == other.content_.index(); }
  const char* type_name() const;
  // Of an int, a uint or a double.
  std::optional<long double> number() const;

 private:
  template <typename T>
  using Stored = std::conditional_t<std::is_arithmetic_v<T>, T, std::shared_ptr<const T>>;

  template <typename T>
  static Stored<T> Store(T content) {
    if constexpr (std::is_arithmetic_v<T>) {
      return content;
    } else {
      return std::make_shared<const T>(std::move(content));
    }
  }

  std::variant<std::monostate, bool, int64_t, uint64_t, double, Stored<std::string>, Stored<Bytes>,
               Stored<List>, Stored<Map>, Stored<Quantity>, Stored<Semver>, Stored<Optional>, Stored<Error>>
      content_;
};

struct Map {
  std::vector<std::pair<Value, Value>> entries;
  // What a key that is absent reads as, though `in` still says that it is absent.
  std::optional<Value> fallback;
  bool is_input = false;  // Its reads go into `Meter::reads`.
};

// What one evaluation has spent, and which keys of its input it has looked at.
struct Meter {
  struct Reads {
    std::vector<std::string> keys;
    bool all = false;
  };

  // False once the steps have run out.
  bool Spend(size_t steps) { return (steps_left -= static_cast<int64_t>(steps)) >= 0; }
  bool exhausted() const { return steps_left < 0; }

  int64_t steps_left = 0;
  Reads reads;
};

// As `==`, so it is an error to compare a quantity or a version with another type.
Value Equals(const Value& a, const Value& b, Meter& meter);
// As `<`. Nothing if the types have no order.
std::optional<std::partial_ordering> Compare(const Value& a, const Value& b);

// Null if the key is absent.
const Value* Find(const Map& map, const Value& key, Meter& meter);
const std::vector<std::pair<Value, Value>>& EntriesOf(const Map& map, Meter& meter);
bool Contains(const List& list, const Value& item, Meter& meter);

}  // namespace basalt::cel
