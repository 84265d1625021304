#include "test/bench/speed/in_process.h"

#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/file.h"
#include "scheduler/codec/inputs.h"
#include "test/harness/await.h"

namespace basalt::bench {
namespace {

Labels ToLabels(const Pairs& pairs) {
  std::vector<Labels::Entry> entries;
  entries.reserve(pairs.size());
  for (const auto& [key, value] : pairs) entries.emplace_back(key, value);
  return Labels(std::move(entries));
}

Resources ToResources(int64_t millicpus, int64_t memory_mib, int64_t pods, int64_t gpus) {
  return {{ResourceName::Cpu(), millicpus},
          {ResourceName::Memory(), memory_mib << 20},
          {ResourceName::Pods(), pods},
          {ResourceName(kGpu), gpus}};
}

Selector Having(const char* key, const std::string& value) {
  return {{{.key = Symbol(key), .values = {Symbol(value)}}}};
}

// What the codec makes of the manifest, default tolerations included.
std::shared_ptr<const Shape> ShapeOf(const Gang& gang) {
  Shape shape{.requests = ToResources(gang.millicpus, gang.memory_mib, 1, gang.gpus),
              .images = {Symbol(kImage)}};
  for (const char* key : {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}) {
    shape.tolerations.push_back(
        {.key = Symbol(key), .op = Toleration::Operator::kExists, .effect = TaintEffect::kNoExecute});
  }
  if (!gang.zone.empty()) shape.node_selector = Having(kZoneKey, gang.zone);
  if (gang.rule == Rule::kOnePerNode) {
    shape.anti_affinity.required = {{.selector = Having(kJobKey, gang.name),
                                     .namespaces = {Symbol("default")},
                                     .topology_key = Symbol(kHostKey)}};
  } else if (gang.rule != Rule::kNone) {
    shape.spread = {{.selector = Having(kJobKey, gang.name),
                     .topology_key = Symbol(kZoneKey),
                     .required = gang.rule == Rule::kSpreadOverZones}};
  }
  return Shape::Intern(std::move(shape));
}

JobKey KeyOf(const Gang& gang) { return {Symbol("default"), Symbol(gang.name)}; }

// As long as a real one.
std::string UidOf(const Gang& gang, int index) {
  std::string uid = absl::StrCat(gang.name, "/", index);
  uid.resize(std::max<size_t>(uid.size(), 36), '.');
  return uid;
}

}  // namespace

InProcessScheduler::InProcessScheduler(const std::vector<Machine>& machines,
                                       const std::filesystem::path& conf) {
  scheduler_.SetProfile(harness::Must(Profile::Load(harness::Must(ReadSmallFile(conf)))));
  cache_.PutQueue({.name = Symbol("default")});
  cache_.PutPriorityClass({.name = Symbol(kUrgentClass), .value = kUrgentPriority});
  for (const Machine& machine : machines) {
    cache_.PutNode({.name = Symbol(machine.name),
                    .labels = ToLabels(machine.labels()),
                    .allocatable = ToResources(machine.cpus * 1000, machine.memory_gib * 1024, kPodSlots,
                                               kGpusPerNode)});
  }
}

void InProcessScheduler::AddInput(const Json& object) {
  cache_.ChangeStores().MakeLocal();
  harness::Must(codec::FindInputKind(object.view()["kind"].Text())->decode(object.Dump()))(
      cache_.ChangeStores());
}

void InProcessScheduler::Add(const Gangs& gangs) {
  for (const Gang& gang : gangs) {
    const JobKey key = KeyOf(gang);
    const Symbol priority_class(gang.urgent ? kUrgentClass : "");
    // Scattered over the last six hours, so that victims differ in price.
    const absl::Time created = now - absl::Seconds(1 + (++gangs_ * int64_t{7919} % 21'600));
    GroupInfo group{
        .key = key,
        .uid = UidOf(gang, -1),
        .created = created,
        .spec = {.min_member = gang.size, .queue = Symbol(gang.queue), .priority_class = priority_class}};
    if (gang.sub_group_size > 0) {
      group.spec.topology = {.tier = kTiers};
      group.spec.sub_group_policies = {{.keys = {Symbol(kPartKey)},
                                        .size = gang.sub_group_size,
                                        .min_sub_groups = gang.size / gang.sub_group_size,
                                        .topology = NetworkTopology{.tier = 1}}};
    }
    cache_.PutGroup(std::move(group));
    const std::shared_ptr<const Shape> shape = ShapeOf(gang);
    std::vector<ResourceClaimUse> claims;
    if (gang.has_claim) claims.push_back({.entry = Symbol("own"), .template_name = Symbol(kClaimTemplate)});
    for (int index = 0; index < gang.size; ++index) {
      cache_.PutPod({.uid = UidOf(gang, index),
                     .ns = key.ns,
                     .name = gang.PodName(index),
                     .labels = ToLabels(gang.labels(index)),
                     .annotations = ToLabels(gang.annotations(index)),
                     .shape = shape,
                     .resource_claims = claims,
                     .group = key.name,
                     .node = gang.nodes.empty() ? Symbol() : Symbol(gang.nodes[index]),
                     .priority_class = priority_class,
                     .priority = gang.urgent ? kUrgentPriority : 0,
                     .created = created});
    }
  }
}

void InProcessScheduler::Remove(const Gangs& gangs) {
  for (const Gang& gang : gangs) {
    for (int index = 0; index < gang.size; ++index) RemovePod(gang, index);
    cache_.RemoveGroup(KeyOf(gang));
  }
}

void InProcessScheduler::RemovePod(const Gang& gang, int index) { cache_.RemovePod(UidOf(gang, index)); }

Plan InProcessScheduler::Decide() {
  const absl::Time began = absl::Now();
  Plan plan = scheduler_.RunSession(now);
  deciding += absl::Now() - began;
  return plan;
}

void InProcessScheduler::Confirm(const Plan& plan) {
  for (const Bind& bind : plan.binds) {
    PodInfo pod = cache_.cluster().FindTask(bind.pod.uid)->pod;
    pod.node = bind.node;
    pod.placed_by_basalt = true;
    cache_.PutPod(std::move(pod));
  }
}

size_t InProcessScheduler::RunUntilIdle() {
  for (size_t bound = 0;;) {
    const Plan plan = Decide();
    if (plan.binds.empty() && plan.wake_at > now) return bound;
    bound += plan.binds.size();
    Confirm(plan);
  }
}

bool InProcessScheduler::Runs(const Gang& gang) const {
  return cache_.cluster().FindJob(KeyOf(gang))->count(TaskState::kBound) == gang.size;
}

void InProcessScheduler::CheckNoOverfill() const {
  for (const auto& node : cache_.cluster().nodes()) {
    Resources used;
    for (const Task* task : node->tasks) {
      if (task->state != TaskState::kPipelined) used += task->requests();
    }
    if (used.FirstAbove(node->info.allocatable))
      throw std::runtime_error(node->name().str() + " is overfilled");
  }
}

}  // namespace basalt::bench
