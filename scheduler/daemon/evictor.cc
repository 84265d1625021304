#include "scheduler/daemon/evictor.h"

#include <algorithm>
#include <memory>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/codec/group.h"
#include "scheduler/daemon/victim.h"

namespace basalt {
namespace {

using Occasions = std::vector<std::shared_ptr<const Occasion>>;

// It fails once the hold has ended, or has made way for one that is not about these victims.
Errand StoreHold(const Context& context, const StatusWriter& statuses, JobKey holder,
                 std::vector<Eviction> victims, std::function<void(const absl::Status&)> then) {
  const absl::Time deadline = absl::Now() + kEvictionPatience;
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
  for (const Eviction& victim : occasion->batch.victims) Evict(context, victim, occasion);
}

absl::flat_hash_set<Symbol> NodesOf(const Hold& hold) {
  absl::flat_hash_set<Symbol> nodes;
  for (const Hold::Seat& seat : hold.seats) nodes.insert(seat.node);
  return nodes;
}

// Whether a pod on the holder's nodes is to go for another job, of which a new process would know nothing.
bool CountsOnUnstoredHold(const Cluster& cluster, const Job& holder, const Occasions& undecided) {
  const absl::flat_hash_set<Symbol> nodes = NodesOf(holder.memory.hold);
  const auto saves_unrecorded = [&](const Task* victim) {
    const Job* other = cluster.FindJob(victim->setback->yields_to);
    return other != nullptr && other != &holder && other->group && nodes.contains(victim->node->name()) &&
           !std::ranges::binary_search(other->group->memory.hold.victims, victim->pod.uid);
  };
  const auto is_there = [&nodes](const Eviction& victim) { return nodes.contains(victim.node); };
  const auto goes_unrecorded = [&](const auto& other) {
    return other->AwaitsHold() && std::ranges::any_of(other->batch.victims, is_there);
  };
  return std::ranges::any_of(cluster.yielding(), saves_unrecorded) ||
         std::ranges::any_of(undecided, goes_unrecorded);
}

// Whether what the plan took for done is done. Unavailable while it is too early to tell.
absl::Status CheckPremises(const Cluster& cluster, const Job& holder, const Occasions& earlier,
                           const Occasions& undecided) {
  const auto is_open = [](const auto& other) { return other->AwaitsMarks(); };
  const auto is_off = [](const auto& other) { return other->course == Course::kCalledOff; };
  if (std::ranges::any_of(earlier, is_off))
    return absl::FailedPreconditionError("the room also needs an eviction that was called off");
  if (std::ranges::any_of(earlier, is_open))
    return absl::UnavailableError("the room also needs an eviction that has not begun");
  if (CountsOnUnstoredHold(cluster, holder, undecided))
    return absl::UnavailableError("the room also needs the victims of a hold that cannot be stored");
  if (holder.count(TaskState::kBinding) > 0)
    return absl::UnavailableError("other members of the job that it was to make room for cannot be bound");
  return absl::OkStatus();
}

Errand EvictOnPremises(const Context& context, std::shared_ptr<Occasion> occasion, Occasions earlier,
                       const Occasions& undecided, absl::Time deadline) {
  while (true) {
    CallOffIfInVain(context, *occasion);
    if (occasion->course == Course::kCalledOff) co_return;
    const Job& holder = *context.cluster().FindJob(occasion->batch.beneficiary);
    const absl::Status premises = CheckPremises(context.cluster(), holder, earlier, undecided);
    if (premises.ok()) break;
    if (!absl::IsUnavailable(premises) || absl::Now() > deadline) {
      CallOff(context, *occasion, premises.message());
      co_return;
    }
    co_await context.api.loop().Sleep(kEvictionPoll);
  }
  EvictAll(context, occasion);
}

// A plan may count on the room that earlier batches free, or take what they leave of a gang for the whole.
Occasions Underlying(const Cluster& cluster, const Occasion& occasion, const Occasions& undecided) {
  const absl::flat_hash_set<Symbol> nodes = NodesOf(cluster.FindJob(occasion.batch.beneficiary)->memory.hold);
  const auto matters = [&](const Eviction& victim) {
    return nodes.contains(victim.node) || occasion.losses.contains(victim.job);
  };
  Occasions earlier;
  for (const auto& other : undecided) {
    if (other.get() == &occasion) break;
    if (other->batch.beneficiary == occasion.batch.beneficiary ||
        std::ranges::any_of(other->batch.victims, matters))
      earlier.push_back(other);
  }
  return earlier;
}

}  // namespace

void Evictor::CarryOut(std::vector<EvictionBatch> batches) {
  // Only between plans, since a batch that is called off at once must still be known to the rest of its own.
  // One whose victims have all gone by themselves has no errand left.
  std::erase_if(undecided_,
                [](const auto& other) { return other->course != Course::kOpen || other.use_count() == 1; });
  std::vector<std::shared_ptr<Occasion>> occasions;
  occasions.reserve(batches.size());
  for (EvictionBatch& batch : batches)
    occasions.push_back(std::make_shared<Occasion>(context_.cluster(), std::move(batch)));
  undecided_.insert(undecided_.end(), occasions.begin(), occasions.end());
  for (const std::shared_ptr<Occasion>& occasion : occasions) {
    if (occasion->batch.beneficiary.name.empty()) {
      EvictAll(context_, occasion);
    } else {
      MakeRoom(occasion);
    }
  }
}

// The hold is stored before anything is waited for, so that no two batches wait for each other.
void Evictor::MakeRoom(const std::shared_ptr<Occasion>& occasion) {
  CallOffIfInVain(context_, *occasion);
  if (occasion->course == Course::kCalledOff) return;
  const EvictionBatch& batch = occasion->batch;
  const auto go_on = [this, occasion, earlier = Underlying(context_.cluster(), *occasion, undecided_),
                      deadline = absl::Now() + kEvictionPatience](const absl::Status& hold) {
    if (hold.ok()) {
      occasion->hold_stored = true;
      EvictOnPremises(context_, occasion, earlier, undecided_, deadline);
    } else {
      CallOff(
          context_, *occasion,
          absl::StrCat("no hold is stored for ", occasion->batch.beneficiary.str(), ": ", hold.message()));
    }
  };
  StoreHold(context_, statuses_, batch.beneficiary, batch.victims, go_on);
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

}  // namespace basalt
