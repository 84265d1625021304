#include "scheduler/controllers/podgroup/podgroup_controller.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "scheduler/base/sorted_keys.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/group.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/errors.h"
#include "scheduler/model/pod_life.h"

namespace basalt {
namespace {

constexpr kube::Backoff kOwnerReadBackoff(absl::Milliseconds(200), absl::Minutes(1));

bool IsOlder(const PodInfo* a, const PodInfo* b) {
  return std::tie(a->created, a->name) < std::tie(b->created, b->name);
}

JobKey OwnerKeyOf(const JobKey& group) {
  return {group.ns, Symbol(codec::FirstGroupName(group.name.view()))};
}

Symbol QueueOfPod(const Cache& cache, const PodInfo& pod) {
  return cache.QueueFor(pod.ns, QueueNamedBy(pod));
}

// The first group keeps its queue while any of `pods`, which have yet to end, names it. Then it takes the
// oldest pod's.
Symbol QueueOfFirstGroup(const Cache& cache, const Job& job, const std::vector<const PodInfo*>& pods) {
  const Symbol present = job.group ? job.spec().queue : Symbol();
  const bool keeps_queue =
      std::ranges::any_of(pods, [&](const PodInfo* pod) { return QueueOfPod(cache, *pod) == present; });
  return keeps_queue ? present : QueueOfPod(cache, *std::ranges::min(pods, IsOlder));
}

}  // namespace

PodGroupController::PodGroupController(Cache& cache, kube::Client& client, WriteQueue& api,
                                       EventRecorder& recorder, std::function<void()> on_cache_changed)
    : cache_(cache),
      api_(api),
      on_cache_changed_(std::move(on_cache_changed)),
      writer_(cache.cluster(), api, recorder,
              [this](const JobKey& group) {
                EnqueueOwnerOf(group);
                on_cache_changed_();
              }),
      watch_(api.loop(), client,
             {std::bind_front(&PodGroupController::OnWorkload, this), [this] { EnqueueAll(); }}) {}

void PodGroupController::Start() {
  writer_.Start();
  EnqueueAll();
  // Their last pods went while no process was in charge.
  for (const JobKey& key : SortedKeys(stored_)) {
    const Job* job = cache_.cluster().FindJob(key);
    if (job == nullptr || !job->tasks.empty()) continue;
    const Json group = Json::Parse(stored_.at(key).body);
    for (const JsonView each : group.view()["metadata"]["ownerReferences"].Items()) {
      const codec::Owner owner{each["apiVersion"].Text(), each["kind"].Text(), each["name"].Text(),
                               each["uid"].Text()};
      if (codec::GroupNameFor(owner) == codec::FirstGroupName(key.name.view())) Retire(key, Owner{owner});
    }
  }
}

void PodGroupController::OnPod(codec::DecodedPod& pod) {
  PodInfo& info = pod.info;
  if (!pod.owner) return OnPodRemoved(info.uid);
  const JobKey key = OwnerKeyOf({info.ns, info.group});
  if (const auto known = pods_.find(info.uid); known != pods_.end() && known->second.owner != key)
    OnPodRemoved(info.uid);
  OwnerRef& owner = owners_[key];
  if (!owner) owner = std::make_shared<Owner>(*pod.owner);
  const auto [entry, is_new] = pods_.try_emplace(info.uid, OwnedPod{.owner = key});
  owner->pods_changed |= is_new;

  OwnedPod& owned = entry->second;
  const Symbol named = pod.names_group ? info.group : Symbol();
  if (std::exchange(owned.named, named) != named) owned.written = {};
  if (!owned.moved.empty()) info.group = owned.moved;
  owner->groups.insert(info.group);
  changed_.insert(key);
}

void PodGroupController::OnPodRemoved(const std::string& uid) {
  if (const auto owned = pods_.extract(uid)) {
    owners_.at(owned.mapped().owner)->pods_changed = true;
    changed_.insert(owned.mapped().owner);
  } else if (const Task* task = cache_.cluster().FindTask(uid); task != nullptr && task->job != nullptr) {
    EnqueueOwnerOf(task->job->key);
  }
}

void PodGroupController::OnGroup(const JobKey& key, const kube::Revision& revision) {
  if (!codec::IsAutoGroupName(key.name.view())) return;
  stored_[key] = revision;
  EnqueueOwnerOf(key);
}

void PodGroupController::OnGroupRemoved(const JobKey& key) {
  if (stored_.erase(key) == 0) return;
  writer_.Forget(key);
  EnqueueOwnerOf(key);
  // The garbage collector would delete the group of an owner that is gone, as often as we made it.
  if (const auto owner = owners_.find(OwnerKeyOf(key)); owner != owners_.end()) owner->second->stale = true;
}

// Its first list is fresh. Later the watch may be behind a read, so it only says when to read again.
void PodGroupController::OnWorkload(const kube::ObjectId& id, const OwnerWorkload& workload) {
  const auto found = owners_.find(JobKey{Symbol(id.ns), Symbol(codec::GroupNameFor({.uid = id.uid}))});
  if (found == owners_.end()) return;
  Owner& owner = *found->second;
  const std::optional<kube::Resource> resource = WorkloadResource(owner.reference);
  if (owner.reading) owner.watched = workload;
  if (!resource || owner.reading || owner.workload == workload) return;
  owner.stale = owner.workload || watch_.Follow(*resource) != WorkloadWatch::State::kListing;
  if (!owner.stale) owner.workload = workload;
  changed_.insert(found->first);
  on_cache_changed_();
}

void PodGroupController::EnqueueOwnerOf(const JobKey& group) {
  if (!codec::IsAutoGroupName(group.name.view())) return;
  if (const JobKey key = OwnerKeyOf(group); owners_.contains(key)) changed_.insert(key);
}

void PodGroupController::OnDefaultQueueChanged(const Symbol& ns) {
  for (const auto& [key, owner] : owners_) {
    if (key.ns == ns) changed_.insert(key);
  }
}

void PodGroupController::EnqueueAll() {
  for (const auto& [key, owner] : owners_) changed_.insert(key);
  on_cache_changed_();
}

void PodGroupController::Sync() {
  while (!changed_.empty()) Reconcile(changed_.extract(changed_.begin()).value());
}

void PodGroupController::Reconcile(const JobKey& key) {
  const OwnerRef owner = owners_.at(key);
  SortByQueue(key, *owner);

  std::map<Symbol, GroupPods> groups;
  int32_t live = 0;
  int32_t bound = 0;
  for (const Symbol& name : absl::btree_set<Symbol>(owner->groups)) {
    const Job* job = cache_.cluster().FindJob({key.ns, name});
    if (job == nullptr || job->tasks.empty()) {
      Retire({key.ns, name}, *owner);
      owner->groups.erase(name);
      continue;
    }
    GroupPods& pods = groups[name];
    for (const PodInfo* pod : PodsIn(key, name)) {
      if (pod->phase == PodPhase::kSucceeded && pod->deletion_deadline == kNever) ++pods.succeeded;
      if (!IsLive(*pod)) continue;
      pods.live.push_back(pod);
      ++live;
      bound += pod->node.empty() ? 0 : 1;
      NameGroupOn(*pod);
    }
  }
  const int32_t in_other_versions = CountVersions(key, *owner, bound);
  if (groups.empty()) {
    owners_.erase(key);
    return;
  }
  if (live > 0) ReadIfNeeded(key, owner, live);
  for (auto& [name, pods] : groups) {
    pods.elsewhere = live - static_cast<int32_t>(pods.live.size());
    pods.in_other_versions = in_other_versions;
    ReconcileGroup({key.ns, name}, *owner, std::move(pods));
    if (owner->workload && !owner->workload->exists) cache_.NoteOwnerDeleted({key.ns, name});
  }
}

std::vector<const PodInfo*> PodGroupController::PodsIn(const JobKey& owner, const Symbol& group) const {
  std::vector<const PodInfo*> pods;
  const Job* job = cache_.cluster().FindJob({owner.ns, group});
  if (job == nullptr) return pods;
  for (const Task* task : job->tasks) {
    if (pods_.contains(task->pod.uid)) pods.push_back(&task->pod);
  }
  return pods;
}

bool PodGroupController::IsUsers(const JobKey& group, const Owner& owner) const {
  const auto stored = stored_.find(group);
  return stored != stored_.end() && !IsAutoGroupOf(Json::Parse(stored->second.body).view(), owner.reference);
}

// A new pod comes in the first group. It stays there if that is of its queue, unless the queue has a group of
// its own already: one queue's pods must not be two gangs.
void PodGroupController::SortByQueue(const JobKey& key, Owner& owner) {
  std::vector<PodInfo> moving;
  Symbol first_queue;
  std::map<Symbol, Symbol> group_of_queue;
  for (const Symbol& name : owner.groups) {  // The first group's name sorts before the others'.
    std::vector<const PodInfo*> pods = PodsIn(key, name);
    std::erase_if(pods, [](const PodInfo* pod) { return HasEnded(*pod); });
    if (name == key.name && !pods.empty())
      first_queue = QueueOfFirstGroup(cache_, *cache_.cluster().FindJob(key), pods);
    const size_t before = moving.size();
    for (const PodInfo* pod : pods) {
      const Symbol queue = QueueOfPod(cache_, *pod);
      Symbol& group = group_of_queue[queue];
      if (group.empty()) {
        group = Symbol(absl::StrCat(key.name.view(), ".", jobs::Fingerprint(queue.view())));
        if (queue == first_queue && !owner.groups.contains(group)) group = key.name;
      }
      if (group != name && IsLive(*pod)) moving.emplace_back(*pod).group = group;
    }
    if (moving.size() > before && IsUsers({key.ns, name}, owner)) moving.resize(before);
  }
  std::ranges::sort(moving, {}, &PodInfo::name);
  for (PodInfo& pod : moving) {
    pods_.at(pod.uid).moved = pod.group;
    owner.groups.insert(pod.group);
    cache_.PutPod(std::move(pod));
  }
}

void PodGroupController::NameGroupOn(const PodInfo& pod) {
  OwnedPod& owned = pods_.at(pod.uid);
  if (!writer_.started() || owned.named == pod.group || std::exchange(owned.written, pod.group) == pod.group)
    return;
  writer_.NameGroupOn(pod.uid, [this, uid = pod.uid, group = pod.group] {
    const auto found = pods_.find(uid);
    return found != pods_.end() && found->second.written == group;
  });
}

void PodGroupController::ReadIfNeeded(const JobKey& key, const OwnerRef& owner, int32_t live_pods) {
  const std::optional<kube::Resource> resource = WorkloadResource(owner->reference);
  if (!resource) {
    owner->workload.emplace();
    owner->stale = false;
    return;
  }
  const WorkloadWatch::State watch = watch_.Follow(*resource);
  const bool pods_changed = std::exchange(owner->pods_changed, false);
  if (owner->workload) {
    // More pods than replicas: the watch of pods may be ahead of that of their owner.
    owner->stale |=
        pods_changed && (watch == WorkloadWatch::State::kFailing || live_pods > owner->workload->replicas);
  } else if (!owner->reading) {
    // At a start, one list spares a read for each workload that has its PodGroups.
    owner->stale = watch != WorkloadWatch::State::kListing ||
                   std::ranges::any_of(owner->groups,
                                       [&](const Symbol& name) { return !stored_.contains({key.ns, name}); });
  }
  if (owner->stale && !owner->reading) Read(key, owner, *resource);
}

// Without the workload's word the gang's size is unknown, so new pods wait for as long as this takes.
Detached PodGroupController::Read(JobKey key, OwnerRef owner, kube::Resource resource) {
  owner->reading = true;
  absl::StatusOr<OwnerWorkload> workload = OwnerWorkload();
  for (kube::Backoff backoff = kOwnerReadBackoff;;) {
    co_await api_.WaitToSend(WritePriority::kPlan);
    if (owner->groups.empty()) co_return;
    owner->stale = false;
    owner->watched.reset();
    kube::Request request = kube::AcceptProtobuf(kube::Get(resource, {key.ns.str(), owner->reference.name}));
    const kube::Reply reply = co_await api_.Send(request);
    const absl::Status before = std::exchange(workload, DecodeWorkloadReply(resource, reply)).status();
    if (owner->groups.empty()) co_return;
    if (workload.ok()) break;
    if (workload.status() != before && !kube::IsTransient(workload.status()))
      writer_.Warn(key, absl::StrCat("cannot read the owner of its pods: ", workload.status().message()));
    co_await api_.loop().Sleep(backoff.Next());
  }
  owner->reading = false;
  owner->stale |= owner->watched && owner->watched != *workload;
  if (workload->uid != owner->reference.uid) {
    // Its pods keep what it last said.
    workload = owner->workload.value_or(OwnerWorkload());
    workload->exists = false;
  }
  if (workload->ordered && !(owner->workload && owner->workload->ordered)) {
    writer_.Warn(
        key, absl::StrCat("the pods of StatefulSet ", owner->reference.name, " start one by one despite ",
                          codec::kGroupMinMember, "; for a gang, set spec.podManagementPolicy to Parallel"));
  }
  owner->workload = *std::move(workload);
  changed_.insert(key);
  on_cache_changed_();
}

int32_t PodGroupController::CountVersions(const JobKey& key, Owner& owner, int32_t bound) {
  const bool listed = owner.workload && !owner.groups.empty();
  const Symbol deployment(listed ? owner.workload->deployment : "");
  const Symbol before = std::exchange(owner.deployment, deployment);
  const bool news = std::exchange(owner.bound, bound) != bound || before != deployment;
  if (!before.empty() && before != deployment) {
    absl::btree_set<JobKey>& others = replica_sets_.at(JobKey{key.ns, before});
    others.erase(key);
    changed_.insert(others.begin(), others.end());
    if (others.empty()) replica_sets_.erase(JobKey{key.ns, before});
  }
  if (deployment.empty()) return 0;
  absl::btree_set<JobKey>& all = replica_sets_[JobKey{key.ns, deployment}];
  all.insert(key);
  int32_t in_others = 0;
  for (const JobKey& other : all) {
    if (other == key) continue;
    in_others += owners_.at(other)->bound;
    if (news) changed_.insert(other);
  }
  return in_others;
}

void PodGroupController::ReconcileGroup(const JobKey& key, const Owner& owner, GroupPods pods) {
  writer_.Cancel(key);
  if (pods.live.empty()) return;
  const auto stored = stored_.find(key);
  const Json before = stored == stored_.end() ? Json() : Json::Parse(stored->second.body);
  if (before.view() && !IsAutoGroupOf(before.view(), owner.reference)) return;
  const PodInfo& oldest = *std::ranges::min(pods.live, IsOlder);
  if (before.view() && !(owner.workload && owner.workload->exists)) {
    GroupSpec spec = cache_.cluster().FindJob(key)->spec();
    spec.queue = QueueOfPod(cache_, oldest);
    spec.queue_is_default = spec.queue.view() == kDefaultQueue;
    // Until a new process has read the owner, successes that the stored minimum does not know of must not
    // meet it.
    if (const int32_t stored_minimum = before.view()["spec"]["minMember"].Int32().value_or(0);
        !owner.workload && pods.succeeded > 0 && stored_minimum > 1) {
      spec.min_member = pods.succeeded + std::min(stored_minimum, static_cast<int32_t>(pods.live.size()));
    }
    return UseSpec(key, std::move(spec));
  }
  if (!owner.workload) return;

  // It may have been scaled up, and the first of the new pods must not be bound without the others.
  OwnerWorkload workload = *owner.workload;
  if (owner.reading && std::ssize(pods.live) + pods.elsewhere > workload.replicas)
    workload.replicas = OwnerWorkload().replicas;
  const bool may_write = workload.exists && !owner.reading;
  jobs::GroupTemplate wanted = AutoGroupTemplate(std::move(pods), workload);
  wanted.spec.Set("queue", QueueOfPod(cache_, oldest).view());
  if (before.view()) {
    const Json after = jobs::ApplyTemplate(before, wanted, writer_.LastWrite(key));
    UseSpec(key, codec::DecodeGroup(after.view()).spec);
    if (std::string body = after.Dump(); may_write && body != before.Dump())
      writer_.Store(key, {stored->second.version, std::move(body)});
    return;
  }
  const Json manifest = NewAutoGroup(key, owner.reference, wanted);
  GroupInfo created = codec::DecodeGroup(manifest.view());
  created.created = oldest.created;
  cache_.ImplyGroup(std::move(created));
  if (may_write) writer_.Store(key, {.body = manifest.Dump()});
}

void PodGroupController::UseSpec(const JobKey& key, GroupSpec spec) {
  const GroupInfo& present = *cache_.cluster().FindJob(key)->group;
  if (present.spec == spec) return;
  GroupInfo group = present;
  group.spec = std::move(spec);
  cache_.PutGroup(std::move(group));
}

void PodGroupController::Retire(const JobKey& key, const Owner& owner) {
  writer_.Forget(key);
  writer_.Retire(key, [this, key, reference = owner.reference] {
    const auto stored = stored_.find(key);
    return stored != stored_.end() && IsAutoGroupOf(Json::Parse(stored->second.body).view(), reference);
  });
}

}  // namespace basalt
