#include "test/sandbox/cluster/pod_life.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/kube/requests.h"
#include "test/sandbox/cluster/pod_status.h"

namespace basalt::sandbox {
namespace {

constexpr int kKilledExitCode = 137;
constexpr int kLargestExitCode = 255;
// Keeps a pod that restarts at once from flooding the API server.
constexpr absl::Duration kShortestRunBeforeRestart = absl::Seconds(1);

kube::ObjectKey KeyOf(JsonView pod) {
  return {pod["metadata"]["namespace"].Text(), pod["metadata"]["name"].Text()};
}

kube::Request WriteStatus(JsonView pod, Json status) {
  const Json unchanged = Json::Object({{"resourceVersion", pod["metadata"]["resourceVersion"].Text()}});
  return kube::PatchStatus(kube::kPods, KeyOf(pod), kube::PatchType::kStrategicMerge,
                           Json::Object({{"metadata", unchanged}, {"status", std::move(status)}}).Dump());
}

kube::Request Remove(JsonView pod) {
  const Json same_pod = Json::Object({{"uid", pod["metadata"]["uid"].Text()}});
  return kube::Delete(kube::kPods, KeyOf(pod),
                      Json::Object({{"gracePeriodSeconds", 0}, {"preconditions", same_pod}}).Dump());
}

}  // namespace

void PodLife::Observe(JsonView pod, absl::Time now) {
  pod_ = Json(pod);
  if (!deleted_at_ && pod["metadata"]["deletionTimestamp"]) deleted_at_ = now;
  if (running() && starts_ != RestartCount(pod) + 1) {
    starts_ = RestartCount(pod) + 1;
    started_at_ = now;
    process_exit_code_.reset();
  }
  ReadScript();
}

void PodLife::UseProcess(std::string ip) {
  ip_ = std::move(ip);
  ReadScript();
}

void PodLife::OnProcessExit(int code) {
  process_exit_code_ = code;
  ReadScript();
}

void PodLife::ReadScript() {
  const JsonView annotations = pod()["metadata"]["annotations"];
  const auto reject = [&](absl::string_view key, absl::string_view cause) {
    Reject({.reason = "InvalidAnnotation", .message = absl::StrCat("annotation ", key, ": ", cause)});
  };
  const auto read_duration = [&](absl::string_view key, absl::Duration& field) {
    if (!annotations[key]) return;
    const absl::StatusOr<absl::Duration> duration = ParseDuration(annotations[key].Text());
    if (!duration.ok()) return reject(key, duration.status().message());
    field = *duration;
  };

  script_ = {};
  read_duration(kStartTakes, script_.start_takes);
  if (uses_process()) {
    script_.run_for = script_.stop_takes =
        process_exit_code_ ? absl::ZeroDuration() : absl::InfiniteDuration();
    script_.exit_code = process_exit_code_.value_or(0);
    return;
  }
  read_duration(kRunFor, script_.run_for);
  read_duration(kStopTakes, script_.stop_takes);
  if (const JsonView code = annotations[kExitCode]) {
    if (!absl::SimpleAtoi(code.Text(), &script_.exit_code) || script_.exit_code < 0 ||
        script_.exit_code > kLargestExitCode) {
      reject(kExitCode, absl::StrCat(Quote(code.Text()), " is not a number from 0 to ", kLargestExitCode));
    }
  }
}

absl::Time PodLife::NextWriteAt() const {
  // A deletion whose caller died half-way leaves a pod with neither a grace period nor finalizers.
  const bool only_finalizers_left = grace_period() == absl::ZeroDuration() && pod()["metadata"]["finalizers"];
  if (finished()) return deleted_at_ && !only_finalizers_left ? *deleted_at_ : absl::InfiniteFuture();
  if (rejection_) return absl::InfinitePast();
  if (!admitted_at_) return absl::InfiniteFuture();
  if (!running()) return deleted_at_.value_or(*admitted_at_ + script_.start_takes);
  if (deleted_at_) return *deleted_at_ + std::min(script_.stop_takes, grace_period());
  return started_at_ + (restarts() ? std::max(script_.run_for, kShortestRunBeforeRestart) : script_.run_for);
}

kube::Request PodLife::NextWrite(absl::Time now) const {
  // As with a real kubelet, a deleted pod reaches a final phase before it disappears.
  if (finished()) return Remove(pod());
  if (rejection_) return WriteStatus(pod(), RejectedStatus(rejection_->reason, rejection_->message));
  if (deleted_at_) {
    const bool killed = !running() || script_.stop_takes > grace_period();
    return WriteStatus(pod(), EndedStatus(pod(), killed ? kKilledExitCode : script_.exit_code, now));
  }
  if (!running()) {
    Json status = StartedStatus(pod(), now);
    if (uses_process()) status.Set("podIP", ip_).AppendTo("podIPs", Json::Object({{"ip", ip_}}));
    return WriteStatus(pod(), std::move(status));
  }
  return WriteStatus(pod(), restarts() ? RestartedStatus(pod(), script_.exit_code, now)
                                       : EndedStatus(pod(), script_.exit_code, now));
}

bool PodLife::running() const { return pod()["status"]["phase"].Text() == "Running"; }

bool PodLife::finished() const {
  const std::string phase = pod()["status"]["phase"].Text();
  return phase == "Succeeded" || phase == "Failed";
}

bool PodLife::restarts() const {
  const std::string policy = pod()["spec"]["restartPolicy"].Text();
  return policy == "Always" || (policy == "OnFailure" && script_.exit_code != 0);
}

absl::Duration PodLife::grace_period() const {
  return absl::Seconds(pod()["metadata"]["deletionGracePeriodSeconds"].Int32().value_or(0));
}

}  // namespace basalt::sandbox
