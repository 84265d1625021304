#include "scheduler/simulator/simulated_job.h"

#include <algorithm>
#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/explain/status/status.h"
#include "scheduler/model/checkpoint.h"

namespace basalt::simulator {
namespace {

bool HasGroup(const Workload& workload) {
  return workload.pods.empty() || !workload.pods.front().group.empty();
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
  pod.is_gone = false;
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
  pod.earlier += context_.now - pod.bound_at;
  progress_.Start(index, pod.bound_at);
  if (!progress_.running()) return;
  if (draining_.empty()) lost_nodes_ = 0;
  outcome().first_start = std::min(outcome().first_start, context_.now - context_.start);
}

void SimulatedJob::Annotate(size_t index, LocalExecutor::PodEdit edit) {
  if (pods_[index].is_gone) return;
  edit(pods_[index].info);
  context_.cache.PutPod(pods_[index].info);
}

void SimulatedJob::Evict(const std::vector<size_t>& pods, const std::string& why) {
  ++outcome().evictions;
  Stop(pods, why, workload_.behaviour.stop_time);
}

void SimulatedJob::Stop(std::vector<size_t> pods, const std::string& why, absl::Duration stop_time) {
  request_ = {};
  std::erase_if(pods, [this](size_t each) { return !pods_[each].runs(); });
  std::erase_if(draining_, [&pods](size_t each) { return std::ranges::count(pods, each) > 0; });
  if (draining_.empty()) drain_deadline_ = kNever;
  const std::vector<absl::Duration> lost = progress_.Stop(pods);
  for (size_t i = 0; i < pods.size(); ++i) {
    Pod& pod = pods_[pods[i]];
    pod.lost = lost[i] + stop_time;
    pod.why_evicted = why;
    pod.info.deletion_deadline = context_.now + stop_time;
    next_deletion_ = std::min(next_deletion_, pod.info.deletion_deadline);
    context_.cache.PutPod(pod.info);
  }
}

void SimulatedJob::Signal(const Symbol& request) {
  if (std::exchange(request_, request) == request || request.empty()) return;
  const Job* job = context_.cache.cluster().FindJob(workload_.group.key);
  const bool is_for_drain = job != nullptr && !job->notice;
  if ((is_for_drain && !workload_.behaviour.saves_for_drains) || !progress_.AskToSave() || !is_for_drain)
    return;
  Accrue(outcome().lost_to_drains, job->allocated.total(), workload_.behaviour.save_time);
}

absl::Duration SimulatedJob::Grace() const {
  static const Symbol kKey(kCheckpointGraceKey);
  const Symbol* text = pods_.front().info.annotations.Find(kKey);
  if (text == nullptr) text = workload_.group.spec.annotations.Find(kKey);
  return text == nullptr || !workload_.behaviour.saves_for_drains
             ? absl::ZeroDuration()
             : ParseDuration(text->view()).value_or(absl::ZeroDuration());
}

void SimulatedJob::Disrupt(const std::vector<size_t>& pods, const NodeOutage& outage) {
  if (std::ranges::none_of(pods, [this](size_t each) { return pods_[each].runs(); })) return;
  ++lost_nodes_;
  ++(outage.is_drain ? outcome().drains : outcome().node_failures);
  if (!outage.is_drain) return Lose(pods, "because its node failed", std::min(outage.delay, outage.length));
  for (const size_t each : pods) {
    if (!pods_[each].runs()) continue;
    draining_.push_back(each);
    pods_[each].info.disrupted = true;
    context_.cache.PutPod(pods_[each].info);
  }
  drain_deadline_ = std::min(drain_deadline_, context_.now + Grace());
  if (drain_deadline_ <= context_.now) FinishDrain();
}

void SimulatedJob::FinishDrain() {
  std::vector<absl::Duration> useful;
  useful.reserve(pods_.size());
  for (size_t i = 0; i < pods_.size(); ++i) useful.push_back(progress_.Useful(i));
  Lose(std::vector(draining_), "because a node was drained", workload_.behaviour.stop_time);
  for (size_t i = 0; i < pods_.size(); ++i) {
    if (const Task* task = context_.cache.cluster().FindTask(pods_[i].info.uid))
      Accrue(outcome().lost_to_drains, task->charged(), useful[i] - progress_.Useful(i));
  }
}

// The controller of a job that restarts for the loss of a pod deletes the others too.
void SimulatedJob::Lose(const std::vector<size_t>& pods, const std::string& why, absl::Duration stop_time) {
  Stop(pods, why, stop_time);
  if (workload_.group.spec.on_pod_loss != OnPodLoss::kRestart) return;
  std::vector<size_t> all(pods_.size());
  std::iota(all.begin(), all.end(), 0);
  Stop(std::move(all), why, workload_.behaviour.stop_time);
  restarts_together_ = true;
}

bool SimulatedJob::CountReserved() {
  Accrue(outcome().reserved, std::exchange(reserved_, {}),
         context_.now - std::exchange(reserved_since_, context_.now));
  const Job* job = context_.cache.cluster().FindJob(workload_.group.key);
  if (job == nullptr || job->persisted.move.restart_until == kNever) return lost_nodes_ > 0;
  absl::flat_hash_set<absl::string_view> present;
  for (const Task* task : job->tasks) {
    present.insert(task->pod.name);
    if (task->state == TaskState::kPipelined) reserved_ += task->charged();
  }
  for (const KeptSlot& kept : job->kept_slots) {
    if (!present.contains(kept.slot.pod)) reserved_ += kept.slot.requests;
  }
  return true;
}

absl::Time SimulatedJob::next_event() const {
  if (finished_) return kNever;
  return std::min({progress_.next_end(), request_.empty() ? kNever : progress_.next_checkpoint(),
                   next_deletion_, drain_deadline_});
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
  if (!draining_.empty() && (events.saved_at != kNever || drain_deadline_ <= context_.now)) FinishDrain();
  if (next_deletion_ <= context_.now) ReplaceStopped();
}

void SimulatedJob::ReplaceStopped() {
  next_deletion_ = kNever;
  for (size_t i = 0; i < pods_.size(); ++i) {
    if (pods_[i].is_gone) continue;
    if (context_.now < pods_[i].info.deletion_deadline) {
      next_deletion_ = std::min(next_deletion_, pods_[i].info.deletion_deadline);
      continue;
    }
    EndInterval(pods_[i], RunInterval::Ending::kEvicted);
    context_.cache.RemovePod(pods_[i].info.uid);
    pods_[i].is_gone = true;
    if (!restarts_together_) Create(i, Renewed(workload_.pods[i]));
  }
  if (next_deletion_ != kNever || !std::exchange(restarts_together_, false)) return;
  for (size_t i = 0; i < pods_.size(); ++i) {
    if (pods_[i].is_gone) Create(i, Renewed(workload_.pods[i]));
  }
}

void SimulatedJob::Report(absl::Time saved_at) {
  const auto reporter = std::ranges::find_if(pods_, &Pod::runs);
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
  interval.charged = pod.charged;
  if (pod.info.deletion_deadline == kNever) return;
  interval.ending = RunInterval::Ending::kEvicted;
  interval.lost = pod.lost - (pod.info.deletion_deadline - context_.now);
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
    Accrue(outcome().used, requests, pods_[i].time_bound - pods_[i].earlier);
    Accrue(outcome().earlier, requests, pods_[i].earlier);
    Accrue(outcome().lost, requests, pods_[i].time_bound - progress_.Useful(i));
  }
}

}  // namespace basalt::simulator
