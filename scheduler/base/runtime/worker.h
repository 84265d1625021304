#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "scheduler/base/runtime/loop.h"

namespace basalt {

// A thread for computations that would hold up the loop. Work that is left at destruction is dropped.
class Worker {
 public:
  explicit Worker(Loop& loop);

  // `co_await worker.Run(work)`. The work may use the coroutine's locals, and nothing else of the loop's.
  [[nodiscard]] auto Run(const std::function<void()>& work) {
    struct Awaiter {
      bool await_ready() const { return false; }
      void await_suspend(std::coroutine_handle<> errand) const { worker.Add(work, Suspended(errand)); }
      void await_resume() const {}
      Worker& worker;
      const std::function<void()>& work;
    };
    return Awaiter{*this, work};
  }

 private:
  void Add(const std::function<void()>& work, Suspended errand);
  void Serve(const std::stop_token& stop);

  Loop& loop_;
  std::mutex mutex_;  // Guards `line_`.
  std::condition_variable_any has_work_;
  std::deque<std::pair<std::function<void()>, Suspended>> line_;
  std::jthread thread_;  // Last, so that it stops before the rest is destroyed.
};

}  // namespace basalt
