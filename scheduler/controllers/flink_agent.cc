#include "scheduler/controllers/flink_agent.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/jobs/checkpoints.h"

namespace basalt {
namespace {

using kube::Json;
using Start = jobs::FlinkQuery::Start;

constexpr absl::Duration kUrgentPace = absl::Milliseconds(250);
constexpr absl::Duration kRestingPace = absl::Seconds(5);
constexpr absl::Duration kTimeToAnswer = absl::Seconds(10);
constexpr size_t kMostAnswerBytes = size_t{1} << 20;

struct FlinkAnswer {
  bool ok() const { return code / 100 == 2; }

  int code = 0;  // Zero if none came.
  Json body;
  std::string error;  // Empty if it is a success.
};

// `co_await` it for the answer.
class FlinkCall {
 public:
  // With a body it is a POST.
  FlinkCall(Loop& loop, kube::Transport& line, std::string target, std::string body = "")
      : loop_(loop),
        line_(line),
        request_{.method = body.empty() ? "GET" : "POST",
                 .target = std::move(target),
                 .content_type = "application/json",
                 .body = std::move(body),
                 .time_limit = kTimeToAnswer,
                 .most_bytes = kMostAnswerBytes} {}

  bool await_ready() const { return false; }
  void await_suspend(std::coroutine_handle<> errand) {
    line_.Send(request_, /*bearer_token=*/"",
               [this, waiting = std::make_shared<Suspended>(errand)](
                   const absl::StatusOr<kube::Response>& response) {
                 answer_ = Decode(response);
                 loop_.Post(std::move(*waiting));
               });
  }
  FlinkAnswer await_resume() { return std::move(answer_); }

 private:
  static FlinkAnswer Decode(const absl::StatusOr<kube::Response>& response) {
    if (!response.ok())
      return {.error = absl::StrCat("no answer from the JobManager: ", response.status().message())};
    FlinkAnswer answer{response->code, Json::Parse(response->body)};
    if (!answer.ok()) answer.error = jobs::ReadFlinkError(answer.code, answer.body.view());
    return answer;
  }

  Loop& loop_;
  kube::Transport& line_;
  const kube::Request request_;
  FlinkAnswer answer_;
};

std::string UrlOf(const jobs::FlinkQuery& query) {
  return absl::StrCat("http://", absl::StrContains(query.ip, ':') ? "[" + query.ip + "]" : query.ip, ":",
                      query.port);
}

void NoteSavepoint(jobs::FlinkReport& report, const std::string& trigger, jobs::SavepointResult result) {
  if (!result.path.empty()) report.checkpoint = {WholeSeconds(absl::Now()), result.path};
  report.trigger = trigger;
  report.savepoint = std::move(result);
}

// For a savepoint that Flink does not know of: whether to start it now.
bool MayStart(const jobs::FlinkQuery& query, jobs::FlinkReport& report) {
  if (query.start == Start::kNothing) {
    NoteSavepoint(report, query.trigger, {.failure = "Flink does not know of it"});
    return false;
  }
  if (!report.job.working)
    report.error = "the Flink job is not running all its tasks; it is " + report.job.state;
  return report.job.working;
}

}  // namespace

void FlinkAgent::Follow(const JobRef& job, std::optional<jobs::FlinkQuery> query) {
  job->flink_query = std::move(query);
  if (!job->exists || !job->flink_query || lines_.contains(job)) return;
  // The API server has checked that the address is an IP, so this cannot fail for long.
  if (auto line = kube::MakeTransport({.server = UrlOf(*job->flink_query)}); line.ok())
    Watch(job, *(lines_[job] = std::move(*line)));
}

Errand FlinkAgent::Watch(JobRef job, kube::Transport& line) {
  jobs::Observed& observed = job->observed;
  const std::string url = UrlOf(*job->flink_query);
  while (job->exists && job->flink_query && UrlOf(*job->flink_query) == url) {
    const jobs::FlinkQuery query = *job->flink_query;
    const int32_t version = observed.status.version;
    jobs::FlinkReport report = observed.flink.pod_uid == query.pod_uid ? observed.flink : jobs::FlinkReport();
    report.pod_uid = query.pod_uid;
    report.asked_at = absl::Now();
    observed.flink_busy = true;

    FlinkCall for_job(loop_, line, "/jobs/overview");
    FlinkAnswer answer = co_await for_job;
    const std::optional<jobs::FlinkJob> found =
        answer.ok() ? jobs::ReadFlinkJob(answer.body.view()) : std::nullopt;
    report.error = answer.ok() && !found ? "the JobManager has no job" : answer.error;
    if (found) {
      report.job = *found;
      FlinkCall for_config(loop_, line, absl::StrCat("/jobs/", found->id, "/checkpoints/config"));
      answer = co_await for_config;
      const bool retained = jobs::RetainsCheckpoints(answer.body.view());
      FlinkCall for_latest(loop_, line, absl::StrCat("/jobs/", found->id, "/checkpoints"));
      answer = co_await for_latest;
      report.checkpoint = jobs::Newest(report.checkpoint,
                                       jobs::ReadFlinkCheckpoint(answer.body.view(), retained, absl::Now()));
    }

    // Last, because a JobManager that has stopped answers nothing else, and exits once this has been read.
    const bool saving =
        !query.trigger.empty() && query.trigger != report.trigger && jobs::IsFlinkId(query.job);
    if (saving) {
      FlinkCall for_result(loop_, line, absl::StrCat("/jobs/", query.job, "/savepoints/", query.trigger));
      answer = co_await for_result;
      if (auto result = jobs::ReadSavepoint(answer.body.view()))
        NoteSavepoint(report, query.trigger, *std::move(result));
    }
    if (saving && answer.code == 404 && found && found->id == query.job && job->flink_query == query &&
        MayStart(query, report)) {
      const char* action = query.start == Start::kSave ? "/savepoints" : "/stop";
      FlinkCall for_start(loop_, line, absl::StrCat("/jobs/", query.job, action),
                          Json().Set("triggerId", query.trigger).Dump());
      answer = co_await for_start;
      // Without an answer, or while Flink elects a leader, the next look tries again.
      if (answer.code >= 300 && answer.code != 503)
        NoteSavepoint(report, query.trigger, {.failure = answer.error});
    }

    observed.flink_busy = false;
    // If the pods were replaced meanwhile, it might bring back state that was given up.
    if (observed.status.version == version) observed.flink = std::move(report);
    on_news_(job);
    const absl::Time next = absl::Now() + (query.urgent || saving ? kUrgentPace : kRestingPace);
    while (absl::Now() < next && job->flink_query == query) co_await loop_.Sleep(kUrgentPace);
  }
  lines_.erase(job);
  Follow(job, job->flink_query);
}

}  // namespace basalt
