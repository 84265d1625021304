#include "scheduler/explain/what_if/losses.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "scheduler/explain/messages.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/simulator/outcome.h"

namespace basalt::api {
namespace {

const char* CauseOfEviction(const Task& victim, const Job* preemptor) {
  if (victim.job->persisted.move.Find(victim.pod.uid) != nullptr)
    return preemptor != nullptr ? "consolidate" : "recovery";
  return preemptor != nullptr && preemptor->queue != victim.job->queue ? "reclaim" : "preempt";
}

}  // namespace

Losses::Losses(SnapshotScheduler& snapshot) : snapshot_(snapshot) {
  for (const Task* task : snapshot.cluster().pending_evictions())
    seen_.emplace(task->pod.uid, task->retry->preemptor);
}

absl::Status Losses::Note(const absl::StatusOr<std::vector<EvictionBatch>>& batches) {
  if (!batches.ok()) return batches.status();
  for (const EvictionBatch& batch : *batches) {
    for (const Eviction& victim : batch.victims)
      NoteLoss(*snapshot_.cluster().FindTask(victim.pod.uid), batch.beneficiary);
  }
  for (const Task* task : snapshot_.cluster().pending_evictions()) NoteLoss(*task, task->retry->preemptor);
  return absl::OkStatus();
}

void Losses::NoteLoss(const Task& task, const JobKey& beneficiary) {
  if (!seen_.emplace(task.pod.uid, beneficiary).second) return;
  const Job& job = *task.job;
  const Job* preemptor = snapshot_.cluster().FindJob(beneficiary);
  const bool saves = task.state == TaskState::kPendingEviction && job.notice;
  losses_[beneficiary].push_back({job.key, task.pod.name, task.node->name(), task.charged(),
                                  std::max(snapshot_.now() - UnsavedSince(task), absl::ZeroDuration()),
                                  saves ? job.notice->deadline - snapshot_.now() : absl::ZeroDuration(),
                                  CauseOfEviction(task, preemptor)});
}

void Losses::Subtract(const Losses& other) {
  std::set<std::pair<JobKey, std::string>> theirs;
  for (const auto& [beneficiary, losses] : other.losses_) {
    for (const Loss& loss : losses) theirs.emplace(loss.job, loss.pod);
  }
  for (auto& [beneficiary, losses] : losses_)
    std::erase_if(losses, [&theirs](const Loss& loss) { return theirs.contains({loss.job, loss.pod}); });
}

void Losses::ReportFor(const Call& call, const JobKey& beneficiary, Victims& victims) {
  Report(call, std::exchange(losses_[beneficiary], {}), victims);
}

void Losses::ReportRest(const Call& call, Victims& victims) {
  std::vector<Loss> rest;
  for (const auto& [beneficiary, losses] : std::exchange(losses_, {}))
    rest.insert(rest.end(), losses.begin(), losses.end());
  Report(call, std::move(rest), victims);
}

void Losses::Report(const Call& call, std::vector<Loss> losses, Victims& victims) {
  std::ranges::sort(losses, {}, [](const Loss& loss) { return std::tie(loss.job, loss.pod); });
  std::map<JobKey, v1::Victim*> by_job;
  for (const Loss& loss : losses) {
    const bool visible = call.may_see(loss.job.ns);
    v1::Victim*& victim = by_job[visible ? loss.job : JobKey()];
    if (victim == nullptr) victim = victims.Add();
    victim->set_count(victim->count() + 1);
    victim->set_cause(loss.cause);
    if (loss.time_to_save > FromMessage(victim->time_to_save()))
      *victim->mutable_time_to_save() = ToMessage(loss.time_to_save);
    if (!visible) continue;
    *victim->mutable_longest_lost() = ToMessage(std::max(FromMessage(victim->longest_lost()), loss.lost));
    simulator::ResourceHours hours;
    simulator::Accrue(hours, loss.requests, loss.lost);
    for (const auto& [resource, amount] : hours) (*victim->mutable_lost_hours())[resource] += amount;
    *victim->mutable_job() = ToMessage(loss.job);
    v1::Victim::Pod& pod = *victim->add_pods();
    pod.set_name(loss.pod);
    pod.set_node(loss.node.str());
    *pod.mutable_lost_work() = ToMessage(loss.lost);
  }
}

}  // namespace basalt::api
