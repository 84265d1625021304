#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/explain/answers.h"
#include "scheduler/explain/findings.h"
#include "scheduler/explain/messages.h"
#include "scheduler/explain/snapshot_scheduler.h"
#include "scheduler/explain/status/reasons.h"
#include "scheduler/explain/what_if/losses.h"
#include "scheduler/explain/what_if/submission.h"
#include "scheduler/explain/what_if/what_if_settings.h"

namespace basalt::api {
namespace {

constexpr int kMostManifests = 1000;
constexpr int kMostValues = 20'000;
constexpr size_t kMostKeys = 256;
constexpr size_t kLongestPlace = 2048;
constexpr int kMostPods = 10'000;
constexpr int kMostMebibytes = 256;
constexpr size_t kMostJobs = 100;
constexpr size_t kLongestConf = size_t{64} << 10U;

// Submits jobs to a snapshot, and plays the part of their controllers.
class WhatIfRun {
 public:
  WhatIfRun(const Call& call, SnapshotScheduler& snapshot, v1::WhatIfResponse& response)
      : call_(call), snapshot_(snapshot), response_(response) {}

  absl::Status Run(std::vector<Submission> submissions) {
    // What is due anyway, or follows from the conf alone, happens first.
    BASALT_RETURN_IF_ERROR(RunUntilIdle());
    for (Submission& submission : submissions) Submit(std::move(submission));
    for (int step = 0; step <= kMostTimeSteps; ++step) {
      do {
        BASALT_RETURN_IF_ERROR(RunUntilIdle());
      } while (MakeAdmittedPods());
      absl::Time next = kNever;
      for (SubmittedJob& submitted : submitted_) next = std::min(next, UpdateForecast(submitted, step > 0));
      if (next == kNever || next <= snapshot_.now()) break;
      snapshot_.AdvanceTo(next);
    }
    AddExpectedStarts();
    for (SubmittedJob& submitted : submitted_) {
      losses_.ReportFor(call_, submitted.submission.key, *submitted.forecast.mutable_victims());
      for (const v1::Victim& victim : submitted.forecast.victims()) {
        for (const auto& [resource, hours] : victim.lost_hours())
          (*submitted.forecast.mutable_lost_hours())[resource] += hours;
      }
      *response_.add_forecasts() = std::move(submitted.forecast);
    }
    losses_.ReportRest(call_, *response_.mutable_other_victims());
    return absl::OkStatus();
  }

 private:
  struct SubmittedJob {
    Submission submission;
    v1::Forecast forecast;
  };

  void Submit(Submission submission) {
    v1::Forecast forecast;
    forecast.set_kind(submission.kind);
    forecast.set_namespace_(submission.key.ns.str());
    forecast.set_name(submission.name);
    forecast.set_pods(static_cast<int32_t>(submission.pods.size()));
    forecast.set_outcome(v1::Forecast::WAITS);
    if (submission.group) snapshot_.cache().PutGroup(*submission.group);
    submission.awaits_admission ? snapshot_.ExpectPods(submission.key, submission.pods)
                                : MakePods(submission);
    submitted_.push_back({std::move(submission), std::move(forecast)});
  }

  // Last, since it uses up the copy.
  void AddExpectedStarts() {
    std::set<JobKey> wanted;

    for (auto& [submission, forecast] : submitted_) {
      const Job* job = snapshot_.cluster().FindJob(submission.key);
      if (forecast.outcome() == v1::Forecast::STARTS)
        *forecast.mutable_expected_start() = ToMessage(CeilToSecond(FromMessage(response_.time())));
      if (forecast.outcome() == v1::Forecast::STARTS || job == nullptr || job->infeasible) continue;
      wanted.insert(submission.key);
    }
    const StartEstimates estimates = snapshot_.EstimateStarts(wanted);
    for (auto& [submission, forecast] : submitted_) {
      if (!wanted.contains(submission.key)) continue;
      v1::Explanation unused;
      v1::Explanation& wait = forecast.has_wait() ? *forecast.mutable_wait() : unused;
      AddExpectedStart(call_, estimates, submission.key, wait);
      if (wait.has_expected_start()) *forecast.mutable_expected_start() = wait.expected_start();
    }
  }

