// Each object is read by the code that would serve it, so this knows nothing of its own about what Basalt
// lacks.
#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands/migration/checks.h"
#include "scheduler/cli/commands/migration/deployments.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/group.h"
#include "scheduler/codec/manifests/built_in.h"
#include "scheduler/codec/pod_shape.h"
#include "scheduler/codec/queue.h"
#include "scheduler/controllers/cron/cron_job.h"
#include "scheduler/controllers/flow/job_flow.h"
#include "scheduler/controllers/job/api/template_check.h"
#include "scheduler/controllers/job/redeploy/machine.h"
#include "scheduler/controllers/job/render/dry_runs.h"
#include "scheduler/controllers/job/render/gang.h"
#include "scheduler/controllers/job/render/pod_draft.h"
#include "scheduler/kube/access.h"
#include "scheduler/kube/errors.h"

namespace basalt::commands {
namespace {

constexpr const char* kChangeOrFinish = "change that, or let it finish under Volcano";

struct UnreadKind {
  kube::Resource resource;
  const char* effect;
};
constexpr UnreadKind kUnreadKinds[] = {
    {{"nodeinfo.volcano.sh/v1alpha1", "Numatopology", "numatopologies", true},
     "NUMA does not guide placement"},
    {{"shard.volcano.sh/v1alpha1", "NodeShard", "nodeshards", true}, "it keeps to no shard"},
    {{"config.volcano.sh/v1alpha1", "ColocationConfiguration", "colocationconfigurations", true},
     "new pods do not get their settings"},
};

// Of a pod or its manifest. Empty if Basalt can place it.
std::string UnsupportedNeedOf(JsonView pod) {
  absl::Status ignored;  // The API server is the judge of those.
  const Shape shape = codec::DecodeShape(manifests::ReadPod({pod, "", ignored}), /*may_seek_node=*/true);
  // The plugins that serve these under Volcano do so under Basalt.
  const bool has_plugin =
      shape.unsupported.view() == kNeedsResourceClaim || shape.unsupported.view() == kNeedsSharedGpu;
  return shape.unsupported.empty() || has_plugin
             ? ""
             : "needs " + shape.unsupported.str() + ", which Basalt cannot check";
}

class ObjectCheck {
 public:
  ObjectCheck(const Connection& cluster, std::set<std::string> scheduler_names, NoteFinding note)
      : cluster_(cluster), scheduler_names_(std::move(scheduler_names)), note_(note) {}

  absl::Status Run() {
    BASALT_RETURN_IF_ERROR(Visit(kube::kQueues, &ObjectCheck::CheckQueue));
    BASALT_RETURN_IF_ERROR(Visit(kube::kJobs, &ObjectCheck::CheckJob));
    BASALT_RETURN_IF_ERROR(Visit(kube::kCronJobs, &ObjectCheck::CheckCronJob));
    BASALT_RETURN_IF_ERROR(Visit(flow::kJobTemplates, &ObjectCheck::CheckJobTemplate));
    BASALT_RETURN_IF_ERROR(Visit(flow::kJobFlows, &ObjectCheck::CheckJobFlow));
    BASALT_RETURN_IF_ERROR(Visit(kube::kPodGroups, &ObjectCheck::CheckPodGroup));
    BASALT_RETURN_IF_ERROR(CheckPods());
    return CheckUnreadKinds();
  }

 private:
  // A kind without a definition has no objects.
  absl::Status Visit(const kube::Resource& kind, void (ObjectCheck::*check)(const std::string&, JsonView)) {
    const absl::Status status = cluster_.ForEach(kube::List(kind), [&](JsonView object) {
      if (!object["metadata"]["deletionTimestamp"])
        (this->*check)(absl::StrCat(kind.kind, " ", codec::KeyOf(object).ToString()), object);
    });
    return absl::IsNotFound(status) ? absl::OkStatus() : status;
  }

  void CheckQueue(const std::string& title, JsonView object) {
    const QueueInfo queue = codec::DecodeQueue(object).info;
    for (const std::string& fault : {queue.fault, queue.node_groups.fault}) {
      if (!fault.empty())
        note_(Grade::kFailure, absl::StrCat("the jobs of ", title, " would wait: ", fault), "correct it");
    }
    if (!object["spec"]["extendClusters"].Items().empty()) {
      note_(Grade::kFailure,
            title + " has spec.extendClusters, and Basalt forwards no Job to another cluster",
            "take it out, and submit those Jobs where they should run");
    }
  }

