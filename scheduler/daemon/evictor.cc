#include "scheduler/daemon/evictor.h"

#include <algorithm>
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
// How long a spared victim is left alone. One that was to blame rests longer, so that others get their turn.
constexpr absl::Duration kRest = absl::Seconds(30);
constexpr absl::Duration kCulpritsRest = absl::Seconds(60);
constexpr absl::Duration kPoll = absl::Milliseconds(10);
constexpr kube::Backoff kEvictionBackoff(absl::Milliseconds(10), absl::Seconds(2));

struct Loss {
  int pods = 0;
  absl::Duration work;
};

enum class Course : uint8_t { kOpen, kBegun, kCalledOff };

}  // namespace

// What the victims of one batch share.
struct Evictor::Occasion {
  EvictionBatch batch;
  Course course = Course::kOpen;
  int32_t missing = 0;  // What the plan left the beneficiary short of its minimum.
  // By UID. None is deleted until all are marked, so that a process which takes over can tell who is left.
  absl::flat_hash_set<std::string> unready;
  absl::flat_hash_map<JobKey, Loss> losses;  // Of the jobs whose PodGroup has not had its event.
};

namespace {

using Occasion = Evictor::Occasion;
using Occasions = std::vector<std::shared_ptr<const Occasion>>;

bool WorthRetrying(const absl::Status& failure) {
  return kube::IsTransient(failure) || absl::IsAborted(failure);
}

void Spare(const Context& context, const Eviction& victim, const Occasion& occasion, absl::string_view why,
           absl::Duration rest) {
  log::Warning("not evicting %s/%s after all: %s", victim.pod.ns.view(), victim.pod.name, why);
  context.metrics.CountEviction(occasion.batch.cause, victim, /*deleted=*/false);
  context.cache.EvictionFailed(victim.pod.uid, absl::Now() + rest);
  context.on_cache_changed();
}

// All at once, or a session in between would count on the room of the rest.
void SpareAll(const Context& context, Occasion& occasion, absl::string_view why,
              absl::string_view except = "") {
  occasion.course = Course::kCalledOff;
  for (const Eviction& victim : occasion.batch.victims) {
    if (victim.pod.uid != except) Spare(context, victim, occasion, why, kRest);
  }
}

void CallOffIfInVain(const Context& context, Occasion& occasion) {
  if (occasion.course != Course::kOpen || occasion.batch.beneficiary.name.empty()) return;
  const Job* holder = context.cluster().FindJob(occasion.batch.beneficiary);
  if (holder == nullptr || holder->Missing() > occasion.missing)
    SpareAll(context, occasion, "the job that it was to make room for has lost members or seats");
}

void ReportEvicted(const Context& context, const Eviction& victim, Occasion& occasion) {
  log::Info("evicted %s/%s from %s %s; it %s", victim.pod.ns.view(), victim.pod.name, victim.node.view(),
            occasion.batch.message, DescribeLoss(victim));
  context.metrics.CountEviction(occasion.batch.cause, victim, /*deleted=*/true);
  const std::string why = absl::StrCat(occasion.batch.cause, ": ", occasion.batch.message);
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
bool WaitsForJob(const Context& context, const kube::ObjectId& pod, const Occasion& occasion,
                 absl::Time deadline, absl::Status& status) {
  if (!status.ok() || occasion.course == Course::kCalledOff || context.may_evict(pod.uid)) return false;
  if (absl::Now() > deadline) status = absl::DeadlineExceededError("its Job's status cannot be stored");
  return status.ok();
}

bool AwaitsOthers(const Occasion& occasion) {
  return occasion.course == Course::kOpen && !occasion.unready.empty();
}

bool IsGoneOrGoing(const absl::StatusOr<codec::PodReading>& pod) {
  return pod.ok() ? pod->ending : absl::IsNotFound(pod.status());
}

bool TriesAgain(const absl::Status& failure, Course course, absl::Time deadline) {
  return (WorthRetrying(failure) || absl::IsNotFound(failure)) &&
         (course == Course::kBegun || absl::Now() <= deadline);
}

void GiveUp(const Context& context, const Eviction& victim, Occasion& occasion, const absl::Status& failure) {
  if (occasion.course == Course::kCalledOff) return;
  Spare(context, victim, occasion, failure.message(), kCulpritsRest);
  if (occasion.course == Course::kOpen) SpareAll(context, occasion, "another victim stays", victim.pod.uid);
}

// Reads the pod, marks it and deletes it. After a failure it starts over, since the pod may have changed.
Errand Evict(const Context& context, Eviction victim, std::shared_ptr<Occasion> occasion) {
  const kube::ObjectId id = IdOf(victim.pod);
  const codec::Disruption disruption{"Pod is evicted, because of " + occasion->batch.cause,
                                     absl::StrCat(codec::kEvictedByBasalt, occasion->batch.message)};
  const absl::Time deadline = absl::Now() + kPatience;
  Course& course = occasion->course;
  std::optional<codec::PodReading> unmarked;
  bool maybe_deleted = false;
  absl::Status status;
  for (kube::Backoff backoff = kEvictionBackoff; course != Course::kCalledOff;) {
    co_await context.api.Turn(Rank::kPlan);
    kube::Request request = codec::ReadPod(id);
    kube::Reply reply = co_await context.api.Send(request);
    const absl::StatusOr<codec::PodReading> pod = codec::DecodeReading(reply, id.uid);
    if (IsGoneOrGoing(pod)) {
      occasion->unready.erase(id.uid);
      if (maybe_deleted) ReportEvicted(context, victim, *occasion);
      co_return;
    }
    status = pod.status();
    if (status.ok()) {
      unmarked = unmarked.value_or(*pod);  // As it was before the first attempt.
      co_await context.api.Turn(Rank::kPlan);
      request = codec::MarkDisrupted(*pod, disruption, absl::Now());
      reply = co_await context.api.Send(request);
      status = reply.status();
    }
    while (WaitsForJob(context, id, *occasion, deadline, status)) co_await context.api.loop().Sleep(kPoll);
    if (status.ok()) {
      occasion->unready.erase(id.uid);
      while (AwaitsOthers(*occasion)) co_await context.api.loop().Sleep(kPoll);
      CallOffIfInVain(context, *occasion);
      if (course == Course::kCalledOff) break;
      course = Course::kBegun;
      co_await context.api.Turn(Rank::kPlan);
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
  GiveUp(context, victim, *occasion, status);
  if (unmarked) Unmark(context, id, *std::move(unmarked));
}

bool Names(const Hold& hold, const std::vector<Eviction>& victims) {
  return !hold.seats.empty() && std::ranges::all_of(victims, [&hold](const Eviction& victim) {
    return std::ranges::binary_search(hold.victims, victim.pod.uid);
  });
}

// It fails once the hold has ended, or has made way for one that is not about these victims.
Errand StoreHold(const Context& context, const StatusWriter& statuses, JobKey holder,
                 std::vector<Eviction> victims, std::function<void(const absl::Status&)> then) {
  const absl::Time deadline = absl::Now() + kPatience;
  absl::Status hold;
  for (kube::Backoff backoff = kEvictionBackoff;;) {
    co_await context.api.Turn(Rank::kPlan);
    const Job* job = context.cluster().FindJob(holder);
    if (job == nullptr || !job->group || !Names(job->memory.hold, victims)) {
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

void EvictAll(const Context& context, const std::shared_ptr<Occasion>& occasion) {
  CallOffIfInVain(context, *occasion);
  if (occasion->course == Course::kCalledOff) return;
  for (const Eviction& victim : occasion->batch.victims) Evict(context, victim, occasion);
}

// Whether a pod on the holder's nodes saves for another job, of which a new process would know nothing.
bool CountsOnUnstoredHold(const Cluster& cluster, const Job& holder) {
  return std::ranges::any_of(cluster.yielding(), [&](const Task* victim) {
    const Job* other = cluster.FindJob(victim->setback->yields_to);
    if (other == nullptr || other == &holder || !other->group) return false;
    const auto is_its_node = [victim](const Hold::Seat& seat) { return seat.node == victim->node->name(); };
    return !std::ranges::binary_search(other->group->memory.hold.victims, victim->pod.uid) &&
           std::ranges::any_of(holder.memory.hold.seats, is_its_node);
  });
}

// Whether what the plan took for done is done. Unavailable while it is too early to tell.
absl::Status CheckPremises(const Cluster& cluster, const Job& holder, const Occasions& earlier) {
  const auto is_open = [](const auto& other) { return AwaitsOthers(*other); };
  const auto is_off = [](const auto& other) { return other->course == Course::kCalledOff; };
  if (std::ranges::any_of(earlier, is_off))
    return absl::FailedPreconditionError("the room also needs an eviction that was called off");
  if (std::ranges::any_of(earlier, is_open))
    return absl::UnavailableError("the room also needs an eviction that has not begun");
  if (CountsOnUnstoredHold(cluster, holder))
    return absl::UnavailableError("the room also needs the victims of a hold that cannot be stored");
  if (holder.count(TaskState::kBinding) > 0)
    return absl::UnavailableError("other members of the job that it was to make room for cannot be bound");
  return absl::OkStatus();
}

Errand MakeRoom(const Context& context, const StatusWriter& statuses, std::shared_ptr<Occasion> occasion,
                Occasions earlier) {
  const JobKey holder = occasion->batch.beneficiary;
  const absl::Time deadline = absl::Now() + kPatience;
  while (true) {
    CallOffIfInVain(context, *occasion);
    if (occasion->course == Course::kCalledOff) co_return;
    const absl::Status premises =
        CheckPremises(context.cluster(), *context.cluster().FindJob(holder), earlier);
    if (premises.ok()) break;
    if (!absl::IsUnavailable(premises) || absl::Now() > deadline) {
      SpareAll(context, *occasion, premises.message());
      co_return;
    }
    co_await context.api.loop().Sleep(kPoll);
  }
  StoreHold(context, statuses, holder, occasion->batch.victims,
            [&context, occasion, holder](const absl::Status& hold) {
              if (hold.ok()) return EvictAll(context, occasion);
              SpareAll(context, *occasion,
                       absl::StrCat("no hold is stored for ", holder.str(), ": ", hold.message()));
            });
}

// A later plan may count on its room, or take the rest of a gang for the whole.
bool Underlies(const EvictionBatch& earlier, const Occasion& later,
               const absl::flat_hash_set<Symbol>& seats) {
  return earlier.beneficiary == later.batch.beneficiary ||
         std::ranges::any_of(earlier.victims, [&](const Eviction& victim) {
           return seats.contains(victim.node) || later.losses.contains(victim.job);
         });
}

}  // namespace

void Evictor::CarryOut(EvictionBatch batch) {
  const auto occasion = std::make_shared<Occasion>(std::move(batch));
  for (const Eviction& victim : occasion->batch.victims) {
    Loss& loss = occasion->losses[victim.job];
    ++loss.pods;
    loss.work += victim.lost_work;
    occasion->unready.insert(victim.pod.uid);
  }
  if (occasion->batch.cause == kResumed) occasion->course = Course::kBegun;
  std::erase_if(undecided_,
                [](const auto& other) { return other.expired() || other.lock()->course != Course::kOpen; });

  Occasions earlier;
  if (const Job* holder = context_.cluster().FindJob(occasion->batch.beneficiary)) {
    occasion->missing = holder->Missing();
    absl::flat_hash_set<Symbol> nodes;
    for (const Hold::Seat& seat : holder->memory.hold.seats) nodes.insert(seat.node);
    for (const auto& other : undecided_) {
      if (Underlies(other.lock()->batch, *occasion, nodes)) earlier.push_back(other.lock());
    }
  }
  undecided_.push_back(occasion);
  if (occasion->batch.beneficiary.name.empty()) return EvictAll(context_, occasion);
  MakeRoom(context_, statuses_, occasion, std::move(earlier));
}

void StoreWaitingHolds(const Context& context, const StatusWriter& statuses,
                       const std::vector<JobKey>& jobs) {
  for (const JobKey& key : jobs) {
    const Job* job = context.cluster().FindJob(key);
    if (job == nullptr || !job->group || job->memory.hold.requests.empty()) continue;
    // After a failure it is left to the status writer, which never gives up.
    if (job->group->memory.hold != job->memory.hold)
      StoreHold(context, statuses, key, {}, [](const absl::Status&) {});
  }
}

std::string DescribeLoss(const Eviction& victim) {
  return absl::StrCat("lost ", InSeconds(victim.lost_work), " of work since ",
                      victim.since_checkpoint ? "its last checkpoint" : "it started");
}

}  // namespace basalt
