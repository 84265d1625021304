#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>

#include "scheduler/base/runtime/detached.h"
#include "scheduler/base/runtime/loop.h"
#include "scheduler/kube/client.h"

namespace basalt {

// Most urgent first. The Lease never waits for any of these, since it has its own thread and connection.
enum class WritePriority : uint8_t {
  kPlan,   // Binds, evictions, and what they wait for.
  kGroup,  // PodGroups and Queues, which controllers wait for.
  kPod,    // What is written on pods for people to read.
  kEvent,
};
inline constexpr size_t kWritePriorityCount = static_cast<size_t>(WritePriority::kEvent) + 1;

// Sends the requests of many coroutines to the API server by priority, with few in flight. It belongs to the
// loop's thread.
//
// A coroutine first waits until it may send. Only then does it build its request, so that this reflects the
// latest state:
//
//   co_await api.WaitToSend(WritePriority::kPod);
//   kube::Request request = ...;
//   const kube::Reply reply = co_await api.Send(request);
class WriteQueue {
 public:
  struct Hooks {
    // Asked before each request but a GET. One that has not left by then fails as Cancelled.
    std::function<std::chrono::steady_clock::time_point()> may_write_until =
        std::chrono::steady_clock::time_point::max;
    std::function<void(WritePriority, const absl::Status&)> on_reply = [](WritePriority,
                                                                          const absl::Status&) {};
  };

  class SendAwaiter {
   public:
    SendAwaiter(WriteQueue& queue, kube::Request& request) : queue_(queue), request_(request) {}
    bool await_ready() const { return false; }
    void await_suspend(std::coroutine_handle<> coroutine) {
      queue_.Start(std::move(request_), reply_, Suspended(coroutine));
    }
    kube::Reply await_resume() { return std::move(reply_); }

   private:
    WriteQueue& queue_;
    kube::Request& request_;
    kube::Reply reply_;
  };

  // `loop` must outlive `client`, whose last callbacks post to it.
  WriteQueue(Loop& loop, kube::Client& client, Hooks hooks)
      : loop_(loop), client_(client), hooks_(std::move(hooks)) {}

  Loop& loop() { return loop_; }
  // For writes to other servers.
  std::chrono::steady_clock::time_point may_write_until() const { return hooks_.may_write_until(); }

  struct TurnAwaiter {
    bool await_ready() const { return false; }
    void await_suspend(std::coroutine_handle<> coroutine) const { waiters.emplace_back(coroutine); }
    void await_resume() const {}
    std::deque<Suspended>& waiters;
  };

  [[nodiscard]] TurnAwaiter WaitToSend(WritePriority priority) {
    return {waiters_[static_cast<size_t>(priority)]};
  }
  // At the priority kPlan, in a line of its own that may use only a quarter of the requests in flight. So
  // hundreds of evictions do not hold up a bind, nor hundreds of binds an eviction.
  [[nodiscard]] TurnAwaiter WaitToEvict() { return {evictions_}; }
  // For the first request of an eviction. It waits for those that are under way, so that under a backlog the
  // first preemptors start at once and no victim stays marked for long.
  [[nodiscard]] TurnAwaiter WaitToBeginEviction() { return {new_evictions_}; }

  // One attempt. Call it straight after `WaitToSend`. It consumes the request.
  [[nodiscard]] SendAwaiter Send(kube::Request& request) { return {*this, request}; }

  // Resumes the coroutines that may send now. Call it after each batch of the loop.
  void Dispatch();

  size_t waiting(WritePriority priority) const {
    return waiters_[static_cast<size_t>(priority)].size() +
           (priority == WritePriority::kPlan ? evictions_.size() + new_evictions_.size() : 0);
  }
  bool binds_are_waiting() const { return !waiters_.front().empty(); }
  int in_flight() const { return plan_in_flight_ + others_in_flight_; }
  bool idle() const;

 private:
  void Start(kube::Request request, kube::Reply& reply, Suspended coroutine);
  void Finish(WritePriority priority, const absl::Status& status);
  // Null if nothing may be sent now.
  std::deque<Suspended>* NextLine();
  bool HasCapacity(WritePriority priority) const;

  Loop& loop_;
  kube::Client& client_;
  const Hooks hooks_;

  std::array<std::deque<Suspended>, kWritePriorityCount> waiters_;
  std::array<int, kWritePriorityCount> pauses_{};          // How many Retry-After periods are running.
  WritePriority current_priority_ = WritePriority::kPlan;  // Of the coroutine that was resumed last.
  std::deque<Suspended> evictions_;
  std::deque<Suspended> new_evictions_;
  bool current_evicts_ = false;
  int evictions_in_flight_ = 0;  // A part of the next.
  int plan_in_flight_ = 0;
  int others_in_flight_ = 0;
};

}  // namespace basalt
