#include "plugins/volumes/volume_writes.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/json.h"

namespace basalt {
namespace {

Json Annotating(const std::string& version, absl::string_view key, absl::string_view value) {
  return Json::Object({{"metadata", Json::Object({{"resourceVersion", version},
                                                  {"annotations", Json::Object({{key, value}})}})}});
}

Write WriteFor(const ClaimInfo& claim, const Symbol& node, ObjectRef object, const Json& patch) {
  return {.object = std::move(object),
          .patch = patch.Dump(),
          .subject = RefTo(claim),
          .purpose = absl::StrCat("have the claim bound for node ", node.view()),
          .failure_reason = "FailedBinding"};
}

}  // namespace

ObjectRef RefTo(const ClaimInfo& claim) {
  return {"PersistentVolumeClaim", claim.key.ns, claim.key.name, claim.uid};
}

Write ProvisionVolume(const ClaimInfo& claim, const Symbol& node) {
  return WriteFor(claim, node, RefTo(claim), Annotating(claim.version, kSelectedNodeKey, node.view()));
}

Write BindVolume(const ClaimInfo& claim, const VolumeInfo& volume, const Symbol& node) {
  const Json reference = Json::Object({{"apiVersion", "v1"},
                                       {"kind", "PersistentVolumeClaim"},
                                       {"namespace", claim.key.ns.view()},
                                       {"name", claim.key.name.view()},
                                       {"uid", claim.uid}});
  Json patch = Annotating(volume.version, "pv.kubernetes.io/bound-by-controller", "yes");
  patch.Set("spec", Json::Object({{"claimRef", reference}}));
  return WriteFor(claim, node, {.kind = "PersistentVolume", .name = volume.name}, patch);
}

}  // namespace basalt
