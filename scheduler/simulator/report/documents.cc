// The JSON output, and the page that is drawn from the same data.
#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "scheduler/base/json.h"
#include "scheduler/base/natural_order.h"
#include "scheduler/model/gpus.h"
#include "scheduler/simulator/report/formats.h"
#include "scheduler/web/files.h"

namespace basalt::report {
namespace {

Json Number(double value) { return Json(std::round(value * 1e6) / 1e6); }

Json Seconds(absl::Duration span) {
  return span == simulator::kDidNotHappen ? Json() : Number(absl::ToDoubleSeconds(span));
}

Json Encode(const std::map<std::string, double>& amounts) {
  Json object = Json::Object();
  for (const auto& [resource, amount] : amounts) object.Set(resource, Number(amount));
  return object;
}

Json Encode(const Waits& waits) {
  return Json::Object(
      {{"mean", Seconds(waits.mean)}, {"p95", Seconds(waits.p95)}, {"max", Seconds(waits.longest)}});
}

Json Encode(const std::vector<std::string>& texts) {
  Json list = Json::Array();
  for (const std::string& text : texts) list.Append(text);
  return list;
}

Json Encode(const simulator::Workload& workload, const simulator::JobOutcome& job) {
  return Json::Object({{"name", workload.group.key.str()},
                       {"queue", workload.group.spec.queue.view()},
                       {"priority", job.priority},
                       {"pods", static_cast<int32_t>(workload.pods.size())},
                       {"arrival_seconds", Seconds(workload.arrival)},
                       {"wait_seconds", Seconds(job.first_start - workload.arrival)},
                       {"end_seconds", Seconds(job.end)},
                       {"evictions", job.evictions},
                       {"drains", job.drains},
                       {"node_failures", job.node_failures},
                       {"reserved_hours", Encode(job.reserved)},
                       {"domains", job.domains > 0 ? Json(job.domains) : Json()},
                       {"fewest_domains", job.domains > 0 ? Json(job.fewest_domains) : Json()},
                       {"used_hours", Encode(job.used)},
                       {"lost_hours", Encode(job.lost)},
                       {"why_waiting", job.why_waiting}});
}

Json Encode(const simulator::Scenario& scenario, const Run& run) {
  Json by_priority = Json::Object();
  for (const auto& [priority, waits] : run.waits_by_priority)
    by_priority.Set(absl::StrCat(priority), Encode(waits));
  Json by_queue = Json::Object();
  for (const auto& [queue, waits] : run.waits_by_queue) by_queue.Set(queue, Encode(waits));
  Json jobs = Json::Array();
  for (size_t i = 0; i < scenario.workloads.size(); ++i)
    jobs.Append(Encode(scenario.workloads[i], run.outcome.jobs[i]));
  Json object = Json::Object({{"conf", run.conf},
                              {"length_seconds", Seconds(run.outcome.length)},
                              {"started", run.started},
                              {"finished", run.finished},
                              {"evictions", run.evictions},
                              {"wait_seconds", Encode(run.waits)},
                              {"wait_seconds_by_priority", by_priority},
                              {"wait_seconds_by_queue", by_queue},
                              {"lost_hours", Encode(run.lost)},
                              {"utilisation", Encode(run.utilisation)},
                              {"goodput", Encode(run.goodput)},
                              {"warnings", Encode(run.outcome.warnings)}});
  object.Set("jobs", std::move(jobs));
  return object;
}

// As lists, because they are most of the page's bytes.
Json EncodeIntervals(const simulator::Outcome& outcome) {
  Json intervals = Json::Array();
  for (const simulator::RunInterval& interval : outcome.intervals) {
    const bool evicted = interval.ending == simulator::RunInterval::Ending::kEvicted;
    intervals.Append(Json::Array({static_cast<int32_t>(interval.job), interval.pod, interval.node.view(),
                                  Seconds(interval.from), Seconds(interval.to), Seconds(interval.lost),
                                  evicted ? Json(interval.why) : Json()}));
  }
  return intervals;
}

Json Cpus(const Resources& resources) {
  return Number(static_cast<double>(resources[ResourceName::Cpu()]) / 1000);
}

// With all that only the page needs.
Json EncodeForPage(const simulator::Scenario& scenario, const Run& run) {
  Json amounts = Json::Array();
  for (const simulator::RunInterval& interval : run.outcome.intervals)
    amounts.Append(Json::Array({CountGpus(interval.charged), Cpus(interval.charged)}));
  std::vector<simulator::NodeOutcome> sorted = run.outcome.nodes;
  std::ranges::sort(sorted, NaturallyBefore, [](const simulator::NodeOutcome& node) {
    return node.rack.str() + " " + node.name.str();
  });
  Json nodes = Json::Array();
  for (const auto& [name, rack, allocatable] : sorted)
    nodes.Append(Json::Object({{"name", name.view()},
                               {"rack", rack.view()},
                               {"gpus", CountGpus(allocatable)},
                               {"cpus", Cpus(allocatable)}}));
  Json object = Encode(scenario, run);
  object.Set("intervals", EncodeIntervals(run.outcome))
      .Set("interval_amounts", std::move(amounts))
      .Set("node_views", std::move(nodes));
  return object;
}

}  // namespace

std::string AsJson(const simulator::Scenario& scenario, const std::vector<Run>& runs) {
  Json list = Json::Array();
  for (const Run& run : runs) list.Append(Encode(scenario, run));
  return Json().Set("runs", std::move(list)).Dump() + "\n";
}

std::string AsHtml(const simulator::Scenario& scenario, const std::vector<Run>& runs) {
  Json summary = Json::Array();
  for (const auto& row : Compare(runs)) summary.Append(Encode(row));
  Json nodes = Json::Array();
  for (const NodeInfo& node : scenario.nodes) nodes.Append(node.name.view());
  Json list = Json::Array();
  for (const Run& run : runs) list.Append(EncodeForPage(scenario, run));
  Json data = Json::Object({{"summary", summary}, {"nodes", nodes}});
  // Without a `<`, no name can end the script element. The page shows names only as text.
  const std::string text = absl::StrReplaceAll(data.Set("runs", std::move(list)).Dump(), {{"<", "\\u003c"}});
  const std::string scripts = absl::StrCat(web::File("parts.js"), web::File("map.js"),
                                           web::File("report_timeline.js"), web::File("report.js"));
  // The library names its home in a comment. Without a scheme, the file plainly refers to nothing outside.
  const std::string charts = absl::StrReplaceAll(web::File("chart.min.js"), {{"https://", ""}});
  return absl::StrReplaceAll(web::File("report.html"), {{"STYLE_GOES_HERE", web::File("style.css")},
                                                        {"DATA_GOES_HERE", text},
                                                        {"CHARTS_GO_HERE", charts},
                                                        {"SCRIPTS_GO_HERE", scripts}});
}

}  // namespace basalt::report
