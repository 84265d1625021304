#include "plugins/sla/stalls.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "plugins/sla/drain_record.h"
#include "scheduler/base/text.h"
#include "scheduler/model/pod_life.h"

namespace basalt {
namespace {

constexpr int kFirstBackoffInTimeouts = 4;
constexpr int kLongestBackoffInTimeouts = 128;
constexpr int kMostTimeoutDoublings = 10;
constexpr size_t kMostNamedPods = 5;

int32_t CountRunningAt(const std::vector<const Task*>& pods, absl::Time time) {
  return static_cast<int32_t>(
      std::ranges::count_if(pods, [time](const Task* pod) { return pod->bound_at <= time; }));
}

absl::Time NextCheck(const DrainRecord& record, absl::Duration timeout, double idle_share) {
  const int doublings =
      record.progress->is_retry ? 0 : std::min(record.backoff.failures, kMostTimeoutDoublings);
  if (idle_share <= 0) return kNever;
  return WholeSeconds(record.progress->checked_at + timeout * (1 << doublings) / idle_share);
}

// Readers of the job's objects may have no rights in other namespaces.
std::string DescribeStall(const Cluster& cluster, const Job& job, const DrainRecord& record) {
  std::vector<std::string> pods;
  for (const std::string& uid : record.stalled_on) {
    const Task* task = cluster.FindTask(uid);
    if (task == nullptr || !IsLive(task->pod)) continue;
    pods.push_back(absl::StrCat(task->pod.ns == job.key.ns ? task->pod.name : "a pod of another namespace",
                                " on ", task->pod.node.view()));
  }
  return absl::StrCat("Its reservation was given up because the pods in its way did not end",
                      pods.empty() ? "" : ", among them ", absl::StrJoin(pods, ", "), ". Until ",
                      basalt::FormatTime(record.backoff.until), " it waits for no pod that started by ",
                      basalt::FormatTime(record.stalled_since), ".");
}

void RecordStall(Session& session, const Job& job, const std::vector<const Task*>& pods,
                 absl::Duration timeout, DrainRecord& record) {
  record.backoff.Extend(WholeSeconds(session.now()), timeout * kFirstBackoffInTimeouts,
                        timeout * kLongestBackoffInTimeouts);
  record.stalled_since = record.progress->since;
  record.stalled_on.clear();
  for (const Task* pod : absl::MakeConstSpan(pods).subspan(0, kMostNamedPods))
    record.stalled_on.push_back(pod->pod.uid);
  record.progress.reset();
  session.RecordEvent({.job = job.key,
                       .reason = "ReservationStalled",
                       .message = DescribeStall(session.cluster(), job, record)});
}

}  // namespace

bool ReviewProgress(Session& session, CycleState& cycle, const DrainLimits& limits) {
  const Job& job = cycle.job;
  DrainRecord record = DrainRecord::Of(job);
  const double idle_share = IdleShare(session, job);
  if (!record.progress || NextCheck(record, limits.stall_timeout, idle_share) <= session.now()) {
    const std::vector<const Task*> pods = PodsInTheWay(session, job, limits.timeout);
    const int32_t left = record.progress ? CountRunningAt(pods, record.progress->since) : 0;
    if (left > 0 && left >= record.progress->pods) {
      RecordStall(session, job, pods, limits.stall_timeout, record);
    } else {
      const absl::Time now = WholeSeconds(session.now());
      // Younger pods that end are no progress while one stays that has been given up on before.
      const bool is_retry = CountRunningAt(pods, record.stalled_since) > 0;
      absl::Time since = left > 0 ? record.progress->since : now;
      if (is_retry) since = record.stalled_since;
      record.progress = {since, now, CountRunningAt(pods, since), is_retry};
    }
    Handle handle(session);
    record.Store(handle, job);
  }
  if (!record.progress) return true;
  // With no such pod, whatever puts one in its way wakes the job.
  if (record.progress->pods > 0) cycle.LookAgainAt(NextCheck(record, limits.stall_timeout, idle_share));
  return false;
}

void NoteNoReservation(Session& session, CycleState& cycle) {
  DrainRecord record = DrainRecord::Of(cycle.job);
  if (std::exchange(record.progress, std::nullopt)) {
    Handle handle(session);
    record.Store(handle, cycle.job);
  }
  if (session.now() < record.backoff.until)
    cycle.pending.note = DescribeStall(session.cluster(), cycle.job, record);
}

void StalledPods::Note(const Job& job, absl::Time now) {
  const DrainRecord record = DrainRecord::Of(job);
  if (record.backoff.until <= now) return;
  for (const std::string& uid : record.stalled_on) until_[uid] = std::max(until_[uid], record.backoff.until);
}

LastingPods StalledPods::For(const Job& job, absl::Time now, const DrainLimits& limits) {
  const DrainRecord record = DrainRecord::Of(job);
  LastingPods lasting{limits.timeout,
                      now < record.backoff.until ? record.stalled_since : absl::InfinitePast()};
  absl::erase_if(until_, [now](const auto& entry) { return entry.second <= now; });
  for (const auto& [uid, until] : until_) lasting.stalled.insert(uid);
  return lasting;
}

}  // namespace basalt
