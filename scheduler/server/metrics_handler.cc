#include "scheduler/server/metrics_handler.h"

#include <prometheus/text_serializer.h>

#include "absl/time/clock.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/server/collector.h"

namespace basalt {
namespace {

constexpr std::chrono::seconds kPatienceWithLoop(2);
constexpr int kPausePerWork = 19;

}  // namespace

void MetricsHandler::Scrape(Done done) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(done));
  changed_.notify_all();
}

void MetricsHandler::Serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    const std::vector<Done> served = std::exchange(waiting_, {});
    if (!std::exchange(asked_, true)) loop_.Post([this] { Collect(); });
    changed_.wait_for(lock, stop, kPatienceWithLoop, [this] { return !asked_; });
    const std::shared_ptr<const Collector> collector = gauges_;
    const absl::Duration rest = collection_took_ * kPausePerWork;
    lock.unlock();

    const prometheus::TextSerializer text;
    const std::string page =
        text.Serialize(metrics_.Collect()) + (collector ? text.Serialize(collector->families()) : "");
    for (const Done& done : served) done(page);
    kube::SleepFor(std::min(rest, absl::Seconds(5)), stop);
    lock.lock();
  }
}

void MetricsHandler::Collect() {
  const absl::Time began = absl::Now();
  auto collector = std::make_shared<Collector>();
  collect_(*collector);
  const std::lock_guard lock(mutex_);
  gauges_ = std::move(collector);
  collection_took_ = absl::Now() - began;
  asked_ = false;
  changed_.notify_all();
}

}  // namespace basalt
