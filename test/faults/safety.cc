#include "test/faults/safety.h"

#include <algorithm>

#include "absl/strings/strip.h"

namespace basalt::faults {
namespace {

Json HoldOf(const Stored& group) {
  return Json::Parse(group["metadata"]["annotations"]["basalt.sh/hold"].Text());
}

bool IsOfAJob(const k8s::Pod& pod) {
  return std::ranges::count(pod.metadata().owner_references(), "Job", &k8s::OwnerReference::kind) > 0;
}

// The same for a Job's pod and its replacements, until the Job is restarted.
std::string RunOf(const Stored& pod) {
  return absl::StrCat(GangOf(pod.pod), "/", pod.id.name, "/",
                      AnnotationOf(pod.pod, "volcano.sh/job-version"));
}

std::set<std::string> VictimsOf(const Stored& group) {
  const Json reservation = HoldOf(group);
  std::set<std::string> victims;
  for (const JsonView victim : reservation.view()["victims"].Items()) victims.insert(victim.Text());
  return victims;
}

}  // namespace

Safety::Safety(const Timeline& timeline, const Network& network, const Ledger& ledger, Suspicions& suspicions,
               Counts& counts)
    : timeline_(timeline), network_(network), ledger_(ledger), suspicions_(suspicions), counts_(counts) {
  ledger.store().Subscribe([this](const Change& change) { OnChange(change); });
}

void Safety::OnChange(const Change& change) {
  suspicions_.Judge();
  const Stored& object = change.object();
  // A victim may succeed just before it is deleted.
  if (object.Is(kube::kPods) && !change.after && HasSucceeded(object.pod))
    collected_.insert(GangOf(object.pod));
  if (!network_.serving_since()) {
    NoteWounds(change);
    NoteEnds(change);
    if (object.Is(kube::kPods) && IsForeign(object.pod)) NoteForeign(object);
  } else if (object.Is(kube::kPods) && !change.before) {
    if (succeeded_.contains(RunOf(object)))
      throw Violation(object.id.name, " had succeeded, and was run again");
  } else if (object.Is(kube::kPods) && change.before) {
    JudgePod(*change.before, change.after);
  } else if (object.Is(kube::kPodGroups) && change.after) {
    NoteHold(change.after);
  } else if (object.Is(kube::kJobs) && !change.before) {
    ++counts_.ticks;
    if (!ticks_.insert(object.id.name).second)
      throw Violation("the tick or step ", object.id.name, " ran twice");
  }
}

void Safety::NoteWounds(const Change& change) {
  const Stored& object = change.object();
  if (object.Is(kube::kPods) && change.before && !IsStopping(change.before->pod) &&
      (!change.after || IsStopping(object.pod) || object.pod.status().phase() == "Failed")) {
    wounded_.insert(GangOf(object.pod));
  }
  const bool is_edit = change.before && change.after && object.Is(kube::kJobs);
  if (is_edit) wounded_.insert(absl::StrCat(object.id.name, "-", object.id.uid));
  // A gang whose binds are on their way loses its seats there.
  if (!object.Is(kube::kNodes) || change.after) return;
  for (const auto& [key, pod] : ledger_.store().All(kube::kPods)) {
    if (pod->pod.spec().node_name().empty()) wounded_.insert(GangOf(pod->pod));
  }
}

void Safety::NoteEnds(const Change& change) {
  const Stored& object = change.object();
  if (object.Is(kube::kPods) && !change.after && HasSucceeded(object.pod)) {
    // With its node, it may have gone before Basalt saw it succeed.
    const bool on_lost_node = !ledger_.store().Find(kube::kNodes, {"", object.pod.spec().node_name()});
    if (IsOfAJob(object.pod) && !on_lost_node) succeeded_.insert(RunOf(object));
  }
  // A Job that is scaled down and up again has new pods to run.
  if (object.Is(kube::kJobs) && change.before) {
    const std::string gang = absl::StrCat(object.id.name, "-", object.id.uid, "/");
    std::erase_if(succeeded_, [&gang](const std::string& run) { return run.starts_with(gang); });
  }
}

void Safety::NoteForeign(const Stored& pod) {
  if (timeline_.elapsed() > absl::ZeroDuration()) return;
  if (pod.pod.spec().node_name().empty()) {
    old_foreign_[pod.id.uid] = pod.pod.status().nominated_node_name();
  } else {
    bound_foreign_.insert(pod.id.uid);
  }
}

// Higher priorities may take a nominated pod's room, and so may race with its bind.
void Safety::JudgeNominations(const Stored& pod) const {
  const std::string& node = pod.pod.spec().node_name();
  for (const auto& [key, other] : ledger_.store().All(kube::kPods)) {
    const auto nomination = old_foreign_.find(other->id.uid);
    const int32_t priority = other->pod.spec().priority();
    if (nomination == old_foreign_.end() || nomination->second != node || HasEnded(other->pod) ||
        pod.pod.spec().priority() > priority) {
      continue;
    }
    const auto counted = [&](const Stored& each) {
      return each.pod.spec().node_name() == node && !IsForeign(each.pod) &&
             each.pod.spec().priority() <= priority && !IsStopping(each.pod) &&
             !doomed_.contains(each.id.uid);
    };
    if (!ledger_.node_sizes().at(node).Holds(ledger_.TakenBy(counted) += Size::Of(other->pod))) {
      suspicions_.Add(
          absl::StrCat("binding ", pod.id.name, " took the room that ", key.name, " was nominated to"),
          ledger_, counted);
    }
  }
}

void Safety::NoteHold(const Version& group) {
  // It may be the only write of an eviction that lands.
  if ((*group)["metadata"]["annotations"]["basalt.sh/evicted-at"]) {
    for (const Version& pod : ledger_.PodsOf(group->id.name)) suspicions_.NoteVictim(pod->id.uid);
  }
  const std::set<std::string> victims = VictimsOf(*group);
  for (const std::string& victim : victims) {
    doomed_.insert(victim);
    suspicions_.NoteVictim(victim);
    promises_[{victim, group->id.name}] = {group, ledger_.PodsOf(group->id.name), *network_.serving_since()};
  }
  std::erase_if(justified_[group->id.name],
                [&victims](const std::string& uid) { return !victims.contains(uid); });
}

void Safety::JudgePod(const Stored& before, const Version& after) {
  if (after && before.pod.spec().node_name() != after->pod.spec().node_name()) JudgeBind(*after);
  if (after && !AnnotationOf(after->pod, "basalt.sh/checkpoint-requested").empty())
    suspicions_.NoteVictim(after->id.uid);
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
  const Size taken = ledger_.TakenBy([&](const Stored& other) {
    return other.pod.spec().node_name() == node &&
           (!IsForeign(other.pod) || bound_foreign_.contains(other.id.uid));
  });
  if (!ledger_.node_sizes().at(node).Holds(taken))
    throw Violation("binding ", pod.id.name, " overfilled ", node);
  JudgeNominations(pod);
}

void Safety::JudgeEviction(const Stored& pod) {
  ++counts_.evictions;
  suspicions_.NoteVictim(pod.id.uid);
  absl::string_view why = WhyDisrupted(pod.pod);
  if (!absl::ConsumePrefix(&why, "Evicted by Basalt to make room for default/")) {
    // Its gang cannot start, and goes as a whole.
    for (const Version& member : ledger_.PodsOf(GangOf(pod.pod))) {
      if (TakesRoom(member->pod)) doomed_.insert(member->id.uid);
    }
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
  const JsonView holder = (*promise.group)["spec"];
  if (ledger_.QueueOf(victim.pod) == ledger_.QueueOf(*promise.group) &&
      victim.pod.spec().priority_class_name() > holder["priorityClassName"].Text()) {
    throw Violation(victim.id.name, " was evicted for a lower priority");
  }
}

void Safety::JudgePlan(const Stored& victim, const Promise& promise) const {
  if (promise.members.empty()) return;  // They went as the hold was on its way.
  const Json reservation = HoldOf(*promise.group);
  std::map<std::string, Size> seated;
  std::set<std::string> members;
  for (const auto& [pod, node] : reservation.view()["seats"].Members()) {
    seated[node.Text()] += Size::Of(promise.members.front()->pod);
    members.insert(pod);
  }
  const std::string& holder = promise.group->id.name;
  for (auto& [node, taken] : seated) {
    taken += ledger_.TakenBy([&, &place = node](const Stored& pod) {
      return pod.pod.spec().node_name() == place && !IsForeign(pod.pod) && !IsStopping(pod.pod) &&
             !doomed_.contains(pod.id.uid) && bound_at_.at(pod.id.uid) < promise.sent &&
             !members.contains(pod.id.name);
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