  void MakePods(const Submission& submission) {
    for (const PodInfo& pod : submission.pods) snapshot_.cache().PutPod(pod);
  }

  bool MakeAdmittedPods() {
    bool any = false;
    for (auto& [submission, forecast] : submitted_) {
      if (!submission.awaits_admission || !snapshot_.cluster().FindJob(submission.key)->admitted) continue;
      submission.awaits_admission = false;
      MakePods(submission);
      any = true;
    }
    return any;
  }

  absl::Status RunUntilIdle() { return losses_.Note(snapshot_.RunUntilIdle()); }

  // Returns when a job that still waits is due to be tried again.
  absl::Time UpdateForecast(SubmittedJob& submitted, bool later) {
    v1::Forecast& forecast = submitted.forecast;
    Job* job = snapshot_.cluster().FindJob(submitted.submission.key);
    if (job == nullptr || forecast.outcome() != v1::Forecast::WAITS) return kNever;
    std::vector<const Task*> assigned;
    for (const PodInfo& pod : submitted.submission.pods) {
      const Task* task = snapshot_.cluster().FindTask(pod.uid);
      if (task != nullptr && task->assigned()) assigned.push_back(task);
    }
    const bool starts = !assigned.empty() && job->Missing() == 0 && !job->persisted.reservation.drains();
    if (!later && (!starts || std::ssize(assigned) < forecast.pods()))
      *forecast.mutable_wait() = Diagnose(call_, snapshot_, *job);
    if (!starts) return NextTry(job->pending);

    const auto is_bound = [](const Task* task) { return task->state != TaskState::kPipelined; };
    const bool at_once = job->MissingWithoutPipelined() == 0 && std::ranges::any_of(assigned, is_bound);
    forecast.set_outcome(at_once ? v1::Forecast::STARTS : v1::Forecast::STARTS_WHEN_ROOM_IS_FREE);
    if (later) {
      forecast.set_outcome(v1::Forecast::STARTS_LATER);
      *forecast.mutable_start() = ToMessage(CeilToSecond(snapshot_.now()));
    }
    for (const Task* task : assigned) {
      v1::Seat& assignment = *forecast.add_seats();
      assignment.set_pod(task->pod.name);
      assignment.set_node(task->node->name().str());
    }
    return kNever;
  }

  const Call& call_;
  SnapshotScheduler& snapshot_;
  v1::WhatIfResponse& response_;
  std::vector<SubmittedJob> submitted_;
  Losses losses_{snapshot_};
};

// Reading costs memory for each value, and time with the square of a mapping's size.
bool IsModest(JsonView value, int& values_left) {
  const auto members = value.Members();
  const auto is_modest = [&values_left](JsonView each) { return IsModest(each, values_left); };
  return --values_left >= 0 && members.size() <= kMostKeys &&
         std::ranges::all_of(std::views::values(members), is_modest) &&
         std::ranges::all_of(value.Items(), is_modest);
}

// The names are repeated in the place of every field.
absl::Status CheckSize(const std::string& origin, JsonView manifest) {
  const JsonView meta = manifest["metadata"];
  if (origin.size() + meta["name"].Text().size() + meta["generateName"].Text().size() > kLongestPlace)
    return absl::InvalidArgumentError(Quote(origin) + ": its origin or its name is too long");
  int values_left = kMostValues;
  if ((!WorkloadKindOf(manifest) && !IsQueue(manifest)) || IsModest(manifest, values_left))
    return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(origin, ": it has more than ", kMostValues, " values, or ", kMostKeys, " in one mapping"));
}

absl::Status TooMany(absl::string_view what, size_t count, size_t most) {
  return absl::InvalidArgumentError(
      absl::StrCat("the request has ", count, " ", what, ", and the most is ", most));
}

}  // namespace

