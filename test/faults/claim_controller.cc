#include "test/faults/claim_controller.h"

#include "test/faults/api_server.h"
#include "test/nvidia/objects.h"

namespace basalt::faults {

ClaimController::ClaimController(Timeline& timeline, Store& store) : timeline_(timeline), store_(store) {
  store.Subscribe([this](const Change& change) {
    const Stored& pod = change.object();
    if (!pod.Is(kube::kPods) || pod.pod.spec().resource_claims().empty()) return;
    const absl::Duration delay = timeline_.OneIn(8) ? timeline_.Seconds(1, 20) : timeline_.Millis(5, 300);
    if (!change.before) timeline_.After(delay, [this, id = pod.id] { MakeClaim(id); });
    if (!change.after || HasEnded(pod.pod)) timeline_.After(delay, [this, id = pod.id] { ReleaseClaim(id); });
  });
}

void ClaimController::MakeClaim(const kube::ObjectId& pod) {
  const Version current = store_.FindExactly(kube::kPods, pod);
  if (!current) return;
  const Json meta = Json::Object(
      {{"namespace", pod.ns},
       {"name", ClaimOf(pod).name},
       {"ownerReferences", Json::Array({Json::Object({{"uid", pod.uid}, {"controller", true}})})}});
  store_.Put(kube::kResourceClaims,
             nvidia::Claim("", nvidia::Devices({nvidia::Request("r", kDeviceClass)})).Set("metadata", meta));
  k8s::Pod named = current->pod;
  k8s::PodStatus::Claim& status = *named.mutable_status()->add_resource_claim_statuses();
  status.set_name(named.spec().resource_claims(0).name());
  status.set_resource_claim_name(ClaimOf(pod).name);
  store_.Put(std::move(named));
}

void ClaimController::ReleaseClaim(const kube::ObjectId& pod) {
  if (const Version claim = store_.Find(kube::kResourceClaims, ClaimOf(pod))) store_.Remove(*claim);
}

}  // namespace basalt::faults
