#include "actions/victims/selection.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"

namespace basalt {
namespace {

class VictimSelector {
 public:
  VictimSelector(Session& session, const VictimPolicy& policy, const Preemptor& preemptor,
                 absl::FunctionRef<Refusal()> check)
      : session_(session), policy_(policy), preemptor_(preemptor), check_(check) {}

  // Victims use up disruption budgets as they are taken, which the proposal cannot foresee. So every way is
  // tried within the budgets first.
  std::optional<ChosenBundles> Select(const std::vector<Bundle>& bundles, const Proposal& proposal,
                                      const Resources& shortfall) {
    if (auto selection = Follow(proposal, shortfall)) return selection;
    if (auto selection = EvictOneByOne(bundles, shortfall, /*only_helpful=*/true)) return selection;
    if (auto selection = EvictOneByOne(bundles, shortfall, /*only_helpful=*/false)) return selection;
    if (may_violate_ || !refused_violation_) return std::nullopt;
    may_violate_ = true;
    return Select(bundles, proposal, shortfall);
  }

 private:
  std::optional<ChosenBundles> Follow(const Proposal& proposal, Resources shortfall) {
    Transaction transaction(session_);
    ChosenBundles selection;
    for (const Bundle* bundle : proposal.bundles) {
      std::optional<ChosenBundle> chosen = Take(*bundle, shortfall);
      if (!chosen) return std::nullopt;
      shortfall = shortfall.Excess(bundle->frees);
      selection.push_back(*std::move(chosen));
    }
    if (check_()) return std::nullopt;
    transaction.Commit();
    return selection;
  }

  // For when arithmetic is not the whole story: a host port, an anti-affinity, a plugin that changes its
  // mind. Being choosy keeps a gang's elastic pods for the tasks that are seen to be in the way.
  std::optional<ChosenBundles> EvictOneByOne(const std::vector<Bundle>& bundles, Resources shortfall,
                                             bool only_helpful) {
    Transaction transaction(session_);
    ChosenBundles selection;
    Refusal refusal = check_();
    for (auto bundle = bundles.begin(); refusal && bundle != bundles.end(); ++bundle) {
      Transaction step(session_);
      std::optional<ChosenBundle> chosen = Take(*bundle, shortfall);
      if (!chosen) continue;
      const Refusal after = check_();
      // The preemptor may have an affinity to this very bundle.
      if (after && !after.eviction_helps) continue;
      if (only_helpful && after == refusal && !Relieves(bundle->frees, shortfall)) continue;
      step.Commit();
      refusal = after;
      shortfall = shortfall.Excess(bundle->frees);
      selection.push_back(*std::move(chosen));
    }
    if (refusal) return std::nullopt;
    transaction.Commit();
    Reprieve(session_, selection, [this](const ChosenBundle& /*chosen*/) { return !check_(); });
    return selection;
  }

  // On failure some moves stay.
  std::optional<ChosenBundle> Take(const Bundle& bundle, const Resources& shortfall) {
    Job& job = bundle.victim_job->job();
    const Task* single = bundle.whole() ? nullptr : bundle.single->task;
    if (single != nullptr && !single->assigned()) return std::nullopt;
    if (!policy_.MayTakeFor(preemptor_, job, single, FreedFor(bundle, shortfall))) return std::nullopt;
    ChosenBundle chosen{.job = &job, .whole = bundle.whole()};
    const Resources allocated = job.allocated.total();
    const bool elastic = single != nullptr && job.CanSpare(*single);
    const std::vector<Task*> part =
        bundle.whole() ? std::vector<Task*>() : EvictedTogether(*bundle.single->task);
    for (Task* task : bundle.whole() ? job.tasks : part) {
      if (!task->assigned()) continue;
      if (!MayGo(*task, bundle.whole(), elastic)) return std::nullopt;
      if (session_.framework().DisruptionsAllowed(*task) == 0) {
        refused_violation_ = !may_violate_;
        if (refused_violation_) return std::nullopt;
        ++chosen.cost.violations;
      }
      chosen.cost += VictimCost::Of(policy_.rules(), *task);
      chosen.assignments.push_back(Assignment::Of(*task));
      session_.Evict(*task);
    }
    if (chosen.assignments.empty()) return std::nullopt;
    chosen.cost.breaks_gang |= bundle.whole() && chosen.cost.victims > 0;
    if (part.size() > 1 && elastic) chosen.cost.breaks_gang = false;  // Its last members looked needed.
    chosen.quoted = bundle.whole() ? bundle.victim_job->Amortised(allocated, chosen.cost) : chosen.cost;
    return chosen;
  }

