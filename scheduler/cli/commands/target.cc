#include "scheduler/cli/commands/target.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/pod.h"

namespace basalt::commands {
namespace {

constexpr const char* kBatchJob = "job.batch";

absl::StatusOr<std::vector<kube::Resource>> KindsMeantBy(const std::string& word) {
  using Kinds = std::vector<kube::Resource>;
  const std::string kind = absl::AsciiStrToLower(word.substr(0, word.find('.')));
  if (kind.empty()) return Kinds{kube::kJobs, kube::kPods, kube::kPodGroups};
  if (word != kBatchJob && (kind == "job" || kind == "jobs" || kind == "vcjob" || kind == "vj"))
    return Kinds{kube::kJobs};
  if (kind == "pod" || kind == "pods" || kind == "po") return Kinds{kube::kPods};
  if (kind == "podgroup" || kind == "podgroups" || kind == "pg") return Kinds{kube::kPodGroups};
  return absl::InvalidArgumentError(Quote(word) + " is not job, pod or podgroup");
}

absl::StatusOr<Json> FindGroupOfWorkload(const Connection& cluster, const std::string& target,
                                         const absl::Status& unknown_kind) {
  Json found;
  BASALT_RETURN_IF_ERROR(cluster.ForEach(kube::List(kube::kPodGroups, cluster.ns()), [&](JsonView group) {
    if (TargetOf(group) != absl::AsciiStrToLower(target)) return;
    found = Json(group);
  }));
  if (found.view()) return found;
  return absl::NotFoundError(
      absl::StrCat(unknown_kind.message(), ", and `basalt job list` has no ", Quote(target)));
}

}  // namespace

absl::StatusOr<Json> FindTarget(const Connection& cluster, const std::string& target) {
  const size_t slash = target.find('/');
  const std::string name = target.substr(slash + 1);
  const auto kinds = KindsMeantBy(slash == std::string::npos ? "" : target.substr(0, slash));
  if (!kinds.ok()) return FindGroupOfWorkload(cluster, target, kinds.status());
  absl::Status refusal;
  for (const kube::Resource& kind : *kinds) {
    absl::StatusOr<Json> object = cluster.Get(kind, {cluster.ns(), name});
    const bool try_next = absl::IsNotFound(object.status()) || absl::IsPermissionDenied(object.status());
    if (!try_next || kinds->size() == 1) return object;
    if (absl::IsPermissionDenied(object.status())) refusal.Update(object.status());
  }
  if (!refusal.ok()) return refusal;
  return absl::NotFoundError(
      absl::StrCat("there is no Job, pod or PodGroup ", Quote(name), " in namespace ", Quote(cluster.ns())));
}

std::string GroupOf(JsonView object) {
  const JsonView meta = object["metadata"];
  if (object["kind"].Text() == "PodGroup") return meta["name"].Text();
  if (object["kind"].Text() == "Job") return absl::StrCat(meta["name"].Text(), "-", meta["uid"].Text());
  if (std::string named = meta["annotations"][codec::kGroupName].Text(); !named.empty()) return named;
  for (const JsonView owner : meta["ownerReferences"].Items()) {
    if (owner["controller"].Bool() == true) return codec::GroupNameFor({.uid = owner["uid"].Text()});
  }
  return codec::GroupNameFor({.uid = meta["uid"].Text()});
}

std::string TargetOf(JsonView group) {
  const std::string name = group["metadata"]["name"].Text();
  for (const JsonView owner : group["metadata"]["ownerReferences"].Items()) {
    const std::string kind = absl::AsciiStrToLower(owner["kind"].Text());
    if (kind == "job" && owner["apiVersion"].Text() == kube::kJobs.api_version) return "";
    if (name == codec::GroupNameFor({.uid = owner["uid"].Text()}))
      return absl::StrCat(kind == "job" ? kBatchJob : kind, "/", owner["name"].Text());
  }
  return "podgroup/" + name;
}

}  // namespace basalt::commands
