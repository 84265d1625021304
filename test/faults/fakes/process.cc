// The linker takes these in place of the product's own, which touch clocks, chance, threads and sockets. All
// the rest of the daemon runs as it is shipped.
#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/base/runtime/loop.h"
#include "scheduler/kube/backoff.h"
#include "test/faults/network.h"

using basalt::faults::Network;
using basalt::faults::Timeline;

absl::Time absl::Now() {
  return Timeline::Current() != nullptr ? Timeline::Current()->wall_clock() : UnixEpoch();
}

namespace basalt::log {

bool IsEnabled(Level /*level*/) { return Timeline::Current()->telling(); }
void Write(Level /*level*/, absl::string_view line) { Timeline::Current()->Tell("  basalt: ", line); }

}  // namespace basalt::log

namespace basalt::kube {
namespace {

class SimulatedTransport final : public Transport {
 public:
  void Send(Request request, const std::string& /*bearer_token*/, Done done) override {
    Network::Current().Send(std::move(request), life_, std::move(done));
  }

  absl::StatusOr<Response> Stream(Request request, const std::string& /*bearer_token*/,
                                  const std::stop_token& /*stop*/, Reader /*read*/) override {
    throw std::logic_error("the only thread would block on " + request.target);
  }

 private:
  const std::shared_ptr<int> life_ = std::make_shared<int>();
};

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> MakeTransport(const ClusterConfig& /*config*/) {
  return std::make_unique<SimulatedTransport>();
}

absl::Duration Jittered(absl::Duration wait) { return wait * Timeline::Current()->Between(100, 120) / 100; }

bool SleepFor(absl::Duration /*wait*/, const std::stop_token& /*stop*/) {
  throw std::logic_error("the only thread would sleep");
}

}  // namespace basalt::kube

namespace basalt {

Loop::Clock::time_point Loop::Now() {
  return Clock::time_point(absl::ToChronoNanoseconds(Timeline::Current()->elapsed()));
}

void Loop::AwaitPosts(std::unique_lock<std::mutex>& lock, Clock::time_point deadline) {
  // Each round takes a little time, so that one which never rests cannot stop the world.
  constexpr absl::Duration kRoundTime = absl::Microseconds(50);
  Timeline& timeline = *Timeline::Current();
  lock.unlock();
  timeline.RunUntil(timeline.elapsed() + kRoundTime, [] { return false; });
  timeline.RunUntil(absl::FromChrono(deadline.time_since_epoch()), [this] { return woken_; });
  lock.lock();
}

}  // namespace basalt
