#include "scheduler/simulator/simulated_job.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/check.h"
#include "scheduler/explain/status/status.h"
#include "scheduler/model/checkpoint.h"

namespace basalt::simulator {
namespace {

bool HasGroup(const Workload& workload) {
  return workload.pods.empty() || !workload.pods.front().group.empty();
}

// A copy with nothing left of an earlier life.
PodInfo Renewed(PodInfo pod) {
  pod.node = {};
  pod.phase = PodPhase::kPending;
  pod.scheduled = pod.started = pod.checkpointed = pod.deletion_deadline = kNever;
  pod.ready = pod.restarted = false;
  pod.wait_status = {};
  return pod;
}

}  // namespace

SimulatedJob::PodId SimulatedJob::PodId::Of(absl::string_view uid) {
  const std::vector<absl::string_view> parts = absl::StrSplit(uid, '.');
  PodId id;
  BASALT_CHECK(absl::SimpleAtoi(parts[0], &id.workload) && absl::SimpleAtoi(parts[1], &id.pod));
  return id;
}

SimulatedJob::SimulatedJob(Context& context, const Workload& workload, size_t index)
    : context_(context),
      workload_(workload),
      index_(index),
      progress_(workload.behaviour, workload.pods.size(), workload.group.spec.min_member, context.now),
      pods_(workload.pods.size()) {
  if (HasGroup(workload)) {
    GroupInfo group = workload.group;
    group.uid = absl::StrCat(index);
    group.created = context.now;
    context.cache.PutGroup(std::move(group));
    outcome().priority = context.cache.cluster().FindJob(workload.group.key)->priority;
  }
  for (size_t i = 0; i < pods_.size(); ++i) Create(i, workload.pods[i]);
}

void SimulatedJob::Create(size_t index, PodInfo info) {
  info.uid = absl::StrCat(index_, ".", index, ".", created_++);
  info.created = context_.now;
  Pod& pod = pods_[index];
  pod.info = std::move(info);
  next_deletion_ = std::min(next_deletion_, pod.info.deletion_deadline);
  if (pod.info.node.empty()) {
    context_.cache.PutPod(pod.info);
  } else {
    Bind(index, [this](PodInfo& running) {
      running.placed_by_basalt = true;
      StartPod(running, context_.now);
    });
  }
}

void SimulatedJob::Bind(size_t index, LocalExecutor::PodEdit edit) {
  Pod& pod = pods_[index];
  PodInfo& info = pod.info;
  edit(info);
  context_.cache.PutPod(info);

  // Work from before the simulation can be lost too, unless it is reported as saved.
  std::vector<std::string> ignored;
  const absl::Time saved = NewestReport(info.annotations, info.checkpointed, context_.now, ignored);
  pod.bound_at = std::clamp(saved, info.started, context_.now);
  progress_.Start(index, pod.bound_at);
  if (progress_.running())
    outcome().first_start = std::min(outcome().first_start, context_.now - context_.start);
}

void SimulatedJob::Annotate(size_t index, LocalExecutor::PodEdit edit) {
  edit(pods_[index].info);
  context_.cache.PutPod(pods_[index].info);
}

void SimulatedJob::Evict(const std::vector<size_t>& pods, const std::string& why) {
  ++outcome().evictions;
  asked_ = false;
  const std::vector<absl::Duration> lost = progress_.Stop(pods);
  for (size_t i = 0; i < pods.size(); ++i) {
    Pod& pod = pods_[pods[i]];
    pod.lost = lost[i];
    pod.why_evicted = why;
    pod.info.deletion_deadline = context_.now + workload_.behaviour.stop_time;
    next_deletion_ = std::min(next_deletion_, pod.info.deletion_deadline);
    context_.cache.PutPod(pod.info);
  }
}

void SimulatedJob::Signal(bool asked) {
  if (!std::exchange(asked_, asked) && asked) progress_.AskToSave();
}

absl::Time SimulatedJob::next_event() const {
  if (finished_) return kNever;
  return std::min({progress_.next_end(), asked_ ? progress_.next_checkpoint() : kNever, next_deletion_});
}

void SimulatedJob::Advance() {
  if (finished_) return;
  const ProgressModel::Events events = progress_.Advance(context_.now);
  if (events.finished) {
    AddUpUsage(RunInterval::Ending::kFinished);
    for (const Pod& pod : pods_) context_.cache.RemovePod(pod.info.uid);
    if (HasGroup(workload_)) context_.cache.RemoveGroup(workload_.group.key);
    outcome().end = context_.now - context_.start;
    return;
  }
  if (events.saved_at != kNever && workload_.behaviour.reports) Report(events.saved_at);
  if (context_.now < next_deletion_) return;
  next_deletion_ = kNever;
  for (size_t i = 0; i < pods_.size(); ++i) {
    if (context_.now < pods_[i].info.deletion_deadline) {
      next_deletion_ = std::min(next_deletion_, pods_[i].info.deletion_deadline);
      continue;
    }
    EndInterval(pods_[i], RunInterval::Ending::kEvicted);
    context_.cache.RemovePod(pods_[i].info.uid);
    Create(i, Renewed(workload_.pods[i]));
  }
}

void SimulatedJob::Report(absl::Time saved_at) {
  const auto runs = [](const Pod& pod) {
    return pod.bound_at != kNever && pod.info.deletion_deadline == kNever;
  };
  const auto reporter = std::ranges::find_if(pods_, runs);
  if (reporter == pods_.end()) return;
  reporter->info.checkpointed = saved_at;
  context_.cache.PutPod(reporter->info);
}

void SimulatedJob::EndInterval(Pod& pod, RunInterval::Ending ending) {
  const absl::Time from = std::exchange(pod.bound_at, kNever);
  if (from == kNever) return;
  const Task* task = context_.cache.cluster().FindTask(pod.info.uid);
  pod.charged = task != nullptr ? task->charged() : pod.info.shape->requests;
  pod.time_bound += context_.now - from;
  if (!context_.record_intervals) return;
  RunInterval& interval = context_.outcome.intervals.emplace_back(RunInterval{
      index_, pod.info.name, pod.info.node, from - context_.start, context_.now - context_.start, ending});
  if (pod.info.deletion_deadline == kNever) return;
  interval.ending = RunInterval::Ending::kEvicted;
  interval.lost = pod.lost + workload_.behaviour.stop_time - (pod.info.deletion_deadline - context_.now);
  interval.why = pod.why_evicted;
}

void SimulatedJob::Conclude() {
  Advance();
  if (finished_) return;
  AddUpUsage(RunInterval::Ending::kNone);
  if (HasGroup(workload_))
    outcome().why_waiting = DescribeWait(*context_.cache.cluster().FindJob(workload_.group.key));
}

void SimulatedJob::AddUpUsage(RunInterval::Ending ending) {
  finished_ = true;
  for (size_t i = 0; i < pods_.size(); ++i) {
    EndInterval(pods_[i], ending);
    const Resources& requests = pods_[i].charged;
    Accrue(outcome().used, requests, pods_[i].time_bound);
    Accrue(outcome().lost, requests, pods_[i].time_bound - progress_.Useful(i));
  }
}

}  // namespace basalt::simulator
