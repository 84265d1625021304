#include "plugins/task_topology/relations.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"

namespace basalt {
namespace {

struct Keys {
  Symbol affinity{"volcano.sh/task-topology-affinity"};
  Symbol anti_affinity{"volcano.sh/task-topology-anti-affinity"};
  Symbol order{"volcano.sh/task-topology-task-order"};
};

const Keys& AnnotationKeys() {
  static const Keys kKeys;
  return kKeys;
}

bool Has(const std::vector<Symbol>& set, const Symbol& role) {
  return std::ranges::find(set, role) != set.end();
}

absl::Status ParseSet(const Symbol& key, absl::string_view text, std::vector<Symbol>& set) {
  for (const absl::string_view name : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    Symbol role(absl::StripAsciiWhitespace(name));
    if (Has(set, role)) {
      return absl::InvalidArgumentError(absl::StrCat(key.view(), " repeats the task ", Quote(role.view())));
    }
    set.push_back(std::move(role));
  }
  return absl::OkStatus();
}

absl::Status ParseSets(const Labels& annotations, const Symbol& key, std::vector<std::vector<Symbol>>& sets) {
  const Symbol* text = annotations.Find(key);
  if (text == nullptr) return absl::OkStatus();
  for (const absl::string_view set : absl::StrSplit(text->view(), ';')) {
    BASALT_RETURN_IF_ERROR(ParseSet(key, set, sets.emplace_back()));
  }
  return absl::OkStatus();
}

}  // namespace

bool RoleRelations::AreDeclared(const Labels& annotations) {
  // An order alone has no effect: it ranks only the roles that are in a set.
  const Keys& keys = AnnotationKeys();
  return annotations.Find(keys.affinity) != nullptr || annotations.Find(keys.anti_affinity) != nullptr;
}

absl::StatusOr<RoleRelations> RoleRelations::Parse(const Labels& annotations) {
  const Keys& keys = AnnotationKeys();
  RoleRelations relations;
  BASALT_RETURN_IF_ERROR(ParseSets(annotations, keys.affinity, relations.affinity_));
  BASALT_RETURN_IF_ERROR(ParseSets(annotations, keys.anti_affinity, relations.anti_affinity_));
  if (const Symbol* order = annotations.Find(keys.order)) {
    BASALT_RETURN_IF_ERROR(ParseSet(keys.order, order->view(), relations.order_));
  }
  return relations;
}

std::vector<Symbol> RoleRelations::Roles() const {
  std::vector<Symbol> roles = order_;
  for (const std::vector<Set>* sets : {&affinity_, &anti_affinity_}) {
    for (const Set& set : *sets) roles.insert(roles.end(), set.begin(), set.end());
  }
  return roles;
}

std::weak_ordering RoleRelations::Compare(const Symbol& a, const Symbol& b) const {
  if (a == b) return std::weak_ordering::equivalent;
  const auto declared = std::ranges::find(order_, a) <=> std::ranges::find(order_, b);
  return std::is_neq(declared) ? declared : Urgency(b) <=> Urgency(a);
}

bool RoleRelations::Relate(const std::vector<Set>& sets, const Symbol& a, const Symbol& b) {
  return std::ranges::any_of(
      sets, [&](const Set& set) { return (a == b) == (set.size() == 1) && Has(set, a) && Has(set, b); });
}

int RoleRelations::Urgency(const Symbol& role) const {
  const auto with_others = [&](const Set& set) { return set.size() > 1 && Has(set, role); };
  if (Repel(role, role)) return 4;
  if (std::ranges::any_of(affinity_, with_others)) return 3;
  if (Attract(role, role)) return 2;
  return std::ranges::any_of(anti_affinity_, with_others) ? 1 : 0;
}

}  // namespace basalt
