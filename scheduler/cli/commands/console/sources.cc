#include "scheduler/cli/commands/console/sources.h"

#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands/investigation.h"
#include "scheduler/cli/commands/target.h"
#include "scheduler/cli/commands/usage_report.h"
#include "scheduler/explain/messages.h"
#include "scheduler/kube/access.h"

namespace basalt::commands {
namespace {

constexpr size_t kMostEvictions = 1000;

template <typename Message>
absl::StatusOr<std::string> Encoded(const absl::StatusOr<Message>& message) {
  if (!message.ok()) return message.status();
  return AsJson(*message);
}

std::string NamespaceToShow(const Options& options, const Connection& cluster) {
  const auto may_list_all = [&cluster](const kube::Resource& resource) {
    return kube::IsAllowed(cluster.client(), {}, kube::Access::To("list", resource)).value_or(true);
  };
  return options.ns.empty() && (may_list_all(kube::kPods) || may_list_all(kube::kPodGroups)) ? ""
                                                                                             : cluster.ns();
}

}  // namespace

ConsoleSources::ConsoleSources(const Options& options, const Connection& cluster, UsageQuery usage)
    : cluster_(cluster),
      scheduler_(options, &cluster),
      usage_(std::move(usage)),
      ns_(NamespaceToShow(options, cluster)),
      title_(options.context.empty() ? cluster.server() : options.context),
      events_(cluster.client(),
              {.resource = kube::kEvents, .ns = ns_, .field_selector = kEvictionEvents, .as_json = true},
              {.on_object = std::bind_front(&ConsoleSources::OnEvent, this),
               .on_sync =
                   [this](const absl::Status& status) {
                     const std::lock_guard lock(mutex_);
                     events_status_ = status;
                   }}),
      jobs_(cluster.client(), {.resource = kube::kJobs, .ns = ns_, .may_start_stale = true},
            {.on_object = std::bind_front(&ConsoleSources::OnJob, this),
             .on_deleted =
                 [this](const kube::ObjectId& job) {
                   const std::lock_guard lock(mutex_);
                   stuck_jobs_.erase(job.uid);
                 },
             .on_sync = [](const absl::Status& /*status*/) {}}) {}

absl::StatusOr<std::string> ConsoleSources::Read(const std::string& source, Query query) {
  if (source == "about") return Json::Object({{"cluster", title_}, {"namespace", ns_}}).Dump();
  if (source == "overview") return Overview();
  if (source == "starts") return Starts();
  if (source == "queues") return Encoded(scheduler_.Ask(v1::ListQueuesRequest()));
  if (source == "usage") return Usage();
  if (source == "evictions") return Evictions();
  if (source == "job") return JobDetails({query["namespace"], query["group"]});
  return absl::NotFoundError("no such page");
}

absl::StatusOr<std::string> ConsoleSources::Overview() {
  v1::GetOverviewRequest request;
  request.set_namespace_(ns_);
  request.set_with_nodes(sees_nodes_);
  request.set_may_be_stale(true);
  absl::StatusOr<v1::Overview> overview = scheduler_.Ask(request);
  if (absl::IsPermissionDenied(overview.status()) && request.with_nodes()) {
    request.set_with_nodes(false);
    overview = scheduler_.Ask(request);
    sees_nodes_ = !overview.ok();
  }
  if (overview.ok()) AddStuckJobs(*overview);
  return Encoded(overview);
}

void ConsoleSources::OnJob(const kube::WireObject& job) {
  const JsonView state = job.json["status"]["state"];
  const std::lock_guard lock(mutex_);
  stuck_jobs_.erase(job.uid);
  if (state["phase"].Text() != "Pending" || !IsBeyondScheduler(state["reason"].Text())) return;
  v1::Overview::Job& stuck = stuck_jobs_[job.uid];
  stuck.mutable_name()->set_namespace_(job.key.ns);
  stuck.mutable_name()->set_pod_group(absl::StrCat(job.key.name, "-", job.uid));
  stuck.set_queue(job.json["spec"]["queue"].Text());
  stuck.set_state(v1::Explanation::WAITING);
  stuck.set_summary(state["message"].Text());
  *stuck.mutable_created() =
      api::ToMessage(ParseTime(job.json["metadata"]["creationTimestamp"].Text()).value_or(absl::Now()));
}

void ConsoleSources::AddStuckJobs(v1::Overview& overview) {
  std::map<std::string, v1::Overview::Job*> known;
  for (v1::Overview::Job& job : *overview.mutable_jobs()) known[job.name().pod_group()] = &job;
  const std::lock_guard lock(mutex_);
  for (const auto& [uid, stuck] : stuck_jobs_) {
    if (const auto job = known.find(stuck.name().pod_group()); job != known.end()) {
      job->second->set_summary(stuck.summary());
    } else {
      *overview.add_jobs() = stuck;
    }
  }
}

absl::StatusOr<std::string> ConsoleSources::Starts() const {
  v1::ListStartsRequest request;
  request.set_namespace_(ns_);
  request.set_may_be_stale(true);
  return Encoded(scheduler_.Ask(request));
}

absl::StatusOr<std::string> ConsoleSources::Usage() const {
  const absl::Time now = absl::Now();
  absl::StatusOr<UsageReport> report = ReadUsage(cluster_, usage_, now);
  BASALT_RETURN_IF_ERROR(report.status());
  Json days = Json::Array();
  for (absl::CivilDay day = DayOf(report->since); day <= DayOf(now); ++day) {
    Json accounts = Json::Array();
    for (const auto& [queue, account] : report->days[day]) {
      for (const auto& [resource, hours] : account.used)
        accounts.Append(Json::Object({{"queue", queue}, {"resource", resource}, {"hours", Json(hours)}}));
    }
    days.Append(Json::Object({{"day", absl::FormatCivilTime(day)}, {"accounts", accounts}}));
  }
  return Json::Object({{"days", days}}).Dump();
}

// A Job is the better witness, and outlasts its PodGroup.
absl::StatusOr<std::string> ConsoleSources::JobDetails(const kube::ObjectKey& group) const {
  constexpr size_t kUidSuffix = 37;
  if (group.ns.empty()) return absl::InvalidArgumentError("the link names no namespace");
  absl::StatusOr<Json> object = absl::NotFoundError("");
  if (group.name.size() > kUidSuffix)
    object = cluster_.Get(kube::kJobs, {group.ns, group.name.substr(0, group.name.size() - kUidSuffix)});
  if (!object.ok() || GroupOf(object->view()) != group.name) object = cluster_.Get(kube::kPodGroups, group);
  BASALT_RETURN_IF_ERROR(object.status());
  return AsJson(Investigate(scheduler_, cluster_, object->view(), /*with_pods=*/true));
}

absl::StatusOr<std::string> ConsoleSources::Evictions() {
  const std::lock_guard lock(mutex_);
  BASALT_RETURN_IF_ERROR(events_status_);
  std::vector<std::string> items;
  for (const auto& [key, eviction] : std::views::reverse(evictions_)) items.push_back(AsJson(eviction));
  return absl::StrCat(R"({"evictions": [)", absl::StrJoin(items, ","), "]}");
}

void ConsoleSources::OnEvent(const kube::WireObject& event) {
  const std::optional<v1::Eviction> eviction = DecodeEviction(event.json);
  if (!eviction) return;
  const std::lock_guard lock(mutex_);
  evictions_[{eviction->time().seconds(), event.uid}] = *eviction;
  if (evictions_.size() > kMostEvictions) evictions_.erase(evictions_.begin());
}

}  // namespace basalt::commands
