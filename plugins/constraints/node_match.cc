#include "plugins/constraints/node_match.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace basalt {
namespace {

// Kubernetes compares only plain decimals here: no plus sign and no leading zero.
std::optional<int64_t> ParseDecimal(const Symbol& text) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(text.view(), &number) || absl::StrCat(number) != text.view()) return std::nullopt;
  return number;
}

bool Covers(const Toleration& toleration, const Taint& taint) {
  if (toleration.effect != TaintEffect::kAny && toleration.effect != taint.effect) return false;
  if (!toleration.key.empty() && toleration.key != taint.key) return false;
  if (toleration.op == Toleration::Operator::kExists) return true;
  if (toleration.op == Toleration::Operator::kEqual) return toleration.value == taint.value;

  const std::optional<int64_t> actual = ParseDecimal(taint.value);
  const std::optional<int64_t> bound = ParseDecimal(toleration.value);
  if (!actual || !bound) return false;
  return toleration.op == Toleration::Operator::kGt ? *actual > *bound : *actual < *bound;
}

}  // namespace

bool Tolerates(const std::vector<Toleration>& tolerations, const Taint& taint) {
  return std::ranges::any_of(tolerations, [&](const Toleration& one) { return Covers(one, taint); });
}

bool ToleratesHardTaints(const std::vector<Toleration>& tolerations, const NodeInfo& node) {
  return std::ranges::all_of(node.taints, [&](const Taint& taint) {
    return taint.effect == TaintEffect::kPreferNoSchedule || Tolerates(tolerations, taint);
  });
}

bool MatchesNodeTerm(const NodeTerm& term, const NodeInfo& node) {
  if (term.labels.requirements.empty() && term.fields.requirements.empty()) return false;
  return term.labels.Matches(node.labels) &&
         std::ranges::all_of(term.fields.requirements,
                             [&](const Requirement& field) { return field.Admits(&node.name); });
}

bool MatchesRequiredNodes(const Selector& selector, const std::optional<std::vector<NodeTerm>>& terms,
                          const NodeInfo& node) {
  if (!selector.Matches(node.labels)) return false;
  return !terms ||
         std::ranges::any_of(*terms, [&](const NodeTerm& term) { return MatchesNodeTerm(term, node); });
}

}  // namespace basalt
