#include "scheduler/base/runtime/loop.h"

#include <algorithm>

namespace basalt {
namespace {

// Keeps an endless wait from overflowing the clock.
constexpr absl::Duration kLongestWait = absl::Hours(24 * 365);

std::chrono::nanoseconds Bounded(absl::Duration delay) {
  return absl::ToChronoNanoseconds(std::clamp(delay, absl::ZeroDuration(), kLongestWait));
}

}  // namespace

void Loop::Post(Callback callback) {
  PostQuietly(std::move(callback));
  Wake();
}

void Loop::PostQuietly(Callback callback) {
  const std::lock_guard lock(mutex_);
  posted_.push_back(std::move(callback));
}

void Loop::Wake() {
  std::unique_lock lock(mutex_);
  if (posted_.empty() || std::exchange(woken_, true)) return;
  lock.unlock();
  has_posts_.notify_one();
}

void Loop::After(absl::Duration delay, Callback callback) {
  timers_.emplace(Now() + Bounded(delay), std::move(callback));
}

void Loop::RunBatch(absl::Duration patience) {
  Clock::time_point deadline = Now() + Bounded(patience);
  if (!timers_.empty()) deadline = std::min(deadline, timers_.begin()->first);
  {
    std::unique_lock lock(mutex_);
    AwaitPosts(lock, deadline);
    woken_ = false;
    batch_.swap(posted_);
  }
  for (Callback& callback : batch_) std::exchange(callback, nullptr)();
  batch_.clear();

  const Clock::time_point now = Now();
  while (!timers_.empty() && timers_.begin()->first <= now) timers_.extract(timers_.begin()).mapped()();
}

}  // namespace basalt
