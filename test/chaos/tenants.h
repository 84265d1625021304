#pragma once

#include <random>
#include <set>
#include <string>

#include "test/chaos/checker.h"
#include "test/harness/harness.h"

namespace basalt::chaos {

// Keeps the cluster oversubscribed with short Jobs of every kind, and a CronJob.
class Tenants {
 public:
  Tenants(harness::Harness& harness, const Checker& checker, std::mt19937& random);

  // Submits a Job if there are few. It bears with an outage.
  void Churn();
  void SuspendCronJob();
  // A gang that nothing may evict. It runs for a second, unless it `stays`.
  void SubmitGang(const std::string& name, int pods, bool stays = false);

  int submitted() const { return submitted_; }

 private:
  bool OneIn(int odds) { return Between(1, odds) == 1; }
  int Between(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  Json DrawSpec();

  harness::Harness& harness_;
  const Checker& checker_;
  std::mt19937& random_;
  int submitted_ = 0;
};

}  // namespace basalt::chaos
