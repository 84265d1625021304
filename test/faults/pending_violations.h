#pragma once

#include <set>
#include <string>
#include <vector>

#include "test/faults/store_view.h"

namespace basalt::faults {

// Binds that break a rule unless some pod is on its way out. A plan's writes land in any order, so the store
// may show that only a moment later.
class PendingViolations {
 public:
  explicit PendingViolations(const Timeline& timeline) : timeline_(timeline) {}

  // The rule is broken unless one of the pods that pass `counted` soon turns out to be a victim.
  void Add(std::string rule, const StoreView& store_view, const StoreView::Test& counted);
  void RecordVictim(const std::string& uid);
  // Throws if one has stood for longer than a plan's writes are tried.
  void Judge() const;

 private:
  struct PendingViolation {
    std::string rule;
    absl::Duration since;
    std::set<std::string> pods;  // By UID.
  };

  const Timeline& timeline_;
  std::vector<PendingViolation> open_;  // The oldest first.
};

}  // namespace basalt::faults
