#include "scheduler/controllers/podgroup_controller.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/codec/group.h"
#include "scheduler/codec/pod_writes.h"
#include "scheduler/controllers/implied_group.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/errors.h"
#include "scheduler/log/log.h"
#include "scheduler/loop/sorted_keys.h"
#include "scheduler/model/pod_life.h"

namespace basalt {
namespace {

constexpr kube::Backoff kBackoff(absl::Milliseconds(200), absl::Minutes(1));
// Time for the owner to replace its last pod, or for the garbage collector to take the group.
constexpr absl::Duration kRetirementDelay = absl::Seconds(2);

bool IsStored(const Job& job) { return job.group != nullptr && !job.group->uid.empty(); }

bool IsOwnedBy(const std::string& object, const std::string& uid) {
  const kube::Json parsed = kube::Json::Parse(object);
  return std::ranges::any_of(parsed.view()["metadata"]["ownerReferences"].Items(),
                             [&uid](kube::JsonView owner) { return owner["uid"].Text() == uid; });
}

// The oldest live pod of a job that has no PodGroup object. Null if there is none.
const PodInfo* FindFounder(const Cluster& cluster, const JobKey& key) {
  const Job* job = cluster.FindJob(key);
  if (job == nullptr || IsStored(*job)) return nullptr;
  const PodInfo* oldest = nullptr;
  for (const Task* task : job->tasks) {
    const PodInfo& pod = task->pod;
    if (!IsLive(pod)) continue;
    if (oldest == nullptr || std::tie(pod.created, pod.name) < std::tie(oldest->created, oldest->name)) {
      oldest = &pod;
    }
  }
  return oldest;
}

}  // namespace

void PodGroupController::Start() {
  started_ = true;
  for (const auto& [key, group] : groups_) changed_.insert(key);
  for (const std::string& uid : SortedKeys(unnamed_pods_)) NameGroupOn(uid);
}

void PodGroupController::OnPod(const codec::DecodedPod& pod) {
  if (!pod.owner || pod.names_group) {
    unnamed_pods_.erase(pod.info.uid);
  } else if (unnamed_pods_.insert(pod.info.uid).second && started_) {
    NameGroupOn(pod.info.uid);
  }
  if (!pod.owner) return;
  const JobKey key{pod.info.ns, pod.info.group};
  std::shared_ptr<Group>& group = groups_[key];
  if (!group) group = std::make_shared<Group>(*pod.owner);
  changed_.insert(key);
}

void PodGroupController::OnPodRemoved(const std::string& uid) {
  unnamed_pods_.erase(uid);
  const Task* task = cache_.cluster().FindTask(uid);
  if (task != nullptr && task->job != nullptr) OnGroupChanged(task->job->key);
}

void PodGroupController::OnGroupChanged(const JobKey& key) {
  if (groups_.contains(key)) changed_.insert(key);
}

void PodGroupController::Settle() {
  for (const JobKey& key : std::exchange(changed_, {})) Review(key);
}

void PodGroupController::Review(const JobKey& key) {
  const std::shared_ptr<Group> group = groups_.at(key);
  const Job* job = cache_.cluster().FindJob(key);
  if (job == nullptr || job->tasks.empty()) {
    if (started_) Retire(key, group->owner.uid);
    groups_.erase(key);
  } else if (IsStored(*job)) {
    group->manifest = std::string();
  } else if (job->group != nullptr) {
    CreateIfStarted(key, *group);
  } else if (!group->reading_owner) {
    Imply(key, group);
  }
}

void PodGroupController::CreateIfStarted(const JobKey& key, Group& group) {
  if (started_ && !group.manifest.empty()) Create(key, std::exchange(group.manifest, {}));
}

Errand PodGroupController::Imply(JobKey key, std::shared_ptr<Group> group) {
  // Without the workload's word the gang's size is unknown, so its pods wait for as long as that takes.
  absl::StatusOr<Workload> workload = Workload();
  group->reading_owner = true;
  for (kube::Backoff backoff = kBackoff;
       WorkloadResource(group->owner) && FindFounder(cache_.cluster(), key);) {
    co_await api_.Turn(Rank::kPlan);
    kube::Request request =
        kube::AcceptProtobuf(kube::Get(*WorkloadResource(group->owner), {key.ns.str(), group->owner.name}));
    const kube::Reply reply = co_await api_.Send(request);
    const absl::Status before = std::exchange(workload, DecodeWorkload(reply, group->owner)).status();
    if (workload.ok()) break;
    if (workload.status() != before && !kube::IsTransient(workload.status())) {
      Warn(key, absl::StrCat("cannot read the owner of its pods: ", workload.status().message()));
    }
    co_await api_.loop().Sleep(backoff.Next());
  }
  group->reading_owner = false;

  const PodInfo* founder = FindFounder(cache_.cluster(), key);
  if (founder == nullptr) co_return;
  const kube::Json manifest = ImpliedGroup(*founder, group->owner, *workload);
  GroupInfo implied = codec::DecodeGroup(manifest.view());
  implied.created = founder->created;
  cache_.ImplyGroup(std::move(implied));
  on_cache_changed_();
  // The garbage collector would delete the group of an owner that is gone, as often as we made it.
  if (workload->exists) group->manifest = manifest.Dump();
  CreateIfStarted(key, *group);
}

Errand PodGroupController::Create(JobKey key, std::string manifest) {
  absl::Status reported;
  for (kube::Backoff backoff = kBackoff;;) {
    co_await api_.Turn(Rank::kGroup);
    if (FindFounder(cache_.cluster(), key) == nullptr) co_return;
    kube::Request request = kube::Create(kube::kPodGroups, key.ns.view(), manifest);
    const kube::Reply reply = co_await api_.Send(request);
    if (reply.ok() || absl::IsAlreadyExists(reply.status())) co_return;
    if (!kube::IsTransient(reply.status()) && std::exchange(reported, reply.status()) != reply.status()) {
      Warn(key, absl::StrCat("cannot create it: ", reply.status().message()));
    }
    co_await api_.loop().Sleep(backoff.Next());
  }
}

// A group without pods would keep its share of the queue for as long as its owner exists: a workload that is
// scaled to zero, say, or a suspended Job.
Errand PodGroupController::Retire(JobKey key, std::string owner_uid) {
  co_await api_.loop().Sleep(kRetirementDelay);
  for (kube::Backoff backoff = kBackoff;;) {
    co_await api_.Turn(Rank::kGroup);
    const Job* job = cache_.cluster().FindJob(key);
    if (job == nullptr || !IsStored(*job) || !job->tasks.empty()) co_return;
    const kube::ObjectId group{{key.ns.str(), key.name.str()}, job->group->uid};
    kube::Request request = kube::Get(kube::kPodGroups, group);
    kube::Reply reply = co_await api_.Send(request);
    if (reply.ok()) {
      if (!IsOwnedBy(*reply, owner_uid)) co_return;
      co_await api_.Turn(Rank::kGroup);
      job = cache_.cluster().FindJob(key);
      if (job != nullptr && !job->tasks.empty()) co_return;
      request = kube::DeleteExactly(kube::kPodGroups, group);
      reply = co_await api_.Send(request);
    }
    if (reply.ok() || absl::IsNotFound(reply.status())) co_return;
    if (!kube::IsTransient(reply.status())) {
      log::Warning("cannot delete PodGroup %s: %s", group.ToString(), reply.status().message());
      co_return;
    }
    co_await api_.loop().Sleep(backoff.Next());
  }
}

// Basalt does not need the annotation. Volcano and its tools do.
Errand PodGroupController::NameGroupOn(std::string pod_uid) {
  for (kube::Backoff backoff = kBackoff;;) {
    co_await api_.Turn(Rank::kPod);
    const Task* task = cache_.cluster().FindTask(pod_uid);
    if (task == nullptr || !IsLive(task->pod) || !unnamed_pods_.contains(pod_uid)) co_return;
    const kube::ObjectId pod{{task->pod.ns.str(), task->pod.name}, pod_uid};
    kube::Request request = codec::AnnotateWithGroup(pod, task->pod.group.view());
    const kube::Reply reply = co_await api_.Send(request);
    if (reply.ok() || absl::IsNotFound(reply.status())) co_return;
    if (!kube::IsTransient(reply.status())) {
      log::Warning("cannot name the group on pod %s: %s", pod.ToString(), reply.status().message());
      co_return;
    }
    co_await api_.loop().Sleep(backoff.Next());
  }
}

void PodGroupController::Warn(const JobKey& key, const std::string& message) {
  const std::string text = absl::StrCat("PodGroup ", key.str(), ": ", message);
  log::Warning("%s", text);
  const PodInfo* pod = FindFounder(cache_.cluster(), key);
  if (!started_ || pod == nullptr) return;
  recorder_.Record({kube::kPods,
                    {pod->ns.str(), pod->name},
                    pod->uid,
                    kube::Event::Type::kWarning,
                    "PodGroupError",
                    text});
}

}  // namespace basalt
