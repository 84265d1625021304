#include "scheduler/simulator/actor.h"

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
  return pod;
}

}  // namespace

Actor::Role Actor::Role::Of(absl::string_view uid) {
  const std::vector<absl::string_view> parts = absl::StrSplit(uid, '.');
  Role role;
  BASALT_CHECK(absl::SimpleAtoi(parts[0], &role.workload) && absl::SimpleAtoi(parts[1], &role.pod));
  return role;
}

Actor::Actor(Stage& stage, const Workload& workload, size_t index)
    : stage_(stage),
      workload_(workload),
      index_(index),
      program_(workload.behaviour, workload.pods.size(), workload.group.spec.min_member, stage.now),
      pods_(workload.pods.size()) {
  if (HasGroup(workload)) {
    GroupInfo group = workload.group;
    group.uid = absl::StrCat(index);
    group.created = stage.now;
    stage.cache.PutGroup(std::move(group));
    outcome().priority = stage.cache.cluster().FindJob(workload.group.key)->priority;
  }
  for (size_t i = 0; i < pods_.size(); ++i) Create(i, workload.pods[i]);
}

void Actor::Create(size_t index, PodInfo info) {
  info.uid = absl::StrCat(index_, ".", index, ".", created_++);
  info.created = stage_.now;
  Pod& pod = pods_[index];
  pod.info = std::move(info);
  if (pod.info.node.empty()) {
    stage_.cache.PutPod(pod.info);
  } else {
    Bind(index, pod.info.node);
  }
}

void Actor::Bind(size_t index, const Symbol& node) {
  Pod& pod = pods_[index];
  PodInfo& info = pod.info;
  info.node = node;
  info.phase = PodPhase::kRunning;
  info.ready = info.placed_by_basalt = true;
  info.started = std::min(info.started, stage_.now);
  info.scheduled = std::min(info.scheduled, info.started);
  stage_.cache.PutPod(info);

  // Work from before the simulation can be lost too, unless it is reported as saved.
  std::vector<std::string> ignored;
  const absl::Time saved = NewestReport(info.annotations, info.checkpointed, stage_.now, ignored);
  pod.bound_at = std::clamp(saved, info.started, stage_.now);
  program_.Start(index, pod.bound_at);
  if (program_.running()) outcome().first_start = std::min(outcome().first_start, stage_.now - stage_.start);
}

void Actor::Evict(const std::vector<size_t>& pods, const std::string& why) {
  ++outcome().evictions;
  asked_ = false;
  const std::vector<absl::Duration> lost = program_.Stop(pods);
  for (size_t i = 0; i < pods.size(); ++i) {
    Pod& pod = pods_[pods[i]];
    pod.lost = lost[i];
    pod.why_evicted = why;
    pod.info.deletion_deadline = stage_.now + workload_.behaviour.stop_time;
    stage_.cache.PutPod(pod.info);
  }
}

void Actor::Signal(bool asked) {
  if (!std::exchange(asked_, asked) && asked) program_.AskToSave();
}

absl::Time Actor::next_event() const {
  if (finished_) return kNever;
  absl::Time next = std::min(program_.next_end(), asked_ ? program_.next_checkpoint() : kNever);
  for (const Pod& pod : pods_) next = std::min(next, pod.info.deletion_deadline);
  return next;
}

void Actor::Advance() {
  if (finished_) return;
  const Program::News news = program_.Advance(stage_.now);
  if (news.finished) {
    CloseAccounts(Stay::Ending::kFinished);
    for (const Pod& pod : pods_) stage_.cache.RemovePod(pod.info.uid);
    if (HasGroup(workload_)) stage_.cache.RemoveGroup(workload_.group.key);
    outcome().end = stage_.now - stage_.start;
    return;
  }
  if (news.saved_at != kNever && workload_.behaviour.reports) Report(news.saved_at);
  for (size_t i = 0; i < pods_.size(); ++i) {
    if (stage_.now < pods_[i].info.deletion_deadline) continue;
    Leave(pods_[i], Stay::Ending::kEvicted);
    stage_.cache.RemovePod(pods_[i].info.uid);
    Create(i, Renewed(workload_.pods[i]));
  }
}

void Actor::Report(absl::Time saved_at) {
  const auto runs = [](const Pod& pod) {
    return pod.bound_at != kNever && pod.info.deletion_deadline == kNever;
  };
  const auto reporter = std::ranges::find_if(pods_, runs);
  if (reporter == pods_.end()) return;
  reporter->info.checkpointed = saved_at;
  stage_.cache.PutPod(reporter->info);
}

void Actor::Leave(Pod& pod, Stay::Ending ending) {
  const absl::Time from = std::exchange(pod.bound_at, kNever);
  if (from == kNever) return;
  pod.held += stage_.now - from;
  if (!stage_.record_stays) return;
  Stay& stay = stage_.outcome.stays.emplace_back(
      Stay{index_, pod.info.name, pod.info.node, from - stage_.start, stage_.now - stage_.start, ending});
  if (pod.info.deletion_deadline == kNever) return;
  stay.ending = Stay::Ending::kEvicted;
  stay.lost = pod.lost + workload_.behaviour.stop_time - (pod.info.deletion_deadline - stage_.now);
  stay.why = pod.why_evicted;
}

void Actor::Conclude() {
  Advance();
  if (finished_) return;
  CloseAccounts(Stay::Ending::kNone);
  if (HasGroup(workload_))
    outcome().why_waiting = DescribeWait(*stage_.cache.cluster().FindJob(workload_.group.key));
}

void Actor::CloseAccounts(Stay::Ending ending) {
  finished_ = true;
  for (size_t i = 0; i < pods_.size(); ++i) {
    Leave(pods_[i], ending);
    const Resources& requests = pods_[i].info.shape->requests;
    Accrue(outcome().used, requests, pods_[i].held);
    Accrue(outcome().lost, requests, pods_[i].held - program_.Useful(i));
  }
}

}  // namespace basalt::simulator
