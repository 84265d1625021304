#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/time/time.h"
#include "scheduler/base/runtime/detached.h"

namespace basalt {

// Brings work from other threads, and from timers, to the one thread that owns the cache. Only the three
// posting calls may be made elsewhere. Work that is left at destruction is dropped.
class Loop {
 public:
  using Callback = absl::AnyInvocable<void()>;

  // Callbacks from one thread run in the order in which they were posted.
  void Post(Callback callback);
  // For a run of many. The loop sleeps on until `Wake`, or until something else is due.
  void PostQuietly(Callback callback);
  void Wake();

  void After(absl::Duration delay, Callback callback);

  // `co_await loop.Sleep(delay)`. A delay of zero does not suspend.
  [[nodiscard]] auto Sleep(absl::Duration delay) {
    struct Awaiter {
      bool await_ready() const { return delay <= absl::ZeroDuration(); }
      void await_suspend(std::coroutine_handle<> errand) const { loop.After(delay, Suspended(errand)); }
      void await_resume() const {}
      Loop& loop;
      absl::Duration delay;
    };
    return Awaiter{*this, delay};
  }

  // Waits until there is work or `patience` has run out, and runs what there is by then.
  void RunBatch(absl::Duration patience);

 private:
  using Clock = std::chrono::steady_clock;

  // All that touches real time. They have a source of their own, so that a simulation can replace them.
  static Clock::time_point Now();
  void AwaitPosts(std::unique_lock<std::mutex>& lock, Clock::time_point deadline);

  std::multimap<Clock::time_point, Callback> timers_;
  std::vector<Callback> batch_;

  std::mutex mutex_;  // Guards `posted_` and `woken_`.
  std::condition_variable has_posts_;
  std::vector<Callback> posted_;
  bool woken_ = false;
};

}  // namespace basalt
