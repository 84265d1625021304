// basalt hand-back
#include <functional>
#include <map>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/check.h"
#include "scheduler/base/escape.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands/migration/deployments.h"
#include "scheduler/cli/commands/migration/volcano_job.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/controllers/flow/job_flow.h"
#include "scheduler/controllers/flow/status.h"
#include "scheduler/controllers/job/render/owned_resources.h"
#include "scheduler/kube/errors.h"

namespace basalt::commands {
namespace {

constexpr kube::Resource kPodTemplateKind{"v1", "PodTemplate", "podtemplates"};

// The names are those of Volcano's Deployment, if the cluster still has it.
absl::StatusOr<SchedulerRenaming> FindRenaming(const Connection& cluster, const std::string& given) {
  const absl::StatusOr<std::vector<Component>> components = FindComponents(cluster);
  if (!components.ok()) return components.status();
  std::set<std::string> of_volcano;
  SchedulerRenaming renaming{given, Component().SchedulerNames()};
  for (const Component& component : *components) {
    if (component.kind == Component::Kind::kScheduler) of_volcano.merge(component.SchedulerNames());
    if (component.kind == Component::Kind::kBasalt) renaming.retired.merge(component.SchedulerNames());
  }
  if (given.empty())
    renaming.volcano = of_volcano.empty() || of_volcano.contains("volcano") ? "volcano" : *of_volcano.begin();
  of_volcano.insert(renaming.volcano);
  std::erase_if(renaming.retired, [&](const std::string& name) { return of_volcano.contains(name); });
  return renaming;
}

class HandingBack {
 public:
  HandingBack(const Connection& cluster, SchedulerRenaming schedulers, bool dry_run)
      : cluster_(cluster), schedulers_(std::move(schedulers)), dry_run_(dry_run) {}

  absl::StatusOr<bool> Run() {
    // Listed whole first, since a list's pages expire.
    std::vector<Json> jobs;
    BASALT_RETURN_IF_ERROR(cluster_.ForEach(kube::List(kube::kJobs), [&](JsonView job) {
      jobs_.insert(codec::KeyOf(job));
      jobs.emplace_back(job);
    }));
    for (Json& job : jobs) BASALT_RETURN_IF_ERROR(HandBackJob(std::move(job)));
    BASALT_RETURN_IF_ERROR(Visit(kube::kCronJobs, [this](const std::string& title, JsonView cron) {
      CheckJobToCome(title, cron["spec"]["jobTemplate"]["spec"]);
    }));
    BASALT_RETURN_IF_ERROR(
        Visit(flow::kJobTemplates, [this](const std::string& title, JsonView job_template) {
          CheckJobToCome(title, job_template["spec"]);
        }));
    BASALT_RETURN_IF_ERROR(Visit(flow::kJobFlows, std::bind_front(&HandingBack::CheckFlow, this)));
    BASALT_RETURN_IF_ERROR(CheckWaitingPods());
    BASALT_RETURN_IF_ERROR(Print(absl::StrCat(changed_, " of ", Counted(static_cast<int>(jobs.size()), "Job"),
                                              dry_run_ ? " would be changed.\n" : " changed.\n")));
    if (failed_) return absl::UnknownError("");  // Each has been reported.
    return !warned_;
  }

 private:
  void Warn(absl::string_view title, absl::string_view what) {
    Remark(absl::StrCat("warning: ", title, ": ", what));
    warned_ = true;
  }

  void Fail(absl::string_view title, const absl::Status& status) {
    Remark(absl::StrCat("error: ", title, ": ", status.message()));
    failed_ = true;
  }

  absl::Status Send(kube::Request request) const {
    kube::AddQuery(request, "fieldManager", "basalt-cli");
    kube::AddQuery(request, "dryRun", dry_run_ ? "All" : "");
    return cluster_.Do(std::move(request)).status();
  }

