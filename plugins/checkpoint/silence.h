#pragma once

#include <optional>

#include "scheduler/session/conf/arguments.h"
#include "scheduler/session/hooks.h"

namespace basalt {

// How much work a job that reports no checkpoints is taken to lose. Costing it from its start spares it more
// the longer it runs, so the jobs that do report bear the evictions; the other two rules lessen that.
class SilenceRule {
 public:
  explicit SilenceRule(Arguments& arguments);

  absl::Duration LostSince(const SessionView& session, absl::Time start) const;

 private:
  enum class Kind : uint8_t { kStart, kMedianStart, kDiscount };

  // The running jobs, as a session first asks about them.
  struct RunningJobs {
    absl::Time median_reporter_start = absl::InfinitePast();
    double reporting_share = 0;
  };

  const RunningJobs& CountRunning(const SessionView& session) const;

  Kind kind_ = Kind::kStart;
  mutable std::optional<uint64_t> counted_in_;
  mutable RunningJobs running_;
};

}  // namespace basalt
