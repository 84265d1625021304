#include "scheduler/controllers/cron/cron_controller.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/sorted_keys.h"
#include "scheduler/controllers/job/render/dry_runs.h"
#include "scheduler/kube/errors.h"

namespace basalt {
namespace {

constexpr absl::Duration kPatienceWithWatch = absl::Seconds(30);

}  // namespace

void CronController::Start() {
  started_ = true;
  for (const std::string& key : SortedKeys(entries_)) Enqueue(entries_.at(key));
}

void CronController::OnCronJob(cron::CronSpec spec, cron::CronStatus status) {
  const EntryRef entry = Track(jobs::OwnerKey(spec.meta.id));
  if (!entry->IsNewVersion(spec.meta.version)) return;
  entry->exists = !spec.meta.deleting;
  entry->observed.cron = std::move(spec);
  entry->observed.status = std::move(status);
  Enqueue(entry);
}

void CronController::OnCronJobRemoved(const kube::ObjectId& id) {
  Track(jobs::OwnerKey(id))->exists = false;
  ForgetIfUnused(jobs::OwnerKey(id));
}

void CronController::OnJob(const jobs::Controller& named, cron::Run run) {
  const std::string owner = jobs::OwnerKey(run.id.ns, named);
  const auto before = owners_.find(run.id.uid);
  if (before != owners_.end() && before->second != owner) OnJobRemoved(run.id);
  if (owner.empty()) return;
  owners_[run.id.uid] = owner;
  const EntryRef entry = Track(owner);
  if (entry->awaited == run.id.name) entry->awaited_until = absl::InfinitePast();
  entry->observed.Put(std::move(run), absl::Now());
  Enqueue(entry);
}

void CronController::OnJobRemoved(const kube::ObjectId& id) {
  const auto owner = owners_.extract(id.uid);
  if (!owner) return;
  const EntryRef entry = Track(owner.mapped());
  entry->observed.runs.erase(id.name);
  Enqueue(entry);
  ForgetIfUnused(owner.mapped());
}

CronController::EntryRef CronController::Track(const std::string& key) {
  EntryRef& entry = entries_[key];
  if (!entry) entry = std::make_shared<Entry>();
  return entry;
}

void CronController::ForgetIfUnused(const std::string& key) {
  const Entry& entry = *entries_.at(key);
  if (!entry.exists && entry.observed.runs.empty()) entries_.erase(key);
}

void CronController::Enqueue(const EntryRef& entry) {
  entry->queued = true;
  if (started_ && !entry->reconciling && !entry->writing && entry->due()) Reconcile(entry);
}

Detached CronController::Reconcile(EntryRef entry) {
  entry->reconciling = true;
  cron::Observed& observed = entry->observed;
  while (entry->due() && !entry->writing) {
    co_await api_.WaitToSend(WritePriority::kGroup);
    if (!entry->due()) break;
    entry->queued = false;
    const absl::Time now = absl::Now();
    const bool awaiting = now < entry->awaited_until;
    cron::Changes changes;
    if (!awaiting) changes = cron::Decide(observed, now);
    entry->WakeAt(api_.loop(), awaiting ? entry->awaited_until : changes.wake_at,
                  [this, weak = std::weak_ptr(entry)] { Enqueue(weak.lock()); });
    if (awaiting) break;

    if (changes.status != observed.status) {
      const std::string version = observed.cron.meta.version;
      kube::Request request =
          kube::ReplaceStatus(kube::kCronJobs, entry->id(),
                              jobs::StatusBody(kube::kCronJobs, entry->id(), version,
                                               EncodeCronStatus(changes.status, entry->id().ns)));
      const kube::Reply reply = co_await api_.Send(request);
      entry->OnStatusWritten(version, reply, observed.cron.meta.version);
      if (reply.ok()) {
        observed.status = changes.status;
        RecordEvents(recorder_, kube::kCronJobs, entry->id(), changes.events);
      } else {
        co_await api_.loop().Sleep(PauseAfter(reply.status(), kube::kCronJobs, entry->id(), entry->backoff));
      }
      continue;  // The rest is decided again, from the spec as it is by now.
    }
    RecordEvents(recorder_, kube::kCronJobs, entry->id(), entry->NotYetReported(changes.persistent_events));
    if (!changes.status.refusal && entry->tried_generation != observed.cron.meta.generation) {
      TryPods(entry, changes.fire.value_or(now));
    } else if (changes.fire || !changes.delete_jobs.empty()) {
      CarryOut(entry, std::move(changes));
    }
  }
  entry->reconciling = false;
}

// A mistake in a pod template should show when it is applied, and not at a tick that may be days away.
Detached CronController::TryPods(EntryRef entry, absl::Time tick) {
  entry->writing = true;
  const int32_t generation = entry->observed.cron.meta.generation;
  jobs::JobSpec job = jobs::DecodeJob(cron::JobManifest(entry->observed.cron, tick).view());
  job.meta.id.uid = entry->id().uid;
  jobs::DryRuns runs(std::move(job), {}, "");
  runs.IncludeClaims();
  while (!runs.done()) {
    co_await api_.WaitToSend(WritePriority::kGroup);
    kube::Request request = runs.Next();
    const kube::Reply reply = co_await api_.Send(request);
    runs.Take(reply);
  }
  const jobs::KubeEvent event{"FailedCreate", absl::StrCat("spec.jobTemplate: ", runs.answer().message()),
                              true};
  if (kube::IsInvalidObject(runs.answer())) {
    entry->observed.refused = {generation, event};
  } else if (absl::IsInvalidArgument(runs.answer())) {
    RecordEvents(recorder_, kube::kCronJobs, entry->id(), {event});  // A webhook may yet admit the real pod.
  }
  entry->tried_generation = generation;
  entry->writing = false;
  Enqueue(entry);
}

Detached CronController::CarryOut(EntryRef entry, cron::Changes changes) {
  entry->writing = true;
  const cron::CronSpec spec = entry->observed.cron;
  bool failed = false;
  if (changes.fire) {
    entry->awaited = cron::JobName(spec, *changes.fire);
    entry->awaited_until = absl::Now() + kPatienceWithWatch;
    co_await api_.WaitToSend(WritePriority::kGroup);
    kube::Request request =
        kube::Create(kube::kJobs, spec.meta.id.ns, cron::JobManifest(spec, *changes.fire).Dump());
    kube::Reply reply = co_await api_.Send(request);
    absl::Status answer = reply.status();
    if (absl::IsAlreadyExists(answer)) {
      co_await api_.WaitToSend(WritePriority::kGroup);
      request = kube::Get(kube::kJobs, {spec.meta.id.ns, entry->awaited});
      reply = co_await api_.Send(request);
      if (reply.ok() &&
          jobs::ControllerOf(Json::Parse(*reply).view(), kube::kCronJobs).uid == spec.meta.id.uid)
        answer = absl::OkStatus();
    }
    OnCreated(*entry, spec, *changes.fire, answer);
    failed = !answer.ok();
  }
  for (const kube::ObjectId& job : changes.delete_jobs) {
    co_await api_.WaitToSend(WritePriority::kGroup);
    kube::Request request = kube::DeleteExactly(kube::kJobs, job);
    const kube::Reply reply = co_await api_.Send(request);
    if (!reply.ok() && !absl::IsNotFound(reply.status())) {
      Fail(*entry, "FailedDelete", reply.status());
      failed = true;
      continue;
    }
    if (reply.ok())
      RecordEvents(recorder_, kube::kCronJobs, entry->id(),
                   {{"SuccessfulDelete", "deleted Job " + job.name}});
    if (const auto run = entry->observed.runs.find(job.name); run != entry->observed.runs.end())
      run->second.deleting = true;
  }
  if (!failed) {
    entry->backoff.Reset();
    entry->last_failure.clear();
  }
  co_await api_.loop().Sleep(failed ? kube::Jittered(entry->backoff.Next()) : absl::ZeroDuration());
  entry->writing = false;
  Enqueue(entry);
}

void CronController::OnCreated(Entry& entry, const cron::CronSpec& spec, absl::Time tick,
                               const absl::Status& answer) {
  if (answer.ok()) {
    entry.observed.fired = std::max(entry.observed.fired, tick);
    RecordEvents(recorder_, kube::kCronJobs, entry.id(),
                 {{"SuccessfulCreate", "created Job " + entry.awaited}});
    return;
  }
  entry.awaited_until = absl::InfinitePast();
  if (kube::IsInvalidObject(answer)) {
    entry.observed.refused = {spec.meta.generation,
                              {"FailedCreate", absl::StrCat("spec.jobTemplate: ", answer.message()), true}};
  } else {
    Fail(entry, absl::IsAlreadyExists(answer) ? "ForeignJob" : "FailedCreate", answer);
  }
}

void CronController::Fail(Entry& entry, const char* reason, const absl::Status& failure) {
  const std::string message(failure.message());
  if (kube::IsTransient(failure) || std::exchange(entry.last_failure, message) == message) return;
  RecordEvents(recorder_, kube::kCronJobs, entry.id(), {{reason, message, true}});
}

}  // namespace basalt
