#include "test/faults/quotas.h"

#include <algorithm>

#include "absl/strings/match.h"

namespace basalt::faults {

QuotaChecker::QuotaChecker(const Timeline& timeline, const Network& network, const Ledger& ledger,
                           const Safety& safety, Suspicions& suspicions)
    : timeline_(timeline), network_(network), ledger_(ledger), safety_(safety), suspicions_(suspicions) {
  ledger.store().Subscribe([this](const Change& change) { OnChange(change); });
}

void QuotaChecker::OnChange(const Change& change) {
  const Stored& object = change.object();
  had_sla_ |= object.Is(kube::kConfigMaps) && absl::StrContains(object.bytes, "sla");
  if (object.Is(kube::kPods) && !change.before) created_at_[object.id.uid] = timeline_.elapsed();
  if (object.Is(kube::kPods) && !WhyDisrupted(object.pod).empty()) evicted_.insert(GangOf(object.pod));
  if (!network_.serving_since() || !change.before || !change.after) return;
  if (object.Is(kube::kPodGroups)) JudgeAdmission(change);
  if (change.before->pod.spec().node_name() == object.pod.spec().node_name()) return;

  bound_at_[object.id.uid] = timeline_.elapsed();
  const std::string queue = ledger_.QueueOf(object.pod);
  if (ledger_.TakenIn(queue).cpus() > ledger_.CpuCapability(queue))
    throw Violation("binding ", object.id.name, " took queue ", queue, " past its capability");
  JudgeGuarantees(object);
  if (!had_sla_) JudgePromises(object);
}

bool QuotaChecker::Stays(const Stored& pod) const {
  return TakesRoom(pod.pod) && !IsStopping(pod.pod) && !safety_.WasVictim(pod.id.uid);
}

bool QuotaChecker::WasBoundBefore(const Stored& pod, const Stored& created) const {
  const auto bound = bound_at_.find(pod.id.uid);
  return bound != bound_at_.end() && bound->second < created_at_.at(created.id.uid);
}

void QuotaChecker::JudgeGuarantees(const Stored& pod) const {
  int room = 0;
  for (const auto& [node, size] : ledger_.node_sizes()) room += size.cpus();
  std::string short_queue;
  for (const auto& [key, queue] : ledger_.store().All(kube::kQueues)) {
    const std::string& name = key.name;
    const int used =
        ledger_.TakenBy([&](const Stored& each) { return Stays(each) && ledger_.QueueOf(each.pod) == name; })
            .cpus();
    const int guarantee = ledger_.CpuGuarantee(name);
    if (name == ledger_.QueueOf(pod.pod) && used <= guarantee) return;
    if (used < guarantee) short_queue = name;
    room -= std::max(used, guarantee);
  }
  if (room >= 0 || short_queue.empty()) return;
  suspicions_.Add(
      absl::StrCat("binding ", pod.id.name, " took room that is guaranteed to queue ", short_queue), ledger_,
      [this](const Stored& each) { return Stays(each); });
}

void QuotaChecker::JudgePromises(const Stored& pod) const {
  const std::string queue = ledger_.QueueOf(pod.pod);
  const std::string own = GangOf(pod.pod);
  std::map<std::string, int> used;  // By gang.
  std::map<std::string, int> promised;
  for (const auto& [key, other] : ledger_.store().All(kube::kPods)) {
    if (ledger_.QueueOf(other->pod) != queue || !Stays(*other) || other->id.uid == pod.id.uid) continue;
    const std::string gang = GangOf(other->pod);
    // The pod may be using its own gang's promise.
    if (gang == own && ledger_.CpuMinimum(own) > 0) return;
    if (!WasBoundBefore(*other, pod)) continue;
    used[gang] += Size::Of(other->pod).cpus();
    const auto voids_promise = [this](const Version& each) {
      return HasEnded(each->pod) || safety_.WasVictim(each->id.uid);
    };
    if (other->pod.spec().priority() >= pod.pod.spec().priority() && !safety_.WasWounded(gang) &&
        !evicted_.contains(gang) && std::ranges::none_of(ledger_.PodsOf(gang), voids_promise)) {
      promised[gang] = ledger_.CpuMinimum(gang);
    }
  }
  if (safety_.WasWounded(own)) return;
  int taken = Size::Of(pod.pod).cpus();
  std::string creditor;
  for (const auto& [gang, cpus] : used) {
    taken += std::max(cpus, promised[gang]);
    if (promised[gang] > cpus) creditor = gang;
  }
  if (taken <= ledger_.CpuCapability(queue) || creditor.empty()) return;
  suspicions_.Add(absl::StrCat("binding ", pod.id.name, " took quota that is promised to ", creditor),
                  ledger_,
                  [&](const Stored& each) { return Stays(each) && ledger_.QueueOf(each.pod) == queue; });
}

void QuotaChecker::JudgeAdmission(const Change& change) const {
  const std::string& gang = change.after->id.name;
  const bool of_operator = !(*change.after)["metadata"]["ownerReferences"];
  if (of_operator && (*change.before)["status"]["phase"].Text() == "Completed" &&
      (*change.after)["status"]["phase"].Text() == "Inqueue" && ledger_.PodsOf(gang).empty() &&
      safety_.WasCollected(gang)) {
    throw Violation(gang, " had finished, and was admitted again");
  }
}

}  // namespace basalt::faults
