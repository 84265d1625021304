#include "scheduler/kube/backoff.h"

#include <condition_variable>
#include <mutex>
#include <random>

namespace basalt::kube {

absl::Duration Jittered(absl::Duration wait) {
  thread_local std::minstd_rand random(std::random_device{}());
  return wait * std::uniform_real_distribution<double>(1.0, 1.2)(random);
}

bool SleepFor(absl::Duration wait, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, absl::ToChronoNanoseconds(wait), [] { return false; });
  return !stop.stop_requested();
}

}  // namespace basalt::kube