absl::StatusOr<WhatIfInput> WhatIfInput::Of(const v1::WhatIfRequest& request) {
  if (request.manifests_size() > kMostManifests)
    return TooMany("manifests", request.manifests_size(), kMostManifests);
  if (request.scheduler_conf().size() > kLongestConf)
    return TooMany("bytes of conf", request.scheduler_conf().size(), kLongestConf);
  WhatIfInput input{.default_namespace = request.namespace_().empty() ? "default" : request.namespace_(),
                    .conf = request.scheduler_conf()};
  for (const v1::WhatIfRequest::Manifest& manifest : request.manifests()) {
    const std::string origin = manifest.origin().empty()
                                   ? absl::StrCat("manifests[", input.documents.size(), "]")
                                   : manifest.origin();
    const auto json = std::make_shared<const Json>(manifests::ParseShallowJson(manifest.json()));
    if (!json->view().IsObject())
      return absl::InvalidArgumentError(origin + ": not a JSON object, or nested too deeply");
    BASALT_RETURN_IF_ERROR(CheckSize(origin, json->view()));
    input.documents.push_back({origin, json->view(), json});
  }
  const auto makes_pods = [](const manifests::Document& each) {
    return WorkloadKindOf(each.object).has_value();
  };
  input.has_jobs = std::ranges::any_of(input.documents, makes_pods);
  if (!input.has_jobs && input.conf.empty() &&
      std::ranges::none_of(input.documents, IsQueue, &manifests::Document::object)) {
    return absl::InvalidArgumentError(
        "the manifests have no Job, PodGroup, Pod, Deployment, StatefulSet or Queue; check kind and "
        "apiVersion");
  }
  return input;
}

std::string WhatIfInput::NamespaceOf(const manifests::Document& document) const {
  const std::string own = document.object["metadata"]["namespace"].Text();
  return own.empty() ? default_namespace : own;
}

absl::StatusOr<v1::WhatIfResponse> AnswerWhatIf(const Call& call, const WhatIfInput& input) {
  std::vector<Symbol> namespaces;
  for (const manifests::Document& document : input.documents)
    namespaces.emplace_back(input.NamespaceOf(document));
  const absl::StatusOr<std::unique_ptr<SnapshotScheduler>> copy =
      SnapshotScheduler::Of(call, input.conf, namespaces);
  if (!copy.ok()) return copy.status();
  SnapshotScheduler& snapshot = **copy;

  WorkloadExpander::Options options{.scheduler_names = call.backend.scheduler_names,
                                    .now = WholeSeconds(snapshot.now()),
                                    .most_pods = kMostPods,
                                    .most_mebibytes = kMostMebibytes};
  for (const auto& [name, each] : snapshot.cache().priority_classes())
    options.priority_classes.push_back(each);
  std::vector<std::string> warnings = input.warnings;
  if (!input.conf.empty()) {
    for (const std::string& warning : snapshot.scheduler().profile().warnings())
      warnings.push_back("the conf, " + warning);
    for (const Input& unread : snapshot.unread_inputs()) {
      warnings.push_back(
          absl::StrCat("the conf reads ", unread.kind,
                       unread.name.empty() ? "s" : absl::StrCat(" ", unread.ns, "/", unread.name),
                       ", which the scheduler does not watch at present, so the forecast goes without"));
    }
  }
  std::vector<manifests::Document> documents = input.documents;
  snapshot.cache().ChangeStores().MakeLocal();
  const std::unique_ptr<SnapshotScheduler> unchanged =
      input.has_jobs ? nullptr : snapshot.Fork(/*conf_in_effect=*/true);
  BASALT_RETURN_IF_ERROR(TakeQueues(documents, snapshot, warnings));
  BASALT_RETURN_IF_ERROR(
      TakeResourceClaims(documents, input.default_namespace, snapshot.cache().ChangeStores()));
  auto submissions =
      ReadSubmissions(std::move(documents), snapshot.cluster(), input.default_namespace, options, warnings);
  if (!submissions.ok()) return submissions.status();
  if (submissions->size() > kMostJobs) return TooMany("jobs", submissions->size(), kMostJobs);

  v1::WhatIfResponse response;
  *response.mutable_time() = ToMessage(snapshot.now());
  for (std::string& warning : warnings) response.add_warnings(std::move(warning));
  BASALT_RETURN_IF_ERROR(unchanged ? CompareSettings(call, *unchanged, snapshot, response)
                                   : WhatIfRun(call, snapshot, response).Run(*std::move(submissions)));
  return response;
}

}  // namespace basalt::api
