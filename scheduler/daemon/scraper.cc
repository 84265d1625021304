#include "scheduler/daemon/scraper.h"

#include <prometheus/text_serializer.h>

#include "absl/time/clock.h"
#include "scheduler/daemon/census.h"
#include "scheduler/kube/backoff.h"

namespace basalt {
namespace {

constexpr std::chrono::seconds kPatienceWithLoop(2);
constexpr int kRestPerWork = 19;

}  // namespace

void Scraper::Scrape(Done done) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(done));
  changed_.notify_all();
}

void Scraper::Serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    const std::vector<Done> served = std::exchange(waiting_, {});
    if (!std::exchange(asked_, true)) loop_.Post([this] { TakeCensus(); });
    changed_.wait_for(lock, stop, kPatienceWithLoop, [this] { return !asked_; });
    const std::shared_ptr<const Census> census = census_;
    const absl::Duration rest = census_took_ * kRestPerWork;
    lock.unlock();

    const prometheus::TextSerializer text;
    const std::string page =
        text.Serialize(metrics_.Collect()) + (census ? text.Serialize(census->families()) : "");
    for (const Done& done : served) done(page);
    kube::SleepFor(std::min(rest, absl::Seconds(5)), stop);
    lock.lock();
  }
}

void Scraper::TakeCensus() {
  const absl::Time began = absl::Now();
  auto census = std::make_shared<Census>();
  take_census_(*census);
  const std::lock_guard lock(mutex_);
  census_ = std::move(census);
  census_took_ = absl::Now() - began;
  asked_ = false;
  changed_.notify_all();
}

}  // namespace basalt
