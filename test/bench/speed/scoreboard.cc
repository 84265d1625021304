#include "test/bench/speed/scoreboard.h"

#include <algorithm>
#include <cmath>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace basalt::bench {

std::string Figure(double value) {
  if (value == 0 || !std::isfinite(value)) return absl::StrFormat("%g", value);
  const int decimals = std::clamp(2 - static_cast<int>(std::floor(std::log10(std::abs(value)))), 0, 3);
  return absl::StrFormat("%.*f", decimals, value);
}

void Scoreboard::Record(const std::string& measure, const std::string& who, double figure) {
  std::cerr << absl::StreamFormat("%-62s %-15s %s\n", measure, who, Figure(figure));
  if (std::ranges::count(measures_, measure) == 0) measures_.push_back(measure);
  std::vector<double>& figures = figures_[{measure, who}];
  figures.insert(std::ranges::upper_bound(figures, figure), figure);
}

std::optional<double> Scoreboard::Median(const std::string& measure, const std::string& who) const {
  const auto found = figures_.find({measure, who});
  if (found == figures_.end()) return std::nullopt;
  const std::vector<double>& figures = found->second;
  return (figures[(figures.size() - 1) / 2] + figures[figures.size() / 2]) / 2;
}

std::string Scoreboard::Table(const std::vector<std::string>& columns) const {
  std::string head = "| Median (range) |";
  std::string rule = "|---|";
  for (const std::string& who : columns) {
    absl::StrAppend(&head, " ", who, " |");
    rule += "---|";
  }
  std::string rows;
  for (const std::string& measure : measures_) {
    if (std::ranges::none_of(columns, [&](const auto& who) { return Median(measure, who).has_value(); }))
      continue;
    absl::StrAppend(&rows, "| ", measure, " |");
    for (const std::string& who : columns) {
      if (const std::optional<double> median = Median(measure, who)) {
        const std::string least = Figure(figures_.at({measure, who}).front());
        const std::string most = Figure(figures_.at({measure, who}).back());
        absl::StrAppend(&rows, " ", Figure(*median),
                        least == most ? "" : absl::StrCat(" (", least, "-", most, ")"));
      }
      rows += " |";
    }
    rows += "\n";
  }
  return rows.empty() ? "" : absl::StrCat(head, "\n", rule, "\n", rows, "\n");
}

}  // namespace basalt::bench
