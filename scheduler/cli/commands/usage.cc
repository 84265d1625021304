#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "scheduler/base/escape.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands/commands.h"
#include "scheduler/cli/commands/connection.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/cli/commands/usage_report.h"
#include "scheduler/model/quantity.h"

// basalt usage
namespace basalt::commands {
namespace {

Json UsageAsJson(const UsageReport& report) {
  const auto encode = [](const ResourceAmounts& amounts) {
    Json hours = Json::Object();
    for (const auto& [resource, amount] : amounts) hours.Set(resource, Json(amount));
    return hours;
  };
  Json items = Json::Array();
  for (const auto& [name, account] : report.accounts)
    items.Append(
        Json::Object({{"name", name}, {"hours", encode(account.used)}, {"lostHours", encode(account.lost)}}));
  return Json::Object({{"since", basalt::FormatTime(report.since)}, {"items", items}});
}

// A spreadsheet would run a cell that begins like a formula.
std::string CsvCell(absl::string_view text) {
  std::string cell = EscapeControls(text);
  if (const size_t first = cell.find_first_not_of(' ');
      first != std::string::npos && absl::StrContains("=+-@", cell[first]))
    cell.insert(0, "'");
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  return absl::StrCat("\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
}

double AmountIn(const ResourceAmounts& amounts, const std::string& resource) {
  return amounts.contains(resource) ? amounts.at(resource) : 0;
}

std::string UsageAsCsv(const UsageReport& report, const std::string& by) {
  std::string text = by + ",resource,hours,lostHours\n";
  for (const auto& [name, account] : report.accounts) {
    for (const auto& [resource, hours] : account.used)
      absl::StrAppendFormat(&text, "%s,%s,%.6f,%.6f\n", CsvCell(name), CsvCell(resource), hours,
                            AmountIn(account.lost, resource));
  }
  return text;
}

absl::Status PrintUsageTable(const UsageReport& report, const std::string& by) {
  std::vector<Row> rows = {{absl::AsciiStrToUpper(by), "RESOURCE", "HOURS", "LOST"}};
  for (const auto& [name, account] : report.accounts) {
    for (const auto& [resource, hours] : account.used) {
      const double unit = IsInBytes(resource) ? 1 << 30 : 1;
      rows.push_back({name, resource + (IsInBytes(resource) ? " (GiB)" : ""),
                      absl::StrFormat("%.2f", hours / unit),
                      absl::StrFormat("%.2f", AmountIn(account.lost, resource) / unit)});
    }
  }
  Page page;
  page.Table(rows);
  return page.Print();
}

}  // namespace

absl::Status ShowUsage(const Options& options, const UsageQuery& query) {
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  const absl::StatusOr<UsageReport> report = ReadUsage(*cluster, query, absl::Now());
  if (!report.ok()) return report.status();
  if (report->written == kNever) {
    Remark(absl::StrCat(
        "There are no accounts in namespace ", query.ns,
        " yet. Basalt writes them a minute after the first pod runs; --system-namespace names another."));
  }
  if (options.structured()) return PrintObject(options, UsageAsJson(*report).view());
  if (options.output == "csv") return Print(UsageAsCsv(*report, query.by));
  if (report->written == kNever) return absl::OkStatus();
  Remark(absl::StrCat("Since ", basalt::FormatTime(report->since), "; the last change was written at ",
                      basalt::FormatTime(report->written), "."));
  return PrintUsageTable(*report, query.by);
}

}  // namespace basalt::commands
