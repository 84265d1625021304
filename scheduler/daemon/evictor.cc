#include "scheduler/daemon/evictor.h"

#include <map>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/codec/group.h"
#include "scheduler/codec/pod_writes.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/errors.h"
#include "scheduler/log/log.h"
#include "scheduler/model/text.h"

namespace basalt {
namespace {

// After this long the decision is too old to begin to act on, and a later session decides again.
constexpr absl::Duration kPatience = absl::Seconds(30);
constexpr absl::Duration kJobPoll = absl::Milliseconds(10);
constexpr kube::Backoff kEvictionBackoff(absl::Milliseconds(10), absl::Seconds(2));

struct Loss {
  int pods = 0;
  absl::Duration work;
};

// A job's victims go together or not at all, or its gang could be left split.
enum class Course : uint8_t { kOpen, kBegun, kCalledOff };

// None of them is deleted until all are marked, so that a process which takes over can tell who is left.
struct Progress {
  Course course = Course::kOpen;
  absl::flat_hash_set<std::string> unready;  // By UID.
};

// What the victims of one batch share.
struct Occasion {
  std::string cause;
  std::string message;
  absl::flat_hash_map<JobKey, Loss> losses;  // Of the jobs whose PodGroup has not had its event.
  std::map<JobKey, Progress> jobs;
};

bool WorthRetrying(const absl::Status& failure) {
  return kube::IsTransient(failure) || absl::IsAborted(failure);
}

void Spare(const Context& context, const Eviction& victim, const Occasion& occasion, absl::string_view why) {
  log::Warning("not evicting %s/%s after all: %s", victim.pod.ns.view(), victim.pod.name, why);
  context.metrics.CountEviction(occasion.cause, victim, /*deleted=*/false);
  context.cache.EvictionFailed(victim.pod.uid, absl::Now());
  context.on_cache_changed();
}

void ReportEvicted(const Context& context, const Eviction& victim, Occasion& occasion) {
  log::Info("evicted %s/%s from %s %s; it %s", victim.pod.ns.view(), victim.pod.name, victim.node.view(),
            occasion.message, DescribeLoss(victim));
  context.metrics.CountEviction(occasion.cause, victim, /*deleted=*/true);
  const std::string why = absl::StrCat(occasion.cause, ": ", occasion.message);
  context.recorder.Record(
      PodEvent(victim.pod, kube::Event::Type::kWarning, "Evict",
               absl::StrCat("Pod is evicted, because of ", why, "; it ", DescribeLoss(victim))));
  const GroupInfo* group = FindStoredGroup(context.cluster(), victim.job);
  const auto untold = occasion.losses.extract(victim.job);
  if (group == nullptr || !untold) return;
  const auto [pods, work] = untold.mapped();
  const std::string loss = pods == 1 ? "1 pod " + DescribeLoss(victim)
                                     : absl::StrCat(pods, " pods lost ", InSeconds(work), " of work in all");
  context.recorder.Record(
      GroupEvent(*group, kube::Event::Type::kNormal, "Evict", absl::StrCat(why, "; ", loss)));
}

// A pod that stays must not look unready, nor have a later failure of its own excused as a disruption.
Errand Unmark(const Context& context, kube::ObjectId id, codec::PodReading before) {
  const absl::Time deadline = absl::Now() + kPatience;
  for (kube::Backoff backoff = kEvictionBackoff;;) {
    co_await context.api.Turn(Rank::kPlan);
    kube::Request request = codec::ReadPod(id);
    kube::Reply reply = co_await context.api.Send(request);
    const absl::StatusOr<codec::PodReading> pod = codec::DecodeReading(reply, id.uid);
    absl::Status status = pod.status();
    if (status.ok()) {
      std::optional<kube::Request> undo = codec::UnmarkDisrupted(*pod, before);
      if (!undo || pod->ending) co_return;
      co_await context.api.Turn(Rank::kPlan);
      reply = co_await context.api.Send(*undo);
      status = reply.status();
    }
    if (status.ok() || absl::IsNotFound(status)) co_return;
    if (!WorthRetrying(status) || absl::Now() > deadline) {
      log::Warning("cannot restore the conditions of %s: %s", id.ToString(), status.message());
      co_return;
    }
    co_await context.api.loop().Sleep(backoff.Next());
  }
}

// A marked victim stays until its Job's status is ready for that. Past the deadline, `status` says so.
bool WaitsForJob(const Context& context, const kube::ObjectId& pod, absl::Time deadline,
                 absl::Status& status) {
  if (!status.ok() || context.may_evict(pod.uid)) return false;
  if (absl::Now() > deadline) status = absl::DeadlineExceededError("its Job's status cannot be stored");
  return status.ok();
}

bool AwaitsOthers(const Progress& progress) {
  return progress.course == Course::kOpen && !progress.unready.empty();
}

bool IsGoneOrGoing(const absl::StatusOr<codec::PodReading>& pod) {
  return pod.ok() ? pod->ending : absl::IsNotFound(pod.status());
}

bool TriesAgain(const absl::Status& failure, Course course, absl::Time deadline) {
  return (WorthRetrying(failure) || absl::IsNotFound(failure)) &&
         (course == Course::kBegun || absl::Now() <= deadline);
}

// `failure` is OK if it was another pod of the job that failed.
void CallOff(const Context& context, const Eviction& victim, Occasion& occasion,
             const absl::Status& failure) {
  if (Course& course = occasion.jobs[victim.job].course; course == Course::kOpen) course = Course::kCalledOff;
  Spare(context, victim, occasion, failure.ok() ? "another pod of its job stays" : failure.message());
}

// Reads the pod, marks it and deletes it. After a failure it starts over, since the pod may have changed.
Errand Evict(const Context& context, Eviction victim, std::shared_ptr<Occasion> occasion) {
  const kube::ObjectId id = IdOf(victim.pod);
  const codec::Disruption disruption{"Pod is evicted, because of " + occasion->cause,
                                     absl::StrCat(codec::kEvictedByBasalt, occasion->message)};
  const absl::Time deadline = absl::Now() + kPatience;
  Progress& progress = occasion->jobs[victim.job];
  Course& course = progress.course;
  std::optional<codec::PodReading> unmarked;
  bool maybe_deleted = false;
  absl::Status status;
  for (kube::Backoff backoff = kEvictionBackoff; course != Course::kCalledOff;) {
    co_await context.api.Turn(Rank::kPlan);
    kube::Request request = codec::ReadPod(id);
    kube::Reply reply = co_await context.api.Send(request);
    const absl::StatusOr<codec::PodReading> pod = codec::DecodeReading(reply, id.uid);
    if (IsGoneOrGoing(pod)) {
      progress.unready.erase(id.uid);
      if (maybe_deleted) ReportEvicted(context, victim, *occasion);
      co_return;
    }
    status = pod.status();
    if (status.ok()) {
      if (!unmarked) unmarked = *pod;
      co_await context.api.Turn(Rank::kPlan);
      request = codec::MarkDisrupted(*pod, disruption, absl::Now());
      reply = co_await context.api.Send(request);
      status = reply.status();
    }
    while (WaitsForJob(context, id, deadline, status)) {
      co_await context.api.loop().Sleep(kJobPoll);
    }
    if (status.ok()) {
      progress.unready.erase(id.uid);
      while (AwaitsOthers(progress)) co_await context.api.loop().Sleep(kJobPoll);
      co_await context.api.Turn(Rank::kPlan);
      if (course == Course::kCalledOff) break;
      course = Course::kBegun;
      request = kube::AcceptProtobuf(kube::DeleteExactly(kube::kPods, id));
      reply = co_await context.api.Send(request);
      status = reply.status();
      maybe_deleted |= kube::OutcomeUnknown(status);
    }
    if (status.ok()) {
      ReportEvicted(context, victim, *occasion);
      co_return;
    }
    if (!TriesAgain(status, course, deadline)) break;
    co_await context.api.loop().Sleep(backoff.Next());
  }
  CallOff(context, victim, *occasion, status);
  if (unmarked) Unmark(context, id, *std::move(unmarked));
}

Errand StoreHold(const Context& context, const StatusWriter& statuses, JobKey holder,
                 std::function<void(const absl::Status&)> then) {
  const absl::Time deadline = absl::Now() + kPatience;
  absl::Status hold;
  for (kube::Backoff backoff = kEvictionBackoff; !holder.name.empty();) {
    co_await context.api.Turn(Rank::kPlan);
    const Job* job = context.cluster().FindJob(holder);
    if (job == nullptr || !job->group || job->memory.hold.seats.empty()) {
      hold = absl::FailedPreconditionError("the room is no longer needed");
      break;
    }
    if (const kube::Revision* revision = statuses.FindGroup(job->key); revision == nullptr) {
      hold = absl::UnavailableError("its PodGroup has not been created");
    } else if (job->group->memory.hold == job->memory.hold) {
      hold = absl::OkStatus();
    } else {
      kube::Request request = codec::UpdateGroup(*revision, job->group->status, job->memory);
      const kube::Reply reply = co_await context.api.Send(request);
      hold = reply.status();
    }
    if (hold.ok() || !WorthRetrying(hold) || absl::Now() > deadline) break;
    co_await context.api.loop().Sleep(backoff.Next());
  }
  then(hold);
}

}  // namespace

void CarryOutEvictions(const Context& context, const StatusWriter& statuses, EvictionBatch batch) {
  const JobKey holder = batch.beneficiary;
  StoreHold(context, statuses, holder, [&context, batch = std::move(batch)](const absl::Status& hold) {
    const auto occasion = std::make_shared<Occasion>(batch.cause, batch.message);
    for (const Eviction& victim : batch.victims) {
      Loss& loss = occasion->losses[victim.job];
      ++loss.pods;
      loss.work += victim.lost_work;
      Progress& progress = occasion->jobs[victim.job];
      progress.unready.insert(victim.pod.uid);
      if (batch.cause == kResumed) progress.course = Course::kBegun;
    }
    for (const Eviction& victim : batch.victims) {
      if (hold.ok()) {
        Evict(context, victim, occasion);
      } else {
        Spare(context, victim, *occasion,
              absl::StrCat("no hold is stored for ", batch.beneficiary.str(), ": ", hold.message()));
      }
    }
  });
}

void StoreWaitingHolds(const Context& context, const StatusWriter& statuses,
                       const std::vector<JobKey>& jobs) {
  for (const JobKey& key : jobs) {
    const Job* job = context.cluster().FindJob(key);
    if (job == nullptr || !job->group || job->memory.hold.requests.empty()) continue;
    // After a failure it is left to the status writer, which never gives up.
    if (job->group->memory.hold != job->memory.hold)
      StoreHold(context, statuses, key, [](const absl::Status&) {});
  }
}

std::string DescribeLoss(const Eviction& victim) {
  return absl::StrCat("lost ", InSeconds(victim.lost_work), " of work since ",
                      victim.since_checkpoint ? "its last checkpoint" : "it started");
}

}  // namespace basalt
