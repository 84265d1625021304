// The method `format` of strings, for arguments that are no lists or maps.

#include <bitset>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "scheduler/cel/functions.h"

namespace basalt::cel {
namespace {

constexpr int kMostDecimals = 100;

std::optional<std::string> FormatWhole(char verb, absl::int128 number) {
  const auto size = static_cast<uint64_t>(number < 0 ? -number : number);
  const std::string sign = number < 0 ? "-" : "";
  if (verb == 'd') return absl::StrCat(sign, size);
  if (verb == 'o') return absl::StrFormat("%s%o", sign, size);
  if (verb == 'x') return absl::StrFormat("%s%x", sign, size);
  if (verb != 'b') return std::nullopt;
  const std::string bits = std::bitset<64>(size).to_string();
  return sign + bits.substr(std::min(bits.find('1'), bits.size() - 1));
}

std::optional<std::string> FormatOne(char verb, int decimals, const Value& value) {
  if (verb == 'X') {
    const std::optional<std::string> lower = FormatOne('x', decimals, value);
    return lower ? std::optional(absl::AsciiStrToUpper(*lower)) : std::nullopt;
  }
  const Value text = value.is_null() ? Value::Of(std::string("null")) : ToText(value);
  if (text.failed()) return std::nullopt;
  if (verb == 's') return *text.As<std::string>();
  if (const auto* whole = value.As<int64_t>()) return FormatWhole(verb, *whole);
  if (const auto* whole = value.As<uint64_t>()) return FormatWhole(verb, *whole);
  if (const auto* truth = value.As<bool>())
    return verb == 'b' ? FormatWhole(verb, *truth ? 1 : 0) : std::nullopt;
  const auto* real = value.As<double>();
  if (real != nullptr && verb == 'f') return absl::StrFormat("%.*f", decimals, *real);
  if (real != nullptr && verb == 'e') return absl::StrFormat("%.*e", decimals, *real);
  if (real == nullptr && verb == 'x') return absl::BytesToHexString(*text.As<std::string>());
  return std::nullopt;
}

}  // namespace

Value FormatText(const Call& call) {
  if (!call.Takes<std::string, List>()) return call.NoOverload();
  std::string result;
  auto next = call.Items(1).begin();
  for (absl::string_view rest = call.Text(0); !rest.empty(); rest.remove_prefix(1)) {
    if (!absl::ConsumePrefix(&rest, "%") || (!rest.empty() && rest[0] == '%')) {
      result += rest[0];
      continue;
    }
    int decimals = 6;
    if (absl::ConsumePrefix(&rest, ".")) {
      const absl::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
      rest.remove_prefix(digits.size());
      if (!absl::SimpleAtoi(digits, &decimals) || decimals > kMostDecimals) rest = {};
    }
    const std::optional<std::string> part =
        rest.empty() || next == call.Items(1).end() ? std::nullopt : FormatOne(rest[0], decimals, *next++);
    if (!part || !call.meter.Spend(part->size()))
      return Value::Failure("format: a clause does not suit its argument");
    result += *part;
  }
  return Value::Of(std::move(result));
}

}  // namespace basalt::cel