  void CheckJob(const std::string& title, JsonView object) {
    const jobs::JobStatus status = jobs::DecodeStatus(object["status"]);
    if (jobs::IsFinished(status.phase)) return;
    jobs::JobSpec job = jobs::DecodeJob(object);
    jobs::ApplyRevisionInForce(job, status);
    CheckJobSpec(title, job, status);
  }

  void CheckCronJob(const std::string& title, JsonView object) {
    const cron::CronSpec cron = cron::DecodeCronJob(object);
    if (cron.fault)
      return note_(Grade::kFailure, absl::StrCat(title, " would make no Job: ", cron.fault->message),
                   "correct it");
    jobs::JobSpec job = jobs::DecodeJob(cron::JobManifest(cron, cron.meta.created).view());
    job.meta.id.uid = cron.meta.id.uid;
    CheckJobSpec("a Job of " + title, job, {});
  }

  void CheckJobTemplate(const std::string& title, JsonView object) {
    CheckJobSpec("a Job of " + title, jobs::DecodeJob(object), {});
  }

  void CheckJobFlow(const std::string& title, JsonView object) {
    const std::string phase = object["status"]["state"]["phase"].Text();
    if (phase == "Succeed" || phase == "Failed") return;
    const flow::FlowSpec spec = flow::DecodeJobFlow(object);
    if (!spec.fault.empty())
      note_(Grade::kFailure, absl::StrCat(title, " would start no more steps: ", spec.fault),
            kChangeOrFinish);
    for (const std::string& warning : spec.warnings)
      note_(Grade::kWarning, absl::StrCat(title, ", ", warning), "take it out; Volcano ignores it too");
  }

  void CheckJobSpec(const std::string& title, const jobs::JobSpec& job, const jobs::JobStatus& status) {
    if (const std::string blocker = BlockerOf(job); !blocker.empty()) {
      NoteBlocker(title, blocker);
    } else {
      if (!job.ignored_fault.empty()) NoteIgnoredMistake(title, job.ignored_fault);
      if (MayDryRun(job.meta.id.ns)) CheckByDryRun(title, job, status);
    }
    for (const std::string& warning : job.warnings)
      note_(Grade::kWarning, absl::StrCat(title, ", ", warning), "correct it; the Job runs without it");
  }

  void NoteBlocker(const std::string& title, absl::string_view blocker) {
    note_(Grade::kFailure, absl::StrCat(title, " could not start or restart: ", blocker), kChangeOrFinish);
  }

  void NoteIgnoredMistake(const std::string& title, absl::string_view mistake) {
    note_(Grade::kWarning, absl::StrCat(title, " has had pods, so it would run on with a mistake: ", mistake),
          "correct it with the next edit of a template, after which all are checked");
  }

  // Says once for each namespace why not.
  bool MayDryRun(const std::string& ns) {
    const auto [entry, is_new] = may_dry_run_.try_emplace(ns, false);
    if (!is_new) return entry->second;
    const kube::Access access = kube::Access::To("create", kube::kPods, {ns, ""});
    const absl::StatusOr<bool> allowed = kube::IsAllowed(cluster_.client(), {}, access);
    if (!allowed.ok()) {
      GiveUpDryRuns(ns, allowed.status());
    } else if (!*allowed) {
      note_(Grade::kFailure,
            "pod templates cannot be checked: a dry run takes the right to " + access.ToString(),
            "run this as an administrator of the cluster");
    }
    return entry->second = allowed.value_or(false);
  }

  // A webhook that does not answer would otherwise hold up the check of every Job.
  void GiveUpDryRuns(const std::string& ns, const absl::Status& failure) {
    may_dry_run_[ns] = false;
    note_(Grade::kFailure,
          absl::StrCat("pod templates in namespace ", ns, " cannot be checked: ", failure.message()),
          "mend that, and try again");
  }

  absl::Status AnswerTo(jobs::DryRuns runs) const {
    while (!runs.done()) runs.Take(cluster_.client().Call(runs.Next()));
    return runs.answer();
  }

  void CheckByDryRun(const std::string& title, const jobs::JobSpec& job, const jobs::JobStatus& status) {
    jobs::DryRuns runs(job, status, "volcano");
    runs.IncludeClaims();
    absl::Status answer = AnswerTo(runs);
    if (kube::IsInvalidObject(answer) && jobs::IsUnchecked(job, status)) {
      runs.AllowUnknownFields();
      const absl::Status strict = std::exchange(answer, AnswerTo(runs));
      if (!kube::IsInvalidObject(answer)) NoteIgnoredMistake(title, strict.message());
    }
    if (kube::IsInvalidObject(answer)) {
      NoteBlocker(title, answer.message());
    } else if (kube::IsTransient(answer)) {
      GiveUpDryRuns(job.meta.id.ns, answer);
    } else if (!answer.ok()) {
      note_(Grade::kWarning, absl::StrCat(title, " is denied in a dry run: ", answer.message()),
            "see that Basalt's account is not denied too; it would try again until it is admitted");
    }
  }