  // Volcano waits for ever for a claim that has a name and does not exist.
  absl::Status CreateClaims(JsonView object) const {
    const jobs::JobSpec job = jobs::DecodeJob(object);
    if (!job.fault.empty() || job.meta.deleting ||
        jobs::IsFinished(jobs::DecodeStatus(object["status"]).phase))
      return absl::OkStatus();
    for (const jobs::OwnedResource& claim : jobs::OwnedClaims(job)) {
      if (!claim.manifest.view()) continue;
      absl::Status status = cluster_.Get(kube::kClaims, {job.meta.id.ns, claim.name}).status();
      if (absl::IsNotFound(status))
        status = Send(kube::Create(kube::kClaims, job.meta.id.ns, claim.manifest.Dump()));
      if (!absl::IsAlreadyExists(status)) BASALT_RETURN_IF_ERROR(status);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<VolcanoJob> Store(absl::StatusOr<Json> job, const kube::ObjectKey& key) const {
    constexpr int kMostAttempts = 5;
    for (int attempt = 1; job.ok(); ++attempt, job = cluster_.Get(kube::kJobs, key)) {
      BASALT_RETURN_IF_ERROR(CreateClaims(job->view()));
      VolcanoJob prepared = PrepareForVolcano(job->view(), schedulers_);
      if (prepared.changed.empty()) return prepared;
      absl::Status status = Send(kube::Replace(kube::kJobs, key, prepared.object.Dump()));
      if (status.ok()) return prepared;
      if (!absl::IsAborted(status) || attempt == kMostAttempts) return status;
    }
    return job.status();
  }

  // Fails only if nothing can be printed: a Job that is refused does not keep the others from their turn.
  absl::Status HandBackJob(Json job) {
    const kube::ObjectKey key = codec::KeyOf(job.view());
    const std::string title = "Job " + key.ToString();
    CheckTypes(title, job.view()["spec"]);
    const absl::StatusOr<VolcanoJob> stored = Store(std::move(job), key);
    if (absl::IsNotFound(stored.status())) return absl::OkStatus();
    if (!stored.ok()) {
      Fail(title, stored.status());
      return absl::OkStatus();
    }
    for (const std::string& caveat : stored->caveats) Warn(title, caveat);
    if (stored->changed.empty()) return absl::OkStatus();
    ++changed_;
    return Print(EscapeControls(absl::StrCat(title, ": ", absl::StrJoin(stored->changed, ", "))) + "\n");
  }

  absl::Status Visit(const kube::Resource& kind,
                     absl::FunctionRef<void(const std::string&, JsonView)> check) {
    const absl::Status status = cluster_.ForEach(kube::List(kind), [&](JsonView object) {
      check(absl::StrCat(kind.kind, " ", codec::KeyOf(object).ToString()), object);
    });
    return absl::IsNotFound(status) ? absl::OkStatus() : status;
  }

  // Basalt's definitions store a template as it is. Volcano decodes whole lists into Kubernetes' types, so
  // one value of a wrong type, even in a finished Job, hides every object of that kind from it.
  void CheckTypes(const std::string& title, JsonView job_spec) {
    const auto check = [&](const kube::Resource& kind, absl::string_view field, JsonView value) {
      if (!value) return;
      const auto [entry, is_new] = type_errors_.try_emplace(Json::Object({{field, Json(value)}}).Dump());
      if (is_new) entry->second = TypeErrorOf(kind, entry->first);
      if (entry->second.empty()) return;
      Warn(title,
           "Volcano's controller cannot start while it exists; correct or delete it: " + entry->second);
    };
    for (const JsonView task : job_spec["tasks"].Items())
      check(kPodTemplateKind, "template", task["template"]);
    for (const JsonView volume : job_spec["volumes"].Items())
      check(kube::kClaims, "spec", volume["volumeClaim"]);
  }

  // The body has no name, so the API server refuses it in any case. Only the wording says that it did not
  // decode.
  std::string TypeErrorOf(const kube::Resource& kind, const std::string& body) {
    kube::Request request = kube::Create(kind, "default", body);
    kube::AddQuery(request, "dryRun", "All");
    const absl::Status status = cluster_.Do(std::move(request)).status();
    if (absl::StrContains(status.message(), "\" cannot be handled as a "))
      return std::string(status.message());
    if (kube::IsTransient(status)) Fail("a template cannot be checked", status);
    return "";
  }

  // The Jobs that are made of it later pass Volcano's webhook, which fills in all but this.
  void CheckJobToCome(const std::string& title, JsonView job_spec) {
    CheckTypes(title, job_spec);
    std::set<std::string> names = {job_spec["schedulerName"].Text()};
    for (const JsonView task : job_spec["tasks"].Items())
      names.insert(task["template"]["spec"]["schedulerName"].Text());
    for (const std::string& name : names) {
      if (schedulers_.retired.contains(name))
        Warn(title,
             absl::StrCat("Volcano does not answer to the schedulerName ", Quote(name), "; change it"));
    }
  }

  void CheckFlow(const std::string& title, JsonView object) {
    const flow::FlowSpec spec = flow::DecodeJobFlow(object);
    const flow::FlowStatus status = flow::DecodeFlowStatus(object["status"]);
    if (status.phase == flow::FlowPhase::kSucceed || status.phase == flow::FlowPhase::kFailed) return;
    for (const flow::Step& step : spec.steps) {
      const bool started = status.jobs.contains(step.job);
      if (started && !jobs_.contains({spec.meta.id.ns, step.job}))
        Warn(title, absl::StrCat("Volcano would run step ", Quote(step.name),
                                 " again, as its Job is gone; let it finish first"));
      if (!started && step.patch.view())
        Warn(title, absl::StrCat("Volcano would ignore the patch of step ", Quote(step.name),
                                 "; let it finish first"));
    }
  }

  // A pod's scheduler cannot be changed.
  absl::Status CheckWaitingPods() {
    for (const std::string& name : schedulers_.retired) {
      kube::Request list = kube::List(kube::kPods);
      kube::AddQuery(list, "fieldSelector", "spec.nodeName=,status.phase=Pending,spec.schedulerName=" + name);
      BASALT_RETURN_IF_ERROR(cluster_.ForEach(list, [&](JsonView pod) {
        Warn("Pod " + codec::KeyOf(pod).ToString(),
             absl::StrCat("it waits for the scheduler ", Quote(name),
                          ", which Volcano does not answer to; delete it"));
      }));
    }
    return absl::OkStatus();
  }

  const Connection& cluster_;
  const SchedulerRenaming schedulers_;
  const bool dry_run_;
  std::set<kube::ObjectKey> jobs_;
  std::map<std::string, std::string> type_errors_;  // By the body that was tried; empty if it decodes.
  int changed_ = 0;
  bool warned_ = false;
  bool failed_ = false;
};

}  // namespace

absl::StatusOr<bool> HandBack(const Options& options, const std::string& scheduler_name, bool dry_run) {
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  absl::StatusOr<SchedulerRenaming> schedulers = FindRenaming(*cluster, scheduler_name);
  if (!schedulers.ok()) return schedulers.status();
  return HandingBack(*cluster, *std::move(schedulers), dry_run).Run();
}

}  // namespace basalt::commands
