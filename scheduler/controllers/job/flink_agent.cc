#include "scheduler/controllers/job/flink_agent.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/controllers/job/api/checkpoints.h"

namespace basalt {
namespace {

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
  FlinkCall(Loop& loop, kube::Transport& transport, std::string target, std::string body,
            FlinkAgent::Deadline send_by)
      : loop_(loop),
        transport_(transport),
        request_{.method = body.empty() ? "GET" : "POST",
                 .target = std::move(target),
                 .content_type = "application/json",
                 .body = std::move(body),
                 .time_limit = kTimeToAnswer,
                 .most_bytes = kMostAnswerBytes,
                 .send_by = send_by} {}

  bool await_ready() const { return false; }
  void await_suspend(std::coroutine_handle<> coroutine) {
    transport_.Send(request_, /*bearer_token=*/"",
                    [this, waiting = std::make_shared<Suspended>(coroutine)](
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
  kube::Transport& transport_;
  const kube::Request request_;
  FlinkAnswer answer_;
};

std::string UrlOf(const jobs::FlinkQuery& query) {
  return absl::StrCat("http://", absl::StrContains(query.ip, ':') ? "[" + query.ip + "]" : query.ip, ":",
                      query.port);
}

// One series of calls to a JobManager. Each answer decides the next call.
class Look {
 public:
  Look(jobs::FlinkQuery query, const jobs::FlinkReport& last)
      : query_(std::move(query)), report_(last.pod_uid == query_.pod_uid ? last : jobs::FlinkReport()) {
    report_.pod_uid = query_.pod_uid;
    report_.asked_at = absl::Now();
  }

  bool done() const { return take_ == nullptr; }
  const std::string& target() const { return target_; }
  const std::string& body() const { return body_; }
  void Take(const FlinkAnswer& answer) { (this->*std::exchange(take_, nullptr))(answer); }

  bool awaits_savepoint() const {
    return !query_.trigger.empty() && query_.trigger != report_.trigger && jobs::IsFlinkId(query_.job);
  }
  const jobs::FlinkReport& report() const { return report_; }

 private:
  using Taker = void (Look::*)(const FlinkAnswer&);

  void Ask(Taker take, absl::string_view job, absl::string_view path) {
    take_ = take;
    target_ = absl::StrCat("/jobs/", job, path);
  }

  void TakeJob(const FlinkAnswer& answer) {
    found_ = answer.ok() ? jobs::ReadFlinkJob(answer.body.view()) : std::nullopt;
    report_.error = answer.ok() && !found_ ? "the JobManager has no job" : answer.error;
    if (!found_) return AskForSavepoint();
    report_.job = *found_;
    if (report_.high_availability.has_value()) return AskForCheckpoints();
    take_ = &Look::TakeSettings;
    target_ = "/jobmanager/config";
  }

  void TakeSettings(const FlinkAnswer& answer) {
    if (answer.ok()) report_.high_availability = jobs::HasHighAvailability(answer.body.view());
    // The decision to stop the job was made without knowing this.
    if (report_.high_availability == true) may_start_ = false;
    AskForCheckpoints();
  }

  void AskForCheckpoints() { Ask(&Look::TakeConfig, report_.job.id, "/checkpoints/config"); }

  void TakeConfig(const FlinkAnswer& answer) {
    retained_ = jobs::RetainsCheckpoints(answer.body.view());
    Ask(&Look::TakeCheckpoints, report_.job.id, "/checkpoints");
  }

  void TakeCheckpoints(const FlinkAnswer& answer) {
    report_.checkpoint = jobs::Newest(report_.checkpoint,
                                      jobs::ReadFlinkCheckpoint(answer.body.view(), retained_, absl::Now()));
    AskForSavepoint();
  }

  // Last, because a JobManager that has stopped answers nothing else, and exits once this has been read.
  void AskForSavepoint() {
    if (awaits_savepoint()) Ask(&Look::TakeSavepoint, query_.job, "/savepoints/" + query_.trigger);
  }

  void TakeSavepoint(const FlinkAnswer& answer) {
    if (auto result = jobs::ReadSavepoint(answer.body.view())) return Conclude(*std::move(result));
    if (answer.code != 404 || !found_ || found_->id != query_.job) return;
    if (query_.start == Start::kNothing) return Conclude({.failure = "Flink does not know of it"});
    if (!may_start_) return;
    if (!found_->working) {
      report_.error = "the Flink job is not running all its tasks; it is " + found_->state;
      return;
    }
    body_ = Json().Set("triggerId", query_.trigger).Dump();
    Ask(&Look::TakeStart, query_.job, query_.start == Start::kSave ? "/savepoints" : "/stop");
  }

  // Without an answer, or while Flink elects a leader, the next look tries again.
  void TakeStart(const FlinkAnswer& answer) {
    if (answer.code >= 300 && answer.code != 503) Conclude({.failure = answer.error});
  }

  void Conclude(jobs::SavepointResult result) {
    if (!result.path.empty()) report_.checkpoint = {WholeSeconds(absl::Now()), result.path};
    report_.trigger = query_.trigger;
    report_.savepoint = std::move(result);
  }

  const jobs::FlinkQuery query_;
  jobs::FlinkReport report_;
  Taker take_ = &Look::TakeJob;
  std::string target_ = "/jobs/overview";
  std::string body_;
  std::optional<jobs::FlinkJob> found_;
  bool retained_ = false;
  bool may_start_ = true;
};

}  // namespace

void FlinkAgent::Follow(const JobRef& job, std::optional<jobs::FlinkQuery> query) {
  job->flink_query = std::move(query);
  if (!job->exists || !job->flink_query || transports_.contains(job)) return;
  // The API server has checked that the address is an IP, so this cannot fail for long.
  if (auto transport = kube::MakeTransport({.server = UrlOf(*job->flink_query)}); transport.ok())
    Watch(job, *(transports_[job] = std::move(*transport)));
}

Detached FlinkAgent::Watch(JobRef job, kube::Transport& transport) {
  jobs::Observed& observed = job->observed;
  const std::string url = UrlOf(*job->flink_query);
  while (job->exists && job->flink_query && UrlOf(*job->flink_query) == url) {
    const jobs::FlinkQuery query = *job->flink_query;
    const int32_t version = observed.status.version;
    Look look(query, observed.flink);
    observed.flink_busy = true;
    // Nothing is started that is no longer wanted.
    while (!look.done() && (look.body().empty() || job->flink_query == query)) {
      FlinkCall call(loop_, transport, look.target(), look.body(),
                     look.body().empty() ? Deadline::max() : may_write_until_());
      const FlinkAnswer answer = co_await call;
      look.Take(answer);
    }
    observed.flink_busy = false;
    // If the pods were replaced meanwhile, it might bring back state that was given up.
    if (observed.status.version == version) observed.flink = look.report();
    on_news_(job);
    const absl::Time next =
        absl::Now() + (query.urgent || look.awaits_savepoint() ? kUrgentPace : kRestingPace);
    while (absl::Now() < next && job->flink_query == query) co_await loop_.Sleep(kUrgentPace);
  }
  transports_.erase(job);
  Follow(job, job->flink_query);
}

}  // namespace basalt
