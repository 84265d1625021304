#include "scheduler/manifests/submission.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/group.h"
#include "scheduler/codec/pod.h"
#include "scheduler/controllers/job/decide/decide.h"
#include "scheduler/controllers/job/render/pod_draft.h"
#include "scheduler/manifests/wire.h"
#include "scheduler/model/storage.h"

namespace basalt::manifests {
namespace {

class Expansion {
 public:
  Expansion(const Destination& destination, std::vector<std::string>& warnings)
      : to_(destination), warnings_(warnings), decoder_(destination.scheduler_names) {}

  absl::StatusOr<std::vector<Submission>> Run(std::vector<Document> documents) {
    std::ranges::stable_partition(
        documents, [](const Document& each) { return each.object["kind"].Text() == kube::kPodGroups.kind; });
    for (const Document& document : documents) {
      Add(document);
      BASALT_RETURN_IF_ERROR(mistake_);
    }
    return std::move(submissions_);
  }

 private:
  void Add(const Document& document) {
    const Field unnamed(document.object, document.origin, mistake_);
    const std::string kind = unnamed["kind"].RequiredText();
    const std::string name = NameOf(unnamed);
    const std::string place = absl::StrCat(document.origin, ": ", kind, " ", name);
    const std::optional<kube::Resource> resource = SubmittedResource(document.object);
    if (!mistake_.ok()) return;
    if (!resource) return warnings_.push_back(place + " is left out: it makes no pods that can be foreseen");

    Json meta = codec::CopyMember(document.object, "metadata");
    meta.Set("name", name)
        .Set("namespace", unnamed["metadata"]["namespace"].Text(to_.default_namespace))
        .Set("uid", NextUid())
        .Set("creationTimestamp", basalt::FormatTime(to_.now))
        .Erase("deletionTimestamp");
    Json created(document.object);
    created.Set("metadata", std::move(meta)).Erase("status");
    const Field object(created.view(), place, mistake_);
    if (resource->kind == kube::kPodGroups.kind) return AddPodGroup(object);
    if (resource->api_version == kube::kJobs.api_version) return AddVolcanoJob(object);
    if (resource->kind == kube::kPods.kind) return AddPods(object, object, 1);
    const Field spec = object["spec"];
    if (spec["suspend"].Bool()) return warnings_.push_back(place + " is left out: it is suspended");
    const int count = spec[kind == "Job" ? "parallelism" : "replicas"].Count(1);
    AddPods(object, spec["template"], std::min(count, spec["completions"].Count(count)));
  }

  void AddPodGroup(const Field& object) {
    CheckGroupTypes(object);
    CheckClass(object["spec"]["priorityClassName"], to_.priority_classes);
    GroupInfo group = codec::DecodeGroup(object.view());
    group.persisted = {};
    const Job* existing = to_.cluster.FindJob(group.key);
    if ((existing != nullptr && existing->group) || Find(group.key) != nullptr)
      return object.Refuse("it exists already");
    Open(object, group.key).group = group;
  }

  // Two rounds of the Job controller: one makes the PodGroup, and the next the pods, once that is admitted.
  void AddVolcanoJob(const Field& object) {
    CheckJobTypes(object);
    CheckClass(object["spec"]["priorityClassName"], to_.priority_classes);
    jobs::Observed observed{.job = jobs::DecodeJob(object.view()),
                            .stock = jobs::Stock::kProvided,
                            .priority = PrioritiesOf(to_.priority_classes)};
    const jobs::JobSpec& job = observed.job;
    observed.dry_run = {.generation = job.meta.generation};  // `Admit` stands in for the API server.
    if (!job.fault.empty()) return object.Refuse(job.fault);
    if (!Afford(object, job.replicas())) return;
    const jobs::Changes first = jobs::Decide(observed, to_.now);
    if (!first.group) return object.Refuse("it would get no PodGroup: " + first.status.message);
    const Json stored = jobs::NewGroup(job, *first.group);
    GroupInfo group = codec::DecodeGroup(stored.view());
    group.uid = NextUid();
    group.created = to_.now;
    group.persisted = {};
    Submission& submission = Open(object, group.key);
    submission.group = group;
    submission.awaits_admission = true;

    group.status.phase = GroupPhase::kInqueue;
    observed.group = group;
    observed.group_body = stored.Dump();
    observed.status = first.status;
    const jobs::Changes second = jobs::Decide(observed, to_.now);
    if (std::ssize(second.create_pods) < job.replicas())
      warnings_.push_back(object.place() + ": the tasks that depend on others are left out");
    const jobs::Surroundings surroundings{group.key.name.str(), to_.scheduler_names.front()};
    for (const jobs::Slot& slot : second.create_pods) {
      const Json manifest = jobs::PodManifest(job, second.status, slot, surroundings);
      // Plugins can make a pod far larger than its template.
      if (slot.index == 0 && !AffordBytes(object, manifest.view(), job.FindTask(slot.task)->replicas)) return;
      const Field pod(manifest.view(), absl::StrCat(object.place(), ", task ", slot.task), mistake_);
      submission.pods.push_back(Admit(pod, group.key, slot.PodName(job.name())));
      if (!mistake_.ok()) return;
    }
  }

