#include "plugins/constraints/term_counter.h"

#include <algorithm>

#include "plugins/constraints/pod_query.h"

namespace basalt {

void TermCounter::CountTerm(const Task& carrier, const PodTerm& term, int64_t weight, int sign) {
  if (!term.selector) return;
  const auto [entry, is_new] = terms_.try_emplace(term);
  TermOwners& owners = entry->second;
  if (is_new) {
    owners = {.term = &entry->first, .weights = std::make_shared<DomainCounts>(term.topology_key)};
    terms_by_label_.Add(*term.selector, &owners);
  }
  owners.weights->Add(carrier, weight * sign);
  owners.count += sign;
  if (owners.count == 0) {
    terms_by_label_.Remove(*term.selector, &owners);
    terms_.erase(entry);
  }
}

std::vector<std::shared_ptr<const DomainCounts>> TermCounter::Selecting(const PodInfo& pod,
                                                                        const Cluster& cluster) const {
  // Where each job shuns all others, a pod is selected by as many terms as there are jobs. Merging them keeps
  // the test of a node at one look-up for each key.
  std::vector<std::shared_ptr<DomainCounts>> sums;
  terms_by_label_.ForEachCandidate(pod.labels, [&](const TermOwners& owners) {
    if (!Selects(*owners.term, pod, cluster)) return;
    const auto sum = std::ranges::find(sums, owners.term->topology_key, &DomainCounts::topology_key);
    if (sum == sums.end()) {
      sums.push_back(owners.weights);
      return;
    }
    const bool is_borrowed = sum->use_count() > 1;
    if (is_borrowed) *sum = std::make_shared<DomainCounts>(**sum);
    (*sum)->Add(*owners.weights);
  });
  return {sums.begin(), sums.end()};
}

}  // namespace basalt
