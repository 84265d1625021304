// Replays a GPU cluster's trace on racks of 8 nodes, with and without `network-topology-aware` and
// `consolidate`.

#include <CLI/CLI.hpp>
#include <fstream>
#include <numeric>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "scheduler/base/check.h"
#include "scheduler/simulator/simulation.h"
#include "test/bench/lost_work/study.h"

namespace basalt::bench {
namespace {

constexpr size_t kRackSize = 8;

struct Variant {
  std::string name;
  std::string conf;
  std::string wait = {};  // With one, every gang has a soft topology and waits so long for one rack.
};

// Sums over the seeds.
struct Totals {
  double gangs = 0;
  double gangs_in_fewest = 0;
  double racks = 0;
  double useful_hours = 0;
  double lost_hours = 0;
  double capacity_hours = 0;
  std::vector<double> waits;  // In minutes.
  std::vector<double> gang_waits;
};

simulator::Scenario OnRacks(const Trace& trace, uint64_t seed, const std::string& wait) {
  simulator::Scenario scenario = MakeScenario(trace, {.seed = seed, .on_request = true});
  for (size_t index = 0; index < scenario.nodes.size(); ++index)
    scenario.nodes[index].labels.Set(Symbol("network.topology.nvidia.com/leaf"),
                                     Symbol(absl::StrFormat("rack-%05d", index / kRackSize)));
  for (simulator::Workload& workload : scenario.workloads) {
    for (PodInfo& pod : workload.pods) pod.has_controller = true;
    if (wait.empty() || workload.pods.size() < 2) continue;
    workload.group.spec.topology = NetworkTopology{.hard = false};
    workload.group.spec.annotations.Set(Symbol("basalt.sh/topology-wait"), Symbol(wait));
  }
  return scenario;
}

// It ends with the last arrival, since in the long run every conf does the same work. A job that has not
// started has waited until then.
absl::StatusOr<Totals> ReplayOnRacks(const Trace& trace, const Variant& variant, uint64_t seeds) {
  const absl::Duration length = absl::Seconds(std::ranges::max(trace, {}, &TraceJob::submitted).submitted);
  Totals totals;
  for (uint64_t seed = 1; seed <= seeds; ++seed) {
    const simulator::Scenario scenario = OnRacks(trace, seed, variant.wait);
    simulator::Options options;
    options.limit = length;
    const absl::StatusOr<simulator::Outcome> outcome = simulator::Simulate(scenario, variant.conf, options);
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
      if (scenario.workloads[row].pods.size() > 1) totals.gang_waits.push_back(totals.waits.back());
    }
  }
  return totals;
}

std::vector<Variant> ListVariants(const std::vector<std::string>& waits) {
  const std::string plugin = RecommendedConf() + "- plugins: [{name: network-topology-aware}]\n";
  const std::string both = absl::StrReplaceAll(plugin, {{"allocate,", "allocate, consolidate,"}});
  std::vector<Variant> variants = {{"Neither", RecommendedConf()}, {"The plugin", plugin}, {"Both", both}};
  for (const std::string& wait : waits) {
    variants.push_back({"The plugin, and a wait of " + wait, plugin, wait});
    variants.push_back({"Both, and a wait of " + wait, both, wait});
  }
  return variants;
}

double MeanOf(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / std::max(1.0, static_cast<double>(values.size()));
}

absl::Status Compare(const std::string& file, uint64_t seeds, const std::vector<std::string>& waits) {
  std::ifstream csv(file);
  const absl::StatusOr<Trace> trace = ReadTrace(csv);
  if (!trace.ok()) return trace.status();
  absl::PrintF("%d jobs on %d nodes\n\n", trace->size(), NodesFor(*trace));
  absl::PrintF(
      "| With | Racks a gang | In the fewest | Mean wait, min | Of gangs | Useful GPU time | GPU-hours lost "
      "|\n");
  absl::PrintF("|---|---|---|---|---|---|---|\n");
  for (const Variant& variant : ListVariants(waits)) {
    const absl::StatusOr<Totals> totals = ReplayOnRacks(*trace, variant, seeds);
    if (!totals.ok()) return totals.status();
    const double gangs = std::max(1.0, totals->gangs);
    absl::PrintF("| %s | %.2f | %.0f%% | %.0f | %.0f | %.1f%% | %.0f |\n", variant.name,
                 totals->racks / gangs, 100 * totals->gangs_in_fewest / gangs, MeanOf(totals->waits),
                 MeanOf(totals->gang_waits), 100 * totals->useful_hours / totals->capacity_hours,
                 totals->lost_hours / static_cast<double>(seeds));
  }
  return absl::OkStatus();
}

}  // namespace

}  // namespace basalt::bench

int main(int argc, char** argv) {
  std::string trace;
  uint64_t seeds = 3;
  std::vector<std::string> waits = {"1h", "8h"};
  CLI::App app("Compares how gangs are spread over racks on a trace, and what keeping them together costs.");
  app.add_option("trace", trace, "CSV with submission_time, duration and num_gpu")
      ->required()
      ->check(CLI::ExistingFile);
  app.add_option("--seeds", seeds, "How many seeds to replay")
      ->check(CLI::Range(1, 10'000))
      ->capture_default_str();
  app.add_option("--waits", waits, "Values of basalt.sh/topology-wait to try")->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  const absl::Status status = basalt::bench::Compare(trace, seeds, waits);
  if (!status.ok()) absl::FPrintF(stderr, "error: %s\n", status.message());
  return status.ok() ? 0 : 1;
}
