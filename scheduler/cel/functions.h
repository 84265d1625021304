#pragma once

// The operators and functions that evaluate all their arguments, as against macros.

#include <vector>

#include "absl/types/span.h"
#include "scheduler/cel/value.h"

namespace basalt::cel {

// A method's receiver is its first argument. No argument is an error.
struct Call {
  // Null if the argument is absent or has another type.
  template <typename T>
  const T* Get(size_t index) const {
    return index < arguments.size() ? arguments[index].As<T>() : nullptr;
  }
  // Whether the arguments have exactly these types. `Value` stands for any.
  template <typename... T>
  bool Takes() const {
    size_t index = 0;
    return arguments.size() == sizeof...(T) && (Has<T>(index++) && ...);
  }
  template <typename T>
  bool Has(size_t index) const {
    if constexpr (std::is_same_v<T, Value>) {
      return true;
    } else {
      return Get<T>(index) != nullptr;
    }
  }
  const std::string& Text(size_t index) const { return *Get<std::string>(index); }
  int64_t Int(size_t index) const { return *Get<int64_t>(index); }
  const List& Items(size_t index) const { return *Get<List>(index); }

  Value NoOverload() const;

  absl::string_view name;
  absl::Span<const Value> arguments;
  Meter& meter;
};

struct Function {
  absl::string_view name;
  Value (*call)(const Call&) = nullptr;
};

// Null when unknown.
const Function* FindFunction(absl::string_view name);

// The libraries, one to a file.
std::vector<Function> Operators();
std::vector<Function> Conversions();
std::vector<Function> StringFunctions();
std::vector<Function> ListFunctions();
std::vector<Function> KubernetesFunctions();

// What several of them share.
Value Add(const Call& call);
Value ToText(const Value& value);     // As `string`.
Value FormatText(const Call& call);   // As `format`.
Value IndexInList(const Call& call);  // As `indexOf` or `lastIndexOf`.
Value SortByKeys(const List& items, const List& keys, Meter& meter);
size_t CountCodePoints(absl::string_view text);

}  // namespace basalt::cel
