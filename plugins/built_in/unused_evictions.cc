// A job that evicted others and then could not be bound evicts nobody more until what stopped it has changed.
// Otherwise its victims would start again after each time-out, and be evicted again. It may still take free
// resources, and a bind there ends the matter.
//
// Basalt sees a change to the volumes that the job waited for. It cannot see that the API server would now
// accept a bind, or what another plugin waited for, so then the job waits an hour, and twice as long each
// time.
#include <algorithm>

#include "plugins/volumes/storage_digest.h"
#include "scheduler/base/json.h"
#include "scheduler/base/text.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

constexpr absl::Duration kFirstEvictionPause = absl::Hours(1);
const StateKey kUnusedEvictions("basalt.sh/unused-evictions");

// A job has one from its first eviction until it is bound.
struct EvictionRecord {
  static EvictionRecord Of(const Job& job) {
    const Json json = Json::Parse(kUnusedEvictions.Of(job));
    return {.claims = json.view()["claims"].Text(),
            .pause = {.failures = std::clamp(json.view()["failures"].Int32().value_or(0), 0, 1000),
                      .until = ParseTime(json.view()["until"].Text()).value_or(absl::InfinitePast())}};
  }

  std::string Encode() const {
    Json json = Json::Object({{"failures", pause.failures}});
    if (!claims.empty()) json.Set("claims", claims);
    if (pause.until != absl::InfinitePast()) json.Set("until", basalt::FormatTime(pause.until));
    return json.Dump();
  }

  bool stopped() const { return !claims.empty() || pause.until != absl::InfinitePast(); }

  std::string claims;  // Their digest, if unbound claims stopped the job.
  Backoff pause;       // If something else did.
};

bool BacksOffFromBinding(const Job& job, absl::Time now) {
  return now < job.bind_backoff.until || std::ranges::any_of(
                                             job.tasks,
                                             [now](const Task* task) {
                                               return task->state == TaskState::kWaiting && task->retry &&
                                                      now < task->retry->not_placed_before;
                                             });
}

bool WaitedForClaims(const Storage& storage, const Job& job) {
  return job.pre_bind_failure != nullptr && std::ranges::any_of(job.tasks, [&storage](const Task* task) {
           return std::ranges::any_of(task->pod.claims, [&](const ClaimUse& use) {
             const Storage::Claim* claim = storage.FindClaim({task->pod.ns, use.name});
             return claim != nullptr && !claim->info.bound;
           });
         });
}

class UnusedEvictions final : public Plugin, public JobHook, public TwinRule {
 public:
  Refusal GateEviction(const SessionView& session, const Job& job) const override {
    if (!SetsApart(job)) return {};
    const EvictionRecord record = EvictionRecord::Of(job);
    if (session.now < record.pause.until) {
      return {.text = "it could not be bound after its last eviction",
              .lifted_by = {.at = record.pause.until}};
    }
    if (record.claims.empty() ||
        record.claims != DigestOfUnboundClaims(session.cluster.Store<Storage>(), job))
      return {};
    return {.text = "its volumes did not come after its last eviction, and its claims have not changed since",
            .lifted_by = {kInputChanged}};
  }

  void OnClose(Handle& handle, const Job& job) const override {
    const Reservation& reservation = job.persisted.reservation;
    const bool has_evicted = !reservation.victims.empty() && reservation.notices.empty();
    if (!has_evicted && !SetsApart(job)) return;
    EvictionRecord record = EvictionRecord::Of(job);
    const absl::Time now = handle.view().now;
    const bool has_nodes = job.count(TaskState::kPipelined) + job.count(TaskState::kBinding) > 0;
    if (has_evicted) {
      record = {.pause = {.failures = record.pause.failures}};
    } else if (BacksOffFromBinding(job, now)) {
      const auto& storage = handle.view().cluster.Store<Storage>();
      if (WaitedForClaims(storage, job)) {
        record.claims = DigestOfUnboundClaims(storage, job);
      } else if (!record.stopped()) {
        record.pause.Extend(now, kFirstEvictionPause, absl::InfiniteDuration());
      }
    } else if (!has_nodes && (!record.stopped() || IsBoundOrFinished(job))) {
      return handle.SetState(job, kUnusedEvictions, "");
    }
    handle.SetState(job, kUnusedEvictions, record.Encode());
  }

  bool SetsApart(const Job& job) const override { return !kUnusedEvictions.Of(job).empty(); }

 private:
  static bool IsBoundOrFinished(const Job& job) {
    return job.finished() ||
           (job.count(TaskState::kBound) > 0 && job.count(TaskState::kWaiting) == 0 && job.Missing() == 0);
  }
};

BASALT_REGISTER_BUILT_IN_PLUGIN("unused-evictions", UnusedEvictions);

}  // namespace
}  // namespace basalt
