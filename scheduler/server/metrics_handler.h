#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "scheduler/base/runtime/loop.h"
#include "scheduler/server/metrics.h"

namespace basalt {

class Collector;

// Renders /metrics on a thread of its own. Only the gauges are collected on the loop's thread. Concurrent
// scrapes share one collection, and however many come, they get at most a twentieth of the loop's time.
class MetricsHandler {
 public:
  using Done = std::function<void(const std::string& page)>;

  // `collect` runs on the loop's thread, which must run nothing more once this is destroyed.
  MetricsHandler(Loop& loop, const Metrics& metrics, std::function<void(Collector&)> collect)
      : loop_(loop), metrics_(metrics), collect_(std::move(collect)) {}

  // From any thread; returns at once. If the loop stays busy, the page repeats the last gauges.
  void Scrape(Done done);

 private:
  void Serve(const std::stop_token& stop);
  void Collect();

  Loop& loop_;
  const Metrics& metrics_;
  const std::function<void(Collector&)> collect_;

  std::mutex mutex_;  // Guards the next four.
  std::vector<Done> waiting_;
  bool asked_ = false;
  std::shared_ptr<const Collector> gauges_;
  absl::Duration collection_took_;
  std::condition_variable_any changed_;

  std::jthread thread_{
      [this](const std::stop_token& stop) { Serve(stop); }};  // Last, so that it stops first.
};

}  // namespace basalt
