#include "scheduler/cli/commands/migration/volcano_job.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/controllers/job/api/keys.h"
#include "scheduler/controllers/job/decide/expectations.h"
#include "scheduler/controllers/job/plugins/plugin.h"

namespace basalt::commands {
namespace {

class JobPreparer {
 public:
  JobPreparer(JsonView object, const SchedulerRenaming& schedulers)
      : object_(object),
        schedulers_(schedulers),
        job_(jobs::DecodeJob(object)),
        status_(jobs::DecodeStatus(object["status"])) {}

  VolcanoJob Prepare() && {
    result_.object = Json(object_);
    DropFinalizer();
    if (jobs::IsFinished(status_.phase)) {
      if (status_.pods.running > 0)
        Caveat("Volcano will delete the running pods that its deletionPolicy keeps");
      return std::move(result_);
    }
    if (!job_.fault.empty()) Caveat("it is invalid; correct it, and run this again: ", job_.fault);
    // The pods that an invalid Job has already must not be made twice either.
    const bool has_pods = status_.pods != jobs::PodCounts();
    if (job_.fault.empty() || (has_pods && job_.tasks.size() >= object_["spec"]["tasks"].Items().size())) {
      result_.object.Set("spec", Spec());
      FindCaveats();
    }
    return std::move(result_);
  }

 private:
  template <typename... Parts>
  void Caveat(const Parts&... parts) {
    result_.caveats.push_back(absl::StrCat(parts...));
  }

  void Put(Json& parent, absl::string_view path, absl::string_view field, Json value) {
    if (parent.view()[field].Dump() == value.Dump()) return;
    parent.Set(field, std::move(value));
    result_.changed.insert(absl::StrCat(path, field));
  }

  // Nobody would ever remove it.
  void DropFinalizer() {
    if (!jobs::HasFinalizer(job_.meta, jobs::kSavepointFinalizer)) return;
    Json others = Json::Array();
    for (const std::string& finalizer : job_.meta.finalizers) {
      if (finalizer != jobs::kSavepointFinalizer) others.Append(finalizer);
    }
    Json meta(object_["metadata"]);
    Put(meta, "", "finalizers", std::move(others));
    result_.object.Set("metadata", std::move(meta));
  }

  Json Spec() {
    const JsonView stored = object_["spec"];
    Json spec(stored);
    if (job_.scheduler_name.empty() || schedulers_.retired.contains(job_.scheduler_name))
      Put(spec, "", "schedulerName", schedulers_.volcano);
    if (job_.min_available > 0) Put(spec, "", "minAvailable", job_.min_available);
    Put(spec, "", "maxRetry", job_.max_retry);

    Json plugins(stored["plugins"]);
    for (const auto& [name, plugin] : job_.plugins) {
      if (!stored["plugins"][name]) plugins.Set(name, Json::Array());
    }
    Put(spec, "", "plugins", std::move(plugins));

    Json tasks = Json::Array();
    for (size_t index = 0; const JsonView task : stored["tasks"].Items())
      tasks.Append(Task(task, job_.tasks[index++]));
    spec.Set("tasks", std::move(tasks));
    if (!job_.volumes.empty()) Put(spec, "", "volumes", Volumes());
    return spec;
  }

  Json Task(JsonView stored, const jobs::TaskSpec& decoded) {
    Json task(stored);
    Put(task, "tasks.", "name", decoded.name);
    Put(task, "tasks.", "minAvailable", decoded.min_available);
    Put(task, "tasks.", "maxRetry", decoded.max_retry);
    if (!stored["template"]["spec"].IsObject()) return task;
    Json form(stored["template"]);
    form.Set("spec", PodSpec(stored["template"]["spec"]));
    if (!job_.redeploy) {
      Put(task, "tasks.", "template", std::move(form));
    } else if (form.Dump() != stored["template"].Dump()) {
      Caveat("the template of task ", Quote(decoded.name),
             " is left as it is, since an edit would redeploy the Job; take out spec.redeploy, and run this "
             "again");
    }
    return task;
  }

  Json PodSpec(JsonView stored) const {
    Json pod(stored);
    if (schedulers_.retired.contains(stored["schedulerName"].Text()))
      pod.Set("schedulerName", schedulers_.volcano);
    if (stored["hostNetwork"].Bool() == true && stored["dnsPolicy"].Text().empty())
      pod.Set("dnsPolicy", "ClusterFirstWithHostNet");
    // Volcano makes a claim of every entry of `spec.volumes`, so an emptyDir moves into the templates.
    for (const jobs::Volume& volume : job_.volumes) {
      if (!volume.claim_name.empty()) continue;
      const std::string name = jobs::VolumeName(job_, jobs::Fingerprint(volume.mount_path));
      pod.AppendTo("volumes", Json::Object({{"name", name}, {"emptyDir", Json::Object()}}));
      const Json mount = Json::Object({{"name", name}, {"mountPath", volume.mount_path}});
      Json containers = Json::Array();
      for (const JsonView container : pod.view()["containers"].Items())
        containers.Append(container.IsObject() ? Json(container).AppendTo("volumeMounts", mount)
                                               : Json(container));
      pod.Set("containers", std::move(containers));
    }
    return pod;
  }

  Json Volumes() const {
    Json volumes = Json::Array();
    for (size_t index = 0; const JsonView stored : object_["spec"]["volumes"].Items()) {
      const std::string& claim = job_.volumes[index++].claim_name;
      if (!claim.empty()) {
        volumes.Append(Json(stored).Set("volumeClaimName", claim));
      } else if (job_.redeploy) {
        volumes.Append(Json(stored));
      }
    }
    return volumes;
  }

  void FindCaveats() {
    if (status_.redeploy && status_.redeploy->phase != jobs::DeployPhase::kRunning) {
      Caveat(
          "its redeploy is ", jobs::Spell(status_.redeploy->phase),
          ", and Volcano makes pods of the spec as it is written; let it end, or restore the spec that runs");
    }
    if (std::ranges::any_of(job_.tasks, &jobs::TaskSpec::decisive))
      Caveat("Volcano has no --entrypoint for Ray, so the Job would never end; let it finish first");
    int32_t collected = 0;
    if (status_.expectations) {
      for (const auto& [task, pods] : jobs::CollectedPods(*status_.expectations)) collected += pods;
    }
    if (collected > 0)
      Caveat("Volcano would run ", Counted(collected, "deleted pod"),
             " again that had succeeded; let it finish first");
    int32_t independent = 0;
    for (const jobs::TaskSpec& task : job_.tasks) independent += task.depends_on.empty() ? task.replicas : 0;
    if (job_.min_available > independent) {
      Caveat(
          "Volcano's gang counts the tasks with dependsOn, so the Job could not start or restart; "
          "lower spec.minAvailable to ",
          independent);
    }
  }

  const JsonView object_;
  const SchedulerRenaming& schedulers_;
  const jobs::JobSpec job_;
  const jobs::JobStatus status_;
  VolcanoJob result_;
};

}  // namespace

VolcanoJob PrepareForVolcano(JsonView job, const SchedulerRenaming& schedulers) {
  return JobPreparer(job, schedulers).Prepare();
}

}  // namespace basalt::commands
