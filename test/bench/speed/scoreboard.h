#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace basalt::bench {

// Every round's figure for each measure and contestant.
class Scoreboard {
 public:
  // Also says so on standard error, since a run is long.
  void Record(const std::string& measure, const std::string& who, double figure);

  std::optional<double> Median(const std::string& measure, const std::string& who) const;

  // A Markdown table of the medians and ranges, for the measures that any of these took part in.
  std::string Table(const std::vector<std::string>& columns) const;

 private:
  std::vector<std::string> measures_;                                           // As first recorded.
  std::map<std::pair<std::string, std::string>, std::vector<double>> figures_;  // Each list is sorted.
};

// To three digits, with no exponent.
std::string Figure(double value);

}  // namespace basalt::bench
