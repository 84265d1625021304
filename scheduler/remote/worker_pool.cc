#include "scheduler/remote/worker_pool.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <thread>

#include "scheduler/remote/caller.h"

namespace basalt::remote {

class WorkerPool::EndpointWorkers {
 public:
  EndpointWorkers(const std::shared_ptr<const Endpoint>& endpoint, const Deliver& deliver)
      : endpoint_(endpoint), deliver_(deliver), caller_(*endpoint) {
    for (int i = 0; i < kCallsAtOnce; ++i)
      threads_.emplace_back([this](const std::stop_token& stop) { Serve(stop); });
  }

  bool LeadsTo(const std::shared_ptr<const Endpoint>& endpoint) const { return endpoint_.lock() == endpoint; }
  // Neither a profile nor a question has its endpoint any more, so its threads are idle.
  bool abandoned() const { return endpoint_.expired(); }

  void Add(Question question) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(question));
    has_work_.notify_one();
  }

 private:
  static constexpr int kCallsAtOnce = 4;

  void Serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (has_work_.wait(lock, stop, [this] { return !waiting_.empty(); }) && !stop.stop_requested()) {
      Question question = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      const Answer answer = caller_.Ask(question, stop);
      deliver_(std::move(question), answer);
      lock.lock();
      if (!answer.unreachable) continue;
      // Otherwise the last of a thousand would wait for all their timeouts.
      for (Question& other : std::exchange(waiting_, {})) deliver_(std::move(other), answer);
    }
  }

  const std::weak_ptr<const Endpoint> endpoint_;
  const Deliver& deliver_;
  Caller caller_;
  std::mutex mutex_;  // Guards `waiting_`.
  std::condition_variable_any has_work_;
  std::deque<Question> waiting_;
  std::vector<std::jthread> threads_;  // Last, so that they stop before the rest is destroyed.
};

WorkerPool::WorkerPool(Deliver deliver) : deliver_(std::move(deliver)) {}
WorkerPool::~WorkerPool() = default;

void WorkerPool::Send(std::vector<Question> questions) {
  std::erase_if(endpoints_, [](const auto& workers) { return workers->abandoned(); });
  for (Question& question : questions) {
    auto workers =
        std::ranges::find_if(endpoints_, [&](const auto& each) { return each->LeadsTo(question.endpoint); });
    if (workers == endpoints_.end())
      workers = endpoints_.insert(workers, std::make_unique<EndpointWorkers>(question.endpoint, deliver_));
    (*workers)->Add(std::move(question));
  }
}

}  // namespace basalt::remote
