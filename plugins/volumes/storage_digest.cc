#include "plugins/volumes/storage_digest.h"

#include <algorithm>
#include <cstdint>
#include <set>

#include "absl/strings/str_cat.h"
#include "plugins/volumes/matching.h"
#include "scheduler/base/stable_hash.h"

namespace basalt {
namespace {

bool HasFreeVolume(const Storage& storage, const ClaimInfo& claim) {
  return std::ranges::any_of(storage.free_volumes(), [&](const auto& entry) {
    return Satisfies(*storage.FindVolume(entry.second), claim);
  });
}

std::string DescribeUnbound(const Storage& storage, const ClaimInfo& claim) {
  std::string text = absl::StrCat(claim.key.name.view(), " ", claim.uid, " ", claim.volume.view(), " ",
                                  HasFreeVolume(storage, claim));
  const StorageClassInfo* storage_class = storage.FindClass(claim.traits.storage_class);
  if (storage_class == nullptr) return text;
  absl::StrAppend(&text, " ", storage_class->provisioner.view());
  for (const Selector& topology : storage_class->topologies) {
    for (const Requirement& requirement : topology.requirements) {
      for (const Symbol& value : requirement.values) absl::StrAppend(&text, " ", value.view());
    }
  }
  return text;
}

}  // namespace

std::string DigestOfUnboundClaims(const Storage& storage, const Job& job) {
  std::set<Symbol> names;
  for (const Task* task : job.tasks) {
    for (const ClaimUse& use : task->pod.claims) names.insert(use.name);
  }
  std::string text;
  for (const Symbol& name : names) {
    const Storage::Claim* claim = storage.FindClaim({job.key.ns, name});
    if (claim != nullptr && !claim->info.bound)
      absl::StrAppend(&text, DescribeUnbound(storage, claim->info), "\n");
  }
  return absl::StrCat(absl::Hex(StableHash(text)));
}

}  // namespace basalt
