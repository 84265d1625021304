// basalt job logs

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <set>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "re2/re2.h"
#include "scheduler/base/check.h"
#include "scheduler/base/escape.h"
#include "scheduler/base/natural_order.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/cli/commands/target.h"
#include "scheduler/controllers/job/api/keys.h"
#include "scheduler/kube/errors.h"
#include "scheduler/model/names.h"

namespace basalt::commands {
namespace {

// Each takes a thread and a connection to the API server.
constexpr size_t kMostFollowedPods = 512;
constexpr size_t kLongestLine = 1 << 20;

// A progress bar redraws its line, and only its last state is shown.
std::string Plain(absl::string_view line) {
  static const RE2 kColour("\x1b\\[[0-9;]*m", RE2::Latin1);
  while (absl::ConsumeSuffix(&line, "\r")) {
  }
  std::string text(line.substr(line.rfind('\r') + 1));
  RE2::GlobalReplace(&text, kColour, "");
  return absl::StrJoin(absl::StrSplit(text, '\t'), "\t",
                       [](std::string* out, absl::string_view part) { *out += EscapeControls(part); });
}

// Prints one pod's log. A later read goes on after the last line of the one before.
class PodLog {
 public:
  PodLog(JsonView pod, const LogQuery& query)
      : query_(query),
        pod_{pod["metadata"]["namespace"].Text(), pod["metadata"]["name"].Text()},
        container_(query.container) {
    if (container_.empty())
      container_ = pod["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"].Text();
    for (const JsonView each : pod["spec"]["containers"].Items()) {
      if (container_.empty()) container_ = each["name"].Text();
    }
  }

  absl::Status Read(kube::Client& client, const std::stop_token& stop) {
    kube::Request request = kube::Post(kube::kPods, pod_, "log", "");
    request.method = "GET";
    request.accept = "*/*";
    kube::AddQuery(request, "container", container_);
    kube::AddQuery(request, "timestamps", "true");
    resumed_after_ = last_;
    if (last_ != absl::InfinitePast()) {
      kube::AddQuery(request, "sinceTime", basalt::FormatTime(last_));
    } else if (query_.tail >= 0) {
      kube::AddQuery(request, "tailLines", absl::StrCat(query_.tail));
    }
    if (query_.follow) {
      kube::AddQuery(request, "follow", "true");
      request.silence_limit = absl::Hours(1);
    }
    std::string rest;
    const absl::Status status = client.Stream(request, stop, [&](absl::string_view piece) {
      absl::StrAppend(&rest, piece);
      const size_t whole = rest.size() > kLongestLine ? rest.size() : rest.rfind('\n') + 1;
      absl::Status printed = PrintLines(absl::string_view(rest).substr(0, whole));
      rest.erase(0, whole);
      return printed;
    });
    return status.ok() ? PrintLines(rest)
                       : absl::Status(status.code(), absl::StrCat("pod ", pod_.name, ": ", status.message()));
  }

 private:
  absl::Status PrintLines(absl::string_view lines) {
    std::string text;
    for (absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
      const size_t space = line.find(' ');
      if (const absl::StatusOr<absl::Time> time = ParseTime(line.substr(0, space)); time.ok()) {
        if (*time <= resumed_after_) continue;
        last_ = *time;
        line.remove_prefix(std::min(space, line.size() - 1) + 1);
      }
      absl::StrAppend(&text, "[", pod_.name, "] ", Plain(line), "\n");
    }
    return Print(text);  // One write, so that the lines of different pods do not mix.
  }

  const LogQuery& query_;
  const kube::ObjectKey pod_;
  std::string container_;
  absl::Time last_ = absl::InfinitePast();
  absl::Time resumed_after_ = absl::InfinitePast();
};

std::string PhaseOfTarget(JsonView object) {
  return (object["kind"].Text() == "Job" ? object["status"]["state"] : object["status"])["phase"].Text();
}

// Those that have a log.
absl::StatusOr<std::vector<Json>> ListStartedPods(const Connection& cluster, JsonView target,
                                                  const LogQuery& query) {
  const std::string kind = target["kind"].Text();
  const std::string name = target["metadata"]["name"].Text();
  kube::Request list = kube::List(kube::kPods, cluster.ns());
  if (kind == "Job") kube::AddQuery(list, "labelSelector", absl::StrCat(jobs::kJobNameKey, "=", name));
  if (kind == "Pod") kube::AddQuery(list, "fieldSelector", "metadata.name=" + name);
  const std::string group = GroupOf(target);
  std::vector<Json> pods;
  BASALT_RETURN_IF_ERROR(cluster.ForEach(list, [&](JsonView pod) {
    const bool is_of_task =
        query.task.empty() || pod["metadata"]["annotations"][kTaskKey].Text() == query.task;
    // With a container's name it may be an init container that is wanted.
    const bool has_started =
        pod["spec"]["nodeName"] && (PhaseOfTarget(pod) != "Pending" || !query.container.empty());
    if (GroupOf(pod) == group && is_of_task && has_started) pods.emplace_back(pod);
  }));
  std::ranges::sort(pods, NaturallyBefore,
                    [](const Json& pod) { return pod.view()["metadata"]["name"].Text(); });
  return pods;
}

// Follows the pods that start later too, until the job has ended.
class Follower {
 public:
  Follower(const Connection& cluster, JsonView target, const LogQuery& query)
      : cluster_(cluster), target_(target), query_(query) {}