  std::string BlockerOf(const jobs::JobSpec& job) const {
    if (!job.fault.empty()) return job.fault;
    bool scheduled_here = false;
    for (const jobs::TaskSpec& task : job.tasks) {
      if (task.replicas == 0) continue;
      const Json pod = jobs::PodManifest(job, {}, {task.name, 0}, {job.name(), "volcano"});
      if (!scheduler_names_.contains(pod.view()["spec"]["schedulerName"].Text())) continue;
      scheduled_here = true;
      if (const std::string need = UnsupportedNeedOf(pod.view()); !need.empty())
        return absl::StrCat("task ", Quote(task.name), " ", need);
    }
    if (!scheduled_here) return "";
    const jobs::Gang gang =
        jobs::WorkingGang(job, {}, [](const std::string& /*priority_class*/) { return 0; });
    const std::string fault = codec::DecodeGroup(jobs::NewGroup(job, gang).view()).spec.fault;
    return fault.empty() ? "" : "its PodGroup's " + fault;
  }

  static bool BelongsToJob(JsonView object) { return !jobs::ControllerOf(object, kube::kJobs).uid.empty(); }

  void CheckPodGroup(const std::string& title, JsonView object) {
    const GroupInfo group = codec::DecodeGroup(object);
    if (BelongsToJob(object) || group.status.phase == GroupPhase::kCompleted || group.spec.fault.empty())
      return;
    note_(Grade::kFailure, absl::StrCat("new pods of ", title, " would wait: ", group.spec.fault),
          kChangeOrFinish);
  }

  // The pods of one owner are one finding. A bound pod without an owner is never placed again.
  absl::Status CheckPods() {
    std::map<std::string, std::string> needs;
    const auto check = [&needs](JsonView pod) {
      if (BelongsToJob(pod)) return;
      const kube::ObjectKey key = codec::KeyOf(pod);
      std::string title = pod["spec"]["nodeName"].Text().empty() ? "Pod " + key.ToString() : "";
      for (const JsonView owner : pod["metadata"]["ownerReferences"].Items()) {
        if (owner["controller"].Bool() == true)
          title = absl::StrCat("a new pod of ", owner["kind"].Text(), " ", key.ns, "/", owner["name"].Text());
      }
      if (title.empty() || needs.contains(title)) return;
      if (std::string need = UnsupportedNeedOf(pod); !need.empty()) needs[title] = std::move(need);
    };
    for (const std::string& name : scheduler_names_) {
      kube::Request list = kube::List(kube::kPods);
      kube::AddQuery(list, "fieldSelector",
                     "status.phase!=Succeeded,status.phase!=Failed,spec.schedulerName=" + name);
      BASALT_RETURN_IF_ERROR(cluster_.ForEach(list, check));
    }
    for (const auto& [title, need] : needs)
      note_(Grade::kFailure, absl::StrCat(title, " would wait: it ", need), kChangeOrFinish);
    return absl::OkStatus();
  }

  absl::Status CheckUnreadKinds() {
    for (const auto& [kind, effect] : kUnreadKinds) {
      int count = 0;
      const absl::Status status =
          cluster_.ForEach(kube::List(kind), [&count](JsonView /*object*/) { ++count; });
      if (!status.ok() && !absl::IsNotFound(status)) return status;
      if (count == 0) continue;
      note_(Grade::kWarning,
            absl::StrCat("Basalt does not read the cluster's ",
                         Counted(count, absl::StrCat(kind.kind, " object")), ", so ", effect),
            "do without them");
    }
    return absl::OkStatus();
  }

  const Connection& cluster_;
  const std::set<std::string> scheduler_names_;
  const NoteFinding note_;
  std::map<std::string, bool> may_dry_run_;  // By namespace.
};

}  // namespace

absl::Status CheckLiveObjects(const Connection& cluster, NoteFinding note) {
  const absl::StatusOr<std::vector<Component>> components = FindComponents(cluster);
  if (!components.ok()) return components.status();
  std::set<std::string> names = Component().SchedulerNames();
  for (const Component& component : *components) names.merge(component.SchedulerNames());
  return ObjectCheck(cluster, std::move(names), note).Run();
}

}  // namespace basalt::commands
