#include "scheduler/cli/commands/explanation_text.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/text.h"
#include "scheduler/explain/messages.h"
#include "scheduler/simulator/report/summary.h"

namespace basalt::commands {
namespace {

using Explanation = v1::Explanation;

std::string AndMore(int more) { return more > 0 ? absl::StrCat(" and ", more, " more") : ""; }

std::string PlaceInLine(const Explanation::Line& line) {
  std::string text = absl::StrCat(line.position(), " of ", line.length(), " waiting in its queue",
                                  line.fifo() ? " (first in, first out)" : "");
  if (line.ahead().empty()) return text;
  const auto format = [](std::string* out, const v1::JobName& name) { *out += JobLabel(name); };
  return absl::StrCat(text, ", behind ", absl::StrJoin(line.ahead(), ", ", format),
                      AndMore(line.position() - 1 - line.ahead_size()));
}

std::string LimitLabel(const Explanation::Limit& limit) {
  switch (limit.kind()) {
    case Explanation::Limit::CAPABILITY:
      return "capability of queue " + limit.name();
    case Explanation::Limit::GUARANTEES:
      return "left to queue " + limit.name() + " by others' guarantees";
    case Explanation::Limit::RESOURCE_QUOTA:
      return "left in ResourceQuota " + limit.name();
    default:
      return "size of the cluster";
  }
}

void DescribeExpectedStart(const Explanation& explanation, Page& page) {
  if (explanation.start_basis().empty()) return;
  std::string text = explanation.has_expected_start()
                         ? TimeAhead(explanation.expected_start(), explanation.time())
                         : "Not known";
  absl::StrAppend(&text, ". ", explanation.start_basis());
  const auto format = [](std::string* out, const v1::JobName& name) { *out += JobLabel(name); };
  if (!explanation.undeclared().empty())
    absl::StrAppend(&text, " The largest: ", absl::StrJoin(explanation.undeclared(), ", ", format));
  page.Field("Starts", text);
}

void DescribeEvictions(const Explanation& explanation, Page& page) {
  if (explanation.evictions().empty()) return;
  page.Heading("Evictions:");
  std::vector<Row> rows = {{"TIME", "PODS", "WORK LOST", "WHY"}};
  for (const v1::Eviction& each : explanation.evictions()) {
    rows.push_back({basalt::FormatTime(api::FromMessage(each.time())), each.pods(),
                    report::FormatSpan(api::FromMessage(each.lost_work())), each.message()});
  }
  page.Table(rows, 2);
}

void DescribeLimits(const Explanation& explanation, Page& page) {
  if (explanation.limits().empty()) return;
  page.Heading("Limits in its way:");
  std::vector<Row> rows = {{"LIMIT", "RESOURCE", "ALLOWS", "USED", "NEEDED", "SHORT"}};
  for (const Explanation::Limit& limit : explanation.limits()) {
    rows.push_back({LimitLabel(limit), limit.resource(), limit.limit(), limit.used(), limit.needed(),
                    Cell(limit.short_by(), Tone::kBad)});
  }
  page.Table(rows, 2);
}

void DescribeFitErrors(const Explanation& explanation, Page& page) {
  if (explanation.misfits().empty()) return;
  page.Heading(explanation.fitting_pods() == 0 ? "Pods that fit no node:"
                                               : absl::StrCat("Pods that fit no node, beside the ",
                                                              explanation.fitting_pods(), " that would:"));
  for (const Explanation::Misfit& fit_error : explanation.misfits()) {
    page.Line(absl::StrJoin(fit_error.pods(), ", ") + AndMore(fit_error.count() - fit_error.pods_size()), 2);
    const std::map<std::string, std::string> requests(fit_error.requests().begin(),
                                                      fit_error.requests().end());
    if (!requests.empty())
      page.Line("Asks for " + absl::StrJoin(requests, ", ", absl::PairFormatter(" ")), 4);
    if (!fit_error.node_selector().empty()) page.Line("Selects " + fit_error.node_selector(), 4);
    if (!fit_error.fault().empty()) page.Line("Cannot start: " + fit_error.fault(), 4);
    for (const auto& each : fit_error.ruled_out())
      page.Line(absl::StrCat(Counted(each.nodes(), "node"), " ruled out: ", each.reason()), 4);
    for (const auto& each : fit_error.shortages()) {
      page.Line(absl::StrCat(each.resource(), ": needs ", each.needed(), "; the most free on a node is ",
                             each.most_free(), ", and the largest node has ", each.largest()),
                4);
    }
  }
}

void DescribeProtections(const Explanation& explanation, Page& page) {
  if (explanation.protections().empty()) return;
  page.Heading("Pods in its way that may not be evicted:");
  std::vector<Row> rows = {{"JOB", "PODS", "THEY ARE", "UNTIL"}};
  for (const Explanation::Protection& each : explanation.protections()) {
    rows.push_back({JobLabel(each.job()), each.pods(), each.reason(),
                    each.has_until() ? TimeAhead(each.until(), explanation.time()) : ""});
  }
  page.Table(rows, 2);
  if (explanation.other_protected_pods() > 0)
    page.Line(absl::StrCat("and ", Counted(explanation.other_protected_pods(), "more pod")), 2);
}

}  // namespace

std::string DescribeSaveRequest(const Explanation& explanation) {
  if (!explanation.has_save_request()) return "";
  const v1::SaveRequest& request = explanation.save_request();
  return absl::StrCat(
      "It was asked at ", basalt::FormatTime(api::FromMessage(request.time())), " to save its state",
      request.has_preemptor() ? ", to make room for " + JobLabel(request.preemptor()) : "",
      request.has_deadline()
          ? ". It is evicted once it has, or at " + TimeAhead(request.deadline(), explanation.time())
          : "",
      ".");
}

std::string JobLabel(const v1::JobName& name) {
  constexpr size_t kUidSize = 36;
  if (name.pod_group().empty()) return "(hidden)";
  if (!name.pod().empty()) return absl::StrCat(name.namespace_(), "/", name.pod());
  absl::string_view group = name.pod_group();
  if (group.size() > kUidSize + 1 && !name.pod_group().starts_with("podgroup-")) {
    const absl::string_view tail = group.substr(group.size() - kUidSize - 1);
    constexpr size_t kDashes[] = {0, 9, 14, 19, 24};
    if (std::ranges::all_of(kDashes, [tail](size_t i) { return tail[i] == '-'; }))
      group.remove_suffix(tail.size());
  }
  return absl::StrCat(name.namespace_(), "/", group);
}

std::string TimeAhead(const google::protobuf::Timestamp& time, const google::protobuf::Timestamp& now) {
  return absl::StrCat(basalt::FormatTime(api::FromMessage(time)), ", in ",
                      report::FormatSpan(api::FromMessage(time) - api::FromMessage(now)));
}

void DescribeExplanation(const Explanation& explanation, Page& page) {
  page.Field("Why", explanation.summary());
  if (explanation.has_next_try())
    page.Field("Next try", TimeAhead(explanation.next_try(), explanation.time()));
  page.Field("Queue", explanation.queue());
  if (explanation.status_only().empty() && !explanation.queue().empty()) {
    page.Field("Priority", explanation.priority());
    page.Field("Pods", absl::StrCat(explanation.placed_pods(), " placed, ", explanation.waiting_pods(),
                                    " waiting; its minimum is ", explanation.min_member()));
  }
  if (explanation.has_line()) page.Field("In line", PlaceInLine(explanation.line()));
  page.Field("Fair share", absl::StrJoin(explanation.line().order(), " "));
  DescribeExpectedStart(explanation, page);
  if (explanation.has_checkpoint_time())
    page.Field("Checkpoint", basalt::FormatTime(api::FromMessage(explanation.checkpoint_time())));
  page.Field("Saving", {DescribeSaveRequest(explanation), Tone::kDoubtful});
  DescribeEvictions(explanation, page);
  DescribeLimits(explanation, page);
  DescribeFitErrors(explanation, page);
  DescribeProtections(explanation, page);
  if (!explanation.held().empty()) {
    page.Heading("Reserved for it:");
    std::vector<Row> rows = {{"POD", "NODE"}};
    for (const v1::Seat& assignment : explanation.held())
      rows.push_back({assignment.pod(), assignment.node()});
    page.Table(rows, 2);
  }
  if (!explanation.remedies().empty()) page.Heading("What would let it start:");
  for (const std::string& remedy : explanation.remedies()) page.Line("- " + remedy, 2);
}

}  // namespace basalt::commands
