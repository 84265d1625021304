// Its verdicts must agree with those of actions/victims/pool.cc.
#include <algorithm>
#include <map>

#include "scheduler/explain/findings.h"
#include "scheduler/explain/messages.h"
#include "scheduler/explain/status/reasons.h"
#include "scheduler/session/nodes/filter_results.h"

namespace basalt::api {
namespace {

constexpr size_t kMostProtections = 20;

// Why the pods that stand in a job's way may not be evicted, by the rules that the victim search asks.
class Protections {
 public:
  Protections(const Session& session, const Job& job, const Task& task)
      : session_(session), job_(job), needs_(NextNeeds(job)), claim_{job, task, needs_} {}

  void Consider(const Task& victim) {
    if (victim.job == nullptr || victim.job == &job_ || !victim.job->group || !victim.assigned()) return;
    const Verdict verdict = Judge(victim);
    if (verdict.allowed()) return;
    Entry& entry = entries_[{victim.job->key, verdict.reason}];
    ++entry.pods;
    entry.until = std::min(entry.until, verdict.until);
  }

  void Report(const Call& call, v1::Explanation& explanation) const {
    std::vector<std::pair<Key, Entry>> sorted(entries_.begin(), entries_.end());
    std::ranges::stable_sort(
        sorted, {}, [](const auto& each) { return std::pair(each.second.until, -each.second.pods); });
    for (size_t i = 0; i < sorted.size(); ++i) {
      const auto& [key, entry] = sorted[i];
      if (i >= kMostProtections) {
        explanation.set_other_protected_pods(explanation.other_protected_pods() + entry.pods);
        continue;
      }
      v1::Explanation::Protection& protection = *explanation.add_protections();
      if (call.may_see(key.first.ns)) *protection.mutable_job() = ToMessage(key.first);
      protection.set_pods(entry.pods);
      protection.set_reason(std::string(key.second));
      if (entry.until != kNever) *protection.mutable_until() = ToMessage(CeilToSecond(entry.until));
    }
  }

 private:
  using Key = std::pair<JobKey, absl::string_view>;
  struct Entry {
    int32_t pods = 0;
    absl::Time until = kNever;
  };

  Verdict Judge(const Task& victim) const {
    const Job& rival = *victim.job;
    const Framework& rules = session_.framework();
    const bool own_queue = rival.queue == job_.queue;
    Eligibility eligibility = Eligibility::kYes;
    if (own_queue) {
      if (!session_.profile().Preempts())
        return Verdict::Deny("in the same queue, and the conf has no preempt action");
      if (rival.priority > job_.priority) return Verdict::Deny("of a higher priority");
      eligibility = rules.MayPreempt(claim_, victim);
      if (eligibility == Eligibility::kNo)
        return Verdict::Deny(rival.priority == job_.priority ? "of the same priority" : "not eligible");
    } else if (const Verdict reclaim = JudgeLoan(*rival.queue); !reclaim.allowed()) {
      return reclaim;
    }
    const EvictionRules vetoes =
        rules.ForEviction(own_queue ? EvictionCause::kPreempt : EvictionCause::kReclaim);
    if (const Verdict verdict = vetoes.MayEvict(job_, victim); !verdict.allowed()) return verdict;
    if (rival.CanSpare(victim)) return Verdict::Allow();
    if (eligibility == Eligibility::kElasticOnly && rival.priority == job_.priority)
      return Verdict::Deny("of the same priority");
    const bool stays = eligibility == Eligibility::kElasticOnly ||
                       (vetoes.KeepsGangs() && (!vetoes.MayGoWhole(rival) || AnyVetoed(vetoes, rival)));
    return stays ? Verdict::Deny("needed by a gang that may not go whole") : Verdict::Allow();
  }

  Verdict JudgeLoan(const Queue& borrower) const {
    if (!session_.profile().Reclaims() || session_.profile().hooks().reclaim_rules.empty())
      return Verdict::Deny("in another queue, and the conf does not reclaim");
    if (!borrower.info.reclaimable) return Verdict::Deny("in a queue that is not reclaimable");
    const Resources nothing;
    if (!session_.framework().MayReclaim(
            {*job_.queue, nothing, borrower, nothing, job_.waiting.total(), true}))
      return Verdict::Deny("within their queue's share");
    if (session_.framework().CheckQuota(*job_.queue, needs_, QuotaLevel::kDeserved, Horizon::kSoon))
      return Verdict::Deny("in another queue, and this job would exceed its own queue's share");
    return Verdict::Allow();
  }

  bool AnyVetoed(const EvictionRules& vetoes, const Job& rival) const {
    const auto [known, is_new] = any_vetoed_.try_emplace(&rival);
    if (is_new) {
      known->second = std::ranges::any_of(rival.tasks, [&](const Task* task) {
        return task->assigned() && !vetoes.MayEvict(job_, *task).allowed();
      });
    }
    return known->second;
  }

  const Session& session_;
  const Job& job_;
  const Resources needs_;
  const Preemptor claim_;
  std::map<Key, Entry> entries_;
  mutable absl::flat_hash_map<const Job*, bool> any_vetoed_;
};

}  // namespace

void FindProtections(const Call& call, const Session& session, const Job& job,
                     const std::vector<const Task*>& misfits, v1::Explanation& explanation) {
  const auto waiting = std::ranges::find(job.tasks, TaskState::kWaiting, &Task::state);
  if (waiting == job.tasks.end()) return;
  Protections protections(session, job, misfits.empty() ? **waiting : *misfits.front());
  const bool for_quota = job.pending.cause == PendingReason::Cause::kQueueLimit;
  for (const auto& node : session.cluster().nodes()) {
    const auto could_use = [&](const Task* task) {
      const Refusal refusal = FilterNode(session.profile().hooks(), task->shape(), *node, Horizon::kNow);
      return task->shape().unsupported.empty() && (!refusal || refusal.eviction_helps);
    };
    if (!node->present || (!for_quota && std::ranges::none_of(misfits, could_use))) continue;
    for (const Task* task : node->tasks) {
      if (!for_quota || (task->job != nullptr && task->job->queue == job.queue)) protections.Consider(*task);
    }
  }
  protections.Report(call, explanation);
}

}  // namespace basalt::api
