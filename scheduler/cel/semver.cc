#include "scheduler/cel/semver.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace basalt::cel {
namespace {

bool IsDigits(absl::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}
bool HasLeadingZero(absl::string_view text) { return IsDigits(text) && text.size() > 1 && text[0] == '0'; }

// Removes `separator` and the identifiers after it from `text`. False if one is malformed.
bool CutIdentifiers(absl::string_view& text, char separator, std::vector<std::string>& identifiers) {
  const size_t start = text.find(separator);
  if (start == absl::string_view::npos) return true;
  identifiers = absl::StrSplit(text.substr(start + 1), '.');
  text = text.substr(0, start);
  return std::ranges::all_of(identifiers, [](const std::string& each) {
    return !each.empty() &&
           std::ranges::all_of(each, [](char c) { return absl::ascii_isalnum(c) || c == '-'; });
  });
}

std::strong_ordering CompareIdentifiers(const std::string& a, const std::string& b) {
  if (IsDigits(a) != IsDigits(b)) return IsDigits(b) <=> IsDigits(a);
  return IsDigits(a) && a.size() != b.size() ? a.size() <=> b.size() : a <=> b;
}

}  // namespace

std::optional<Semver> Semver::Parse(absl::string_view text, bool normalise) {
  if (normalise) absl::ConsumePrefix(&text, "v");
  Semver version;
  std::vector<std::string> build;
  if (!CutIdentifiers(text, '+', build) || !CutIdentifiers(text, '-', version.pre_release) ||
      std::ranges::any_of(version.pre_release, HasLeadingZero))
    return std::nullopt;
  const std::vector<absl::string_view> parts = absl::StrSplit(text, '.');
  const bool may_be_short = normalise && build.empty() && version.pre_release.empty();
  if (parts.size() > 3 || (parts.size() < 3 && !may_be_short)) return std::nullopt;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!IsDigits(parts[i]) || (!normalise && HasLeadingZero(parts[i])) ||
        !absl::SimpleAtoi(parts[i], &version.numbers.at(i)))
      return std::nullopt;
  }
  return version;
}

std::strong_ordering Semver::operator<=>(const Semver& other) const {
  if (numbers != other.numbers) return numbers <=> other.numbers;
  if (pre_release.empty() || other.pre_release.empty())
    return pre_release.empty() <=> other.pre_release.empty();
  return std::lexicographical_compare_three_way(pre_release.begin(), pre_release.end(),
                                                other.pre_release.begin(), other.pre_release.end(),
                                                CompareIdentifiers);
}

}  // namespace basalt::cel
