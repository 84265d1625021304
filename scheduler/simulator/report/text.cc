#include "absl/strings/str_cat.h"
#include "scheduler/base/escape.h"
#include "scheduler/base/table.h"
#include "scheduler/simulator/report/formats.h"

namespace basalt::report {
namespace {

std::string Align(const Table& table) {
  std::vector<std::vector<TableCell>> rows;
  for (const std::vector<std::string>& texts : table) {
    std::vector<TableCell>& row = rows.emplace_back();
    for (const std::string& text : texts) row.push_back({text});
  }
  return FormatTable(rows, Alignment::kRight);
}

Table JobTable(const simulator::Scenario& scenario, const Run& run) {
  Table table = {{"Job", "Priority", "Pods", "Arrival", "Wait", "End", "Evictions", "Lost pod time"}};
  if (run.gangs > 0) table.front().emplace_back("Domains");
  for (size_t i = 0; i < scenario.workloads.size(); ++i) {
    const simulator::Workload& workload = scenario.workloads[i];
    const simulator::JobOutcome& job = run.outcome.jobs[i];
    // Rounded, since hours are not exact.
    const absl::Duration lost =
        absl::Hours(job.lost.contains("pods") ? job.lost.at("pods") : 0) + absl::Milliseconds(1);
    table.push_back({workload.group.key.str(), absl::StrCat(job.priority), absl::StrCat(workload.pods.size()),
                     FormatSpan(workload.arrival), FormatSpan(job.first_start - workload.arrival),
                     FormatSpan(job.end), absl::StrCat(job.evictions), FormatSpan(lost)});
    if (run.gangs > 0) table.back().push_back(job.domains > 0 ? absl::StrCat(job.domains) : "-");
  }
  return table;
}

std::string LeftWaiting(const simulator::Scenario& scenario, const Run& run, size_t most) {
  std::string text;
  size_t count = 0;
  for (size_t i = 0; i < scenario.workloads.size(); ++i) {
    const std::string& why = run.outcome.jobs[i].why_waiting;
    if (!why.empty() && ++count <= most)
      absl::StrAppend(&text, "  ", EscapeControls(scenario.workloads[i].group.key.str() + ": " + why), "\n");
  }
  if (count > most) absl::StrAppend(&text, "  and ", count - most, " more; --jobs lists them\n");
  return count == 0
             ? ""
             : absl::StrCat("\nStill waiting at the end, under ", EscapeControls(run.conf), ":\n", text);
}

}  // namespace

std::string AsText(const simulator::Scenario& scenario, const std::vector<Run>& runs, bool every_job) {
  std::string text = Align(Compare(runs));
  for (const Run& run : runs) {
    if (every_job)
      absl::StrAppend(&text, "\nUnder ", EscapeControls(run.conf), ":\n", Align(JobTable(scenario, run)));
    text += LeftWaiting(scenario, run, every_job ? scenario.workloads.size() : 10);
  }
  return text;
}

}  // namespace basalt::report
