#include "test/faults/safety.h"

#include <algorithm>

#include "absl/strings/strip.h"

namespace basalt::faults {
namespace {

using kube::Json;

Json HoldOf(const Stored& group) {
  return Json::Parse(group["metadata"]["annotations"]["basalt.sh/hold"].Text());
}

bool IsOfAJob(const k8s::Pod& pod) {
  return std::ranges::count(pod.metadata().owner_references(), "Job", &k8s::OwnerReference::kind) > 0;
}

std::set<std::string> VictimsOf(const Stored& group) {
  const Json hold = HoldOf(group);
  std::set<std::string> victims;
  for (const kube::JsonView victim : hold.view()["victims"].Items()) victims.insert(victim.Text());
  return victims;
}

}  // namespace

Safety::Safety(const Timeline& timeline, const Network& network, const Ledger& ledger, Counts& counts)
    : timeline_(timeline), network_(network), ledger_(ledger), counts_(counts) {
  ledger.store().Subscribe([this](const Change& change) { OnChange(change); });
}

void Safety::OnChange(const Change& change) {
  const Stored& object = change.object();
  if (object.Is(kube::kPodGroups) && !change.after) {
    for (const Version& pod : ledger_.PodsOf(object.id.name)) {
      if (TakesRoom(pod->pod)) orphans_.insert(pod->id.uid);
    }
  }
  if (!network_.serving_since()) {
    NoteWounds(change);
  } else if (object.Is(kube::kPods) && change.before) {
    JudgePod(*change.before, change.after);
  } else if (object.Is(kube::kPodGroups) && change.after) {
    NoteHold(change.after);
  } else if (object.Is(kube::kJobs) && !change.before) {
    ++counts_.ticks;
    if (!ticks_.insert(object.id.name).second) throw Violation("the tick ", object.id.name, " fired twice");
  }
}

void Safety::NoteWounds(const Change& change) {
  const Stored& object = change.object();
  if (object.Is(kube::kPods) && change.before && !IsStopping(change.before->pod) &&
      (!change.after || IsStopping(object.pod) || object.pod.status().phase() == "Failed")) {
    wounded_.insert(GangOf(object.pod));
  }
  // A gang whose binds are on their way loses its seats there.
  if (!object.Is(kube::kNodes) || change.after) return;
  for (const auto& [key, pod] : ledger_.store().All(kube::kPods)) {
    if (pod->pod.spec().node_name().empty()) wounded_.insert(GangOf(pod->pod));
  }
}

void Safety::NoteHold(const Version& group) {
  const std::set<std::string> victims = VictimsOf(*group);
  for (const std::string& victim : victims) {
    doomed_.insert(victim);
    promises_[{victim, group->id.name}] = {group, ledger_.PodsOf(group->id.name), *network_.serving_since()};
  }
  std::erase_if(justified_[group->id.name],
                [&victims](const std::string& uid) { return !victims.contains(uid); });
}

void Safety::JudgePod(const Stored& before, const Version& after) {
  if (after && before.pod.spec().node_name() != after->pod.spec().node_name()) JudgeBind(*after);
  const bool deleted = !after || IsStopping(before.pod) != IsStopping(after->pod);
  if (deleted && !IsOfAJob(before.pod) && WhyDisrupted(before.pod).empty())
    throw Violation(before.id.name, " was deleted, though it is neither a victim nor a Job's");
  if (after && !WhyDisrupted(after->pod).empty() && WhyDisrupted(before.pod) != WhyDisrupted(after->pod))
    JudgeEviction(*after);
}

void Safety::JudgeBind(const Stored& pod) {
  ++counts_.binds;
  bound_at_[pod.id.uid] = timeline_.elapsed();
  const std::string& node = pod.pod.spec().node_name();
  if (!ledger_.node_sizes().at(node).Holds(ledger_.TakenOn(node)))
    throw Violation("binding ", pod.id.name, " overfilled ", node);
  const std::string queue = ledger_.QueueOf(pod.pod);
  const Size taken = ledger_.TakenBy([&](const Stored& other) {
    return ledger_.QueueOf(other.pod) == queue && !orphans_.contains(other.id.uid);
  });
  if (taken.amounts.front() > ledger_.CpuCapability(queue))
    throw Violation("binding ", pod.id.name, " took queue ", queue, " past its capability");
}

void Safety::JudgeEviction(const Stored& pod) {
  ++counts_.evictions;
  absl::string_view why = WhyDisrupted(pod.pod);
  if (!absl::ConsumePrefix(&why, "Evicted by Basalt to make room for default/")) {
    doomed_.insert(pod.id.uid);  // Its gang cannot start.
    return;
  }
  const std::string holder(why.substr(0, why.find(' ')));
  const auto promise = promises_.find({pod.id.uid, holder});
  if (promise == promises_.end())
    throw Violation(pod.id.name, " was evicted with no hold stored for ", holder);
  JudgeVetoes(pod, promise->second);
  if (justified_[holder].contains(pod.id.uid)) return;
  JudgePlan(pod, promise->second);
  justified_[holder] = VictimsOf(*promise->second.group);
}

void Safety::JudgeVetoes(const Stored& victim, const Promise& promise) const {
  if (AnnotationOf(victim.pod, "volcano.sh/preemptable") == "false")
    throw Violation(victim.id.name, " was evicted, though it is not preemptable");
  absl::Duration cooldown;
  const absl::Time bound =
      absl::FromUnixSeconds(ConditionOf(victim.pod, "PodScheduled")->last_transition_time().seconds());
  absl::Time ran = bound;
  for (const k8s::ContainerStatus& container : victim.pod.status().container_statuses())
    ran = std::min(ran, absl::FromUnixSeconds(container.state().running().started_at().seconds()));
  if (absl::ParseDuration(AnnotationOf(victim.pod, "volcano.sh/cooldown-time"), &cooldown) &&
      timeline_.latest_wall_clock() < ran + cooldown) {
    throw Violation(victim.id.name, " was evicted in its cooldown");
  }
  const kube::JsonView holder = (*promise.group)["spec"];
  if (ledger_.QueueOf(victim.pod) == holder["queue"].Text() &&
      victim.pod.spec().priority_class_name() > holder["priorityClassName"].Text()) {
    throw Violation(victim.id.name, " was evicted for a lower priority");
  }
}

void Safety::JudgePlan(const Stored& victim, const Promise& promise) const {
  if (promise.members.empty()) return;  // They went as the hold was on its way.
  const Json hold = HoldOf(*promise.group);
  std::map<std::string, Size> seated;
  std::set<std::string> members;
  for (const auto& [pod, node] : hold.view()["seats"].Members()) {
    seated[node.Text()] += Size::Of(promise.members.front()->pod);
    members.insert(pod);
  }
  const std::string& holder = promise.group->id.name;
  for (auto& [node, taken] : seated) {
    taken += ledger_.TakenBy([&, &place = node](const Stored& pod) {
      return pod.pod.spec().node_name() == place && !IsStopping(pod.pod) && !doomed_.contains(pod.id.uid) &&
             bound_at_.at(pod.id.uid) < promise.sent && !members.contains(pod.id.name);
    });
    if (!ledger_.node_sizes().at(node).Holds(taken))
      throw Violation(victim.id.name, " was evicted for ", holder, ", whose seats do not fit ", node);
  }
  // A plan may bind some members and evict for others, and its writes land in any order.
  for (const std::vector<Version>& pods : {promise.members, ledger_.PodsOf(holder)}) {
    for (const Version& pod : pods) {
      if (!pod->pod.spec().node_name().empty()) members.insert(pod->id.name);
    }
  }
  if (std::ssize(members) < (*promise.group)["spec"]["minMember"].Int32() && !WasWounded(holder))
    throw Violation(victim.id.name, " was evicted for ", holder, ", whose seats are short of its minimum");
}

}  // namespace basalt::faults
