#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "scheduler/daemon/metrics.h"
#include "scheduler/loop/loop.h"

namespace basalt {

class Census;

// Makes the page of /metrics on a thread of its own, and asks the loop only for the census. Scrapes that come
// together share one, and however many come, they get at most a twentieth of the loop's time.
class Scraper {
 public:
  using Done = std::function<void(const std::string& page)>;

  // `take_census` runs on the loop's thread, which must run nothing more once this is destroyed.
  Scraper(Loop& loop, const Metrics& metrics, std::function<void(Census&)> take_census)
      : loop_(loop), metrics_(metrics), take_census_(std::move(take_census)) {}

  // From any thread; returns at once. If the loop stays busy, the page has the last census that was taken.
  void Scrape(Done done);

 private:
  void Serve(const std::stop_token& stop);
  void TakeCensus();

  Loop& loop_;
  const Metrics& metrics_;
  const std::function<void(Census&)> take_census_;

  std::mutex mutex_;  // Guards the next four.
  std::vector<Done> waiting_;
  bool asked_ = false;
  std::shared_ptr<const Census> census_;
  absl::Duration census_took_;
  std::condition_variable_any changed_;

  std::jthread thread_{
      [this](const std::stop_token& stop) { Serve(stop); }};  // Last, so that it stops first.
};

}  // namespace basalt
