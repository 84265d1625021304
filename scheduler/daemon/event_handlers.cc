#include "scheduler/daemon/event_handlers.h"

#include <algorithm>
#include <memory>

#include "scheduler/codec/cluster_objects.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/group.h"
#include "scheduler/codec/kept_room.h"
#include "scheduler/codec/quota.h"
#include "scheduler/codec/storage.h"

namespace basalt {
namespace {

using Id = const kube::ObjectId&;
using Object = const kube::WireObject&;

struct WatchedPod {
  codec::DecodedPod pod;
  std::optional<jobs::OwnedPod> owned;
};

void AddStorageInformers(Informers& informers, Cache& cache) {
  const auto put = [&cache](auto object) { cache.ChangeStorage().Put(std::move(object)); };
  informers.Add(
      kube::kClaims, [](Object each) { return codec::DecodeClaim(each.protobuf); }, put,
      [&cache](Id each) { cache.ChangeStorage().RemoveClaim({Symbol(each.ns), Symbol(each.name)}); });
  informers.Add(
      kube::kVolumes, [](Object each) { return codec::DecodeVolume(each.protobuf); }, put,
      [&cache](Id each) { cache.ChangeStorage().RemoveVolume(Symbol(each.name)); });
  informers.Add(
      kube::kStorageClasses, [](Object each) { return codec::DecodeStorageClass(each.protobuf); }, put,
      [&cache](Id each) { cache.ChangeStorage().RemoveClass(Symbol(each.name)); });
  informers.Add(
      kube::kCsiNodes, [](Object each) { return codec::DecodeCsiNode(each.protobuf); }, put,
      [&cache](Id each) { cache.ChangeStorage().RemoveLimits(Symbol(each.name)); });
}

}  // namespace

void EventHandlers::Start() {
  if (!informers_.empty()) return;
  AddStorageInformers(informers_, to_.cache);
  const auto pods = std::make_shared<codec::PodDecoder>(options_.scheduler_names);
  informers_.Add(
      kube::kPods,
      [pods, for_jobs = options_.job_controller](Object object) -> absl::StatusOr<WatchedPod> {
        absl::StatusOr<codec::DecodedPod> pod = pods->Decode(object.protobuf);
        if (!pod.ok()) return pod.status();
        auto owned = for_jobs ? jobs::DecodeMember(pods->proto(), pod->info) : std::nullopt;
        return WatchedPod{*std::move(pod), std::move(owned)};
      },
      [this](WatchedPod watched) {
        to_.batch.jobs().OnPod(watched.pod.info.uid, std::move(watched.owned));
        PutPod(std::move(watched.pod));
      },
      [this](Id pod) { RemovePod(pod.uid); });
  informers_.Add(
      kube::kNodes, [](Object node) { return codec::DecodeNode(node.protobuf); },
      [this](NodeInfo node) { PutNode(std::move(node)); },
      [this](Id node) { to_.cache.RemoveNode(Symbol(node.name)); });
  informers_.Add(
      kube::kPodGroups,
      [](Object group) -> absl::StatusOr<DecodedGroup> {
        return DecodedGroup{codec::DecodeGroup(group.json), codec::RevisionOf(group.json),
                            jobs::ControllerOf(group.json, kube::kJobs)};
      },
      [this](DecodedGroup group) { PutGroup(std::move(group)); },
      [this](Id group) { RemoveGroup({Symbol(group.ns), Symbol(group.name)}); });
  informers_.Add(
      kube::kQueues,
      [](Object queue) -> absl::StatusOr<codec::DecodedQueue> { return codec::DecodeQueue(queue.json); },
      [this](const codec::DecodedQueue& queue) { PutQueue(queue); },
      [this](Id queue) { RemoveQueue(Symbol(queue.name)); });
  informers_.Add(
      kube::kPriorityClasses, [](Object each) { return codec::DecodePriorityClass(each.protobuf); },
      [this](PriorityClassInfo each) {
        to_.batch.jobs().OnPriorityClass(each.name.str(), each.value);
        to_.cache.PutPriorityClass(std::move(each));
      },
      [this](Id each) { to_.cache.RemovePriorityClass(Symbol(each.name)); });
  informers_.Add(
      kube::kNamespaces, [](Object each) { return codec::DecodeNamespace(each.protobuf); },
      [this](NamespaceInfo each) { PutNamespace(std::move(each)); },
      [this](Id each) { to_.cache.RemoveNamespace(Symbol(each.name)); });
  informers_.Add(
      kube::kBudgets, [](Object each) { return codec::DecodeBudget(each.protobuf); },
      [this](BudgetInfo each) { to_.cache.PutBudget(std::move(each)); },
      [this](Id each) { to_.cache.RemoveBudget(Symbol(each.ns), Symbol(each.name)); });
  informers_.MakeOptional(kube::kBudgets, [this](bool usable) { to_.cache.SetBudgetsKnown(usable); });
}

void EventHandlers::WatchQuotas() {
  if (informers_.empty() || std::exchange(watching_quotas_, true)) return;
  informers_.Add(
      kube::kQuotas, [](Object each) { return codec::DecodeQuota(each.protobuf); },
      [this](QuotaInfo each) { to_.cache.PutQuota(std::move(each)); },
      [this](Id each) { to_.cache.RemoveQuota(Symbol(each.ns), Symbol(each.name)); });
  informers_.MakeOptional(kube::kQuotas, [](bool /*usable*/) {});
}

// A node that is not selected counts as absent, also from the moment that it loses its label.
void EventHandlers::PutNode(NodeInfo node) {
  const auto has = [&node](const auto& label) {
    const Symbol* value = node.labels.Find(Symbol(label.first));
    return value != nullptr && value->view() == label.second;
  };
  if (options_.node_selector.empty() || std::ranges::any_of(options_.node_selector, has)) {
    to_.cache.PutNode(std::move(node));
  } else {
    to_.cache.RemoveNode(node.name);
  }
}

void EventHandlers::PutPod(codec::DecodedPod pod) {
  to_.podgroups.OnPod(pod);
  to_.route.OnPod(pod.info);
  to_.recovery.OnPod(pod);
  to_.statuses.OnPod(pod.info, std::move(pod.revision));
  to_.cache.PutPod(std::move(pod.info));
}

void EventHandlers::RemovePod(const std::string& uid) {
  to_.batch.jobs().OnPodRemoved(uid);
  to_.podgroups.OnPodRemoved(uid);
  to_.statuses.OnPodRemoved(uid);
  to_.recovery.OnPodRemoved(uid);
  to_.cache.RemovePod(uid);
  to_.queues.OnGroupsChanged();  // An implied group goes with its last pod.
}

void EventHandlers::PutGroup(DecodedGroup group) {
  if (options_.job_controller) to_.batch.jobs().OnGroup(group.info, group.revision, group.job);
  to_.podgroups.OnGroup(group.info.key, group.revision);
  to_.statuses.OnGroup(group.info.key, std::move(group.revision));
  to_.room.Keep(group.info.key, codec::DecodeKeptRoom(group.info.spec));
  to_.cache.PutGroup(std::move(group.info));
  to_.queues.OnGroupsChanged();
}

void EventHandlers::RemoveGroup(const JobKey& key) {
  to_.batch.jobs().OnGroupRemoved(key);
  to_.podgroups.OnGroupRemoved(key);
  to_.statuses.OnGroupRemoved(key);
  to_.room.Keep(key, {});
  to_.cache.RemoveGroup(key);
  to_.queues.OnGroupsChanged();
  to_.dry_run.Forget(key);
}

void EventHandlers::PutNamespace(NamespaceInfo info) {
  const Symbol name = info.name;
  const Symbol queue_before = to_.cache.QueueFor(name);
  to_.cache.PutNamespace(std::move(info));
  if (to_.cache.QueueFor(name) != queue_before) to_.podgroups.OnDefaultQueueChanged(name);
}

void EventHandlers::PutQueue(const codec::DecodedQueue& queue) {
  to_.batch.jobs().OnQueue(queue.info.name.str(), queue.info.state == QueueState::kOpen);
  to_.statuses.OnQueue(queue);
  to_.queues.OnQueue(queue);
  to_.cache.PutQueue(queue.info);
}

void EventHandlers::RemoveQueue(const Symbol& name) {
  to_.batch.jobs().OnQueue(name.str(), /*open=*/false);
  to_.statuses.OnQueueRemoved(name);
  to_.queues.OnQueueRemoved(name);
  to_.cache.RemoveQueue(name);
}

}  // namespace basalt
