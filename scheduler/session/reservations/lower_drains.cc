#include "scheduler/session/reservations/lower_drains.h"

#include <algorithm>

#include "scheduler/session/reservations/pipelined.h"

namespace basalt {
namespace {

void AddIfDraining(const Job& job, std::vector<const Job*>& owners) {
  if (job.persisted.reservation.drains() && std::ranges::count(owners, &job) == 0) owners.push_back(&job);
}

void AddDrainingWithin(const Queue& queue, std::vector<const Job*>& owners) {
  for (const auto& [priority, bucket] : queue.buckets) {
    for (const Job* job : bucket.assigned) AddIfDraining(*job, owners);
  }
  for (const Queue* child : queue.children) AddDrainingWithin(*child, owners);
}

std::vector<const Job*> LowerDrains(const Session& session, const Job& job) {
  std::vector<const Job*> owners;
  const Reservation& reservation = job.persisted.reservation;
  if (!session.profile().drains() || reservation.empty() || reservation.drains()) return owners;
  const bool is_binding =
      job.pending.cause == PendingReason::Cause::kPreBind || reservation.kind == Reservation::Kind::kPreBind;
  for (const Task* task : PipelinedTasks(session, job)) {
    for (const Task* other : task->node->tasks) {
      if (other->state == TaskState::kPipelined && (is_binding || other->job->priority < job.priority))
        AddIfDraining(*other->job, owners);
    }
  }
  for (const Queue* level = job.queue; is_binding && level != nullptr; level = level->parent) {
    const auto is_exceeded = [level](const ResourceName& resource, Amount /*amount*/) {
      return std::max(level->usage.Taken(resource, Horizon::kNow),
                      level->usage.Taken(resource, Horizon::kSoon)) > level->info.capability[resource];
    };
    if (job.allocated.total().FindFirst(is_exceeded)) AddDrainingWithin(*level, owners);
  }
  std::ranges::sort(owners, {}, &Job::key);
  return owners;
}

}  // namespace

void WithoutLowerDrains(Session& session, const Job& job, absl::FunctionRef<void()> step) {
  std::vector<Assignment> lifted;
  for (const Job* owner : LowerDrains(session, job)) {
    for (Task* task : PipelinedTasks(session, *owner)) {
      lifted.push_back(Assignment::Of(*task));
      session.Unassign(*task);
    }
  }
  step();
  for (const Assignment& assignment : lifted) session.Restore(assignment);
}

}  // namespace basalt
