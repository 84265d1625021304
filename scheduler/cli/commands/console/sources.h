#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "scheduler/cli/commands/scheduler_client.h"
#include "scheduler/kube/watch/watcher.h"

namespace basalt::commands {

// What the console's pages read, as JSON and with the user's own rights. Thread-safe, and every call blocks.
class ConsoleSources {
 public:
  using Query = std::map<std::string, std::string>;

  ConsoleSources(const Options& options, const Connection& cluster, UsageQuery usage);

  absl::StatusOr<std::string> Read(const std::string& source, Query query);

 private:
  absl::StatusOr<std::string> Overview();
  absl::StatusOr<std::string> Starts() const;
  absl::StatusOr<std::string> Usage() const;
  absl::StatusOr<std::string> JobDetails(const kube::ObjectKey& group) const;
  absl::StatusOr<std::string> Evictions();
  void OnEvent(const kube::WireObject& event);
  void OnJob(const kube::WireObject& job);
  void AddStuckJobs(v1::Overview& overview);

  const Connection& cluster_;
  const SchedulerClient scheduler_;
  const UsageQuery usage_;
  const std::string ns_;  // Empty for all.
  const std::string title_;
  std::atomic<bool> sees_nodes_ = true;

  std::mutex mutex_;  // Of the next three.
  // The newest, by time and UID. They stay when the API server drops their events.
  std::map<std::pair<int64_t, std::string>, v1::Eviction> evictions_;
  absl::Status events_status_;
  // Those that wait for something which the scheduler does not see, such as a closed queue. By UID.
  std::map<std::string, v1::Overview::Job> stuck_jobs_;

  // Last, so that they stop before the rest is destroyed.
  kube::Watcher events_;
  kube::Watcher jobs_;
};

}  // namespace basalt::commands
