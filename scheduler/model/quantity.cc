#include "scheduler/model/quantity.h"

#include <array>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "scheduler/base/text.h"

namespace basalt {
namespace {

// A suffix multiplies by 10^decimal x 1024^binary.
struct Scale {
  int64_t decimal = 0;
  int binary = 0;
};

constexpr std::array<absl::string_view, 7> kBinarySuffixes = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
constexpr std::array<absl::string_view, 10> kDecimalSuffixes = {"n", "u", "m", "",  "k",
                                                                "M", "G", "T", "P", "E"};

absl::string_view ConsumeDigits(absl::string_view& text) {
  const absl::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<Scale> ParseSuffix(absl::string_view suffix) {
  if (const auto* found = std::ranges::find(kDecimalSuffixes, suffix); found != kDecimalSuffixes.end()) {
    return Scale{.decimal = 3 * (found - kDecimalSuffixes.begin()) - 9};
  }
  if (const auto* found = std::ranges::find(kBinarySuffixes, suffix); found != kBinarySuffixes.end()) {
    return Scale{.binary = static_cast<int>(found - kBinarySuffixes.begin())};
  }
  int32_t exponent = 0;
  if (absl::ascii_tolower(suffix.front()) == 'e' && std::ranges::none_of(suffix, absl::ascii_isspace) &&
      absl::SimpleAtoi(suffix.substr(1), &exponent)) {
    return Scale{.decimal = exponent};
  }
  return std::nullopt;
}

// The digits stay decimal text until the end, so any number of them is exact.
void MultiplyBy1024(std::string& digits) {
  int carry = 0;
  for (size_t i = digits.size(); i-- > 0;) {
    carry += (digits[i] - '0') * 1024;
    digits[i] = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  if (carry > 0) digits.insert(0, absl::StrCat(carry));
}

// `digits` x 10^exponent, rounded up and saturated.
Millis RoundUp(absl::string_view digits, int64_t exponent) {
  const Millis largest = Millis(kUnlimited) * 1000;
  const int64_t whole_digits = std::ssize(digits) + std::min<int64_t>(exponent, 0);
  Millis value = 0;
  bool has_fraction = false;
  for (int64_t i = 0; i < std::ssize(digits); ++i) {
    if (i < whole_digits) {
      value = std::min(largest, value * 10 + (digits[i] - '0'));
    } else {
      has_fraction |= digits[i] != '0';
    }
  }
  for (; exponent > 0 && value != 0 && value < largest; --exponent) value *= 10;
  return std::min(largest, value + (has_fraction ? 1 : 0));
}

absl::Status Invalid(absl::string_view text, absl::string_view cause) {
  return absl::InvalidArgumentError(absl::StrCat(Quote(text), " ", cause));
}

}  // namespace

absl::StatusOr<Millis> ParseQuantity(absl::string_view text) {
  absl::string_view rest = absl::StripAsciiWhitespace(text);
  const bool negative = absl::ConsumePrefix(&rest, "-");
  if (!negative) absl::ConsumePrefix(&rest, "+");
  const absl::string_view whole = ConsumeDigits(rest);
  const absl::string_view fraction = absl::ConsumePrefix(&rest, ".") ? ConsumeDigits(rest) : "";
  const std::optional<Scale> scale = ParseSuffix(rest);
  if ((whole.empty() && fraction.empty()) || !scale) {
    return Invalid(text, "is not a quantity such as 2, 500m or 4Gi");
  }
  std::string digits = absl::StrCat(whole, fraction);
  for (int i = 0; i < scale->binary; ++i) MultiplyBy1024(digits);
  const Millis value = RoundUp(digits, scale->decimal + 3 - std::ssize(fraction));
  return negative ? -value : value;
}

Amount ToAmount(const ResourceName& name, Millis quantity) {
  const Millis units = name == ResourceName::Cpu() ? quantity : (quantity + 999) / 1000;
  return static_cast<Amount>(std::clamp<Millis>(units, 0, kUnlimited));
}

absl::StatusOr<Amount> ParseAmount(const ResourceName& name, absl::string_view text) {
  const absl::StatusOr<Millis> quantity = ParseQuantity(text);
  if (!quantity.ok()) return quantity.status();
  if (*quantity < 0) return Invalid(text, "is negative");
  return ToAmount(name, *quantity);
}

bool IsInBytes(absl::string_view resource) {
  return resource == "memory" || resource == "ephemeral-storage" ||
         absl::StartsWith(resource, "hugepages-") || absl::StartsWith(resource, "memory.deviceclass/");
}

std::string FormatAmount(const ResourceName& name, Amount amount) {
  if (name == ResourceName::Cpu()) {
    return amount % 1000 == 0 ? absl::StrCat(amount / 1000) : absl::StrCat(amount, "m");
  }
  const bool in_bytes = IsInBytes(name.view());
  size_t suffix = 0;
  for (; in_bytes && amount != 0 && amount % 1024 == 0; ++suffix) amount /= 1024;
  return absl::StrCat(amount, kBinarySuffixes[suffix]);
}

std::string FormatResources(const Resources& resources) {
  std::vector<std::string> parts;
  resources.ForEach([&](const ResourceName& name, Amount amount) {
    parts.push_back(absl::StrCat(name.view(), " ", FormatAmount(name, amount)));
  });
  std::ranges::sort(parts);
  return absl::StrJoin(parts, ", ");
}

}  // namespace basalt
