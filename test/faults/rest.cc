#include "test/faults/rest.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "scheduler/codec/group.h"
#include "scheduler/codec/pod.h"
#include "scheduler/model/text.h"
#include "scheduler/session/plugin.h"
#include "test/faults/api_server.h"

namespace basalt::faults {
namespace {

const Cluster* probed_cluster = nullptr;

// The way to the daemon's cache.
class Probe final : public Plugin, public ClusterObserver {
 public:
  void OnNodeAdded(const Cluster& cluster, const Node& /*node*/) override { probed_cluster = &cluster; }
};
BASALT_REGISTER_PLUGIN("probe", Probe);

void JudgeCachedPods(const Ledger& ledger, const Cluster& cache) {
  codec::PodDecoder decoder({"volcano"});
  for (const auto& [key, pod] : ledger.store().All(kube::kPods)) {
    const Task* task = cache.FindTask(pod->id.uid);
    if (task == nullptr || task->pod != decoder.Decode(pod->bytes)->info)
      throw Violation("the cache has not the stored ", key.name);
    if (TakesRoom(pod->pod) != (task->state == TaskState::kBound) || task->state == TaskState::kBinding)
      throw Violation("the cache has ", key.name, " in state ", static_cast<int>(task->state));
  }
}

void JudgeCache(const Ledger& ledger, const Cluster& cache) {
  JudgeCachedPods(ledger, cache);
  size_t tasks = 0;
  size_t groups = 0;
  for (const auto& [key, job] : cache.jobs()) {
    tasks += job->tasks.size();
    groups += job->group && !job->group->uid.empty() ? 1 : 0;
  }
  Store& store = ledger.store();
  if (tasks != store.All(kube::kPods).size() || groups != store.All(kube::kPodGroups).size() ||
      std::cmp_not_equal(cache.node_count(), store.All(kube::kNodes).size())) {
    throw Violation("the cache has more or fewer objects than are stored");
  }
  for (const auto& [key, stored] : store.All(kube::kPodGroups)) {
    const GroupInfo group = codec::DecodeGroup(stored->json.view());
    const Job* job = cache.FindJob(group.key);
    if (job == nullptr || !job->group || job->group->uid != group.uid || job->spec() != group.spec ||
        job->group->status != group.status || job->memory != group.memory) {
      throw Violation("the cache has not the stored PodGroup ", key.name);
    }
  }
  for (const auto& [name, size] : ledger.node_sizes()) {
    if (cache.FindNode(Symbol(name))->usage.staying[ResourceName::Cpu()] !=
        ledger.TakenOn(name).amounts[0] * 1000)
      throw Violation("the cache has the wrong load on ", name);
  }
}

bool Fits(const Ledger& ledger, const k8s::Pod& pod, int count) {
  const Size each = Size::Of(pod);
  int seats = 0;
  for (const auto& [name, size] : ledger.node_sizes()) seats += size.CountBeside(ledger.TakenOn(name), each);
  const std::string queue = ledger.QueueOf(pod);
  return seats >= count &&
         ledger.TakenIn(queue).amounts[0] + (count * each.amounts[0]) <= ledger.CpuCapability(queue);
}

// After the clock is set back, a member can seem to have been bound for an earlier PodGroup, and is kept.
bool SeemsOlderThan(const Stored& group, const k8s::Pod& pod) {
  const k8s::Condition* bound = ConditionOf(pod, "PodScheduled");
  return TakesRoom(pod) && absl::FromUnixSeconds(bound->last_transition_time().seconds()) + absl::Minutes(1) <
                               *ParseTime(group["metadata"]["creationTimestamp"].Text());
}

void JudgeGang(const Ledger& ledger, const Safety& safety, const Stored& group, bool any_reservation) {
  int running = 0;
  int missing = group["spec"]["minMember"].Int32().value_or(0);
  std::vector<Version> waiting;
  bool excused = safety.WasWounded(group.id.name);
  for (const Version& pod : ledger.PodsOf(group.id.name)) {
    excused |= SeemsOlderThan(group, pod->pod);
    running += TakesRoom(pod->pod) ? 1 : 0;
    missing -= TakesRoom(pod->pod) || pod->pod.status().phase() == "Succeeded" ? 1 : 0;
    if (pod->pod.spec().node_name().empty()) waiting.push_back(pod);
  }
  if (running > 0 && missing > 0 && !excused) throw Violation(group.id.name, " stays split");
  const int needed = std::max(1, missing);
  if (!any_reservation && std::ssize(waiting) >= needed && Fits(ledger, waiting.front()->pod, needed))
    throw Violation(group.id.name, " fits, and waits");
  for (const Version& pod : waiting) {
    if (ConditionOf(pod->pod, "PodScheduled") == nullptr)
      throw Violation(pod->id.name, " waits with no reason");
  }
}

void JudgeJob(const Ledger& ledger, const Stored& job) {
  const std::string phase = job["status"]["state"]["phase"].Text();
  if (phase == "Completed" || phase == "Failed") return;
  if (phase != "Pending" && phase != "Running") throw Violation("Job ", job.id.name, " stays ", phase);
  const Version group = ledger.store().Find(kube::kPodGroups, {job.id.ns, job.id.name + "-" + job.id.uid});
  if (!group) throw Violation("Job ", job.id.name, " has no PodGroup");
  const int replicas = job["spec"]["tasks"].Items().front()["replicas"].Int32().value_or(0);
  if ((*group)["status"]["phase"].Text() != "Pending" &&
      std::ssize(ledger.PodsOf(group->id.name)) != replicas)
    throw Violation("Job ", job.id.name, " is admitted, and lacks pods");
}

}  // namespace

void JudgeRest(const Ledger& ledger, const Safety& safety) {
  JudgeCache(ledger, *probed_cluster);
  const Store::Objects& groups = ledger.store().All(kube::kPodGroups);
  const bool any_reservation = std::ranges::any_of(
      groups, [](const auto& group) { return absl::StrContains(group.second->bytes, "drainingSince"); });
  for (const auto& [key, group] : groups) JudgeGang(ledger, safety, *group, any_reservation);
  for (const auto& [key, job] : ledger.store().All(kube::kJobs)) JudgeJob(ledger, *job);
}

}  // namespace basalt::faults
