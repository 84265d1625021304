#include "scheduler/kube/event_recorder.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/errors.h"

namespace basalt {
namespace {

constexpr int kMostPending = 20'000;
constexpr int kAttempts = 5;

}  // namespace

void EventRecorder::Record(kube::Event event) {
  if (!repeats_.Take(event.object.name, event.uid, event.reason)) return;
  // Warnings are rarer and say more, so a part of the backlog is kept for them.
  const int limit = event.type == kube::Event::Type::kWarning ? kMostPending : kMostPending * 3 / 4;
  if (pending_ >= limit) {
    ++dropped_;
    return;
  }
  last_time_ = std::max(absl::Now(), last_time_ + absl::Nanoseconds(1));  // An event is named after its time.
  Write(std::move(event), last_time_);
}

Detached EventRecorder::Write(kube::Event event, absl::Time time) {
  ++pending_;
  kube::Backoff backoff(absl::Seconds(1), absl::Seconds(10));
  for (int attempt = 1;; ++attempt) {
    co_await api_.WaitToSend(WritePriority::kEvent);
    kube::Request request = kube::CreateEvent(event, component_, time);
    const kube::Reply reply = co_await api_.Send(request);
    if (reply.ok() || absl::IsAlreadyExists(reply.status())) break;
    if (!kube::IsTransient(reply.status()) || attempt == kAttempts) {
      log::Debug("dropped event %s on %s: %s", event.reason, event.object.ToString(),
                 reply.status().message());
      ++dropped_;
      break;
    }
    co_await api_.loop().Sleep(backoff.Next());
  }
  --pending_;
}

}  // namespace basalt
