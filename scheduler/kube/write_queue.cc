#include "scheduler/kube/write_queue.h"

#include <algorithm>
#include <memory>

#include "scheduler/kube/errors.h"

namespace basalt {
namespace {

// An API server gets no faster with more binds at once than this.
constexpr int kPlanInFlight = 16;
// Counted apart, so that slow statuses never take a bind's place.
constexpr int kOthersInFlight = 8;

}  // namespace

void WriteQueue::Dispatch() {
  for (size_t index = 0; index < kRankCount;) {
    std::deque<Suspended>& line = lines_[index];
    if (pauses_[index] > 0) return;
    if (line.empty()) {
      ++index;
      continue;
    }
    turn_ = static_cast<Rank>(index);
    if (!HasRoom(turn_)) return;
    Suspended errand = std::move(line.front());
    line.pop_front();
    errand();
    index = 0;  // It may have lined up something more urgent.
  }
}

bool WriteQueue::idle() const {
  return in_flight() == 0 && std::ranges::all_of(lines_, [](const auto& line) { return line.empty(); });
}

bool WriteQueue::HasRoom(Rank rank) const {
  return rank == Rank::kPlan ? plan_in_flight_ < kPlanInFlight : others_in_flight_ < kOthersInFlight;
}

void WriteQueue::Start(kube::Request request, kube::Reply& reply, Suspended errand) {
  if (request.method != "GET") request.send_by = hooks_.may_write_until();
  if (request.send_by <= std::chrono::steady_clock::now()) {
    reply = absl::CancelledError("this process may not write");
    loop_.Post(std::move(errand));
    return;
  }
  ++(turn_ == Rank::kPlan ? plan_in_flight_ : others_in_flight_);
  // Shared only because the client's callback has to be copyable.
  auto waiter = std::make_shared<Suspended>(std::move(errand));
  client_.Send(std::move(request), [this, &loop = loop_, &reply, rank = turn_, waiter](kube::Reply answer) {
    loop.Post([this, &reply, rank, errand = std::move(*waiter), answer = std::move(answer)]() mutable {
      Finish(rank, answer.status());
      reply = std::move(answer);
      errand();
    });
  });
}

void WriteQueue::Finish(Rank rank, const absl::Status& status) {
  --(rank == Rank::kPlan ? plan_in_flight_ : others_in_flight_);
  hooks_.on_reply(rank, status);
  if (kube::RetryAfter(status) == absl::ZeroDuration()) return;
  // An overloaded server hears nothing of this rank or below until the time that it named.
  int& pauses = pauses_[static_cast<size_t>(rank)];
  ++pauses;
  loop_.After(kube::RetryAfter(status), [&pauses] { --pauses; });
}

}  // namespace basalt
