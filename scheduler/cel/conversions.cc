// Conversions between types, and optionals.

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/cel/functions.h"

namespace basalt::cel {
namespace {

// The parsers of Abseil skip spaces, and those of Go do not.
bool IsTrimmed(const std::string& text) { return absl::StripAsciiWhitespace(text).size() == text.size(); }

Value ConversionError(const Call& call) {
  return Value::Failure(absl::StrCat("cannot convert ", Quote(call.Text(0)), " to ", call.name));
}

template <typename T>
Value ToWhole(const Call& call) {
  if (T parsed = 0; call.Takes<std::string>())
    return IsTrimmed(call.Text(0)) && absl::SimpleAtoi(call.Text(0), &parsed) ? Value::Of(parsed)
                                                                              : ConversionError(call);
  if (!call.Takes<Value>() || !call.arguments[0].number()) return call.NoOverload();
  const long double number = *call.arguments[0].number();
  const bool fits = number >= static_cast<long double>(std::numeric_limits<T>::min()) &&
                    number <= static_cast<long double>(std::numeric_limits<T>::max());
  return fits ? Value::Of(static_cast<T>(number)) : Value::Failure("integer overflow");
}

Value ToDouble(const Call& call) {
  if (double parsed = 0; call.Takes<std::string>())
    return IsTrimmed(call.Text(0)) && absl::SimpleAtod(call.Text(0), &parsed) ? Value::Of(parsed)
                                                                              : ConversionError(call);
  if (!call.Takes<Value>() || !call.arguments[0].number()) return call.NoOverload();
  return Value::Of(static_cast<double>(*call.arguments[0].number()));
}

Value ToBool(const Call& call) {
  if (!call.Takes<std::string>()) return call.Takes<bool>() ? call.arguments[0] : call.NoOverload();
  const absl::StatusOr<bool> truth = ParseBool(call.Text(0));
  return truth.ok() && IsTrimmed(call.Text(0)) ? Value::Of(*truth) : ConversionError(call);
}

Value ToBytes(const Call& call) {
  if (call.Takes<std::string>()) return Value::Of(Bytes{call.Text(0)});
  return call.Takes<Bytes>() ? call.arguments[0] : call.NoOverload();
}

Value OfNonZero(const Call& call) {
  if (!call.Takes<Value>()) return call.NoOverload();
  const Value& value = call.arguments[0];
  const bool is_zero = value.is_null() || value.Is(false) || value.number() == 0 ||
                       (call.Has<std::string>(0) && call.Text(0).empty()) ||
                       (call.Has<List>(0) && call.Items(0).empty()) ||
                       (call.Has<Map>(0) && EntriesOf(*call.Get<Map>(0), call.meter).empty());
  return is_zero ? Value::Of(Optional()) : Value::Some(value);
}

Value ValueOfOptional(const Call& call) {
  if (!call.Takes<Optional>()) return call.NoOverload();
  const auto& value = call.Get<Optional>(0)->value;
  return value ? *value : Value::Failure("the optional has no value");
}

}  // namespace

Value ToText(const Value& value) {
  if (value.As<std::string>() != nullptr) return value;
  if (const auto* bytes = value.As<Bytes>()) return Value::Of(bytes->data);
  if (const auto* truth = value.As<bool>()) return Value::Of(std::string(*truth ? "true" : "false"));
  if (const auto* whole = value.As<int64_t>()) return Value::Of(absl::StrCat(*whole));
  if (const auto* whole = value.As<uint64_t>()) return Value::Of(absl::StrCat(*whole));
  const auto* real = value.As<double>();
  if (real == nullptr)
    return Value::Failure(absl::StrCat("no such overload: string(", value.type_name(), ")"));
  // As Go's %g does.
  const bool is_plain = *real == 0 || (std::abs(*real) >= 1e-4 && std::abs(*real) < 1e21);
  std::array<char, 40> text{};
  return Value::Of(std::string(
      text.data(), std::to_chars(text.begin(), text.end(), *real,
                                 is_plain ? std::chars_format::fixed : std::chars_format::scientific)
                       .ptr));
}

std::vector<Function> Conversions() {
  return {
      {"int", ToWhole<int64_t>},
      {"uint", ToWhole<uint64_t>},
      {"double", ToDouble},
      {"bool", ToBool},
      {"bytes", ToBytes},
      {"string",
       [](const Call& call) { return call.Takes<Value>() ? ToText(call.arguments[0]) : call.NoOverload(); }},
      {"dyn", [](const Call& call) { return call.Takes<Value>() ? call.arguments[0] : call.NoOverload(); }},
      {"optional.of",
       [](const Call& call) {
         return call.Takes<Value>() ? Value::Some(call.arguments[0]) : call.NoOverload();
       }},
      {"optional.ofNonZeroValue", OfNonZero},
      {"optional.none",
       [](const Call& call) { return call.arguments.empty() ? Value::Of(Optional()) : call.NoOverload(); }},
      {"hasValue",
       [](const Call& call) {
         return call.Takes<Optional>() ? Value::Of(call.Get<Optional>(0)->value != nullptr)
                                       : call.NoOverload();
       }},
      {"value", ValueOfOptional},
  };
}

}  // namespace basalt::cel
