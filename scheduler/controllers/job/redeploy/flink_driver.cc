// Flink in standalone application mode. The restore point is an argument of the JobManager; the rest goes
// over its REST API, by way of a `FlinkQuery` in each decision and a `FlinkReport` in what is observed.
#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "scheduler/controllers/job/decide/expectations.h"
#include "scheduler/controllers/job/redeploy/driver.h"
#include "scheduler/model/slots_to_keep.h"

namespace basalt::jobs {
namespace {

constexpr absl::string_view kJobManagerWord = "standalone-job";
constexpr const char* kWordLists[] = {"command", "args"};
constexpr absl::string_view kHighAvailabilityConflict =
    "Flink's high availability is on, so a checkpoint that it has stored would override the savepoint; set "
    "high-availability.type to NONE, or remove spec.redeploy";

bool IsJobManager(JsonView container) {
  return std::ranges::any_of(kWordLists, [container](const char* list) {
    return std::ranges::any_of(container[list].Items(),
                               [](JsonView word) { return word.Text() == kJobManagerWord; });
  });
}

// Null if there is none.
const TaskSpec* FindJobManager(const JobSpec& job) {
  const auto found = std::ranges::find_if(job.tasks, [](const TaskSpec& task) {
    return std::ranges::any_of(task.pod.view()["spec"]["containers"].Items(), IsJobManager);
  });
  return found == job.tasks.end() ? nullptr : &*found;
}

// By FLINK_PROPERTIES and -D arguments, of which the last counts. Nothing if they leave it to a file in the
// image or a volume, or to a variable.
std::optional<bool> SetsHighAvailability(const JobSpec& job) {
  std::optional<bool> on;
  const auto read = [&on](absl::string_view setting, char separator) {
    const std::pair<std::string, std::string> entry =
        absl::StrSplit(absl::StrReplaceAll(setting.substr(0, setting.find('#')), {{"\"", ""}, {"'", ""}}),
                       absl::MaxSplits(separator, 1));
    const absl::string_view value = absl::StripAsciiWhitespace(entry.second);
    const std::optional<bool> set = ReadHighAvailability(absl::StripAsciiWhitespace(entry.first), value);
    if (set && !value.empty()) on = absl::StrContains(value, '$') ? std::nullopt : set;
  };
  const TaskSpec* task = FindJobManager(job);
  if (task == nullptr) return on;
  const std::vector<JsonView> containers = task->pod.view()["spec"]["containers"].Items();
  const JsonView container = *std::ranges::find_if(containers, IsJobManager);
  for (const JsonView variable : container["env"].Items()) {
    if (variable["name"].Text() != "FLINK_PROPERTIES") continue;
    for (const absl::string_view line : absl::StrSplit(variable["value"].Text(), '\n')) read(line, ':');
  }
  for (const char* list : kWordLists) {
    for (const std::string& word : container[list].Texts()) read(absl::StripPrefix(word, "-D"), '=');
  }
  return on;
}

// Null unless it exists and belongs to the present version.
const JobPod* FindPod(const Observed& observed, const JobStatus& status) {
  const TaskSpec* task = FindJobManager(observed.job);
  if (task == nullptr || IsObsolete({task->name, 0}, *status.expectations)) return nullptr;
  return &observed.pods.at({task->name, 0});
}

// Null unless it is of that pod.
const FlinkReport* FindReport(const Observed& observed, const JobPod* pod) {
  return pod != nullptr && observed.flink.pod_uid == pod->uid ? &observed.flink : nullptr;
}

// The same in every process, so that a request which is sent again starts nothing new.
std::string TriggerId(const JobSpec& job, absl::string_view purpose, absl::Time asked_at) {
  return absl::StrCat(Fingerprint(job.meta.id.uid), Fingerprint(purpose),
                      absl::Hex(static_cast<uint32_t>(absl::ToUnixSeconds(asked_at)), absl::kZeroPad8));
}

std::string StopId(const JobSpec& job, absl::Time asked_at) { return TriggerId(job, "stop", asked_at); }

class FlinkDriver final : public Driver {
 public:
  explicit FlinkDriver(JsonView settings)
      : port_(settings["port"].Int32().value_or(8081)),
        caller_namespace_(settings["basaltNamespace"] ? settings["basaltNamespace"].Text()
                                                      : "volcano-system") {}

  absl::Status Amend(JobSpec& job) const override {
    const TaskSpec* task = FindJobManager(job);
    if (task == nullptr)
      return absl::InvalidArgumentError("no container has standalone-job as an item of its command or args");
    if (task->replicas > 1) return absl::InvalidArgumentError("the JobManager's task must have one replica");
    // Its address would be the node's, and the port anyone's.
    if (task->pod.view()["spec"]["hostNetwork"].Bool() == true)
      return absl::InvalidArgumentError("the JobManager must not use hostNetwork");
    if (task->pod.view()["spec"]["restartPolicy"].Text() != "Never") {
      job.warnings.emplace_back(
          "the JobManager's restartPolicy should be Never: a container that restarts goes back to the state "
          "that its pod began with");
    }
    OfferHead(job, task->name);
    return absl::OkStatus();
  }

  // As flags, because the JobManager overwrites the same settings in its configuration.
  void MutatePod(const JobSpec& job, PodDraft& pod) const override {
    const std::string& path = pod.status.checkpoint.path;
    if (path.empty()) return;
    for (Json& container : pod.containers) {
      if (!IsJobManager(container.view())) continue;
      for (const char* list : kWordLists) {
        Json words;
        for (const JsonView word : container.view()[list].Items()) {
          words.Append(Json(word));
          if (word.Text() != kJobManagerWord) continue;
          words.Append("--fromSavepoint=" + Unexpanded(path));
          if (job.redeploy->allow_non_restored_state) words.Append("--allowNonRestoredState");
        }
        if (words.view()) container.Set(list, std::move(words));
      }
    }
  }

