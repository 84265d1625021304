#include "test/faults/devices.h"

#include "test/faults/claim_controller.h"

namespace basalt::faults {
namespace {

// Its pool, which is its node, and its name. Both are empty if the claim has none.
std::pair<std::string, std::string> DeviceOf(const Stored& claim) {
  for (const JsonView result : claim["status"]["allocation"]["devices"]["results"].Items())
    return {result["pool"].Text(), result["device"].Text()};
  return {};
}

bool IsInUse(Store& store, const Stored& claim) {
  return std::ranges::any_of(store.All(kube::kPods), [&claim](const auto& entry) {
    return ClaimOf(entry.second->id) == claim.id && UsesResources(entry.second->pod);
  });
}

}  // namespace

DeviceChecker::DeviceChecker(const Network& network, const StoreView& store_view, Counts& counts)
    : store_(store_view.store()), counts_(counts) {
  store_.Subscribe([this, &network](const Change& change) {
    if (!network.serving_since() || !change.before || !change.after) return;
    if (change.after->Is(kube::kResourceClaims)) JudgeClaim(*change.before, *change.after);
    if (change.before->pod.spec().node_name() != change.after->pod.spec().node_name())
      JudgeBind(*change.after);
  });
}

void DeviceChecker::JudgeClaim(const Stored& before, const Stored& after) {
  if (DeviceOf(before) == DeviceOf(after)) return;
  if (IsInUse(store_, after)) throw Violation("the claim ", after.id.name, " was changed under its pod");
  if (DeviceOf(after).first.empty()) {
    ++counts_.releases;
    return;
  }
  ++counts_.allocations;
  if (!DeviceOf(before).first.empty() || after["metadata"]["finalizers"].Items().size() != 1)
    throw Violation("the claim ", after.id.name, " was allocated again, or without its finalizer");
  for (const auto& [key, other] : store_.All(kube::kResourceClaims)) {
    if (key != after.id && DeviceOf(*other) == DeviceOf(after))
      throw Violation(after.id.name, " was given the device of ", key.name);
  }
}

void DeviceChecker::JudgeBind(const Stored& pod) const {
  if (pod.pod.spec().resource_claims().empty()) return;
  const Version claim = store_.Find(kube::kResourceClaims, ClaimOf(pod.id));
  if (!claim || DeviceOf(*claim).first != pod.pod.spec().node_name() ||
      (*claim)["status"]["reservedFor"].Items().size() != 1)
    throw Violation(pod.id.name, " was bound without a device that is reserved for it on that node");
}

void DeviceChecker::JudgeRest() const {
  for (const auto& [key, claim] : store_.All(kube::kResourceClaims)) {
    if (!DeviceOf(*claim).first.empty() && !IsInUse(store_, *claim))
      throw Violation("the device of ", key.name, " is stranded");
  }
}

}  // namespace basalt::faults
