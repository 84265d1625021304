#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>

#include "scheduler/base/runtime/detached.h"
#include "scheduler/base/runtime/loop.h"
#include "scheduler/kube/client.h"

namespace basalt {

// Most urgent first. The Lease outranks them all by having a thread and a connection of its own.
enum class Rank : uint8_t {
  kPlan,   // Binds, evictions, and what they wait for.
  kGroup,  // PodGroups and Queues, which controllers wait for.
  kPod,    // What is written on pods for people to read.
  kEvent,
};
inline constexpr size_t kRankCount = static_cast<size_t>(Rank::kEvent) + 1;

// Shares the API server between coroutines by rank, with few requests in flight. It belongs to the loop's
// thread.
//
// An coroutine waits for its turn first and builds its request then, from the state as it is by that time:
//
//   co_await api.Turn(Rank::kPod);
//   kube::Request request = ...;
//   const kube::Reply reply = co_await api.Send(request);
class WriteQueue {
 public:
  struct Hooks {
    // Asked before each request but a GET. One that has not left by then fails as Cancelled.
    std::function<std::chrono::steady_clock::time_point()> may_write_until =
        std::chrono::steady_clock::time_point::max;
    std::function<void(Rank, const absl::Status&)> on_reply = [](Rank, const absl::Status&) {};
  };

  class Exchange {
   public:
    Exchange(WriteQueue& dispatcher, kube::Request& request) : dispatcher_(dispatcher), request_(request) {}
    bool await_ready() const { return false; }
    void await_suspend(std::coroutine_handle<> errand) {
      dispatcher_.Start(std::move(request_), reply_, Suspended(errand));
    }
    kube::Reply await_resume() { return std::move(reply_); }

   private:
    WriteQueue& dispatcher_;
    kube::Request& request_;
    kube::Reply reply_;
  };

  // `loop` must outlive `client`, whose last callbacks post to it.
  WriteQueue(Loop& loop, kube::Client& client, Hooks hooks)
      : loop_(loop), client_(client), hooks_(std::move(hooks)) {}

  Loop& loop() { return loop_; }
  // For writes to other servers.
  std::chrono::steady_clock::time_point may_write_until() const { return hooks_.may_write_until(); }

  [[nodiscard]] auto Turn(Rank rank) {
    struct Awaiter {
      bool await_ready() const { return false; }
      void await_suspend(std::coroutine_handle<> errand) const { line.emplace_back(errand); }
      void await_resume() const {}
      std::deque<Suspended>& line;
    };
    return Awaiter{lines_[static_cast<size_t>(rank)]};
  }

  // One attempt, straight after a turn. It consumes the request.
  [[nodiscard]] Exchange Send(kube::Request& request) { return {*this, request}; }

  // Gives out the turns that are due. Call it after each batch of the loop.
  void Dispatch();

  size_t waiting(Rank rank) const { return lines_[static_cast<size_t>(rank)].size(); }
  int in_flight() const { return plan_in_flight_ + others_in_flight_; }
  bool idle() const;

 private:
  void Start(kube::Request request, kube::Reply& reply, Suspended errand);
  void Finish(Rank rank, const absl::Status& status);
  bool HasRoom(Rank rank) const;

  Loop& loop_;
  kube::Client& client_;
  const Hooks hooks_;

  std::array<std::deque<Suspended>, kRankCount> lines_;
  std::array<int, kRankCount> pauses_{};  // How many Retry-After periods are running.
  Rank turn_ = Rank::kPlan;               // Of the coroutine that was last given one.
  int plan_in_flight_ = 0;
  int others_in_flight_ = 0;
};

}  // namespace basalt
