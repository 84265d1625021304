#include "scheduler/kube/write_queue.h"

#include <algorithm>
#include <memory>

#include "scheduler/kube/errors.h"

namespace basalt {
namespace {

// An API server gets no faster with more binds at once than this.
constexpr int kPlanInFlight = 16;
// An eviction's requests are the slowest, and a new pod's bind queues behind them in the API server.
constexpr int kEvictionsInFlight = kPlanInFlight / 4;
// Counted apart, so that slow statuses never take a bind's place.
constexpr int kOthersInFlight = 8;
constexpr int kOthersBesideEvictions = 2;

}  // namespace

void WriteQueue::Dispatch() {
  while (std::deque<Suspended>* waiters = NextLine()) {
    Suspended coroutine = std::move(waiters->front());
    waiters->pop_front();
    coroutine();  // It may queue something more urgent.
  }
}

std::deque<Suspended>* WriteQueue::NextLine() {
  for (size_t index = 0; index < kWritePriorityCount && pauses_[index] == 0; ++index) {
    const auto priority = static_cast<WritePriority>(index);
    if (waiting(priority) == 0) continue;
    current_priority_ = priority;
    std::deque<Suspended>& evictions = evictions_.empty() ? new_evictions_ : evictions_;
    current_evicts_ =
        priority == WritePriority::kPlan && !evictions.empty() && evictions_in_flight_ < kEvictionsInFlight;
    if (!HasCapacity(priority) || (!current_evicts_ && waiters_[index].empty())) break;
    return current_evicts_ ? &evictions : &waiters_[index];
  }
  return nullptr;
}

bool WriteQueue::idle() const {
  return in_flight() == 0 && evictions_.empty() && new_evictions_.empty() &&
         std::ranges::all_of(waiters_, [](const auto& waiters) { return waiters.empty(); });
}

bool WriteQueue::HasCapacity(WritePriority priority) const {
  if (priority == WritePriority::kPlan) return plan_in_flight_ < kPlanInFlight;
  return others_in_flight_ < (evictions_in_flight_ > 0 ? kOthersBesideEvictions : kOthersInFlight);
}

void WriteQueue::Start(kube::Request request, kube::Reply& reply, Suspended coroutine) {
  if (request.method != "GET") request.send_by = hooks_.may_write_until();
  if (request.send_by <= std::chrono::steady_clock::now()) {
    reply = absl::CancelledError("this process may not write");
    loop_.Post(std::move(coroutine));
    return;
  }
  ++(current_priority_ == WritePriority::kPlan ? plan_in_flight_ : others_in_flight_);
  evictions_in_flight_ += current_evicts_ ? 1 : 0;
  // Shared only because the client's callback has to be copyable.
  auto waiter = std::make_shared<Suspended>(std::move(coroutine));
  client_.Send(std::move(request), [this, &loop = loop_, &reply, priority = current_priority_,
                                    evicts = current_evicts_, waiter](kube::Reply answer) {
    loop.Post([this, &reply, priority, evicts, coroutine = std::move(*waiter),
               answer = std::move(answer)]() mutable {
      evictions_in_flight_ -= evicts ? 1 : 0;
      Finish(priority, answer.status());
      reply = std::move(answer);
      coroutine();
    });
  });
}

void WriteQueue::Finish(WritePriority priority, const absl::Status& status) {
  --(priority == WritePriority::kPlan ? plan_in_flight_ : others_in_flight_);
  hooks_.on_reply(priority, status);
  if (kube::RetryAfter(status) == absl::ZeroDuration()) return;
  // The server is overloaded. Send nothing of this priority or lower until its Retry-After has passed.
  int& pauses = pauses_[static_cast<size_t>(priority)];
  ++pauses;
  loop_.After(kube::RetryAfter(status), [&pauses] { --pauses; });
}

}  // namespace basalt
