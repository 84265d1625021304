// bench-speed: Basalt against kube-scheduler, a bare client and perhaps Volcano. docs/internals/benchmarks.md
// has the method.

#include <CLI/CLI.hpp>
#include <fstream>
#include <iostream>
#include <set>

#include "test/bench/speed/contestant.h"
#include "test/bench/speed/measures.h"
#include "test/bench/speed/report.h"
#include "test/bench/speed/trials.h"

namespace basalt::bench {
namespace {

void RunTrials(const std::set<std::string>& trials, const Settings& settings, Scoreboard& board) {
  const auto wanted = [&trials](const char* trial) { return trials.contains(trial); };
  if (wanted("growth")) MeasureGrowth(settings, board);
  if (wanted("churn")) MeasureChurn(settings, board);
  if (wanted("busy")) MeasureBusyDay(settings, board);
  if (wanted("racks")) MeasureRacks(settings, board);
  if (wanted("devices")) RaceWithDevices(settings, board);
  if (wanted("contention")) RaceUnderContention(settings, board);
  if (wanted("estimates")) MeasureEstimates(settings, board);
  if (wanted("sessions")) CompareDeciding(nullptr, settings, board);

  const bool needs_residents = wanted("large") || wanted("giants") || wanted("deciding");
  if (!wanted("backlog") && !needs_residents) return;
  BenchCluster cluster;
  if (!settings.volcano.empty()) PrepareForVolcano(cluster.control_plane());
  if (wanted("backlog")) RaceOnBacklog(cluster, settings, board);
  if (needs_residents) PopulateLargeCluster(cluster, settings);
  if (wanted("large")) RaceOnLargeCluster(cluster, settings, board);
  if (wanted("deciding")) CompareDeciding(&cluster, settings, board);
  if (wanted("giants")) RaceBehindGiants(cluster, settings, board);
}

}  // namespace
}  // namespace basalt::bench

int main(int argc, char** argv) {
  namespace bench = basalt::bench;
  bench::Settings settings{.contestants = {bench::kBasalt, bench::kBare, bench::kKube}};
  std::set<std::string> trials = {"backlog",    "large", "deciding", "giants",  "growth",   "churn",
                                  "contention", "busy",  "racks",    "devices", "estimates"};
  std::set<std::string> known = trials;
  known.insert("sessions");
  std::string plot;

  CLI::App app("Measures Basalt's speed and memory beside its peers'. Run nothing else meanwhile.");
  app.add_option("trials", trials, "Which to run; `sessions` is `deciding` without a peer")
      ->check(CLI::IsMember(known))
      ->capture_default_str();
  app.add_option("--rounds", settings.rounds, "How often each runs")
      ->check(CLI::Range(1, 100))
      ->capture_default_str();
  app.add_option("--percent", settings.percent, "Of the full sizes")
      ->check(CLI::Range(5, 100))
      ->capture_default_str();
  app.add_option("--volcano", settings.volcano, "A vc-scheduler binary to race too")
      ->check(CLI::ExistingFile);
  bool alone = false;
  app.add_flag("--alone", alone, "Race no peer, as when profiling")->excludes("--volcano");
  app.add_option("--plot", plot, "Where to write a chart, as SVG");
  CLI11_PARSE(app, argc, argv);
  if (alone) settings.contestants = {bench::kBasalt};
  if (!settings.volcano.empty()) settings.contestants.emplace_back(bench::kVolcano);

  bench::Scoreboard board;
  try {
    bench::RunTrials(trials, settings, board);
  } catch (const std::runtime_error& error) {
    std::cerr << "bench-speed: " << error.what() << "\n";
    return 1;
  }
  std::cout << board.Table(settings.contestants) << board.Table({bench::kSmall, bench::kTenfold})
            << board.Table({bench::kGangOfFifty, bench::kLongest, bench::kFirst})
            << board.Table({bench::kWithoutTopology, bench::kWithTopology})
            << bench::CompareWithTargets(board);
  if (!plot.empty() && !(std::ofstream(plot) << bench::PlotLead(board) << std::flush)) {
    std::cerr << "bench-speed: cannot write " << plot << "\n";
    return 1;
  }
  return 0;
}
