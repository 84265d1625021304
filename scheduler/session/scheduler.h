#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "scheduler/model/cluster.h"
#include "scheduler/session/conf/profile.h"
#include "scheduler/session/eviction_rate_limiter.h"
#include "scheduler/session/plan.h"
#include "scheduler/session/tuning.h"

namespace basalt {

class NodeChooser;

struct SchedulerOptions {
  // Victims in any minute. A larger set that must go together goes after a minute with none. 0 turns
  // evictions off.
  int max_evictions_per_minute = 600;
  Tuning tuning;
};

// Runs sessions on a cluster, on the thread that owns it. It sees neither the API server nor a clock.
//
// Run one after each batch of changes to the cache, and at the last plan's `wake_at`; one with nothing to
// do costs next to nothing. A job's stored state is taken over in the first session that sees it, so a
// standby keeps its cache warm and simply runs none.
class Scheduler {
 public:
  Scheduler(Cluster& cluster, SchedulerOptions options);  // The cluster must outlive it.
  ~Scheduler();

  // Takes effect in the next session, which looks at every job again.
  void SetProfile(std::unique_ptr<Profile> profile);
  bool has_profile() const { return profile_ != nullptr; }
  const Profile& profile() const { return *profile_; }

  // For a scheduler that carries on from another, on a copy of its cluster.
  const EvictionRateLimiter& rate_limiter() const { return rate_limiter_; }
  void set_rate_limiter(EvictionRateLimiter rate_limiter) { rate_limiter_ = std::move(rate_limiter); }

  // Needs a profile. The cluster then stands as if the plan were carried out.
  // `on_step` hears of the end of the opening, as "", and then of each action's, so that they can be timed.
  Plan RunSession(
      absl::Time now, absl::FunctionRef<void(absl::string_view)> on_step = [](absl::string_view) {});

  // What plugins want to ask of other programs, after a session. Each question needs exactly one answer, if
  // only a failure, and that is a change like any other.
  std::vector<Question> TakeQuestions(absl::Time now);
  void OnAnswer(const Question& question, const Answer& answer, absl::Time now);

 private:
  Cluster& cluster_;
  std::unique_ptr<Profile> profile_;
  std::unique_ptr<NodeChooser> chooser_;
  EvictionRateLimiter rate_limiter_;

  const Tuning tuning_;
  uint64_t sessions_ = 0;
};

}  // namespace basalt
