#include "scheduler/controllers/job/job_executor.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/controllers/job/api/keys.h"
#include "scheduler/controllers/job/api/template_check.h"
#include "scheduler/controllers/job/render/dry_runs.h"
#include "scheduler/controllers/job/render/limit_range.h"
#include "scheduler/controllers/job/render/pod_draft.h"
#include "scheduler/controllers/job/render/supplies.h"
#include "scheduler/kube/errors.h"

namespace basalt {
namespace {

// Writes in line for one Job's pods. More would only keep other Jobs waiting.
constexpr int kLanes = 8;
// After this a write that no watch has shown is made again.
constexpr absl::Duration kWatchPatience = absl::Seconds(10);

void FailToProvide(TrackedJob& job, const jobs::Supply& supply, const absl::Status& failure) {
  job.stocking.Fail(supply.is_claim() ? "PVCError" : "PluginError",
                    absl::StrCat("provide ", supply.resource.kind, " ", supply.name),
                    supply.resource.kind == kube::kSecrets.kind ? kube::WithoutEcho(failure) : failure);
}

// For an object that has a part of the Job's spec in it.
kube::Request CreateFromTemplate(const jobs::Observed& observed, const kube::Resource& resource,
                                 std::string body) {
  kube::Request request = kube::Create(resource, observed.job.meta.id.ns, std::move(body));
  return jobs::IsUnchecked(observed.job, observed.status) ? request : jobs::Strictly(request);
}

jobs::JobSpec AsWritten(const jobs::JobSpec& job) {
  const auto& redeploy = job.redeploy;
  return !redeploy || redeploy->in_force == redeploy->wanted.hash ? job
                                                                  : jobs::DecodeJob(redeploy->object->view());
}

kube::Request GroupWrite(const TrackedJob& job, const jobs::Gang& gang) {
  const jobs::Observed& observed = job.observed;
  if (!observed.group)
    return kube::Create(kube::kPodGroups, job.id().ns, jobs::NewGroup(observed.job, gang).Dump());
  return kube::Replace(
      kube::kPodGroups, {job.id().ns, observed.group->key.name.str()},
      jobs::UpdatedGroup(Json::Parse(observed.group_body), observed.job, gang, observed.group_write).Dump());
}

kube::Request DeleteWithChildren(const kube::ObjectId& job) {
  const Json options = Json::Object(
      {{"preconditions", Json::Object({{"uid", job.uid}})}, {"propagationPolicy", "Foreground"}});
  return kube::Delete(kube::kJobs, job, options.Dump());
}

// A pod of an earlier Job of this name is still stopping, as a rule.
void NoteNameTaken(TrackedJob& job, const jobs::Slot& slot, const absl::Status& failure) {
  const absl::Time now = absl::Now();
  const auto awaited = job.awaited.find(slot);
  if (awaited == job.awaited.end()) return;  // It is our own, and the watch has shown it.
  job.name_taken_since = std::min(job.name_taken_since, now);
  const absl::Duration waited = now - job.name_taken_since;
  awaited->second = now + std::clamp(waited / 4, absl::Milliseconds(500), kWatchPatience);
  if (waited > kWatchPatience && !job.creating.obstacle) {
    job.creating.obstacle = {{"FailedCreate", absl::StrCat("cannot create a pod: ", failure.message()), true},
                             now};
  }
}

// `version` is the Job's when the pod was asked for.
void NotePodCreation(TrackedJob& job, const jobs::Slot& slot, int32_t version, const absl::Status& answer) {
  if (absl::IsAlreadyExists(answer)) {
    NoteNameTaken(job, slot, answer);
  } else if (!answer.ok()) {
    job.awaited.erase(slot);
    if (version == job.observed.status.version) job.creating.Fail("FailedCreate", "create a pod", answer);
  }
}

}  // namespace

absl::Time JobExecutor::CarryOut(const JobRef& job, const jobs::Changes& changes,
                                 std::vector<kube::ObjectId> victims) {
  const absl::Time now = absl::Now();
  const jobs::Observed& observed = job->observed;
  absl::Time retry_at = StartPodWrites(job, changes.create_pods, std::move(victims));
  const auto may_begin = [&](Chore& chore, bool wanted) {
    if (!wanted) chore.Forgive();
    if (chore.not_before > now) retry_at = std::min(retry_at, chore.not_before);
    return wanted && chore.ready(now);
  };

  if (may_begin(job->trying, changes.dry_run)) TryPods(job);
  if (may_begin(job->stocking, changes.stock.has_value())) {
    changes.stock == jobs::Stock::kProvided ? Provide(job) : Withdraw(job);
  }
  if (may_begin(job->grouping, changes.group || changes.delete_group)) {
    if (changes.group) {
      Write(job, job->grouping, "PodGroupError", "write the PodGroup", GroupWrite(*job, *changes.group));
    } else if (observed.group) {
      const kube::ObjectId group{{job->id().ns, observed.group->key.name.str()}, observed.group->uid};
      Write(job, job->grouping, "PodGroupError", "delete the PodGroup",
            kube::DeleteExactly(kube::kPodGroups, group));
    }
  }
  if (may_begin(job->leaving, changes.delete_command || changes.delete_job)) {
    if (changes.delete_command) {
      Write(job, job->leaving, "FailedDelete", "delete a Command",
            kube::DeleteExactly(kube::kCommands, observed.command->id));
    } else {
      Write(job, job->leaving, "FailedDelete", "delete the Job", DeleteWithChildren(job->id()));
    }
  }
  if (may_begin(job->guarding, changes.finalizer.has_value())) {
    const std::string patch =
        jobs::FinalizerPatch(observed.job.meta, jobs::kSavepointFinalizer, *changes.finalizer);
    Write(job, job->guarding, "FinalizerError", "change the Job's finalizers",
          kube::Patch(kube::kJobs, job->id(), kube::PatchType::kJson, patch));
  }
  flink_.Follow(job, changes.flink);
  return retry_at;
}

absl::Time JobExecutor::StartPodWrites(const JobRef& job, const std::vector<jobs::Slot>& slots,
                                       std::vector<kube::ObjectId> victims) {
  const absl::Time now = absl::Now();
  absl::Time retry_at = kNever;
  std::erase_if(job->awaited, [&](const auto& entry) {
    if (entry.second > now) retry_at = std::min(retry_at, entry.second);
    return entry.second <= now;
  });
  job->to_create.clear();
  for (const jobs::Slot& slot : slots) {
    if (!job->awaited.contains(slot)) job->to_create.push_back(slot);
  }
  if (slots.empty()) {
    job->creating.Forgive();
    job->name_taken_since = kNever;
  }
  if (victims.empty()) job->deleting.Forgive();
  std::erase_if(victims, [&](const kube::ObjectId& pod) { return job->deleted.contains(pod.uid); });
  job->to_delete.assign(victims.begin(), victims.end());

  const auto lanes_to_add = [&](const Chore& chore, size_t writes) {
    if (now >= chore.not_before) return static_cast<int>(std::min<size_t>(kLanes, writes)) - chore.running;
    retry_at = std::min(retry_at, chore.not_before);
    return 0;
  };
  for (int lanes = lanes_to_add(job->deleting, job->to_delete.size()); lanes > 0; --lanes) DeletePods(job);
  for (int lanes = lanes_to_add(job->creating, job->to_create.size()); lanes > 0; --lanes) CreatePods(job);
  return retry_at;
}

Detached JobExecutor::TryPods(JobRef job) {
  jobs::JobSpec spec = AsWritten(job->observed.job);
  if (!spec.fault.empty()) co_return;  // It was edited since the decision, so another will come.
  Chore& chore = job->trying;
  ++chore.running;
  jobs::DryRuns runs(std::move(spec), job->observed.status, scheduler_name_);
  // A redeploy must know before it stops the old pods. Other Jobs make their claims before any pod.
  if (job->observed.status.redeploy && job->observed.status.redeploy->has_run) runs.IncludeClaims();
  while (!runs.done()) {
    co_await api_.Turn(Rank::kGroup);
    kube::Request request = runs.Next();
    const kube::Reply reply = co_await api_.Send(request);
    runs.Take(reply);
  }
  const absl::Time now = absl::Now();
  jobs::DryRunResult result{.generation = runs.job().meta.generation, .answer = runs.answer(), .since = now};
  // As with an invalid pod, nothing is made: the head and the workers would hold their resources in vain.
  if (runs.denies_only_submitter() && job->observed.pods.empty())
    result.answer = kube::ApiError(422, "Invalid", std::string(runs.answer().message()));
  if (result.answer.ok() && runs.job().redeploy) result.misfit = check_fit_(runs.job(), runs.pods());
  if (result.generation == job->observed.job.meta.generation) {
    const jobs::DryRunResult* last = job->observed.FindDryRun();
    if (last != nullptr && last->answer.code() == result.answer.code()) result.since = last->since;
    job->observed.dry_run = std::move(result);
    chore.not_before = now + kube::Jittered(chore.backoff.Next());
  }
  Finish(job, chore);
}

Detached JobExecutor::CreatePods(JobRef job) {
  Chore& chore = job->creating;
  const jobs::Observed& observed = job->observed;
  for (++chore.running; !job->to_create.empty();) {
    co_await api_.Turn(Rank::kGroup);
    if (job->to_create.empty() || !job->exists || !observed.group || absl::Now() < chore.not_before) break;
    const jobs::Slot slot = std::move(job->to_create.front());
    job->to_create.pop_front();
    const jobs::TaskSpec* task = observed.job.FindTask(slot.task);  // The spec may have changed meanwhile.
    if (!observed.job.fault.empty() || observed.job.meta.deleting) continue;
    if (task == nullptr || slot.index >= task->replicas || observed.pods.contains(slot)) continue;
    if (observed.vanished.contains(slot)) continue;  // It may have succeeded since this was decided.

    const int32_t version = observed.status.version;
    job->awaited[slot] = absl::Now() + kWatchPatience;
    const jobs::Surroundings surroundings{observed.group->key.name.str(), scheduler_name_};
    Json pod = jobs::PodManifest(observed.job, observed.status, slot, surroundings);
    int resizes_left = task->decisive ? jobs::kMostResizes : 0;
    kube::Request request = kube::AcceptProtobuf(CreateFromTemplate(observed, kube::kPods, pod.Dump()));
    kube::Reply reply = co_await api_.Send(request);
    while (resizes_left-- > 0 && jobs::ResizeForLimitRange(reply.status(), pod)) {
      co_await api_.Turn(Rank::kGroup);
      request = kube::AcceptProtobuf(CreateFromTemplate(observed, kube::kPods, pod.Dump()));
      reply = co_await api_.Send(request);
    }
    NotePodCreation(*job, slot, version, reply.status());
  }
  Finish(job, chore);
}

Detached JobExecutor::DeletePods(JobRef job) {
  Chore& chore = job->deleting;
  for (++chore.running; !job->to_delete.empty();) {
    co_await api_.Turn(Rank::kGroup);
    if (job->to_delete.empty() || absl::Now() < chore.not_before) break;
    const kube::ObjectId pod = std::move(job->to_delete.front());
    job->to_delete.pop_front();
    job->deleted.insert(pod.uid);
    kube::Request request = kube::AcceptProtobuf(kube::DeleteExactly(kube::kPods, pod));
    const kube::Reply reply = co_await api_.Send(request);
    if (reply.ok() || absl::IsNotFound(reply.status())) continue;
    job->deleted.erase(pod.uid);
    chore.Fail("FailedDelete", "delete a pod", reply.status());
  }
  Finish(job, chore);
}

Detached JobExecutor::Provide(JobRef job) {
  ++job->stocking.running;
  job->observed.stock = jobs::Stock::kUnknown;
  const jobs::JobSpec spec = job->observed.job;
  std::vector<jobs::Supply> supplies = jobs::PluginSupplies(spec);
  std::ranges::move(jobs::ClaimSupplies(spec), std::back_inserter(supplies));
  for (const jobs::Supply& supply : supplies) {
    const kube::ObjectKey key{spec.meta.id.ns, supply.name};
    co_await api_.Turn(Rank::kGroup);
    kube::Request request = kube::Get(supply.resource, key);
    kube::Reply reply = co_await api_.Send(request);
    if (reply.ok()) {
      const auto update = jobs::Reconcile(spec, supply, Json::Parse(*reply).view());
      if (update.ok() && !*update) continue;
      reply = update.ok() ? kube::Reply((*update)->Dump()) : kube::Reply(update.status());
      request = kube::Replace(supply.resource, key, reply.value_or(""));
    } else if (absl::IsNotFound(reply.status()) && supply.manifest.view()) {
      const std::function<void()> render = [&] { reply = supply.Render(); };
      if (supply.first_data) {
        co_await worker_.Run(render);
      } else {
        render();
      }
      request = CreateFromTemplate(job->observed, supply.resource, reply.value_or(""));
    }
    if (reply.ok()) {
      co_await api_.Turn(Rank::kGroup);
      reply = co_await api_.Send(request);
    }
    if (reply.ok() || absl::IsAlreadyExists(reply.status())) continue;
    FailToProvide(*job, supply, reply.status());
    Finish(job, job->stocking);
    co_return;
  }
  if (job->observed.job.meta.generation == spec.meta.generation) job->observed.stock = jobs::Stock::kProvided;
  job->stocking.Forgive();
  Finish(job, job->stocking);
}

Detached JobExecutor::Withdraw(JobRef job) {
  ++job->stocking.running;
  job->observed.stock = jobs::Stock::kUnknown;
  const std::vector<jobs::Supply> supplies = jobs::PluginSupplies(job->observed.job);
  for (const jobs::Supply& supply : supplies) {
    const kube::ObjectKey key{job->id().ns, supply.name};
    co_await api_.Turn(Rank::kGroup);
    kube::Request request = kube::Get(supply.resource, key);
    kube::Reply reply = co_await api_.Send(request);
    if (reply.ok()) {
      const Json stored = Json::Parse(*reply);
      if (jobs::ControllerOf(stored.view(), kube::kJobs).uid != job->id().uid) continue;
      co_await api_.Turn(Rank::kGroup);
      request = kube::DeleteExactly(supply.resource, jobs::Metadata::Of(stored.view()).id);
      reply = co_await api_.Send(request);
    }
    if (reply.ok() || absl::IsNotFound(reply.status())) continue;
    job->stocking.Fail("PluginError", absl::StrCat("delete ", supply.resource.kind, " ", supply.name),
                       reply.status());
    Finish(job, job->stocking);
    co_return;
  }
  job->observed.stock = jobs::Stock::kWithdrawn;
  Finish(job, job->stocking);
}

Detached JobExecutor::Write(JobRef job, Chore& chore, const char* reason, std::string what,
                            kube::Request request) {
  ++chore.running;
  chore.not_before =
      absl::Now() + kWatchPatience;  // The watch ends the wait, perhaps before the answer comes.
  const bool creates = request.method == "POST";
  const std::string group = &chore == &job->grouping && request.method != "DELETE" ? request.body : "";
  co_await api_.Turn(Rank::kGroup);
  const kube::Reply reply = co_await api_.Send(request);
  if (reply.ok() && !group.empty()) job->observed.group_write = jobs::SpecWrite::Of(group, *reply);
  const absl::Status& status = reply.status();
  const bool overtaken =
      absl::IsAlreadyExists(status) || absl::IsAborted(status) || (absl::IsNotFound(status) && !creates);
  if (!status.ok() && !overtaken) {
    chore.not_before = absl::InfinitePast();
    chore.Fail(reason, what, status);
  }
  Finish(job, chore);
}

void JobExecutor::Finish(const JobRef& job, Chore& chore) {
  --chore.running;
  on_progress_(job);
}

}  // namespace basalt
