#include "scheduler/controllers/job/render/owned_resources.h"

#include "scheduler/controllers/job/plugins/plugin.h"

namespace basalt::jobs {

OwnedResource OwnedResource::Of(const JobSpec& job, const kube::Resource& resource, const std::string& name) {
  return {resource, name, ChildManifest({resource, name}, kube::kJobs, job.meta.id)};
}

absl::StatusOr<std::string> OwnedResource::Render() const {
  absl::StatusOr<StringMap> entries = first_data ? first_data() : StringMap();
  if (!entries.ok()) return entries.status();
  entries->insert(data.begin(), data.end());
  return entries->empty() ? manifest.Dump() : Json(manifest).Set("data", EncodeStrings(*entries)).Dump();
}

std::vector<OwnedResource> OwnedPluginObjects(const JobSpec& job) {
  std::vector<OwnedResource> owned_resources;
  for (const auto& [name, plugin] : job.plugins) plugin->AddOwnedResources(job, owned_resources);
  return owned_resources;
}

std::vector<OwnedResource> OwnedClaims(const JobSpec& job) {
  std::vector<OwnedResource> owned_resources;
  for (const Volume& volume : job.volumes) {
    if (volume.claim_name.empty()) continue;
    OwnedResource& claim =
        owned_resources.emplace_back(OwnedResource::Of(job, kube::kClaims, volume.claim_name));
    if (!volume.cron.uid.empty()) {
      claim.manifest = ChildManifest({kube::kClaims, volume.claim_name}, kube::kCronJobs,
                                     {{job.meta.id.ns, volume.cron.name}, volume.cron.uid});
    }
    claim.manifest.Set("spec", volume.claim);
    if (!volume.claim.view()) claim.manifest = Json();
  }
  return owned_resources;
}

absl::StatusOr<std::optional<Json>> UpdateOwnedResource(const JobSpec& job, const OwnedResource& owned,
                                                        JsonView stored) {
  const Controller owner = ControllerOf(stored, kube::kJobs);
  if (stored["metadata"]["deletionTimestamp"] || (owner.name == job.name() && owner.uid != job.meta.id.uid)) {
    return absl::FailedPreconditionError("an earlier one has not gone yet");
  }
  // Whoever may submit a Job must not thereby be able to overwrite others' objects.
  if (owner.uid != job.meta.id.uid) return std::optional<Json>();
  StringMap data = DecodeStrings(stored["data"]);
  bool changed = false;
  for (const auto& [key, value] : owned.data) {
    const auto [entry, added] = data.try_emplace(key, value);
    changed |= std::exchange(entry->second, value) != value || added;
  }
  return changed ? std::optional(Json(stored).Set("data", EncodeStrings(data))) : std::nullopt;
}

}  // namespace basalt::jobs