  absl::Status Run() {
    for (;; absl::SleepFor(absl::Seconds(1))) {
      const bool has_ended = HasEnded();
      const absl::StatusOr<std::vector<Json>> pods = ListStartedPods(cluster_, target_, query_);
      if (!pods.ok() && kube::IsTransient(pods.status())) continue;
      BASALT_RETURN_IF_ERROR(pods.status());
      if (pods->size() > kMostFollowedPods) {
        return absl::ResourceExhaustedError(absl::StrCat("the job has ", pods->size(), " pods, and at most ",
                                                         kMostFollowedPods,
                                                         " can be followed; give --task, or pod/NAME"));
      }
      std::set<std::string> present;
      for (const Json& pod : *pods)
        BASALT_RETURN_IF_ERROR(
            Follow(*present.insert(pod.view()["metadata"]["uid"].Text()).first, pod.view(), has_ended));
      std::erase_if(streams_, [&present](const auto& each) {
        return !each.second.reading && !present.contains(each.first);
      });
      if (has_ended &&
          std::ranges::none_of(streams_, [](const auto& each) { return each.second.reading.load(); }))
        return absl::OkStatus();
      if (std::ferror(stdout) != 0) return absl::UnavailableError("cannot write standard output");
    }
  }

 private:
  struct Stream {
    Stream(JsonView pod, const LogQuery& query) : log(pod, query) {}

    PodLog log;
    bool is_last = false;  // The read began after the pod or the job had ended.
    absl::Status status;
    std::string remarked;
    std::atomic<bool> reading = false;
    std::jthread thread;  // Last, so that it stops first.
  };

  bool HasEnded() const {
    const std::string kind = target_["kind"].Text();
    const kube::Resource& resource = kind == "Pod" ? kube::kPods : kube::kPodGroups;
    const absl::StatusOr<Json> object = cluster_.Get(kind == "Job" ? kube::kJobs : resource,
                                                     {cluster_.ns(), target_["metadata"]["name"].Text()});
    if (!object.ok()) return absl::IsNotFound(object.status());
    constexpr std::array kEnds = {"Completed", "Succeeded", "Failed", "Terminated", "Aborted"};
    return object->view()["metadata"]["uid"].Text() != target_["metadata"]["uid"].Text() ||
           std::ranges::count(kEnds, PhaseOfTarget(object->view())) > 0;
  }

  // A stream also ends when its container restarts, or its connection breaks.
  absl::Status Follow(const std::string& uid, JsonView pod, bool job_has_ended) {
    Stream& stream = streams_.try_emplace(uid, pod, query_).first->second;
    if (stream.reading) return absl::OkStatus();
    if (absl::IsPermissionDenied(stream.status)) return stream.status;
    if (const std::string failure(stream.status.message());
        !failure.empty() && std::exchange(stream.remarked, failure) != failure)
      Remark(failure);
    if (stream.is_last) return absl::OkStatus();
    stream.is_last = job_has_ended || PhaseOfTarget(pod) == "Succeeded" || PhaseOfTarget(pod) == "Failed";
    stream.reading = true;
    stream.thread = std::jthread([this, &stream](const std::stop_token& stop) {
      stream.status = stream.log.Read(cluster_.client(), stop);
      stream.reading = false;
    });
    return absl::OkStatus();
  }

  const Connection& cluster_;
  const JsonView target_;
  const LogQuery& query_;
  std::map<std::string, Stream> streams_;  // By the pod's UID.
};

}  // namespace

absl::Status ShowLogs(const Options& options, const std::string& target, const LogQuery& query) {
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  const absl::StatusOr<Json> object = FindTarget(*cluster, target);
  if (!object.ok()) return object.status();
  const absl::StatusOr<std::vector<Json>> pods = ListStartedPods(*cluster, object->view(), query);
  if (!pods.ok()) return pods.status();
  if (pods->empty()) {
    Remark(absl::StrCat(query.task.empty() ? "It has no pod" : "It has no pod of task " + Quote(query.task),
                        " that has started; `basalt explain` says why."));
  }
  if (query.follow) return Follower(*cluster, object->view(), query).Run();

  absl::Status reported;
  for (const Json& pod : *pods) {
    absl::Status status = PodLog(pod.view(), query).Read(cluster->client(), {});
    if (absl::IsPermissionDenied(status) || std::ferror(stdout) != 0) return status;
    if (!status.ok()) Remark(absl::StrCat("error: ", status.message()));
    reported.Update(absl::Status(status.code(), ""));
  }
  return reported;
}

}  // namespace basalt::commands
