#pragma once

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "scheduler/loop/dispatcher.h"

namespace basalt {

// What /metrics shows. Thread-safe. Label values come from fixed sets, never from users.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void CountSession(absl::Duration took);
  void CountBind(bool bound);
  void CountEvictionBatch(absl::string_view cause);
  void CountEviction(absl::string_view cause, bool deleted);
  void CountConf(bool accepted);
  void CountReply(Rank rank, const absl::Status& status);

  struct Levels {
    bool ready = false;
    bool leading = false;
    int64_t events_dropped = 0;
  };
  void SetLevels(const Levels& levels, const Dispatcher& api);

  // In Prometheus' text format.
  std::string Render() const;

 private:
  struct Series;
  const std::unique_ptr<Series> series_;
};

}  // namespace basalt