  // The part of what the bundle frees that the preemptor lacks. Derived resources are counted too generously
  // to show every lack, so then it may be any of them.
  Resources FreedFor(const Bundle& bundle, const Resources& shortfall) const {
    Resources freed = bundle.frees.Min(shortfall);
    if (!freed.empty() || !session_.cluster().AnyRuleConcerns(preemptor_.task.pod)) return freed;
    bundle.frees.ForEach(
        [&freed](const ResourceName& name, Amount amount) { freed.Set(name, IsDevice(name) ? amount : 0); });
    return freed;
  }

  // Asked again, because earlier victims can change the answers.
  bool MayGo(const Task& task, bool with_whole_job, bool elastic) const {
    const EvictionRules& rules = policy_.rules();
    const Eligibility eligibility = policy_.MayTake(preemptor_, task);
    if (eligibility == Eligibility::kNo || !policy_.MayEvict(preemptor_.job, task).allowed()) return false;
    if (eligibility == Eligibility::kYes && (with_whole_job || !rules.KeepsGangs())) return true;
    return elastic;
  }

  Session& session_;
  const VictimPolicy& policy_;
  const Preemptor& preemptor_;
  absl::FunctionRef<Refusal()> check_;
  bool may_violate_ = false;
  bool refused_violation_ = false;
};

}  // namespace

VictimCost CostOf(const ChosenBundles& selection, VictimCost ChosenBundle::* which) {
  VictimCost cost;
  for (const ChosenBundle& chosen : selection) cost += chosen.*which;
  return cost;
}

std::optional<ChosenBundles> EvictUntil(Session& session, const VictimPolicy& policy,
                                        const Preemptor& preemptor,
                                        absl::Span<const Candidate* const> candidates,
                                        const Resources& shortfall, absl::FunctionRef<Refusal()> check) {
  const std::vector<Bundle> bundles = ListBundles(session.framework(), candidates);
  const std::optional<Proposal> proposal = Propose(bundles, shortfall);
  if (!proposal) return std::nullopt;
  return VictimSelector(session, policy, preemptor, check).Select(bundles, *proposal, shortfall);
}

void Reprieve(Session& session, ChosenBundles& selection,
              absl::FunctionRef<bool(const ChosenBundle&)> acceptable) {
  // A whole is put back before its job's singles, which cannot return to a gang that is gone.
  absl::flat_hash_set<const Job*> gone;
  const auto stays_taken = [&](const ChosenBundle& chosen) {
    if (gone.contains(chosen.job)) return true;
    Transaction transaction(session);
    for (const Assignment& assignment : chosen.assignments) session.Restore(assignment);
    if (acceptable(chosen)) {
      transaction.Commit();
      return false;
    }
    if (chosen.whole) gone.insert(chosen.job);
    return true;
  };
  absl::flat_hash_set<const Job*> violating;
  for (const ChosenBundle& chosen : selection) {
    if (chosen.cost.violations > 0) violating.insert(chosen.job);
  }
  const auto urgency = [&violating](const ChosenBundle& chosen) {
    return std::tuple(violating.contains(chosen.job), chosen.cost.priority, chosen.whole);
  };
  std::ranges::stable_sort(selection, [&](const ChosenBundle& a, const ChosenBundle& b) {
    return urgency(a) != urgency(b) ? urgency(a) > urgency(b) : b.cost < a.cost;
  });
  ChosenBundles kept;
  for (ChosenBundle& chosen : selection) {
    if (stays_taken(chosen)) kept.push_back(std::move(chosen));
  }
  selection = std::move(kept);
}

}  // namespace basalt
