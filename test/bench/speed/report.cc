#include "test/bench/speed/report.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "test/bench/speed/contestant.h"
#include "test/bench/speed/measures.h"

namespace basalt::bench {
namespace {

// A bound on the figure of `who` divided by that of `peer`.
struct Target {
  std::optional<double> Ratio(const Scoreboard& board) const {
    const std::optional<double> own = board.Median(measure, who);
    const std::optional<double> other = board.Median(measure, peer);
    return own && other ? std::optional(*own / *other) : std::nullopt;
  }

  const char* measure;
  const char* who;
  const char* peer;
  bool at_least;
  double bound;
};

constexpr bool kAtLeast = true;
constexpr bool kAtMost = false;

constexpr Target kTargets[] = {
    {kBacklogRate, kBasalt, kBare, kAtLeast, 0.85},
    {kBacklogRate, kBasalt, kKube, kAtLeast, 2.5},
    {kBacklogRate, kBasalt, kVolcano, kAtLeast, 1},
    {kBacklogCpu, kBasalt, kBare, kAtMost, 1.3},
    {kBacklogCpu, kKube, kBasalt, kAtLeast, 4},
    {kBacklogMemory, kKube, kBasalt, kAtLeast, 2},
    {kBacklogMemory, kVolcano, kBasalt, kAtLeast, 1},
    {kLargeTime, kBasalt, kBare, kAtMost, 1.3},
    {kLargeTime, kKube, kBasalt, kAtLeast, 1},
    {kLargeMemory, kKube, kBasalt, kAtLeast, 5},
    {kOnePod, kBasalt, kKube, kAtMost, 1.5},
    {kOnePodBehind, kBasalt, kKube, kAtMost, 1.5},
    {kDecideGangs, kKube, kBasalt, kAtLeast, 100},
    {kDecideDiffering, kKube, kBasalt, kAtLeast, 20},
    {kDecideAntiAffinity, kKube, kBasalt, kAtLeast, 20},
    {kDecideSpread, kKube, kBasalt, kAtLeast, 20},
    {kDecideSoftSpread, kKube, kBasalt, kAtLeast, 20},
    {kVictims, kKube, kBasalt, kAtLeast, 200},
    {kContendedEvictions, kKube, kBasalt, kAtLeast, 2},
    {kContendedEvictions, kVolcano, kBasalt, kAtLeast, 2},
    {kContendedEvictions, kBasalt, kBare, kAtMost, 1.3},
    {kSmallPodSlowdown, kDuring, kBefore, kAtMost, 5},
    {kSmallPodBesideEstimates, kDuring, kBefore, kAtMost, 1.5},
    {kSmallPodBesideConsoles, kDuring, kBefore, kAtMost, 1.5},
    {kClaimsBound, kKube, kBasalt, kAtLeast, 5},
    {kClaimsBound, kBasalt, kBare, kAtMost, 1.2},
    {kDecideClaims, kKube, kBasalt, kAtLeast, 100},
    {kBusyDaySession, kLongest, kGangOfFifty, kAtMost, 100},
    {kRackedGang, kWithTopology, kWithoutTopology, kAtMost, 5},
    {kRackedFirstBind, kVolcano, kBasalt, kAtLeast, 100},
    {kRackedGangGrowth, kTenfold, kSmall, kAtMost, 12},
    {kFillTime, kTenfold, kSmall, kAtMost, 12},
    {kFillMemory, kTenfold, kSmall, kAtMost, 12},
    {kAfterNewPod, kTenfold, kSmall, kAtMost, 2},
    {kAfterEndedPod, kTenfold, kSmall, kAtMost, 2},
    {kAfterFreedGpus, kTenfold, kSmall, kAtMost, 2},
    {kChurnMemory, kTenfold, kSmall, kAtMost, 1.1},
    {kChurnNames, kTenfold, kSmall, kAtMost, 1.1},
};

// The chart, in pixels. Its axis is logarithmic, and 1 is at `kParity`.
constexpr int kWidth = 760;
constexpr int kRowHeight = 26;
constexpr int kTop = 44;
constexpr int kParity = 290;
constexpr int kDecade = 140;

double PositionOf(double lead) { return kParity + (kDecade * std::log10(lead)); }

}  // namespace

std::string CompareWithTargets(const Scoreboard& board) {
  std::string table = "| Measure | Of | Ratio | Target | Met |\n|---|---|---|---|---|\n";
  for (const Target& target : kTargets) {
    const std::optional<double> ratio = target.Ratio(board);
    if (!ratio) continue;
    const bool met = target.at_least ? *ratio >= target.bound : *ratio <= target.bound;
    absl::StrAppend(&table, "| ", target.measure, " | ", target.who, " / ", target.peer, " | ",
                    Figure(*ratio), target.at_least ? " | at least " : " | at most ", target.bound,
                    met ? " | yes |\n" : " | **no** |\n");
  }
  return table;
}

std::string PlotLead(const Scoreboard& board) {
  std::string bars;
  int y = kTop;
  for (const Target& target : kTargets) {
    const std::optional<double> ratio = target.Ratio(board);
    if (!ratio || (absl::string_view(target.who) != kKube && absl::string_view(target.peer) != kKube))
      continue;
    const double lead = target.at_least ? *ratio : 1 / *ratio;
    const double end = PositionOf(lead);
    absl::StrAppendFormat(&bars,
                          R"(<text x="%d" y="%d" text-anchor="end">%s</text>)"
                          R"(<rect x="%.0f" y="%d" width="%.0f" height="16" fill="#3a6ea5"/>)"
                          R"(<text x="%.0f" y="%d">%s×</text>)"
                          "\n",
                          kParity - 20, y + 13, target.measure, std::min<double>(end, kParity), y,
                          std::abs(end - kParity), std::max<double>(end, kParity) + 5, y + 13, Figure(lead));
    y += kRowHeight;
  }
  std::string axis;
  for (const int lead : {1, 10, 100, 1000}) {
    absl::StrAppendFormat(&axis,
                          R"(<path d="M%1$.0f %2$dV%3$d" stroke="#ccc"/>)"
                          R"(<text x="%1$.0f" y="%4$d" text-anchor="middle" fill="#555">%5$d×</text>)"
                          "\n",
                          PositionOf(lead), kTop - 6, y, y + 16, lead);
  }
  return absl::StrFormat(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">)"
      R"(<rect width="100%%" height="100%%" fill="#fff"/>)"
      R"(<text x="12" y="24" font-size="15">How many times better than kube-scheduler Basalt does</text>)"
      "\n%s%s</svg>\n",
      kWidth, y + 28, axis, bars);
}

}  // namespace basalt::bench
