#include "plugins/constraints/pod_query.h"

#include <algorithm>

#include "plugins/constraints/node_match.h"

namespace basalt {

bool Selects(const PodTerm& term, const PodInfo& pod, const Cluster& cluster) {
  if (!term.selector || !term.selector->Matches(pod.labels)) return false;
  return std::ranges::find(term.namespaces, pod.ns) != term.namespaces.end() ||
         (term.namespace_selector && term.namespace_selector->Matches(cluster.NamespaceLabels(pod.ns)));
}

bool AllSelect(const std::vector<PodTerm>& terms, const PodInfo& pod, const Cluster& cluster) {
  return std::ranges::all_of(terms, [&](const PodTerm& term) { return Selects(term, pod, cluster); });
}

bool NodeScope::Contains(const NodeInfo& node) const {
  const auto has_label = [&](const Symbol& key) { return node.labels.Find(key) != nullptr; };
  return std::ranges::all_of(label_keys, has_label) &&
         MatchesRequiredNodes(node_selector, required_nodes, node) &&
         (!tolerations || ToleratesHardTaints(*tolerations, node));
}

PodQuery PodQuery::Of(const Spread& spread, const PodInfo& pod) {
  const Shape& shape = *pod.shape;
  NodeScope scope;
  for (const Spread& sibling : shape.spread) {
    if (sibling.required == spread.required) scope.label_keys.push_back(sibling.topology_key);
  }
  if (spread.honor_node_affinity) {
    scope.node_selector = shape.node_selector;
    scope.required_nodes = shape.required_nodes;
  }
  if (spread.honor_taints) scope.tolerations = shape.tolerations;

  PodTerm term = {.namespaces = {pod.ns}};
  // Unlike anywhere else in Kubernetes, an empty selector counts no pod here.
  if (spread.selector && !spread.selector->requirements.empty()) term.selector = spread.selector;
  return {.terms = {std::move(term)}, .topology_key = spread.topology_key, .scope = std::move(scope)};
}

}  // namespace basalt
