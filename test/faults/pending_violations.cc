#include "test/faults/pending_violations.h"

namespace basalt::faults {

void PendingViolations::Add(std::string rule, const StoreView& store_view, const StoreView::Test& counted) {
  PendingViolation& violation = open_.emplace_back(std::move(rule), timeline_.elapsed());
  for (const auto& [key, pod] : store_view.store().All(kube::kPods)) {
    if (UsesResources(pod->pod) && counted(*pod)) violation.pods.insert(pod->id.uid);
  }
}

void PendingViolations::RecordVictim(const std::string& uid) {
  Judge();
  std::erase_if(open_, [&uid](const PendingViolation& each) { return each.pods.contains(uid); });
}

void PendingViolations::Judge() const {
  if (!open_.empty() && timeline_.elapsed() > open_.front().since + absl::Seconds(35))
    throw Violation("at ", absl::FormatDuration(open_.front().since), ", ", open_.front().rule);
}

}  // namespace basalt::faults
