#include "scheduler/explain/what_if/submission.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/devices.h"
#include "scheduler/model/storage.h"

namespace basalt::api {
namespace {

class SubmissionReader {
 public:
  SubmissionReader(const Cluster& cluster, const WorkloadExpander::Options& options,
                   std::vector<std::string>& warnings)
      : cluster_(cluster), options_(options), warnings_(warnings), expander_(options, warnings) {}

  absl::Status Add(const manifests::Document& document, const std::string& default_namespace) {
    const manifests::Field unnamed(document.object, document.origin, error_);
    const std::string kind_name = unnamed["kind"].RequiredText();
    const kube::ObjectId id{
        {unnamed["metadata"]["namespace"].Text(default_namespace), manifests::NameOf(unnamed)}, NextUid()};
    BASALT_RETURN_IF_ERROR(error_);
    const std::string place = absl::StrCat(document.origin, ": ", kind_name, " ", id.name);
    const std::optional<kube::Resource> kind = WorkloadKindOf(document.object);
    if (!kind) {
      warnings_.push_back(place + " is left out: it makes no pods that can be foreseen");
      return absl::OkStatus();
    }

    Json created(document.object);
    const manifests::Field object(created.Erase("status").view(), place, error_);
    Expansion expansion = expander_.Expand(*kind, object, id);
    if (!error_.ok() || (!expansion.group && expansion.pod_sets.empty())) return error_;
    auto submission = std::ranges::find(submissions_, expansion.key, &Submission::key);
    if (expansion.group) {
      const Job* existing = cluster_.FindJob(expansion.key);
      if ((existing != nullptr && existing->group) || submission != submissions_.end())
        object.Refuse("it exists already");
      expansion.group->uid = NextUid();
      expansion.group->created = options_.now;
      expansion.group->persisted = {};
    }
    if (submission == submissions_.end()) {
      submission = submissions_.insert(
          submission, {kind_name, id.name, expansion.key, expansion.group, {}, expansion.awaits_admission});
    }
    for (PodSet& set : expansion.pod_sets) AddPods(std::move(set), *submission);
    return error_;
  }

  std::vector<Submission> Take() && { return std::move(submissions_); }

 private:
  void AddPods(PodSet set, Submission& submission) {
    const PodInfo& first = set.pods.front();
    if (!first.node.empty())
      set.source["spec"]["nodeName"].Refuse("a pod that names its node is not scheduled");
    if (first.group.empty()) {
      set.scheduler_name.Refuse(absl::StrCat(Quote(set.scheduler_name.Text("default-scheduler")),
                                             " is not Basalt; write ", options_.scheduler_names.front()));
    }
    const auto is_missing = [this, &submission](const ClaimUse& claim) {
      return claim.ephemeral ||
             cluster_.Store<Storage>().FindClaim({submission.key.ns, claim.name}) == nullptr;
    };
    for (const ClaimUse& claim : first.claims) {
      if (!is_missing(claim)) continue;
      const std::string warning = absl::StrCat(set.source.place(), ": the claim ", Quote(claim.name.view()),
                                               " does not exist yet, so it is left out");
      if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
    }
    for (PodInfo& pod : set.pods) {
      pod.uid = NextUid();
      pod.created = options_.now;
      std::erase_if(pod.claims, is_missing);
      submission.pods.push_back(std::move(pod));
    }
  }

  // No API server gives out such a UID.
  std::string NextUid() { return absl::StrCat("what-if-", ++uids_); }

  const Cluster& cluster_;
  const WorkloadExpander::Options& options_;
  std::vector<std::string>& warnings_;
  WorkloadExpander expander_;
  absl::Status error_;
  std::vector<Submission> submissions_;
  int uids_ = 0;
};

template <typename Info>
absl::Status PutIfNew(absl::StatusOr<Info> info, const manifests::Document& document,
                      const std::string& default_namespace, Stores& stores) {
  if (!info.ok())
    return absl::InvalidArgumentError(absl::StrCat(document.origin, ": ", info.status().message()));
  if (!document.object["metadata"]["namespace"]) info->ns = Symbol(default_namespace);
  if (!stores.Get<Tracked<Info>>().Find({info->ns, info->name}))
    stores.Edit<Tracked<Info>>().Put(*std::move(info));
  return absl::OkStatus();
}

}  // namespace

absl::Status TakeResourceClaims(std::vector<manifests::Document>& documents,
                                const std::string& default_namespace, Stores& stores) {
  absl::Status status;
  std::erase_if(documents, [&](const manifests::Document& each) {
    const std::string kind = each.object["kind"].Text();
    if (kind != kube::kResourceClaims.kind && kind != kube::kClaimTemplates.kind) return false;
    const std::string text = Json(each.object).Erase("status").Dump();
    status.Update(kind == kube::kResourceClaims.kind
                      ? PutIfNew(codec::DecodeResourceClaim(text), each, default_namespace, stores)
                      : PutIfNew(codec::DecodeClaimTemplate(text), each, default_namespace, stores));
    return true;
  });
  return status;
}

absl::StatusOr<std::vector<Submission>> ReadSubmissions(std::vector<manifests::Document> documents,
                                                        const Cluster& cluster,
                                                        const std::string& default_namespace,
                                                        const WorkloadExpander::Options& options,
                                                        std::vector<std::string>& warnings) {
  // PodGroups come first, so that pods find those that they name.
  std::ranges::stable_partition(documents, [](const manifests::Document& each) {
    return each.object["kind"].Text() == kube::kPodGroups.kind;
  });
  SubmissionReader reader(cluster, options, warnings);
  for (const manifests::Document& document : documents)
    BASALT_RETURN_IF_ERROR(reader.Add(document, default_namespace));
  return std::move(reader).Take();
}

}  // namespace basalt::api