  // `source` is the pod, or the template of `count` of them.
  void AddPods(const Field& object, const Field& source, int count) {
    if (count == 0 || !Afford(object, count)) return;
    const bool bare = object["kind"].Text() == kube::kPods.kind;
    const Field meta = object["metadata"];
    const Field named = source["metadata"]["annotations"][codec::kGroupName];
    const JobKey key{Symbol(meta["namespace"].Text()),
                     Symbol(named.Text(codec::GroupNameFor({.uid = meta["uid"].Text()})))};
    PodInfo pod = Admit(source, key, NameOf(object));
    pod.has_controller |= !bare;
    Submission* known = Find(key);
    Submission& submission = known != nullptr ? *known : Open(object, key);
    if (!named) {
      submission.group = {
          .key = key, .uid = NextUid(), .created = to_.now, .spec = ImpliedSpec(object, pod, count)};
    }
    for (int i = 0; i < count; ++i) {
      if (!bare) pod.name = absl::StrCat(NameOf(object), "-", i);
      pod.uid = NextUid();
      submission.pods.push_back(pod);
    }
  }

  PodInfo Admit(const Field& source, const JobKey& group, const std::string& name) {
    const Field spec = source["spec"];
    k8s::Pod wire = PodOnWire(source);
    wire.mutable_metadata()->set_name(name);
    wire.mutable_metadata()->set_namespace_(group.ns.str());
    PutEntry(*wire.mutable_metadata()->mutable_annotations(), codec::kGroupName, group.name.view());
    AdmitPriority(wire, spec, to_.priority_classes);
    PodInfo pod = decoder_.Decode(wire.SerializeAsString()).value().info;
    if (!pod.node.empty()) spec["nodeName"].Refuse("a pod that names its node is not scheduled");
    if (pod.group.empty()) {
      spec["schedulerName"].Refuse(absl::StrCat(Quote(spec["schedulerName"].Text("default-scheduler")),
                                                " is not Basalt; write ", to_.scheduler_names.front()));
    }
    pod.uid = NextUid();
    pod.created = to_.now;
    for (const Field& volume : spec["volumes"].Items()) AddClaim(volume, pod);
    return pod;
  }

  void AddClaim(const Field& volume, PodInfo& pod) {
    if (!volume["persistentVolumeClaim"] && !volume["ephemeral"]) return;
    const Symbol claim(volume["persistentVolumeClaim"]["claimName"].Text());
    if (to_.cluster.Store<Storage>().FindClaim({pod.ns, claim}) != nullptr) {
      if (std::ranges::count(pod.claims, claim, &ClaimUse::name) == 0) pod.claims.push_back({claim});
      return;
    }
    const std::string warning = absl::StrCat(volume.place(), ": the claim of volume ", volume["name"].Text(),
                                             " does not exist yet, so it is left out");
    if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
  }

  bool Afford(const Field& object, int pods) {
    if ((pods_ += pods) > to_.most_pods)
      object.Refuse(absl::StrCat("with it there are ", pods_, " pods, and the most is ", to_.most_pods));
    return AffordBytes(object, object.view(), pods);
  }

  bool AffordBytes(const Field& object, JsonView each, int pods) {
    constexpr int64_t kMostMebibytes = 256;
    bytes_ += pods * std::ssize(each.Dump());
    if (bytes_ >> 20 >= kMostMebibytes)
      object.Refuse(absl::StrCat("its size times its pods is above ", kMostMebibytes, " MiB"));
    return mistake_.ok();
  }

  Submission* Find(const JobKey& key) {
    const auto found = std::ranges::find(submissions_, key, &Submission::key);
    return found == submissions_.end() ? nullptr : &*found;
  }

  Submission& Open(const Field& object, const JobKey& key) {
    return submissions_.emplace_back(Submission{object["kind"].Text(), NameOf(object), key});
  }

  // No API server gives out such a one.
  std::string NextUid() { return absl::StrFormat("what-if-%d", ++uids_); }

  const Destination& to_;
  std::vector<std::string>& warnings_;
  codec::PodDecoder decoder_;
  absl::Status mistake_;
  std::vector<Submission> submissions_;
  int64_t pods_ = 0;
  int64_t bytes_ = 0;
  int uids_ = 0;
};

}  // namespace

std::optional<kube::Resource> SubmittedResource(JsonView object) {
  for (const kube::Resource& resource : {kube::kJobs, kube::kPodGroups, kube::kPods, kube::kBatchJobs,
                                         kube::kDeployments, kube::kStatefulSets}) {
    if (object["apiVersion"].Text() == resource.api_version && object["kind"].Text() == resource.kind)
      return resource;
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<Submission>> Expand(const std::vector<Document>& documents,
                                               const Destination& destination,
                                               std::vector<std::string>& warnings) {
  return Expansion(destination, warnings).Run(documents);
}

}  // namespace basalt::manifests
