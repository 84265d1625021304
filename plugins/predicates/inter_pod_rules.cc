#include "plugins/predicates/inter_pod_rules.h"

#include <algorithm>

namespace basalt {

void InterPodRules::AddAffinity(PodCounter& pods) {
  const std::vector<PodTerm>& terms = pod_.shape->affinity.required;
  // Only a pod that all the terms select satisfies any of them.
  PodCount anywhere;
  for (const PodTerm& term : terms) {
    affinity_.push_back(pods.Count(cluster_, {.terms = terms, .topology_key = term.topology_key}));
    anywhere += affinity_.back()->total();
  }
  affinity_at_ = horizon_;
  if (terms.empty() || anywhere.Present(horizon_) > 0 || !AllSelect(terms, pod_, cluster_)) return;

  // The first of a group that wants its own kind may go anywhere, or the group could never start. But if
  // others of it are pipelined, they have chosen the domain already.
  is_first_ = anywhere.pipelined == 0;
  affinity_at_ = Horizon::kSoon;
}

void InterPodRules::AddAntiAffinity(PodCounter& pods, const TermCounter& existing_anti_affinity) {
  for (const PodTerm& term : pod_.shape->anti_affinity.required) {
    Counts counts = pods.Count(cluster_, PodQuery::Of(term));
    if (counts->total().InTheWay(horizon_) > 0) anti_affinity_.push_back(std::move(counts));
  }
  existing_anti_affinity_ = existing_anti_affinity.Selecting(pod_, cluster_);
}

void InterPodRules::AddSpread(PodCounter& pods) {
  for (const Spread& spread : pod_.shape->spread) {
    if (!spread.required) continue;
    const PodQuery query = PodQuery::Of(spread, pod_);
    const int itself = spread.selector && spread.selector->Matches(pod_.labels) ? 1 : 0;
    const int64_t fewest = pods.Fewest(cluster_, query, spread.min_domains);
    spread_.push_back({.counts = pods.Count(cluster_, query), .most = fewest + spread.max_skew - itself});
  }
}

Refusal InterPodRules::Check(const Node& node) const {
  if (!MatchesAffinity(node)) return Refusal::Regardless("node(s) didn't match pod affinity rules");
  if (MeetsAny(anti_affinity_, node))
    return Refusal::WhileOccupied("node(s) didn't match pod anti-affinity rules");
  if (MeetsAny(existing_anti_affinity_, node)) {
    return Refusal::WhileOccupied("node(s) didn't satisfy existing pods anti-affinity rules");
  }
  for (const auto& [counts, most] : spread_) {
    if (!counts->Covers(node)) {
      return Refusal::Regardless(
          "node(s) didn't match pod topology spread constraints (missing required label)");
    }
    if (counts->Around(node).Lasting() > most) {
      return Refusal::WhileOccupied("node(s) didn't match pod topology spread constraints");
    }
  }
  return {};
}

bool InterPodRules::MatchesAffinity(const Node& node) const {
  return std::ranges::all_of(affinity_, [&](const Counts& counts) {
    return is_first_ ? counts->Covers(node) : counts->Around(node).Present(affinity_at_) > 0;
  });
}

bool InterPodRules::MeetsAny(const std::vector<Counts>& others, const Node& node) const {
  return std::ranges::any_of(
      others, [&](const Counts& counts) { return counts->Around(node).InTheWay(horizon_) > 0; });
}

}  // namespace basalt
