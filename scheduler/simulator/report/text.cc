#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "scheduler/simulator/report/formats.h"

namespace basalt::report {
namespace {

// The first column to the left, the others to the right.
std::string Align(const Table& table) {
  std::vector<size_t> widths(table.front().size());
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      text += i == 0 ? row[i] + padding : absl::StrCat("   ", padding, row[i]);
    }
    text += '\n';
  }
  return text;
}

Table JobTable(const simulator::Scenario& scenario, const Run& run) {
  Table table = {{"Job", "Priority", "Pods", "Arrival", "Wait", "End", "Evictions", "Lost pod time"}};
  for (size_t i = 0; i < scenario.workloads.size(); ++i) {
    const simulator::Workload& workload = scenario.workloads[i];
    const simulator::JobOutcome& job = run.outcome.jobs[i];
    // Rounded, since hours are not exact.
    const absl::Duration lost =
        absl::Hours(job.lost.contains("pods") ? job.lost.at("pods") : 0) + absl::Milliseconds(1);
    table.push_back({workload.group.key.str(), absl::StrCat(job.priority), absl::StrCat(workload.pods.size()),
                     FormatSpan(workload.arrival), FormatSpan(job.first_start - workload.arrival),
                     FormatSpan(job.end), absl::StrCat(job.evictions), FormatSpan(lost)});
  }
  return table;
}

std::string LeftWaiting(const simulator::Scenario& scenario, const Run& run, size_t most) {
  std::string text;
  size_t count = 0;
  for (size_t i = 0; i < scenario.workloads.size(); ++i) {
    const std::string& why = run.outcome.jobs[i].why_waiting;
    if (!why.empty() && ++count <= most)
      absl::StrAppend(&text, "  ", scenario.workloads[i].group.key.str(), ": ", why, "\n");
  }
  if (count > most) absl::StrAppend(&text, "  and ", count - most, " more; --jobs lists them\n");
  return count == 0 ? "" : absl::StrCat("\nStill waiting at the end, under ", run.conf, ":\n", text);
}

}  // namespace

std::string AsText(const simulator::Scenario& scenario, const std::vector<Run>& runs, bool every_job) {
  std::string text = Align(Compare(runs));
  for (const Run& run : runs) {
    if (every_job) absl::StrAppend(&text, "\nUnder ", run.conf, ":\n", Align(JobTable(scenario, run)));
    text += LeftWaiting(scenario, run, every_job ? scenario.workloads.size() : 10);
  }
  // A name must not steer the terminal.
  std::ranges::replace_if(text, [](char c) { return absl::ascii_iscntrl(c) && c != '\n'; }, '?');
  return text;
}

}  // namespace basalt::report
