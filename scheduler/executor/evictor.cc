#include "scheduler/executor/evictor.h"

#include <algorithm>
#include <memory>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/codec/group.h"
#include "scheduler/executor/victim.h"

namespace basalt {
namespace {

using Batches = std::vector<std::shared_ptr<const EvictionInFlight>>;

// It fails once the reservation has ended, or has made way for one that is not about these victims.
Detached StoreReservation(const Context& context, const StatusWriter& statuses, JobKey preemptor,
                          std::vector<Eviction> victims, std::function<void(const absl::Status&)> then) {
  const absl::Time deadline = absl::Now() + kEvictionPatience;
  absl::Status stored;
  for (kube::Backoff backoff = kEvictionBackoff;;) {
    co_await context.api.WaitToBeginEviction();
    const Job* job = context.cluster().FindJob(preemptor);
    if (job == nullptr || !job->group || !Names(job->persisted.reservation, victims)) {
      stored = absl::FailedPreconditionError("its resources are no longer needed");
      break;
    }
    if (const kube::Revision* revision = statuses.FindGroup(job->key); revision == nullptr) {
      stored = absl::UnavailableError("its PodGroup has not been created");
    } else if (job->group->persisted.reservation == job->persisted.reservation) {
      stored = absl::OkStatus();
    } else {
      kube::Request request = codec::UpdateGroup(*revision, job->group->status, job->persisted);
      const kube::Reply reply = co_await context.api.Send(request);
      stored = reply.status();
    }
    if (stored.ok() || !WorthRetrying(stored) || absl::Now() > deadline) break;
    co_await context.api.loop().Sleep(backoff.Next());
  }
  then(stored);
}

void EvictAll(const Context& context, const std::shared_ptr<EvictionInFlight>& in_flight) {
  for (const Eviction& victim : in_flight->batch.victims) Evict(context, victim, in_flight);
}

absl::flat_hash_set<Symbol> NodesOf(const Reservation& reservation) {
  absl::flat_hash_set<Symbol> nodes;
  for (const Reservation::Slot& slot : reservation.slots) nodes.insert(slot.node);
  return nodes;
}

// Whether a pod on the preemptor's nodes is to go for another job, of which a new process would know nothing.
bool CountsOnUnstoredReservation(const Cluster& cluster, const Job& preemptor, const Batches& undecided) {
  const absl::flat_hash_set<Symbol> nodes = NodesOf(preemptor.persisted.reservation);
  const auto saves_unrecorded = [&](const Task* victim) {
    const Job* other = cluster.FindJob(victim->retry->preemptor);
    return other != nullptr && other != &preemptor && other->group && nodes.contains(victim->node->name()) &&
           !other->group->persisted.reservation.victims.contains(victim->pod.uid);
  };
  const auto is_there = [&nodes](const Eviction& victim) { return nodes.contains(victim.node); };
  const auto goes_unrecorded = [&](const auto& other) {
    return other->AwaitsReservation() && std::ranges::any_of(other->batch.victims, is_there);
  };
  return std::ranges::any_of(cluster.pending_evictions(), saves_unrecorded) ||
         std::ranges::any_of(undecided, goes_unrecorded);
}

// Whether what the plan took for done is done. Unavailable while it is too early to tell.
absl::Status CheckPreconditions(const Cluster& cluster, const EvictionBatch& batch, const Job& preemptor,
                                const Batches& earlier, const Batches& undecided) {
  const auto is_open = [](const auto& other) { return other->AwaitsMarks(); };
  const auto is_cancelled = [](const auto& other) { return other->state == EvictionState::kCancelled; };
  if (std::ranges::any_of(earlier, is_cancelled))
    return absl::FailedPreconditionError("the preemptor also needs an eviction that was called off");
  if (std::ranges::any_of(earlier, is_open))
    return absl::UnavailableError("the preemptor also needs an eviction that has not begun");
  if (CountsOnUnstoredReservation(cluster, preemptor, undecided))
    return absl::UnavailableError(
        "the preemptor also needs the victims of a reservation that cannot be stored");
  const auto moves_unrecorded = [&cluster](const Eviction& victim) {
    const Job* job = cluster.FindJob(victim.job);
    return job != nullptr && job->group && job->persisted.move.Find(victim.pod.uid) != nullptr &&
           job->group->persisted.move.Find(victim.pod.uid) == nullptr;
  };
  if (std::ranges::any_of(batch.victims, moves_unrecorded))
    return absl::UnavailableError("the place that it moves to cannot be stored");
  if (preemptor.count(TaskState::kBinding) > 0)
    return absl::UnavailableError("other members of its preemptor cannot be bound");
  return absl::OkStatus();
}

Detached EvictWhenReady(const Context& context, std::shared_ptr<EvictionInFlight> in_flight, Batches earlier,
                        const Batches& undecided, absl::Time deadline) {
  while (true) {
    CancelIfInVain(context, *in_flight);
    if (in_flight->state == EvictionState::kCancelled) co_return;
    const Job& preemptor = *context.cluster().FindJob(in_flight->batch.beneficiary);
    const absl::Status preconditions =
        CheckPreconditions(context.cluster(), in_flight->batch, preemptor, earlier, undecided);
    if (preconditions.ok()) break;
    if (!absl::IsUnavailable(preconditions) || absl::Now() > deadline) {
      Cancel(context, *in_flight, preconditions.message());
      co_return;
    }
    co_await context.api.loop().Sleep(kEvictionPoll);
  }
  EvictAll(context, in_flight);
}

// A plan may count on the resources that earlier batches free, or take what they leave of a gang for the
// whole.
Batches Underlying(const Cluster& cluster, const EvictionInFlight& in_flight, const Batches& undecided) {
  const absl::flat_hash_set<Symbol> nodes =
      NodesOf(cluster.FindJob(in_flight.batch.beneficiary)->persisted.reservation);
  const auto matters = [&](const Eviction& victim) {
    return nodes.contains(victim.node) || in_flight.losses.contains(victim.job);
  };
  Batches earlier;
  for (const auto& other : undecided) {
    if (other.get() == &in_flight) break;
    if (other->batch.beneficiary == in_flight.batch.beneficiary ||
        std::ranges::any_of(other->batch.victims, matters))
      earlier.push_back(other);
  }
  return earlier;
}

}  // namespace

void Evictor::CarryOut(std::vector<EvictionBatch> batches) {
  // Only between plans, since a batch that is cancelled at once must still be known to the rest of its own.
  // One whose victims have all gone by themselves has no coroutine left.
  std::erase_if(undecided_, [](const auto& other) {
    return other->state != EvictionState::kOpen || other.use_count() == 1;
  });
  std::vector<std::shared_ptr<EvictionInFlight>> started;
  started.reserve(batches.size());
  for (EvictionBatch& batch : batches)
    started.push_back(std::make_shared<EvictionInFlight>(context_.cluster(), std::move(batch)));
  undecided_.insert(undecided_.end(), started.begin(), started.end());
  for (const std::shared_ptr<EvictionInFlight>& in_flight : started) {
    if (in_flight->batch.beneficiary.name.empty()) {
      EvictAll(context_, in_flight);
    } else {
      EvictForPreemptor(in_flight);
    }
  }
}

// The reservation is stored before anything is waited for, so that no two batches wait for each other.
void Evictor::EvictForPreemptor(const std::shared_ptr<EvictionInFlight>& in_flight) {
  CancelIfInVain(context_, *in_flight);
  if (in_flight->state == EvictionState::kCancelled) return;
  const EvictionBatch& batch = in_flight->batch;
  const auto go_on = [this, in_flight, earlier = Underlying(context_.cluster(), *in_flight, undecided_),
                      deadline = absl::Now() + kEvictionPatience](const absl::Status& stored) {
    if (stored.ok()) {
      in_flight->reservation_stored = true;
      EvictWhenReady(context_, in_flight, earlier, undecided_, deadline);
    } else {
      Cancel(context_, *in_flight,
             absl::StrCat("no reservation is stored for ", in_flight->batch.beneficiary.str(), ": ",
                          stored.message()));
    }
  };
  StoreReservation(context_, statuses_, batch.beneficiary, batch.victims, go_on);
}

void StoreWaitingReservations(const Context& context, const StatusWriter& statuses,
                              const std::vector<JobKey>& jobs) {
  for (const JobKey& key : jobs) {
    const Job* job = context.cluster().FindJob(key);
    if (job == nullptr || !job->group || job->persisted.reservation.notices.empty()) continue;
    // After a failure it is left to the status writer, which never gives up.
    if (job->group->persisted.reservation != job->persisted.reservation)
      StoreReservation(context, statuses, key, {}, [](const absl::Status&) {});
  }
}

}  // namespace basalt
