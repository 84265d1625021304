#include "test/chaos/checker.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "scheduler/base/text.h"
#include "test/sandbox/cluster/pod_status.h"

namespace basalt::chaos {
namespace {

using sandbox::FindCondition;

// etcd numbers all writes in one series.
int64_t RevisionOf(JsonView object) { return std::stoll(object["metadata"]["resourceVersion"].Text()); }

Json ReservationOf(JsonView group) {
  return Json::Parse(group["metadata"]["annotations"]["basalt.sh/hold"].Text());
}

absl::Time TimeOf(JsonView condition) { return ParseTime(condition["lastTransitionTime"].Text()).value(); }

std::function<void(const absl::Status&)> Setting(std::atomic<bool>& in_step) {
  return [&in_step](const absl::Status& sync) { in_step = sync.ok(); };
}

}  // namespace

Checker::Checker(kube::Client& client)
    : pod_watcher_(client, {.resource = kube::kPods, .ns = kNamespace, .as_json = true},
                   {.on_object = std::bind_front(&Checker::OnPod, this),
                    .on_deleted =
                        [this](const kube::ObjectId& pod) {
                          const std::lock_guard lock(mutex_);
                          pods_.erase(pod.uid);
                        },
                    .on_sync = Setting(pods_in_step_)}),
      group_watcher_(
          client, {.resource = kube::kPodGroups, .ns = kNamespace},
          {.on_object = std::bind_front(&Checker::OnGroup, this), .on_sync = Setting(groups_in_step_)}),
      job_watcher_(client, {.resource = kube::kJobs, .ns = kNamespace},
                   {.on_object = std::bind_front(&Checker::OnJob, this),
                    .on_deleted =
                        [this](const kube::ObjectId& job) {
                          const std::lock_guard lock(mutex_);
                          jobs_.erase(job.name);
                        },
                    .on_sync = Setting(jobs_in_step_)}) {}

Checker::Counts Checker::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

std::map<std::string, std::string> Checker::jobs() const {
  const std::lock_guard lock(mutex_);
  return jobs_;
}

void Checker::OnPod(const kube::WireObject& object) {
  const std::lock_guard lock(mutex_);
  const JsonView annotations = object.json["metadata"]["annotations"];
  const std::string phase = object.json["status"]["phase"].Text();
  const std::string node = object.json["spec"]["nodeName"].Text();
  Pod& pod = pods_[object.uid];
  pod.group = annotations["scheduling.k8s.io/group-name"].Text();
  pod.queue = annotations["volcano.sh/queue-name"].Text();
  pod.node = phase == "Succeeded" || phase == "Failed" ? "" : node;
  if (object.json["metadata"]["deletionTimestamp"] && !std::exchange(pod.stopping, true) && pod.marked)
    RecordDeletion(object.key.name, pod);

  if (!node.empty() && pod.bound_in == 0) {
    pod.bound_in = RevisionOf(object.json);
    ++counts_.binds;
    ever_bound_[pod.group].insert(object.key.name);
    const auto capped = [](const auto& each) {
      return !each.second.node.empty() && each.second.queue == kCappedQueue;
    };
    // While it lists again, it still counts pods that have gone.
    if (pods_in_step_ && std::ranges::count_if(pods_, capped) > kCapability)
      faults_.push_back("binding " + object.key.name + " took its queue past its capability");
  }
  const JsonView mark = FindCondition(object.json, "DisruptionTarget");
  const bool marked = mark["status"].Text() == "True";
  if (!std::exchange(pod.marked, marked) && marked) RecordEviction(object, mark);
}

void Checker::RecordEviction(const kube::WireObject& object, JsonView mark) {
  const std::string message = mark["message"].Text();
  absl::string_view why = message;
  if (!absl::ConsumePrefix(&why, absl::StrCat("Evicted by Basalt to make room for ", kNamespace, "/"))) {
    ++counts_.releases;
    victims_.insert(object.uid);
    const std::string& gang = pods_.at(object.uid).group;
    const bool stranded =
        absl::StrContains(why, "no nodes") && std::ssize(ever_bound_[gang]) < minimums_[gang];
    if (!stranded && !absl::StartsWith(object.key.name, "banned"))
      faults_.push_back(absl::StrCat(object.key.name, " was ", message));
    return;
  }
  ++counts_.evictions;
  const JsonView annotations = object.json["metadata"]["annotations"];
  if (annotations["volcano.sh/preemptable"].Text() == "false")
    faults_.push_back(object.key.name + " was evicted, though it is not preemptable");
  if (annotations["volcano.sh/cooldown-time"] &&
      TimeOf(mark) < TimeOf(FindCondition(object.json, "PodScheduled")) + kCooldown) {
    faults_.push_back(object.key.name + " was evicted in its cooldown");
  }
  evictions_.push_back({.victim = object.uid,
                        .preemptor = std::string(why.substr(0, why.find(' '))),
                        .description = absl::StrCat(object.key.name, " was ", message),
                        .marked_in = RevisionOf(object.json),
                        .of_high_priority = object.json["spec"]["priorityClassName"].Text() == "high",
                        .cluster = pods_});
}

// A gang loses only its elastic pods, or is evicted whole.
void Checker::RecordDeletion(const std::string& name, const Pod& victim) {
  int staying = 0;
  int members = 0;
  for (const auto& [uid, pod] : pods_) {
    if (pod.group != victim.group || pod.bound_in == 0 || pod.marked || pod.stopping) continue;
    ++members;
    staying += pod.node.empty() ? 0 : 1;
  }
  if (pods_in_step_ && staying > 0 && members < minimums_[victim.group])
    faults_.push_back("deleting " + name + " split its gang");
}

void Checker::OnGroup(const kube::WireObject& object) {
  const std::lock_guard lock(mutex_);
  minimums_[object.key.name] = object.json["spec"]["minMember"].Int32().value_or(0);
  const Json reservation = ReservationOf(object.json);
  for (const JsonView victim : reservation.view()["victims"].Items()) {
    victims_.insert(victim.Text());
    reservations_.try_emplace({victim.Text(), object.key.name}, object.json);
  }
}

void Checker::OnJob(const kube::WireObject& object) {
  const std::lock_guard lock(mutex_);
  jobs_[object.key.name] = object.json["status"]["state"]["phase"].Text();
  // The rest is up to Kubernetes' garbage collector, which can lose track of one across an outage.
  if (object.json["metadata"]["deletionTimestamp"]) jobs_.erase(object.key.name);
  if (!object.json["metadata"]["ownerReferences"]) return;
  const auto [tick, is_new] = ticks_.try_emplace(object.key.name, object.uid);
  counts_.ticks += is_new ? 1 : 0;
  if (std::exchange(tick->second, object.uid) != object.uid)
    faults_.push_back("the tick " + object.key.name + " fired twice");
}

// Two watches do not keep each other's order, so plans are judged afterwards.
std::string Checker::FaultOfPlan(const Eviction& eviction) const {
  const auto stored = reservations_.find({eviction.victim, eviction.preemptor});
  if (stored == reservations_.end() || RevisionOf(stored->second.view()) > eviction.marked_in)
    return "no reservation had been stored";
  const JsonView group = stored->second.view();
  if (eviction.of_high_priority && group["spec"]["priorityClassName"].Text() == "low" &&
      group["spec"]["queue"].Text() == eviction.cluster.at(eviction.victim).queue) {
    return "that has a lower priority";
  }
  const Json reservation = ReservationOf(group);
  std::map<std::string, int> load;
  // Its other members' binds may have been on their way.
  const auto bound = ever_bound_.find(eviction.preemptor);
  std::set<std::string> members = bound == ever_bound_.end() ? std::set<std::string>() : bound->second;
  for (const auto& [pod, node] : reservation.view()["seats"].Members()) {
    ++load[node.Text()];
    members.insert(pod);
  }
  for (const auto& [uid, pod] : eviction.cluster) {
    if (pod.node.empty() || pod.bound_in > RevisionOf(group) || pod.stopping || victims_.contains(uid))
      continue;
    if (++load[pod.node] > kCpusOfANode) return "its reservation does not fit " + pod.node;
  }
  return std::ssize(members) < group["spec"]["minMember"].Int32() ? "its reservation is short of its minimum"
                                                                  : "";
}

std::vector<std::string> Checker::Verdict() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> faults = faults_;
  for (const Eviction& eviction : evictions_) {
    if (const std::string fault = FaultOfPlan(eviction); !fault.empty())
      faults.push_back(absl::StrCat(eviction.description, ", but ", fault));
  }
  return faults;
}

}  // namespace basalt::chaos
