// basalt node list

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/cli/commands/explanation_text.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/cli/commands/scheduler_client.h"

namespace basalt::commands {
namespace {

using NodeView = v1::Overview::Node;

struct GpuTotals {
  void Add(const NodeView& node) {
    ++nodes;
    gpus += node.gpus();
    used += node.used();
    reserved += node.reserved();
    unavailable += node.unavailable();
    free += node.free();
    stranded += node.stranded();
    cpus += node.cpus();
    used_cpus += node.used_cpus();
  }

  static Row Headings(Row row) {
    row.insert(row.end(),
               {"GPUS(USED/TOTAL)", "RESERVED", "CORDONED", "FREE", "STRANDED", "CPU(USED/TOTAL)"});
    return row;
  }

  Row After(Row row) const {
    row.insert(row.end(), {absl::StrCat(used, "/", gpus), absl::StrCat(reserved), absl::StrCat(unavailable),
                           absl::StrCat(free),
                           Cell(absl::StrCat(stranded), stranded > 0 ? Tone::kDoubtful : Tone::kPlain),
                           absl::StrCat(used_cpus, "/", cpus)});
    return row;
  }

  int nodes = 0;
  int64_t gpus = 0;
  int64_t used = 0;
  int64_t reserved = 0;
  int64_t unavailable = 0;
  int64_t free = 0;
  int64_t stranded = 0;
  double cpus = 0;
  double used_cpus = 0;
};

std::string JobsOn(const v1::Overview& overview, const NodeView& node) {
  std::set<std::string> names;
  for (const NodeView::Use& use : node.uses()) {
    if (use.job() > 0 && use.job() <= overview.jobs_size())
      names.insert(JobLabel(overview.jobs(use.job() - 1).name()) +
                   (use.state() == NodeView::Use::RESERVED ? "(reserved)" : ""));
  }
  return absl::StrJoin(names, ",");
}

std::vector<Row> NodeRows(const Options& options, const v1::Overview& overview) {
  std::vector<Row> rows = {GpuTotals::Headings({"NAME", "RACK", "MODEL", "STATE"})};
  if (options.output == "wide") rows.front().emplace_back("JOBS");
  for (const NodeView& node : overview.nodes()) {
    GpuTotals totals;
    totals.Add(node);
    rows.push_back(
        totals.After({node.name(), node.rack(), node.model(),
                      Cell(node.state(), node.state() == "Ready" ? Tone::kGood : Tone::kDoubtful)}));
    if (options.output == "wide") rows.back().emplace_back(JobsOn(overview, node));
  }
  return rows;
}

// A row for each model in each rack, and then for each model in all.
std::vector<Row> RackRows(const v1::Overview& overview) {
  std::vector<std::pair<std::string, std::map<std::string, GpuTotals>>> racks;
  std::map<std::string, GpuTotals> all;
  for (const NodeView& node : overview.nodes()) {
    if (racks.empty() || racks.back().first != node.rack()) racks.emplace_back().first = node.rack();
    racks.back().second[node.model()].Add(node);
    all[node.model()].Add(node);
  }
  if (racks.size() == 1 && racks.front().first.empty()) racks.clear();
  racks.emplace_back("(all)", all);
  std::vector<Row> rows = {GpuTotals::Headings({"RACK", "MODEL", "NODES"})};
  for (const auto& [rack, models] : racks) {
    for (const auto& [model, totals] : models) rows.push_back(totals.After({rack, model, totals.nodes}));
  }
  return rows;
}

}  // namespace

absl::Status ListNodes(const Options& options, const NodeQuery& query) {
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  const SchedulerClient scheduler(options, &*cluster);
  v1::GetOverviewRequest request;
  request.set_with_nodes(true);
  absl::StatusOr<v1::Overview> overview = scheduler.Ask(request);
  if (absl::IsPermissionDenied(overview.status())) {
    request.set_namespace_(cluster->ns());
    overview = scheduler.Ask(request);
  }
  if (!overview.ok()) return overview.status();

  auto& nodes = *overview->mutable_nodes();
  const auto has_none = [](const NodeView& node) { return node.gpus() == 0; };
  if (!query.without_gpus && !std::ranges::all_of(nodes, has_none))
    nodes.erase(std::remove_if(nodes.begin(), nodes.end(), has_none), nodes.end());
  if (options.structured()) return PrintMessage(options, *overview);
  if (nodes.empty()) {
    Remark("No nodes found.");
    return absl::OkStatus();
  }

  Page page;
  const auto table = [&](std::vector<Row> rows) {
    if (options.no_headers) rows.erase(rows.begin());
    page.Table(rows);
  };
  if (!query.only_racks) table(NodeRows(options, *overview));
  // Without headings, a program could not tell two tables apart.
  if (!query.only_racks && options.no_headers) return page.Print();
  if (!query.only_racks) page.Line("");
  table(RackRows(*overview));
  return page.Print();
}

}  // namespace basalt::commands
