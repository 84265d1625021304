#pragma once

#include <compare>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/model/labels.h"

namespace basalt {

// Which roles of a job want to share a node and which do not, from its PodGroup's annotations.
//
// `ps,worker;chief` is two sets. A set of one relates the role to itself, and a larger one relates each pair
// of different roles in it.
class RoleRelations {
 public:
  static bool AreDeclared(const Labels& annotations);
  // The error names the annotation in which a role is repeated.
  static absl::StatusOr<RoleRelations> Parse(const Labels& annotations);

  // Every role that an annotation names.
  std::vector<Symbol> Roles() const;
  bool IsInASet(const Symbol& role) const { return Urgency(role) > 0; }

  bool Attract(const Symbol& a, const Symbol& b) const { return Relate(affinity_, a, b); }
  bool Repel(const Symbol& a, const Symbol& b) const { return Relate(anti_affinity_, a, b); }

  // Less is placed first: by the declared order, then the role that is harder to please.
  std::weak_ordering Compare(const Symbol& a, const Symbol& b) const;

 private:
  using Set = std::vector<Symbol>;

  static bool Relate(const std::vector<Set>& sets, const Symbol& a, const Symbol& b);
  int Urgency(const Symbol& role) const;

  std::vector<Set> affinity_;
  std::vector<Set> anti_affinity_;
  Set order_;
};

}  // namespace basalt
