// basalt job run, suspend, resume and delete
#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/escape.h"
#include "scheduler/cli/commands/connection.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/manifests/documents.h"
#include "scheduler/controllers/job/api/metadata.h"

namespace basalt::commands {
namespace {

absl::Status SayOfJob(const std::string& name, absl::string_view what) {
  return Print(EscapeControls(absl::StrCat("job.batch.volcano.sh/", name, what.empty() ? "" : " ", what)) +
               "\n");
}

std::string PhaseOf(JsonView job) { return job["status"]["state"]["phase"].Text(); }
bool IsSuspended(JsonView job) { return PhaseOf(job).starts_with("Abort"); }

Json Cook(const JobRecipe& recipe) {
  jobs::StringMap limits = recipe.limits;
  // Kubernetes wants a limit for every request that cannot be overcommitted.
  for (const auto& [resource, amount] : recipe.requests) {
    if (resource.find('/') != std::string::npos || resource.starts_with("hugepages-"))
      limits.emplace(resource, amount);
  }
  const Json resources = Json::Object(
      {{"requests", jobs::EncodeStrings(recipe.requests)}, {"limits", jobs::EncodeStrings(limits)}});
  Json container = Json::Object({{"name", "worker"}, {"image", recipe.image}, {"resources", resources}});
  for (const std::string& word : recipe.command) container.AppendTo("command", word);
  const Json pod = Json::Object({{"restartPolicy", "Never"}, {"containers", Json::Array({container})}});
  const Json task = Json::Object(
      {{"name", "worker"}, {"replicas", recipe.replicas}, {"template", Json::Object({{"spec", pod}})}});
  Json spec =
      Json::Object({{"minAvailable", recipe.min_available > 0 ? recipe.min_available : recipe.replicas},
                    {"tasks", Json::Array({task})}});
  if (!recipe.queue.empty()) spec.Set("queue", recipe.queue);
  if (!recipe.priority_class.empty()) spec.Set("priorityClassName", recipe.priority_class);
  return Json::Object({{"apiVersion", kube::kJobs.api_version},
                       {"kind", kube::kJobs.kind},
                       {"metadata", Json::Object({{"name", recipe.name}})},
                       {"spec", spec}});
}

// All are checked before the first is created.
absl::StatusOr<std::vector<Json>> ReadJobs(const Options& options, const Names& files) {
  const auto documents = manifests::ReadDocuments(files);
  if (!documents.ok()) return documents.status();
  std::vector<Json> found;
  for (const auto& [origin, object, owner] : *documents) {
    if (object["apiVersion"].Text() != kube::kJobs.api_version || object["kind"].Text() != kube::kJobs.kind)
      return absl::InvalidArgumentError(
          origin + ": not a Job of batch.volcano.sh/v1alpha1; use kubectl for other kinds");
    const std::string ns = codec::KeyOf(object).ns;
    if (!options.ns.empty() && !ns.empty() && ns != options.ns)
      return absl::InvalidArgumentError(
          absl::StrCat(origin, ": its namespace is ", ns, ", not ", options.ns));
    found.emplace_back(object);
  }
  if (found.empty()) return absl::InvalidArgumentError("the manifests have no Job");
  return found;
}

}  // namespace

absl::Status RunJobs(const Options& options, const Names& files, const JobRecipe& recipe, bool dry_run) {
  const absl::StatusOr<std::vector<Json>> wanted =
      files.empty() ? std::vector<Json>{Cook(recipe)} : ReadJobs(options, files);
  if (!wanted.ok()) return wanted.status();
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  for (const Json& job : *wanted) {
    const std::string ns = codec::KeyOf(job.view()).ns;
    kube::Request request = kube::Create(kube::kJobs, ns.empty() ? cluster->ns() : ns, job.Dump());
    kube::AddQuery(request, "fieldManager", "basalt-cli");
    kube::AddQuery(request, "fieldValidation", "Strict");
    kube::AddQuery(request, "dryRun", dry_run ? "All" : "");
    const absl::StatusOr<Json> created = cluster->Do(std::move(request));
    if (!created.ok()) return created.status();
    if (options.output == "yaml" && &job != &wanted->front()) BASALT_RETURN_IF_ERROR(Print("---\n"));
    const char* what = dry_run ? "created (dry run)" : "created";
    BASALT_RETURN_IF_ERROR(
        options.structured()
            ? PrintObject(options, WithoutFieldOwners(created->view()).view())
            : SayOfJob(codec::KeyOf(created->view()).name, options.output == "name" ? "" : what));
  }
  return absl::OkStatus();
}

absl::Status SuspendJob(const Options& options, const std::string& name) {
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  const kube::ObjectKey key{cluster->ns(), name};
  const absl::StatusOr<Json> job = cluster->Get(kube::kJobs, key);
  if (!job.ok()) return job.status();
  if (IsSuspended(job->view())) return SayOfJob(name, "is suspended already");
  const auto is_active = [](JsonView each) {
    const std::string phase = PhaseOf(each);
    return phase.empty() || phase == "Pending" || phase == "Running" || phase == "Restarting";
  };
  std::string phase = PhaseOf(job->view());
  if (is_active(job->view())) {
    BASALT_RETURN_IF_ERROR(cluster->Order("AbortJob", kube::kJobs, job->view()));
    if (!options.wait) return SayOfJob(name, "is asked to suspend");
    BASALT_RETURN_IF_ERROR(cluster->Await(kube::kJobs, key, "suspended", [&](JsonView now) {
      phase = PhaseOf(now);
      return !is_active(now);
    }));
  }
  if (phase.starts_with("Abort")) return SayOfJob(name, "suspended");
  return absl::FailedPreconditionError(
      absl::StrCat("Job ", key.ToString(), " is ", phase, ", and cannot be suspended"));
}

absl::Status ResumeJob(const Options& options, const std::string& name) {
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  const kube::ObjectKey key{cluster->ns(), name};
  const absl::StatusOr<Json> job = cluster->Get(kube::kJobs, key);
  if (!job.ok()) return job.status();
  if (!IsSuspended(job->view())) {
    const std::string phase = PhaseOf(job->view());
    return absl::FailedPreconditionError(
        absl::StrCat("Job ", key.ToString(), " is ", phase.empty() ? "new" : phase, ", not suspended"));
  }
  BASALT_RETURN_IF_ERROR(cluster->Order("ResumeJob", kube::kJobs, job->view()));
  BASALT_RETURN_IF_ERROR(
      cluster->Await(kube::kJobs, key, "resumed", [](JsonView now) { return now && !IsSuspended(now); }));
  return SayOfJob(name, options.wait ? "resumed" : "is asked to resume");
}

absl::Status DeleteJob(const Options& options, const std::string& name) {
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  const kube::ObjectKey key{cluster->ns(), name};
  const absl::StatusOr<Json> job = cluster->Get(kube::kJobs, key);
  if (!job.ok()) return job.status();
  const std::string uid = job->view()["metadata"]["uid"].Text();
  BASALT_RETURN_IF_ERROR(cluster->Do(kube::DeleteExactly(kube::kJobs, {key, uid})).status());
  BASALT_RETURN_IF_ERROR(cluster->Await(
      kube::kJobs, key, "gone", [&uid](JsonView now) { return now["metadata"]["uid"].Text() != uid; }));
  return SayOfJob(name, "deleted");
}

}  // namespace basalt::commands
