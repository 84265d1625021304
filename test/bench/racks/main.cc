// Replays a GPU cluster's trace on racks of 8 nodes, with and without `network-topology-aware` and
// `consolidate`.

#include <CLI/CLI.hpp>
#include <fstream>
#include <future>
#include <numeric>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "scheduler/base/check.h"
#include "scheduler/simulator/simulation.h"
#include "test/bench/lost_work/study.h"

namespace basalt::bench {
namespace {

constexpr size_t kRackSize = 8;

// Sums over the seeds.
struct Totals {
  double gangs = 0;
  double gangs_in_fewest = 0;
  double racks = 0;
  double useful_hours = 0;
  double lost_hours = 0;
  double capacity_hours = 0;
  std::vector<double> waits;  // In minutes.
};

simulator::Scenario OnRacks(const Trace& trace, uint64_t seed) {
  simulator::Scenario scenario = MakeScenario(trace, {.seed = seed, .on_request = true});
  for (size_t index = 0; index < scenario.nodes.size(); ++index)
    scenario.nodes[index].labels.Set(Symbol("network.topology.nvidia.com/leaf"),
                                     Symbol(absl::StrFormat("rack-%05d", index / kRackSize)));
  for (simulator::Workload& workload : scenario.workloads) {
    for (PodInfo& pod : workload.pods) pod.has_controller = true;
  }
  return scenario;
}

// It ends with the last arrival, since in the long run every conf does the same work. A job that has not
// started has waited until then.
absl::StatusOr<Totals> ReplayOnRacks(const Trace& trace, const std::string& conf, uint64_t seeds) {
  const absl::Duration length = absl::Seconds(std::ranges::max(trace, {}, &TraceJob::submitted).submitted);
  Totals totals;
  for (uint64_t seed = 1; seed <= seeds; ++seed) {
    const simulator::Scenario scenario = OnRacks(trace, seed);
    simulator::Options options;
    options.limit = length;
    const absl::StatusOr<simulator::Outcome> outcome = simulator::Simulate(scenario, conf, options);
    if (!outcome.ok()) return outcome.status();
    for (const NodeInfo& node : scenario.nodes)
      totals.capacity_hours +=
          static_cast<double>(node.allocatable[ResourceName(kGpuName)]) * absl::ToDoubleHours(length);
    for (size_t row = 0; row < trace.size(); ++row) {
      simulator::JobOutcome job = outcome->jobs[row];
      totals.gangs += job.domains > 0 ? 1 : 0;
      totals.gangs_in_fewest += job.domains > 0 && job.domains == job.fewest_domains ? 1 : 0;
      totals.racks += job.domains;
      totals.useful_hours += job.used[kGpuName] - job.lost[kGpuName];
      totals.lost_hours += job.lost[kGpuName];
      totals.waits.push_back(
          absl::ToDoubleMinutes(std::min(job.first_start, length) - scenario.workloads[row].arrival));
    }
  }
  return totals;
}

absl::Status Compare(const std::string& file, uint64_t seeds) {
  std::ifstream csv(file);
  const absl::StatusOr<Trace> trace = ReadTrace(csv);
  if (!trace.ok()) return trace.status();
  const std::string with_plugin = RecommendedConf() + "- plugins: [{name: network-topology-aware}]\n";
  const std::vector<std::pair<const char*, std::string>> confs = {
      {"Neither", RecommendedConf()},
      {"The plugin", with_plugin},
      {"With `consolidate`", absl::StrReplaceAll(with_plugin, {{"allocate,", "allocate, consolidate,"}})}};
  std::vector<std::future<absl::StatusOr<Totals>>> runs;
  runs.reserve(confs.size());
  for (const auto& [name, conf] : confs)
    runs.push_back(std::async(std::launch::async, ReplayOnRacks, std::cref(*trace), conf, seeds));

  absl::PrintF("%d jobs on %d nodes\n\n", trace->size(), NodesFor(*trace));
  absl::PrintF(
      "| Conf | Racks a gang | In the fewest | Mean wait, min | p95 | Useful GPU time | GPU-hours lost "
      "|\n|---|---|---|---|---|---|---|\n");
  for (size_t index = 0; index < confs.size(); ++index) {
    const absl::StatusOr<Totals> totals = runs[index].get();
    if (!totals.ok()) return totals.status();
    const double gangs = std::max(1.0, totals->gangs);
    absl::PrintF(
        "| %s | %.2f | %.1f%% | %.0f | %.0f | %.2f%% | %.0f |\n", confs[index].first, totals->racks / gangs,
        100 * totals->gangs_in_fewest / gangs,
        std::reduce(totals->waits.begin(), totals->waits.end()) / static_cast<double>(totals->waits.size()),
        Percentile(totals->waits, 0.95), 100 * totals->useful_hours / totals->capacity_hours,
        totals->lost_hours / static_cast<double>(seeds));
  }
  return absl::OkStatus();
}

}  // namespace

}  // namespace basalt::bench

int main(int argc, char** argv) {
  std::string trace;
  uint64_t seeds = 3;
  CLI::App app("Compares how gangs are spread over racks on a trace, and what keeping them together costs.");
  app.add_option("trace", trace, "CSV with submission_time, duration and num_gpu")
      ->required()
      ->check(CLI::ExistingFile);
  app.add_option("--seeds", seeds, "How many seeds to replay")
      ->check(CLI::Range(1, 10'000))
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  const absl::Status status = basalt::bench::Compare(trace, seeds);
  if (!status.ok()) absl::FPrintF(stderr, "error: %s\n", status.message());
  return status.ok() ? 0 : 1;
}
