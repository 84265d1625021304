#include "scheduler/base/spelling.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace basalt {
namespace {

// Insertions, deletions, replacements and swaps of neighbours each count as one.
size_t EditDistance(const std::string& a, const std::string& b) {
  std::vector<std::vector<size_t>> distance(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) distance[i][0] = i;
  for (size_t j = 0; j <= b.size(); ++j) distance[0][j] = j;
  for (size_t i = 1; i <= a.size(); ++i) {
    for (size_t j = 1; j <= b.size(); ++j) {
      size_t& best = distance[i][j];
      best = std::min({distance[i - 1][j] + 1, distance[i][j - 1] + 1,
                       distance[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) best = std::min(best, distance[i - 2][j - 2] + 1);
    }
  }
  return distance[a.size()][b.size()];
}

}  // namespace

std::string SuggestName(absl::string_view unknown, absl::Span<const std::string> valid) {
  if (valid.empty()) return "";
  constexpr size_t kLongestName = 100;
  const std::string typed = absl::AsciiStrToLower(unknown.substr(0, kLongestName));
  const auto distance = [&typed](const std::string& name) {
    return EditDistance(typed, absl::AsciiStrToLower(name));
  };
  return absl::StrCat("; the nearest is \"", *std::ranges::min_element(valid, {}, distance), "\"");
}

}  // namespace basalt