  std::optional<RestEndpoint> FindRestEndpoint(const JobSpec& job) const override {
    const TaskSpec* task = FindJobManager(job);
    return task == nullptr ? std::nullopt : std::optional(RestEndpoint{task->name, port_, caller_namespace_});
  }

  absl::Status CheckRestore(const JobSpec& job) const override {
    if (SetsHighAvailability(job) != true) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("spec.redeploy.driver: ", kHighAvailabilityConflict));
  }

  // What the template does not show, the next JobManager probably has in common with this one.
  Progress ConfirmRestore(const Observed& observed, const JobStatus& status) const override {
    const JobPod* pod = FindPod(observed, status);
    if (pod == nullptr || pod->phase != PodPhase::kRunning || pod->ip.empty()) return Progress::DoneIf(true);
    const FlinkReport* report = FindReport(observed, pod);
    if (report == nullptr) return {};
    if (report->high_availability != true ||
        SetsHighAvailability(DecodeJob(observed.job.redeploy->object->view())) == false)
      return Progress::DoneIf(true);
    return Progress::Failed(std::string(kHighAvailabilityConflict));
  }

  Checkpoint Reported(const Observed& observed) const override { return observed.flink.checkpoint; }

  Progress Savepoint(const Observed& observed, const JobStatus& status) const override {
    if (const FlinkReport& last = observed.flink;
        last.trigger == StopId(observed.job, status.redeploy->stop_asked_at.value_or(status.redeploy->since)))
      return last.savepoint.path.empty() ? Progress::Failed(last.savepoint.failure) : Progress::DoneIf(true);
    const JobPod* pod = FindPod(observed, status);
    // It exits as soon as its answer has been read, so the watch may be faster than that answer.
    if (pod != nullptr && observed.flink_busy && pod->phase == PodPhase::kSucceeded) return {};
    if (pod == nullptr && status.redeploy->stop_asked_at)
      return {Progress::Is::kFailed, "the JobManager went before it answered", /*outcome_unknown=*/true};
    if (pod == nullptr || pod->phase != PodPhase::kRunning)
      return Progress::Failed("the JobManager is not running");
    const FlinkReport* report = FindReport(observed, pod);
    return {.why = report == nullptr ? "" : report->error};
  }

  bool KnowsLatest(const Observed& observed, const JobStatus& status) const override {
    const JobPod* pod = FindPod(observed, status);
    if (pod == nullptr || pod->phase != PodPhase::kRunning || pod->ip.empty()) return true;
    const FlinkReport* report = FindReport(observed, pod);
    return report != nullptr && report->asked_at >= status.redeploy->since;
  }

  Progress Start(const Observed& observed, const JobStatus& status) const override {
    const JobPod* pod = FindPod(observed, status);
    if (pod != nullptr && pod->phase == PodPhase::kSucceeded) return Progress::DoneIf(true);
    const FlinkReport* report = FindReport(observed, pod);
    if (report == nullptr) return {};
    // It must go before it stores a checkpoint, which the rollback would then restore.
    if (report->high_availability == true && status.redeploy->phase == DeployPhase::kSubmitting)
      return Progress::Failed(std::string(kHighAvailabilityConflict));
    if (report->job.state == "FAILED") return Progress::Failed("the Flink job has failed");
    if (report->job.working) return Progress::DoneIf(true);
    return {.why = report->error.empty() ? "the Flink job is " + report->job.state : report->error};
  }

  void Follow(const Observed& observed, Changes& changes) const override {
    RedeployState& state = *changes.status.redeploy;
    const JobPod* pod = FindPod(observed, changes.status);
    if (pod == nullptr || pod->phase != PodPhase::kRunning || pod->ip.empty()) return;
    if (const FlinkReport* report = FindReport(observed, pod); report != nullptr && !report->job.id.empty())
      state.flink_job = report->job.id;

    FlinkQuery query{.pod_uid = pod->uid,
                     .ip = pod->ip,
                     .port = port_,
                     .job = state.flink_job,
                     .urgent = state.under_way()};
    // The JobManager frees its resources as it exits, so the PodGroup must have reserved them first.
    if (state.phase == DeployPhase::kSavepointing && observed.group && KeepsSlots(observed.group->spec)) {
      // An earlier stop may still be under way, and its answer must not be lost.
      if (!state.stop_asked_at) state.stop_asked_at = state.since;
      query.start = FlinkQuery::Start::kSaveAndStop;
    } else if (state.stop_asked_at && observed.flink.trigger == StopId(observed.job, *state.stop_asked_at) &&
               observed.flink.savepoint.path.empty()) {
      state.stop_asked_at.reset();
    }
    if (state.stop_asked_at) {
      query.trigger = StopId(observed.job, *state.stop_asked_at);
    } else if (!state.under_way() && pod->asked_at != kNever) {
      query.trigger = TriggerId(observed.job, "save", pod->asked_at);
      query.start = FlinkQuery::Start::kSave;
    }
    changes.flink = std::move(query);
  }

 private:
  const int32_t port_;
  const std::string caller_namespace_;
};

}  // namespace

std::unique_ptr<Driver> MakeFlinkDriver(JsonView settings) { return std::make_unique<FlinkDriver>(settings); }

}  // namespace basalt::jobs
