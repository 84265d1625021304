// basalt what-if
#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/check.h"
#include "scheduler/base/file.h"
#include "scheduler/cli/commands/explanation_text.h"
#include "scheduler/codec/manifests/documents.h"
#include "scheduler/explain/messages.h"
#include "scheduler/kube/auth/config.h"
#include "scheduler/simulator/report/summary.h"

namespace basalt::commands {
namespace {

using Victims = google::protobuf::RepeatedPtrField<v1::Victim>;

constexpr size_t kMostRows = 20;

Cell OutcomeCell(const v1::Forecast& forecast, const v1::WhatIfResponse& response) {
  switch (forecast.outcome()) {
    case v1::Forecast::STARTS:
      return {"Would start now", Tone::kGood};
    case v1::Forecast::STARTS_WHEN_ROOM_IS_FREE:
      return {forecast.victims().empty() ? "Would start once pods that are stopping have gone"
                                         : "Would start once its victims have gone",
              Tone::kGood};
    case v1::Forecast::STARTS_LATER:
      return {"Would wait until " + TimeAhead(forecast.start(), response.time()), Tone::kDoubtful};
    default:
      return {"Would wait", Tone::kBad};
  }
}

std::string LostHours(const google::protobuf::Map<std::string, double>& hours) {
  std::vector<std::string> parts;
  for (const auto& [resource, amount] : std::map<std::string, double>(hours.begin(), hours.end())) {
    if (resource != "memory")
      parts.push_back(absl::StrFormat("%.2f %s-hours", amount, resource == "pods" ? "pod" : resource));
  }
  return absl::StrJoin(parts, ", ");
}

// The heading is the first of the rows.
void ShortTable(const Options& options, std::vector<Row> rows, Page& page) {
  const size_t more = options.output == "wide" ? 0 : rows.size() - std::min(rows.size(), kMostRows + 1);
  rows.resize(rows.size() - more);
  page.Table(rows, 2);
  if (more > 0) page.Line(absl::StrCat("and ", more, " more; -o wide lists them"), 2);
}

void DescribeVictims(const Options& options, const Victims& victims, const std::string& title, Page& page) {
  if (victims.empty()) return;
  const auto span = [](const google::protobuf::Duration& each) {
    return report::FormatSpan(api::FromMessage(each));
  };
  std::vector<Row> rows = {{"POD", "JOB", "NODE", "BY", "LOST WORK", "TIME TO SAVE"}};
  for (const v1::Victim& victim : victims) {
    const std::string grace = victim.has_time_to_save() ? span(victim.time_to_save()) : "";
    if (victim.pods().empty()) {
      rows.push_back({Counted(victim.count(), "pod"), JobLabel(victim.job()), "", victim.cause(), "", grace});
    }
    for (const v1::Victim::Pod& pod : victim.pods())
      rows.push_back(
          {pod.name(), JobLabel(victim.job()), pod.node(), victim.cause(), span(pod.lost_work()), grace});
  }
  page.Heading(title);
  ShortTable(options, std::move(rows), page);
}

void DescribeStarts(const Options& options, const v1::WhatIfResponse& response, Page& page) {
  std::vector<Row> rows = {{"JOB", "QUEUE", "PODS", "GPUS", "WHEN"}};
  for (const v1::WhatIfResponse::Start& start : response.other_starts()) {
    const bool is_later = start.time().seconds() > response.time().seconds();
    rows.push_back({JobLabel(start.job()), start.queue(), start.pods(), start.gpus(),
                    is_later ? TimeAhead(start.time(), response.time()) : "now"});
  }
  if (rows.size() == 1) {
    page.Line("No job that waits would start because of this.");
  } else {
    page.Heading("Would start:");
    ShortTable(options, std::move(rows), page);
  }
  if (!response.other_victims().empty()) return;
  page.Line("");
  page.Line("Nobody would be evicted because of this.");
}

void DescribeForecast(const Options& options, const v1::Forecast& forecast,
                      const v1::WhatIfResponse& response, Page& page) {
  page.Field(forecast.kind(), {absl::StrCat(forecast.namespace_(), "/", forecast.name()), Tone::kBold});
  page.Field("Outcome", OutcomeCell(forecast, response));
  if (!forecast.seats().empty())
    page.Field("With", absl::StrCat(forecast.seats_size(), " of ", Counted(forecast.pods(), "pod")));
  page.Field("Lost work", LostHours(forecast.lost_hours()));
  if (forecast.has_wait()) DescribeExplanation(forecast.wait(), page);
  if (!forecast.seats().empty()) {
    std::vector<Row> rows = {{"POD", "NODE"}};
    for (const v1::Seat& assignment : forecast.seats()) rows.push_back({assignment.pod(), assignment.node()});
    page.Heading("It would run on:");
    ShortTable(options, std::move(rows), page);
  }
  DescribeVictims(options, forecast.victims(), "It would evict:", page);
}

absl::StatusOr<v1::WhatIfRequest> MakeRequest(const Options& options, const Names& files,
                                              const std::string& conf) {
  const auto documents = files.empty() ? std::vector<manifests::Document>() : manifests::ReadDocuments(files);
  if (!documents.ok()) return documents.status();
  v1::WhatIfRequest request;
  request.set_namespace_(options.ns);
  if (options.ns.empty()) {
    // On the scheduler's own machine there need be no kubeconfig.
    const auto config = kube::FindClusterConfig(options.kubeconfig, options.context);
    if (config.ok()) request.set_namespace_(config->default_namespace);
    if (!config.ok() && !(options.kubeconfig + options.context).empty()) return config.status();
  }
  for (const manifests::Document& document : *documents) {
    const std::string own = document.object["metadata"]["namespace"].Text();
    if (!options.ns.empty() && !own.empty() && own != options.ns)
      return absl::InvalidArgumentError(
          absl::StrCat(document.origin, ": its namespace is ", own, ", not ", options.ns));
    v1::WhatIfRequest::Manifest& manifest = *request.add_manifests();
    manifest.set_origin(document.origin);
    // Their values are no business of the scheduler's.
    const bool secret =
        document.object["kind"].Text() == "Secret" || document.object["kind"].Text() == "ConfigMap";
    manifest.set_json(
        secret ? Json::Object(
                     {{"kind", document.object["kind"].Text()},
                      {"metadata", Json::Object({{"name", document.object["metadata"]["name"].Text()}})}})
                     .Dump()
               : document.object.Dump());
  }
  if (conf.empty()) return request;
  const absl::StatusOr<std::string> text = ReadSmallFile(conf);
  if (!text.ok()) return text.status();
  if (text->empty()) return absl::InvalidArgumentError(conf + " is empty");
  request.set_scheduler_conf(*text);
  return request;
}

}  // namespace

absl::StatusOr<bool> WhatIf(const Options& options, const Names& files, const std::string& conf) {
  const absl::StatusOr<v1::WhatIfRequest> request = MakeRequest(options, files, conf);
  if (!request.ok()) return request.status();
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  const absl::StatusOr<v1::WhatIfResponse> response =
      SchedulerClient(options, cluster.ok() ? &*cluster : nullptr).Ask(*request);
  if (!response.ok()) return response.status();
  if (options.structured()) {
    BASALT_RETURN_IF_ERROR(PrintMessage(options, *response));
  } else {
    for (const std::string& warning : response->warnings()) Remark("warning: " + warning);
    Page page;
    for (const v1::Forecast& forecast : response->forecasts()) {
      if (&forecast != &response->forecasts(0)) page.Line("");
      DescribeForecast(options, forecast, *response, page);
    }
    if (response->forecasts().empty()) DescribeStarts(options, *response, page);
    DescribeVictims(options, response->other_victims(),
                    response->forecasts().empty() ? "Would be evicted:" : "Other jobs would evict:", page);
    BASALT_RETURN_IF_ERROR(page.Print());
  }
  return std::ranges::all_of(response->forecasts(), [](const v1::Forecast& forecast) {
    return forecast.outcome() == v1::Forecast::STARTS ||
           forecast.outcome() == v1::Forecast::STARTS_WHEN_ROOM_IS_FREE;
  });
}

}  // namespace basalt::commands
