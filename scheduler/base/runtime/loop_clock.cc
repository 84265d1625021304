#include "scheduler/base/runtime/loop.h"

namespace basalt {

Loop::Clock::time_point Loop::Now() { return Clock::now(); }

void Loop::AwaitPosts(std::unique_lock<std::mutex>& lock, Clock::time_point deadline) {
  has_posts_.wait_until(lock, deadline, [this] { return woken_; });
}

}  // namespace basalt
