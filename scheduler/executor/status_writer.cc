#include "scheduler/executor/status_writer.h"

#include <algorithm>

#include "absl/functional/bind_front.h"
#include "absl/time/clock.h"
#include "scheduler/codec/group.h"
#include "scheduler/codec/persisted_state.h"
#include "scheduler/codec/pod_writes.h"
#include "scheduler/explain/status/scale_up.h"
#include "scheduler/explain/status/status.h"
#include "scheduler/model/plugin_state.h"

namespace basalt {
namespace {

// A gang's pods arrive one by one, and each changes what all would say. Pods and queues are therefore looked
// at only this long after a change, by when most gangs are whole and bound.
constexpr absl::Duration kSweepDelay = absl::Milliseconds(250);
constexpr absl::Duration kGroupPace = absl::Milliseconds(200);
constexpr absl::Duration kPodPace = absl::Seconds(1);
constexpr absl::Duration kQueuePace = absl::Seconds(1);

std::optional<PodWaitStatus> StatusToWrite(const Task* task) {
  if (task == nullptr) return std::nullopt;
  std::optional<PodWaitStatus> wanted = WantedPodStatus(*task);
  return wanted == task->pod.wait_status ? std::nullopt : wanted;
}

bool OnlyRewords(const PodWaitStatus& wanted, const PodWaitStatus& stored) {
  return wanted.reason == stored.reason && wanted.nominated_node == stored.nominated_node;
}

bool OnlyRewords(const GroupStatus& wanted, const GroupStatus& stored) {
  const auto counts = [](const GroupStatus& status) {
    return std::tie(status.phase, status.running, status.succeeded, status.failed);
  };
  const auto gist = [](const GroupCondition& each) { return std::tie(each.type, each.status, each.reason); };
  return counts(wanted) == counts(stored) &&
         std::ranges::equal(wanted.conditions, stored.conditions, {}, gist, gist);
}

std::vector<kube::Event> GroupEvents(const GroupInfo& group, const GroupStatus& wanted) {
  std::vector<kube::Event> events;
  for (const GroupCondition& condition : wanted.conditions) {
    const std::vector<GroupCondition>& stored = group.status.conditions;
    if (!condition.status || std::ranges::find(stored, condition) != stored.end()) continue;
    if (condition.type == "Unschedulable") {
      events.push_back(GroupEvent(group, kube::Event::Type::kWarning, "Unschedulable", condition.message));
    } else if (condition.type == "Scheduled") {
      events.push_back(GroupEvent(group, kube::Event::Type::kNormal, "Scheduled", "pod group is ready"));
    }
  }
  return events;
}

}  // namespace

StatusWriter::StatusWriter(const Context& context)
    : context_(context),
      groups_(context.api, context.recorder,
              {WritePriority::kGroup, kGroupPace, absl::bind_front(&StatusWriter::PrepareGroup, this)}),
      pods_(context.api, context.recorder,
            {WritePriority::kPod, kPodPace, absl::bind_front(&StatusWriter::PreparePod, this)}),
      queues_(context.api, context.recorder,
              {WritePriority::kGroup, kQueuePace,
               [this](const Symbol& name, const kube::Revision& revision) {
                 const std::optional<Resources> wanted = AllocationToWrite(name);
                 return wanted ? std::optional(Update{codec::UpdateAllocated(revision, *wanted)})
                               : std::nullopt;
               }}),
      queue_states_(
          context.api, context.recorder,
          {WritePriority::kGroup, kQueuePace, absl::bind_front(&StatusWriter::PrepareQueueState, this)}) {}

void StatusWriter::Start() {
  started_ = true;
  groups_.Start();
  pods_.Start();
  queues_.Start();
  queue_states_.Start();
}

void StatusWriter::OnPod(const PodInfo& pod, std::optional<kube::Revision> revision) {
  if (!revision) {
    pods_.Forget(pod.uid);
    reworded_pods_.Forget(pod.uid);
    return;
  }
  pods_.Observe(pod.uid, *std::move(revision));
  if (started_) unswept_jobs_.insert({pod.ns, pod.group});
  SweepSoon();
}

void StatusWriter::OnPodRemoved(const std::string& uid) {
  pods_.Forget(uid);
  reworded_pods_.Forget(uid);
  const Task* task = context_.cluster().FindTask(uid);
  if (task != nullptr && task->job != nullptr) SweepSoon();
}

void StatusWriter::OnGroup(const JobKey& key, kube::Revision revision) {
  groups_.Observe(key, std::move(revision));
  groups_.Enqueue(key);
}

void StatusWriter::OnGroupRemoved(const JobKey& key) {
  groups_.Forget(key);
  reworded_groups_.Forget(key);
  SweepSoon();
}

void StatusWriter::OnQueue(const codec::DecodedQueue& queue) {
  // Those that wait for quota name the capability, which can change while their cause stays.
  const Queue* known = context_.cluster().FindQueue(queue.info.name);
  if (known != nullptr && known->present && known->info.capability != queue.info.capability) {
    for (const auto& [key, job] : context_.cluster().jobs()) {
      if (job->pending.limit && job->queue != nullptr && job->queue->IsWithin(*known)) groups_.Enqueue(key);
    }
  }
  stored_allocations_[queue.info.name] = queue.allocated;
  queues_.Observe(queue.info.name, queue.revision);
  queue_states_.Observe(queue.info.name, queue.revision);
  SweepSoon();
}

void StatusWriter::OnQueueRemoved(const Symbol& name) {
  stored_allocations_.erase(name);
  queues_.Forget(name);
  queue_states_.Forget(name);
  SweepSoon();
}

void StatusWriter::OnJobsChanged(const std::vector<JobKey>& jobs) {
  for (const JobKey& key : jobs) groups_.Enqueue(key);
  unswept_jobs_.insert(jobs.begin(), jobs.end());
  if (!jobs.empty()) SweepSoon();
}

void StatusWriter::OnQueueStateChanged(const std::vector<Symbol>& queues) {
  for (const Symbol& name : queues) queue_states_.Enqueue(name);
}

void StatusWriter::SweepSoon() {
  if (started_ && !std::exchange(sweep_due_, true))
    context_.api.loop().After(kSweepDelay, [this] { Sweep(); });
}

void StatusWriter::Sweep() {
  sweep_due_ = false;
  for (const JobKey& key : MarkWithinCapability(context_.cache.cluster())) unswept_jobs_.insert(key);
  for (const JobKey& key : std::exchange(unswept_jobs_, {})) {
    const Job* job = context_.cluster().FindJob(key);
    if (job == nullptr) continue;
    for (const Task* task : job->tasks) {
      if (StatusToWrite(task)) pods_.Enqueue(task->pod.uid);
    }
  }
  for (const auto& [name, stored] : stored_allocations_) {
    if (AllocationToWrite(name)) queues_.Enqueue(name);
    if (!context_.cluster().Store<QueueStates>().Unstored(name).empty()) queue_states_.Enqueue(name);
  }
}

std::optional<Update> StatusWriter::PrepareGroup(const JobKey& key, const kube::Revision& revision) {
  const Job* job = context_.cluster().FindJob(key);
  if (job == nullptr || !job->group || !job->restored) return std::nullopt;
  const GroupStatus wanted = WantedGroupStatus(*job, absl::Now());
  const GroupStatus& stored = job->group->status;
  if (job->persisted == job->group->persisted &&
      (wanted == stored || (OnlyRewords(wanted, stored) && !reworded_groups_.Admit(key)))) {
    return std::nullopt;
  }
  // Volcano's webhook would have stored it, and its tools read it there.
  const bool stores_queue = job->spec().queue_is_default && job->queue->present;
  return Update{
      codec::UpdateGroup(revision, wanted, job->persisted, stores_queue ? job->spec().queue : Symbol()),
      GroupEvents(*job->group, wanted)};
}

std::optional<Update> StatusWriter::PreparePod(const std::string& uid, const kube::Revision& revision) {
  const Task* task = context_.cluster().FindTask(uid);
  const std::optional<PodWaitStatus> wanted = StatusToWrite(task);
  if (wanted && task->pod.queue_gated && wanted->reason.view() != kSchedulingGated)
    return Update{codec::LiftQueueGate(IdOf(PodRef::Of(task->pod)))};
  if (!wanted || (OnlyRewords(*wanted, task->pod.wait_status) && !reworded_pods_.Admit(uid)))
    return std::nullopt;
  Update update{codec::UpdateWaitStatus(revision, *wanted, absl::Now())};
  if (!wanted->message.empty()) {
    update.events.push_back(PodEvent(PodRef::Of(task->pod), kube::Event::Type::kWarning, "FailedScheduling",
                                     wanted->message.str()));
  }
  return update;
}

std::optional<Update> StatusWriter::PrepareQueueState(const Symbol& name,
                                                      const kube::Revision& revision) const {
  const Labels unstored = context_.cluster().Store<QueueStates>().Unstored(name);
  return unstored.empty() ? std::nullopt : std::optional(Update{codec::UpdateQueueState(revision, unstored)});
}

std::optional<Resources> StatusWriter::AllocationToWrite(const Symbol& queue) const {
  const Queue* counted = context_.cluster().FindQueue(queue);
  if (counted == nullptr) return std::nullopt;
  Resources wanted = QueueAllocated(context_.cluster(), *counted);
  return wanted == stored_allocations_.at(queue) ? std::nullopt : std::optional(std::move(wanted));
}

}  // namespace basalt
