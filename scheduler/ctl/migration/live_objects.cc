// Each object is read by the code that would serve it, so this knows nothing of its own about what Basalt
// lacks.
#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/group.h"
#include "scheduler/codec/pod_shape.h"
#include "scheduler/codec/queue.h"
#include "scheduler/cron/cron_job.h"
#include "scheduler/ctl/migration/checks.h"
#include "scheduler/ctl/migration/deployments.h"
#include "scheduler/ctl/output.h"
#include "scheduler/flow/job_flow.h"
#include "scheduler/jobs/gang.h"
#include "scheduler/jobs/pod_draft.h"
#include "scheduler/manifests/wire.h"
#include "scheduler/model/check.h"
#include "scheduler/model/text.h"

namespace basalt::ctl {
namespace {

using kube::JsonView;

constexpr const char* kChangeOrFinish = "change that, or let it finish under Volcano";

struct UnreadKind {
  kube::Resource resource;
  const char* effect;
};
constexpr UnreadKind kUnreadKinds[] = {
    {{"topology.volcano.sh/v1alpha1", "HyperNode", "hypernodes", true},
     "network topology does not guide placement"},
    {{"nodeinfo.volcano.sh/v1alpha1", "Numatopology", "numatopologies", true},
     "NUMA does not guide placement"},
    {{"shard.volcano.sh/v1alpha1", "NodeShard", "nodeshards", true}, "it keeps to no shard"},
    {{"config.volcano.sh/v1alpha1", "ColocationConfiguration", "colocationconfigurations", true},
     "new pods do not get their settings"},
};

// Of a pod or its manifest. Empty if Basalt can place it.
std::string UnsupportedNeedOf(JsonView pod) {
  absl::Status mistakes;  // The API server is the judge of those.
  const Shape shape = codec::DecodeShape(manifests::PodOnWire({pod, "", mistakes}), /*seeks_node=*/true);
  return shape.unsupported.empty() ? "" : "needs " + shape.unsupported.str() + ", which Basalt cannot check";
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
    if (!jobs::IsFinished(jobs::DecodeStatus(object["status"]).phase))
      CheckJobSpec(title, jobs::DecodeJob(object));
  }

  void CheckCronJob(const std::string& title, JsonView object) {
    const cron::CronSpec cron = cron::DecodeCronJob(object);
    if (cron.fault)
      return note_(Grade::kFailure, absl::StrCat(title, " would make no Job: ", cron.fault->message),
                   "correct it");
    CheckJobSpec("a Job of " + title, jobs::DecodeJob(cron::JobManifest(cron, cron.meta.created).view()));
  }

  void CheckJobTemplate(const std::string& title, JsonView object) {
    CheckJobSpec("a Job of " + title, jobs::DecodeJob(object));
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

  void CheckJobSpec(const std::string& title, const jobs::JobSpec& job) {
    if (const std::string obstacle = ObstacleOf(job); !obstacle.empty())
      note_(Grade::kFailure, absl::StrCat(title, " could not start or restart: ", obstacle), kChangeOrFinish);
    for (const std::string& warning : job.warnings)
      note_(Grade::kWarning, absl::StrCat(title, ", ", warning), "correct it; the Job runs without it");
  }

  std::string ObstacleOf(const jobs::JobSpec& job) const {
    if (!job.fault.empty()) return job.fault;
    bool scheduled_here = false;
    for (const jobs::TaskSpec& task : job.tasks) {
      if (task.replicas == 0) continue;
      const kube::Json pod = jobs::PodManifest(job, {}, {task.name, 0}, {job.name(), "volcano"});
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
};

}  // namespace

absl::Status CheckLiveObjects(const Connection& cluster, NoteFinding note) {
  const absl::StatusOr<std::vector<Component>> components = FindComponents(cluster);
  if (!components.ok()) return components.status();
  std::set<std::string> names = Component().SchedulerNames();
  for (const Component& component : *components) names.merge(component.SchedulerNames());
  return ObjectCheck(cluster, std::move(names), note).Run();
}

}  // namespace basalt::ctl
