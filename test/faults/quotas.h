#pragma once

#include <map>
#include <set>
#include <string>

#include "test/faults/safety.h"

namespace basalt::faults {

// Judges Basalt's writes against capabilities, guarantees and the quota that jobs are promised. It counts
// CPUs.
//
// Binds land in any order and watches are late, so it counts against a bind only what Basalt must have known.
class QuotaChecker {
 public:
  QuotaChecker(const Timeline& timeline, const Network& network, const StoreView& store_view,
               const Safety& safety, PendingViolations& pending_violations);

 private:
  void OnChange(const Change& change);
  void JudgeGuarantees(const Stored& pod) const;
  void JudgePromises(const Stored& pod) const;
  void JudgeAdmission(const Change& change) const;
  // Uses resources, and is not about to release them.
  bool Stays(const Stored& pod) const;
  bool WasBoundBefore(const Stored& pod, const Stored& created) const;

  const Timeline& timeline_;
  const Network& network_;
  const StoreView& store_view_;
  const Safety& safety_;
  PendingViolations& pending_violations_;
  std::map<std::string, absl::Duration> created_at_;  // By UID.
  std::map<std::string, absl::Duration> bound_at_;    // By UID.
  std::set<std::string> evicted_;                     // Gangs whose quota another job has rightly taken.
  // Gangs that have got a pod since all of theirs had last ended. Their PodGroups may still say Completed.
  std::set<std::string> unfinished_;
  bool had_sla_ = false;  // An overdue job comes before promised quota.
};

}  // namespace basalt::faults
