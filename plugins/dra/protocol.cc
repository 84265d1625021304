#include "plugins/dra/protocol.h"

#include <algorithm>

#include "plugins/dra/claim_writes.h"
#include "plugins/dra/needs.h"

namespace basalt::dra {
namespace {

// Longer than a write can wait for its turn and the API server work on it.
constexpr absl::Duration kLongestWrite = absl::Minutes(5);

bool IsUsing(const Task& task) {
  return task.node != nullptr &&
         (task.state != TaskState::kPipelined || !task.job->persisted.reservation.drains());
}

Symbol ExtendedClaimNamedBy(const PodInfo& pod) {
  const auto use = std::ranges::find(pod.resource_claims, Symbol(), &ResourceClaimUse::entry);
  return use == pod.resource_claims.end() ? Symbol() : use->name;
}

// One write serves all the pods that share the claim and are about to be bound.
std::vector<const Task*> TasksToReserveFor(const Claims::Entry& claim) {
  std::vector<const Task*> tasks;
  for (const Claims::Holder& holder : claim.holders) {
    if (holder.task->state == TaskState::kAllocated && !claim.info->IsReservedFor(holder.task->pod.uid))
      tasks.push_back(holder.task);
  }
  std::ranges::sort(tasks, {}, [](const Task* task) -> const std::string& { return task->pod.name; });
  return tasks;
}

// The pod must name its claim before that has devices, or a new process would not find them.
bool PrepareExtendedClaim(const Claims& claims, const Task& task, const DeviceChoice& choice,
                          std::vector<Write>& writes) {
  const auto claim = std::ranges::find_if(choice.claims, &DeviceChoice::OfClaim::for_extended_resources);
  const Symbol name = claim == choice.claims.end() ? Symbol() : claim->name.second;
  const bool exists = name.empty() || claims.Find(claim->name)->info;
  if (!exists) writes.push_back(CreateExtendedClaim(task.pod, *claim));
  if (ExtendedClaimNamedBy(task.pod) == name) return exists;
  writes.push_back(NameExtendedClaim(task.pod, name, choice.mappings));
  return false;
}

bool PrepareClaim(Handle& handle, const Inventory& inventory, Claims& claims, const Task& task,
                  const ObjectName& name, std::vector<Write>& writes) {
  const Claims::Entry& claim = *claims.Find(name);
  if (!claim.info || !claim.allocation || (claim.write && !claim.write->allocation)) return false;
  const bool in_use =
      std::ranges::any_of(claim.holders, [](const auto& each) { return !each.task->assumed(); });
  if (!in_use && !KeepsItsDevices(inventory, claims, claim, View::kFirm)) {
    handle.Requeue(*task.job, {.at = handle.view().now + absl::Seconds(1)});
    return false;
  }
  const ResourceClaimInfo& info = *claim.info;
  if (info.allocation && info.IsReservedFor(task.pod.uid)) return true;
  if (!info.allocation && !info.has_finalizer()) {
    writes.push_back(AddFinalizer(info));
    return false;
  }
  writes.push_back(Reserve(inventory, info, *claim.allocation, TasksToReserveFor(claim)));
  if (!info.allocation)
    claims.NoteWrite(handle.Edit<PendingWrites>(), name,
                     {info.version, claim.allocation, handle.view().now + kLongestWrite});
  return false;
}

void ReleaseIfUnused(Handle& handle, Claims& claims, const Job& job, const ObjectName& name) {
  const Claims::Entry* claim = claims.Find(name);
  if (claim == nullptr || !claim->info || !claim->info->allocation) return;
  std::vector<std::string> idle;
  for (const Task* task : claim->consumers) {
    if (task->job != nullptr && task->pod.node.empty() && !IsUsing(*task) &&
        claim->info->IsReservedFor(task->pod.uid))
      idle.push_back(task->pod.uid);
  }
  // Devices that nobody has reserved pin the pod to their node, and another may have room.
  const bool is_in_the_way = claim->info->reserved_for.empty() && claim->holders.empty() &&
                             claim->info->has_finalizer() &&
                             job.pending.cause == PendingReason::Cause::kNoNodeFits;
  if (idle.empty() && !is_in_the_way) return;
  handle.Send(job, Unreserve(*claim->info, idle));
  claims.NoteWrite(handle.Edit<PendingWrites>(), name,
                   {claim->info->version, nullptr, handle.view().now + kLongestWrite});
}

}  // namespace

bool PrepareClaims(Handle& handle, const Inventory& inventory, Claims& claims, const Task& task,
                   std::vector<Write>& writes) {
  const auto* choice = task.allocations.Find<DeviceChoice>();
  if (choice == nullptr || !choice->complete) {
    handle.Requeue(*task.job, {.at = handle.view().now + absl::Seconds(1)});
    return false;
  }
  if (claims.is_local()) return true;
  if (!PrepareExtendedClaim(claims, task, *choice, writes)) return false;
  bool ready = true;
  for (const DeviceChoice::OfClaim& claim : choice->claims)
    ready &= PrepareClaim(handle, inventory, claims, task, claim.name, writes);
  return ready;
}

void ReleaseUnusedClaims(Handle& handle, Claims& claims, const Job& job) {
  if (claims.is_local() ||
      job.count(TaskState::kWaiting) + job.count(TaskState::kGated) + job.count(TaskState::kPipelined) == 0)
    return;
  absl::flat_hash_set<Symbol> seen;
  for (const Task* task : job.tasks) {
    if (!task->pod.node.empty() || IsUsing(*task)) continue;
    for (const ResourceClaimUse& use : task->pod.resource_claims) {
      if (!use.name.empty() && seen.insert(use.name).second)
        ReleaseIfUnused(handle, claims, job, {task->pod.ns, use.name});
    }
  }
}

}  // namespace basalt::dra
