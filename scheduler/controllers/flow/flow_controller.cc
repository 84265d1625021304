#include "scheduler/controllers/flow/flow_controller.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/sorted_keys.h"
#include "scheduler/controllers/job/render/dry_runs.h"
#include "scheduler/kube/errors.h"

namespace basalt {
namespace {

constexpr absl::Duration kFlowRecountPace = absl::Seconds(5);
constexpr absl::Duration kPatienceWithNewJob = absl::Seconds(30);
// A sync looks at every step, so a large flow pauses between syncs to batch its changes.
constexpr absl::Duration kPausePerStep = absl::Microseconds(500);
constexpr size_t kLongestWriteError = 1024;

bool IsMadeOf(const flow::NewJob& job, const jobs::Metadata& job_template) {
  return job_template.id.uid == job.job_template.uid && job_template.generation == job.template_generation;
}

jobs::DryRuns DryRunsOf(const flow::NewJob& job, const kube::ObjectId& job_flow) {
  jobs::JobSpec spec = jobs::DecodeJob(job.manifest.view());
  spec.meta.id.uid = job_flow.uid;
  jobs::DryRuns runs(std::move(spec), {}, "");
  runs.IncludeClaims();
  return runs;
}

}  // namespace

void FlowController::Start() {
  if (std::exchange(started_, true)) return;
  templates_.Start();
  for (const std::string& key : SortedKeys(entries_)) {
    Enqueue(entries_.at(key));
    Tidy(key);
  }
}

void FlowController::SetServed(bool served) {
  if (std::exchange(served_, served) == served) return;
  for (const std::string& key : SortedKeys(entries_)) Tidy(key);
}

void FlowController::OnFlow(flow::FlowSpec spec, flow::FlowStatus status) {
  const std::string key = jobs::OwnerKey(spec.meta.id);
  const EntryRef entry = Track(key);
  if (!entry->IsNewVersion(spec.meta.version)) return;
  flow::Observed& observed = entry->observed;
  if (spec.meta.generation != observed.flow.meta.generation) observed.write_errors.clear();
  entry->exists = !spec.meta.deleting;
  observed.find_template = [this, ns = spec.meta.id.ns](const std::string& name) {
    return templates_.Find({ns, name});
  };
  observed.flow = std::move(spec);
  observed.status = std::move(status);
  Enqueue(entry);
  Tidy(key);
}

void FlowController::OnFlowRemoved(const kube::ObjectId& id) {
  Track(jobs::OwnerKey(id))->exists = false;
  Tidy(jobs::OwnerKey(id));
}

void FlowController::OnTemplate(flow::JobTemplate job_template) {
  const kube::ObjectKey key{job_template.meta.id.ns, job_template.meta.id.name};
  if (templates_.OnTemplate(std::move(job_template))) EnqueueUsersOf(key);
}

void FlowController::OnTemplateRemoved(const kube::ObjectId& id) {
  templates_.OnTemplateRemoved(id);
  EnqueueUsersOf(id);
}

void FlowController::OnJob(const jobs::Controller& named, const jobs::JobSpec& job,
                           const jobs::JobStatus& status) {
  const kube::ObjectId& id = job.meta.id;
  const std::string owner = jobs::OwnerKey(id.ns, named);
  const auto before = owners_.find(id.uid);
  if (before != owners_.end() && before->second != owner) OnJobRemoved(id);
  templates_.OnJob(id, flow::TemplateOf(job.meta));
  if (owner.empty()) return;
  owners_[id.uid] = owner;
  const EntryRef entry = Track(owner);
  entry->unseen.erase(id.name);
  entry->after_outcome.erase(id.name);
  entry->observed.jobs[id.name] = flow::StepJob::Of(job, status);
  Enqueue(entry);
}

void FlowController::OnJobRemoved(const kube::ObjectId& id) {
  templates_.OnJobRemoved(id);
  const auto owner = owners_.extract(id.uid);
  if (!owner) return;
  const EntryRef entry = Track(owner.mapped());
  entry->after_outcome.erase(id.name);
  if (const auto job = entry->observed.jobs.find(id.name); job != entry->observed.jobs.end())
    job->second.deleted = true;
  Enqueue(entry);
  Tidy(owner.mapped());
}

void FlowController::AfterOutcomeIsStored(const kube::ObjectId& job, std::function<void()> then) {
  const auto owner = owners_.find(job.uid);
  if (owner == owners_.end()) return then();
  Track(owner->second)->after_outcome[job.name] = std::move(then);
  Tidy(owner->second);
}

FlowController::EntryRef FlowController::Track(const std::string& key) {
  EntryRef& entry = entries_[key];
  if (!entry) entry = std::make_shared<Entry>();
  return entry;
}

// Lets go of the Jobs whose outcome is stored or is wanted by nobody, and then of an entry that is unused.
void FlowController::Tidy(const std::string& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  Entry& entry = *found->second;
  const auto is_needed = [&](const std::string& job) {
    return served_ && (!started_ || (entry.exists && flow::AwaitsOutcome(entry.observed, job)));
  };
  std::erase_if(entry.after_outcome, [&](const auto& waiting) {
    if (is_needed(waiting.first)) return false;
    waiting.second();
    return true;
  });
  std::erase_if(entry.observed.jobs,
                [&](const auto& job) { return job.second.deleted && !is_needed(job.first); });
  if (!entry.exists && entry.observed.jobs.empty()) entries_.erase(found);
}

void FlowController::EnqueueUsersOf(const kube::ObjectKey& job_template) {
  if (!started_) return;
  std::map<std::string, EntryRef> users;
  for (const auto& [key, entry] : entries_) {
    const flow::FlowSpec& spec = entry->observed.flow;
    if (spec.meta.id.ns == job_template.ns &&
        std::ranges::count(spec.steps, job_template.name, &flow::Step::name) > 0)
      users[key] = entry;
  }
  for (const auto& [key, entry] : users) {
    entry->observed.write_errors.erase(entry->observed.flow.JobName(job_template.name));
    Enqueue(entry);
  }
}

void FlowController::Enqueue(const EntryRef& entry) {
  entry->queued = true;
  if (started_ && !entry->reconciling && !entry->writing && entry->due()) Reconcile(entry);
}

Detached FlowController::Reconcile(EntryRef entry) {
  entry->reconciling = true;
  flow::Observed& observed = entry->observed;
  kube::Backoff backoff(absl::Milliseconds(200), absl::Seconds(30));
  while (entry->due() && !entry->writing) {
    co_await api_.WaitToSend(WritePriority::kGroup);
    if (!entry->due()) break;
    entry->queued = false;
    const absl::Time now = absl::Now();
    flow::Changes changes = flow::Decide(observed, now);

    const bool differs = changes.status != observed.status;
    if (differs && (now >= entry->next_recount || DiffersBeyondCounts(observed.status, changes.status))) {
      const std::string version = observed.flow.meta.version;
      kube::Request request = kube::ReplaceStatus(
          flow::kJobFlows, entry->id(),
          jobs::StatusBody(flow::kJobFlows, entry->id(), version, EncodeFlowStatus(changes.status)));
      const kube::Reply reply = co_await api_.Send(request);
      entry->OnStatusWritten(version, reply, observed.flow.meta.version);
      if (!reply.ok()) {
        co_await api_.loop().Sleep(PauseAfter(reply.status(), flow::kJobFlows, entry->id(), backoff));
        continue;
      }
      backoff.Reset();
      observed.status = changes.status;
      entry->next_recount = now + kFlowRecountPace;
      RecordEvents(recorder_, flow::kJobFlows, entry->id(), changes.events);
      Tidy(jobs::OwnerKey(entry->id()));
      continue;  // The rest is decided again, from the spec as it is by now.
    }
    RecordEvents(recorder_, flow::kJobFlows, entry->id(), entry->NotYetReported(changes.persistent_events));
    entry->WakeAt(api_.loop(), differs ? std::min(changes.wake_at, entry->next_recount) : changes.wake_at,
                  [this, weak = std::weak_ptr(entry)] { Enqueue(weak.lock()); });
    CarryOut(entry, std::move(changes));
    co_await api_.loop().Sleep(kPausePerStep * observed.flow.steps.size());
  }
  entry->reconciling = false;
}

// Jobs are deleted only once the flow has succeeded, so a decision never asks for both.
void FlowController::CarryOut(const EntryRef& entry, flow::Changes changes) {
  if (!changes.create_jobs.empty()) {
    CreateJobs(entry, std::move(changes.create_jobs));
  } else if (!changes.delete_jobs.empty()) {
    DeleteJobs(entry, std::move(changes.delete_jobs));
  }
}

// No status is written meanwhile. So no Job is let go, and none can be created again by a request that is
// slow.
Detached FlowController::CreateJobs(EntryRef entry, std::vector<flow::NewJob> new_jobs) {
  entry->writing = true;
  const int32_t generation = entry->observed.flow.meta.generation;
  const auto is_wanted = [&](const flow::NewJob& job) {
    const flow::JobTemplate* job_template = templates_.Find(job.job_template);
    return entry->exists && entry->observed.flow.meta.generation == generation && job_template != nullptr &&
           IsMadeOf(job, job_template->meta) && !entry->observed.jobs.contains(job.name);
  };
  for (const flow::NewJob& job : new_jobs) {
    // The watch may not show yet a template that was edited just before the flow was created.
    co_await api_.WaitToSend(WritePriority::kGroup);
    kube::Request request = kube::Get(flow::kJobTemplates, job.job_template);
    kube::Reply reply = co_await api_.Send(request);
    if (!reply.ok() || !IsMadeOf(job, jobs::Metadata::Of(Json::Parse(*reply).view()))) {
      const bool outdated = reply.ok() || absl::IsNotFound(reply.status());
      RecordWriteError(*entry, job.name, "FailedCreate",
                       outdated ? absl::UnavailableError("") : reply.status());
      continue;
    }
    // A step runs once, so a Job that can make no pod would fail the flow for good.
    jobs::DryRuns runs = DryRunsOf(job, entry->id());
    while (!runs.done()) {
      co_await api_.WaitToSend(WritePriority::kGroup);
      request = runs.Next();
      reply = co_await api_.Send(request);
      runs.Take(reply);
    }
    co_await api_.WaitToSend(WritePriority::kGroup);
    if (!is_wanted(job)) continue;
    if (kube::IsInvalidObject(runs.answer())) {
      RecordWriteError(*entry, job.name, "FailedCreate", runs.answer());
      continue;
    }
    request = kube::Create(kube::kJobs, entry->id().ns, job.manifest.Dump());
    reply = co_await api_.Send(request);
    if (absl::IsAlreadyExists(reply.status())) {
      co_await api_.WaitToSend(WritePriority::kGroup);
      request = kube::Get(kube::kJobs, {entry->id().ns, job.name});
      reply = co_await api_.Send(request);
      if (absl::IsNotFound(reply.status())) continue;  // The name has come free.
    }
    // The refusal of a version that has been edited meanwhile says nothing of the new one.
    if (reply.ok() || is_wanted(job)) OnCreated(entry, job, reply);
  }
  entry->writing = false;
  Enqueue(entry);
}

Detached FlowController::DeleteJobs(EntryRef entry, std::vector<kube::ObjectId> ids) {
  entry->writing = true;
  for (const kube::ObjectId& job : ids) {
    co_await api_.WaitToSend(WritePriority::kGroup);
    kube::Request request = kube::DeleteExactly(kube::kJobs, job);
    const kube::Reply reply = co_await api_.Send(request);
    if (!reply.ok() && !absl::IsNotFound(reply.status())) {
      RecordWriteError(*entry, job.name, "FailedDelete", reply.status());
    } else if (const auto known = entry->observed.jobs.find(job.name); known != entry->observed.jobs.end()) {
      known->second.deleted = true;
    }
  }
  entry->writing = false;
  Enqueue(entry);
}

void FlowController::OnCreated(const EntryRef& entry, const flow::NewJob& job, const kube::Reply& reply) {
  if (!reply.ok()) return RecordWriteError(*entry, job.name, "FailedCreate", reply.status());
  const Json object = Json::Parse(*reply);
  if (jobs::ControllerOf(object.view(), flow::kJobFlows).uid != entry->id().uid) {
    return RecordWriteError(
        *entry, job.name, "ForeignJob",
        absl::AlreadyExistsError(absl::StrCat("Job ", job.name, " exists, and is not this JobFlow's")));
  }
  entry->observed.write_errors.erase(job.name);
  entry->backoffs.erase(job.name);
  RecordEvents(recorder_, flow::kJobFlows, entry->id(), {{"Created", "created Job " + job.name}});
  RecordEvents(recorder_, flow::kJobFlows, entry->id(), job.warnings);
  if (entry->observed.jobs.contains(job.name)) return;  // The watch was faster than the answer.
  entry->observed.jobs[job.name] =
      flow::StepJob::Of(jobs::DecodeJob(object.view()), jobs::DecodeStatus(object.view()["status"]));
  entry->unseen.insert(job.name);
  CheckUnseen(entry, job.name);
}

// A Job that comes and goes while the watch is down is in none of its events.
Detached FlowController::CheckUnseen(EntryRef entry, std::string job) {
  for (;;) {
    co_await api_.loop().Sleep(kPatienceWithNewJob);
    if (!entry->unseen.contains(job)) co_return;
    co_await api_.WaitToSend(WritePriority::kGroup);
    kube::Request request = kube::Get(kube::kJobs, {entry->id().ns, job});
    const kube::Reply reply = co_await api_.Send(request);
    if (!entry->unseen.contains(job)) co_return;
    const bool gone =
        reply.ok() ? jobs::ControllerOf(Json::Parse(*reply).view(), flow::kJobFlows).uid != entry->id().uid
                   : absl::IsNotFound(reply.status());
    if (gone) break;
  }
  entry->unseen.erase(job);
  entry->observed.jobs[job].deleted = true;
  Enqueue(entry);
  Tidy(jobs::OwnerKey(entry->id()));
}

// An invalid Job is tried again only when the flow or the template changes, and anything else after a pause.
void FlowController::RecordWriteError(Entry& entry, const std::string& job, const char* reason,
                                      const absl::Status& failure) {
  kube::Backoff& backoff =
      entry.backoffs.try_emplace(job, absl::Milliseconds(200), absl::Seconds(30)).first->second;
  flow::WriteError& write_error = entry.observed.write_errors[job];
  write_error.retry_at =
      kube::IsInvalidObject(failure) ? absl::InfiniteFuture() : absl::Now() + kube::Jittered(backoff.Next());
  if (!kube::IsTransient(failure))
    write_error.event = {reason, std::string(failure.message().substr(0, kLongestWriteError)), true};
}

}  // namespace basalt
