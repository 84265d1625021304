#include "scheduler/controllers/job/decide/policies.h"

#include <algorithm>

namespace basalt::jobs {
namespace {

bool Matches(const Policy& policy, const Incident& incident) {
  if (policy.exit_code) return incident.event == Event::kPodFailed && incident.exit_code == *policy.exit_code;
  // Every pod starts out pending.
  if (incident.event == Event::kPodPending && !policy.timeout) return false;
  return std::ranges::any_of(policy.events,
                             [&](Event event) { return event == incident.event || event == Event::kAny; });
}

// The task's first match, else the Job's. Null if that is none, or one that could do nothing.
const Policy* FindPolicy(const JobSpec& job, const Incident& incident) {
  const TaskSpec* task = job.FindTask(incident.slot.task);
  for (const std::vector<Policy>* list : {task == nullptr ? &job.policies : &task->policies, &job.policies}) {
    for (const Policy& policy : *list) {
      if (!Matches(policy, incident)) continue;
      const bool idle =
          policy.action == Action::kResumeJob || (task == nullptr && policy.action > Action::kRestartJob);
      return idle ? nullptr : &policy;
    }
  }
  return nullptr;
}

bool HasPassed(const Order& timer, const Observed& observed, const Ledger& ledger) {
  if (timer.event == Event::kUnknown) return !ledger.split;
  const TaskSpec* task = observed.job.FindTask(timer.slot.task);
  if (task == nullptr || timer.slot.index >= task->replicas) return true;
  if (timer.event != Event::kPodFailed && timer.event != Event::kPodEvicted) return false;
  return ledger.succeeded.contains(timer.slot) ||
         (!IsStray(timer.slot, ledger) && observed.pods.at(timer.slot).phase == PodPhase::kRunning);
}

bool IsTiming(const Order& timer, const Incident& incident) {
  const bool of_task = incident.event == Event::kTaskCompleted || incident.event == Event::kTaskFailed;
  return timer.event == incident.event &&
         (of_task ? timer.slot.task == incident.slot.task : timer.slot == incident.slot);
}

}  // namespace

std::vector<Order> DueOrders(const Observed& observed, const std::vector<Incident>& incidents, absl::Time now,
                             Ledger& ledger, absl::Time& wake_at) {
  std::erase_if(ledger.timers, [&](const Order& timer) { return HasPassed(timer, observed, ledger); });
  std::vector<Order> orders;
  for (const Incident& incident : incidents) {
    const Policy* policy = FindPolicy(observed.job, incident);
    if (policy == nullptr) continue;
    Order order{incident.event, incident.slot, policy->action, now, incident.excused};
    const absl::Duration timeout = policy->timeout.value_or(absl::ZeroDuration());
    if (incident.event == Event::kPodPending) {
      order.due = observed.pods.at(incident.slot).created + timeout;  // The pod is its own timer.
    } else if (timeout > absl::ZeroDuration()) {
      order.due = absl::UnixEpoch() + absl::Ceil(now + timeout - absl::UnixEpoch(), absl::Seconds(1));
      if (std::ranges::none_of(ledger.timers,
                               [&](const Order& timer) { return IsTiming(timer, incident); })) {
        ledger.timers.push_back(order);
      }
      continue;
    }
    orders.push_back(std::move(order));
  }
  orders.insert(orders.end(), ledger.timers.begin(), ledger.timers.end());
  std::erase_if(orders, [&](const Order& order) {
    if (order.due > now) wake_at = std::min(wake_at, order.due);
    return order.due > now;
  });
  std::ranges::stable_sort(orders, {},
                           [](const Order& order) { return std::pair(order.action, order.excused); });
  return orders;
}

bool Covers(const JobSpec& job, const Order& order, const Slot& slot) {
  if (order.action <= Action::kRestartJob) return true;
  if (slot.task != order.slot.task) return false;
  if (order.action == Action::kRestartTask) return true;
  const TaskSpec* task = job.FindTask(slot.task);
  const bool by_partition = order.action == Action::kRestartPartition && task != nullptr && task->partitions;
  const int32_t size = by_partition ? task->partitions->size : 1;
  return slot.index / size == order.slot.index / size;
}

bool HasNoSurplus(const JobSpec& job) {
  return std::ranges::any_of(job.tasks, [&job](const TaskSpec& task) {
    const Policy* policy = FindPolicy(job, {Event::kPodEvicted, {task.name}});
    return policy != nullptr && policy->action != Action::kRestartPod;
  });
}

}  // namespace basalt::jobs
