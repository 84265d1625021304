#pragma once

#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "scheduler/kube/write_queue.h"

namespace prometheus {
struct MetricFamily;
}  // namespace prometheus

namespace basalt {

class Cluster;
struct Eviction;
struct Plan;
struct Task;

// The counters and histograms of /metrics; collector.h has the gauges. It belongs to the loop's thread. Label
// values come from fixed sets, never from users.
class Metrics {
 public:
  enum class ConfOutcome : uint8_t { kAccepted, kRefused, kAbsent };

  Metrics();
  ~Metrics();

  // An empty `action` is the session's opening.
  void CountStep(absl::string_view action, absl::Duration took);
  void CountSession(const Cluster& cluster, const Plan& plan, absl::Time began, absl::Time ended);
  void CountBindRequest(absl::Duration took);
  void CountBound(const Task* task);  // Null if its pod is gone already.
  void CountBindRefused();
  void CountEviction(absl::string_view cause, const Eviction& victim, bool deleted);
  void CountConf(ConfOutcome outcome);
  void CountReply(WritePriority priority, const absl::Status& status);

  // From any thread.
  std::vector<prometheus::MetricFamily> Collect() const;

 private:
  struct Series;
  const std::unique_ptr<Series> series_;
};

// As a label's value.
const char* NameOf(WritePriority priority);

}  // namespace basalt
