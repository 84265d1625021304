#include "test/faults/suspicions.h"

namespace basalt::faults {

void Suspicions::Add(std::string rule, const Ledger& ledger, const Ledger::Test& counted) {
  Suspicion& suspicion = open_.emplace_back(std::move(rule), timeline_.elapsed());
  for (const auto& [key, pod] : ledger.store().All(kube::kPods)) {
    if (TakesRoom(pod->pod) && counted(*pod)) suspicion.pods.insert(pod->id.uid);
  }
}

void Suspicions::NoteVictim(const std::string& uid) {
  Judge();
  std::erase_if(open_, [&uid](const Suspicion& each) { return each.pods.contains(uid); });
}

void Suspicions::Judge() const {
  if (!open_.empty() && timeline_.elapsed() > open_.front().since + absl::Seconds(35))
    throw Violation("at ", absl::FormatDuration(open_.front().since), ", ", open_.front().rule);
}

}  // namespace basalt::faults
