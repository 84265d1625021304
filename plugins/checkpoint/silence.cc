#include "plugins/checkpoint/silence.h"

#include <algorithm>
#include <vector>

#include "plugins/checkpoint/protocol.h"

namespace basalt {
namespace {

// The first minute counts in full, so that a fresh checkpoint still beats a start.
constexpr absl::Duration kUndiscounted = absl::Minutes(1);
// Keeps old silent jobs dearer than young ones when nobody reports.
constexpr double kLeastWeight = 0.05;

absl::Time StartOf(const Job& job) {
  absl::Time start = kNever;
  for (const Task* task : job.tasks) {
    if (task->node != nullptr) start = std::min(start, task->first_ran());
  }
  return start;
}

}  // namespace

SilenceRule::SilenceRule(Arguments& arguments)
    : kind_(static_cast<Kind>(
          arguments.Choice("checkpoint.silentJobs", {"start", "median-start", "discount"}))) {}

absl::Duration SilenceRule::LostSince(const SessionView& session, absl::Time start) const {
  if (kind_ == Kind::kMedianStart) start = std::max(start, CountRunning(session).median_reporter_start);
  const absl::Duration lost = session.now - start;
  if (kind_ != Kind::kDiscount || lost <= kUndiscounted) return lost;
  // Where nearly all jobs report, a silent one is most likely just young. Where half do, it counts a quarter.
  const double share = CountRunning(session).reporting_share;
  return kUndiscounted + (lost - kUndiscounted) * std::max(kLeastWeight, share * share);
}

const SilenceRule::RunningJobs& SilenceRule::CountRunning(const SessionView& session) const {
  if (std::exchange(counted_in_, session.serial) == session.serial) return running_;
  int running = 0;
  int reporting = 0;
  std::vector<absl::Time> starts;
  for (const auto& [name, queue] : session.cluster.queues()) {
    for (const auto& [priority, bucket] : queue->buckets) {
      for (const Job* job : bucket.assigned) {
        if (job->count(TaskState::kBound) == 0) continue;
        ++running;
        if (!ReportsCheckpoints(*job)) continue;
        ++reporting;
        if (kind_ == Kind::kMedianStart) starts.push_back(StartOf(*job));
      }
    }
  }
  running_ = {.reporting_share = static_cast<double>(reporting) / std::max(1, running)};
  if (!starts.empty()) {
    const auto lower_median = starts.begin() + (std::ssize(starts) - 1) / 2;
    std::ranges::nth_element(starts, lower_median);
    running_.median_reporter_start = *lower_median;
  }
  return running_;
}

}  // namespace basalt
