#include "scheduler/simulator/report/summary.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "scheduler/base/text.h"
#include "scheduler/model/quantity.h"

namespace basalt::report {
namespace {

using simulator::kDidNotHappen;

Waits WaitsOf(std::vector<absl::Duration> waits) {
  if (waits.empty()) return {};
  std::ranges::sort(waits);
  return {std::accumulate(waits.begin(), waits.end(), absl::ZeroDuration()) / std::ssize(waits),
          waits[(waits.size() * 95 + 99) / 100 - 1], waits.back()};
}

simulator::ResourceHours Demand(const simulator::Scenario& scenario) {
  simulator::ResourceHours demand;
  for (const simulator::Workload& workload : scenario.workloads) {
    for (const PodInfo& pod : workload.pods) simulator::Accrue(demand, pod.shape->requests, absl::Hours(1));
  }

  return demand;
}

template <typename Key>
Waits WaitsIn(const std::map<Key, Waits>& waits, const Key& key) {
  return waits.contains(key) ? waits.at(key) : Waits();
}

// None if there is only one, or so many that they would swamp the table.
std::set<std::string> QueuesToCompare(const std::vector<Run>& runs) {
  constexpr size_t kMostQueues = 20;
  std::set<std::string> queues;
  for (const Run& run : runs) {
    for (const auto& entry : run.waits_by_queue) queues.insert(entry.first);
  }
  return queues.size() == 1 || queues.size() > kMostQueues ? std::set<std::string>() : queues;
}

}  // namespace

Run Run::Of(const simulator::Scenario& scenario, std::string conf, simulator::Outcome outcome) {
  Run run{std::move(conf), std::move(outcome)};
  std::vector<absl::Duration> waits;
  std::map<int32_t, std::vector<absl::Duration>> by_priority;
  std::map<std::string, std::vector<absl::Duration>> by_queue;
  simulator::ResourceHours used;
  simulator::ResourceHours lost;
  simulator::ResourceHours earlier;
  simulator::ResourceHours reserved;
  for (size_t i = 0; i < run.outcome.jobs.size(); ++i) {
    const simulator::JobOutcome& job = run.outcome.jobs[i];
    run.finished += job.end != kDidNotHappen ? 1 : 0;
    run.evictions += job.evictions;
    run.drains += job.drains;
    run.node_failures += job.node_failures;
    for (const auto& [resource, hours] : job.earlier) earlier[resource] += hours;
    for (const auto& [resource, hours] : job.reserved) reserved[resource] += hours;
    run.gangs += job.domains > 0 ? 1 : 0;
    run.gangs_in_fewest_domains += job.domains > 0 && job.domains == job.fewest_domains ? 1 : 0;
    run.domains += job.domains;
    for (const auto& [resource, hours] : job.used) used[resource] += hours;
    for (const auto& [resource, hours] : job.lost) lost[resource] += hours;
    if (job.first_start == kDidNotHappen) continue;
    waits.push_back(job.first_start - scenario.workloads[i].arrival);
    by_priority[job.priority].push_back(waits.back());
    by_queue[scenario.workloads[i].group.spec.queue.str()].push_back(waits.back());
  }
  run.started = static_cast<int>(waits.size());
  run.waits = WaitsOf(std::move(waits));
  for (auto& [priority, each] : by_priority) run.waits_by_priority[priority] = WaitsOf(std::move(each));

  for (auto& [queue, each] : by_queue) run.waits_by_queue[queue] = WaitsOf(std::move(each));

  simulator::ResourceHours capacity;
  simulator::Accrue(capacity, run.outcome.allocatable, run.outcome.length);
  simulator::ResourceHours shown = Demand(scenario);
  shown.insert(used.begin(), used.end());
  shown.erase("pods");
  for (const auto& [resource, hours] : shown) {
    run.lost[resource] = lost[resource];
    const double worked = used[resource] + earlier[resource];
    run.goodput[resource] = worked > 0 ? (worked - lost[resource]) / (worked + reserved[resource]) : 1;
    run.utilisation[resource] = capacity[resource] > 0 ? used[resource] / capacity[resource] : 0;
  }
  return run;
}

std::string FormatUtilisation(const Run& run, const std::string& resource) {
  if (run.outcome.length == absl::ZeroDuration()) return "-";
  return absl::StrFormat("%.1f%%", 100 * run.utilisation.at(resource));
}

Table Compare(const std::vector<Run>& runs) {
  Table table;
  const auto row = [&](std::string label, const auto& cell) {
    table.push_back({std::move(label)});
    for (const Run& run : runs) table.back().push_back(absl::StrCat(cell(run)));
  };
  row("", [](const Run& run) { return run.conf; });
  row("Simulated time", [](const Run& run) { return FormatSpan(run.outcome.length); });
  row("Jobs finished",
      [](const Run& run) { return absl::StrCat(run.finished, " of ", run.outcome.jobs.size()); });
  row("Jobs never started", [](const Run& run) { return std::ssize(run.outcome.jobs) - run.started; });
  row("Wait, mean", [](const Run& run) { return FormatSpan(run.waits.mean); });
  row("Wait, p95", [](const Run& run) { return FormatSpan(run.waits.p95); });
  row("Wait, longest", [](const Run& run) { return FormatSpan(run.waits.longest); });
  for (const std::string& queue : QueuesToCompare(runs)) {
    row("Wait, mean in queue " + queue,
        [&queue](const Run& run) { return FormatSpan(WaitsIn(run.waits_by_queue, queue).mean); });
  }
  std::set<int32_t, std::greater<>> priorities;
  for (const Run& run : runs) {
    for (const auto& entry : run.waits_by_priority) priorities.insert(entry.first);
  }
  if (priorities.size() == 1) priorities.clear();
  for (const int32_t priority : priorities) {
    row(absl::StrCat("Wait, p95 at priority ", priority),
        [priority](const Run& run) { return FormatSpan(WaitsIn(run.waits_by_priority, priority).p95); });
  }
  if (std::ranges::any_of(runs, [](const Run& run) { return run.gangs > 0; })) {
    row("Domains that a gang spans, mean", [](const Run& run) {
      return run.gangs == 0 ? "-" : absl::StrFormat("%.2f", static_cast<double>(run.domains) / run.gangs);
    });
    row("Gangs in the fewest domains",
        [](const Run& run) { return absl::StrCat(run.gangs_in_fewest_domains, " of ", run.gangs); });
  }
  row("Evictions", [](const Run& run) { return run.evictions; });
  if (std::ranges::any_of(runs, [](const Run& run) { return run.drains + run.node_failures > 0; })) {
    row("Jobs drained", [](const Run& run) { return run.drains; });
    row("Jobs on failed nodes", [](const Run& run) { return run.node_failures; });
  }
  for (const auto& entry : runs.front().lost) {
    const bool bytes = IsInBytes(entry.first);
    row(absl::StrCat("Lost work, ", entry.first, bytes ? " GiB-hours" : " hours"), [&](const Run& run) {
      return absl::StrFormat("%.2f", run.lost.at(entry.first) / (bytes ? 1 << 30 : 1));
    });
  }
  for (const auto& entry : runs.front().utilisation) {
    row("Utilisation, " + entry.first, [&](const Run& run) { return FormatUtilisation(run, entry.first); });
  }
  for (const auto& entry : runs.front().goodput) {
    row("Goodput, " + entry.first,
        [&](const Run& run) { return absl::StrFormat("%.1f%%", 100 * run.goodput.at(entry.first)); });
  }
  return table;
}

std::string FormatSpan(absl::Duration span) { return span == kDidNotHappen ? "-" : InSeconds(span); }

}  // namespace basalt::report
