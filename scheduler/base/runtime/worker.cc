#include "scheduler/base/runtime/worker.h"

namespace basalt {

Worker::Worker(Loop& loop) : loop_(loop), thread_([this](const std::stop_token& stop) { Serve(stop); }) {}

void Worker::Add(const std::function<void()>& work, Suspended errand) {
  const std::lock_guard lock(mutex_);
  line_.emplace_back(work, std::move(errand));
  has_work_.notify_one();
}

void Worker::Serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_work_.wait(lock, stop, [this] { return !line_.empty(); }) && !stop.stop_requested()) {
    auto next = std::move(line_.front());
    line_.pop_front();
    lock.unlock();
    next.first();
    loop_.Post(std::move(next.second));
    lock.lock();
  }
}

}  // namespace basalt
