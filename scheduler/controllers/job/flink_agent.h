#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "scheduler/base/runtime/loop.h"
#include "scheduler/controllers/job/tracked_job.h"
#include "scheduler/kube/transport/transport.h"

namespace basalt {

// Talks to the JobManagers of Jobs with the `flink` driver: it carries out each Job's `FlinkQuery`, again and
// again, and keeps its `FlinkReport`. It belongs to the loop's thread.
class FlinkAgent {
 public:
  using JobRef = std::shared_ptr<TrackedJob>;
  using Deadline = std::chrono::steady_clock::time_point;

  // No savepoint is triggered after `may_write_until()`.
  FlinkAgent(Loop& loop, std::function<Deadline()> may_write_until,
             std::function<void(const JobRef&)> on_news)
      : loop_(loop), may_write_until_(std::move(may_write_until)), on_news_(std::move(on_news)) {}

  // Replaces the Job's query. Without one its JobManager is left alone.
  void Follow(const JobRef& job, std::optional<jobs::FlinkQuery> query);

 private:
  // Until the query is for another pod.
  Detached Watch(JobRef job, kube::Transport& transport);

  Loop& loop_;
  const std::function<Deadline()> may_write_until_;
  const std::function<void(const JobRef&)> on_news_;
  std::map<JobRef, std::unique_ptr<kube::Transport>> transports_;  // One for each watched Job.
};

}  // namespace basalt
