#pragma once

#include <cstdint>
#include <string>

#include "absl/time/time.h"
#include "scheduler/base/runtime/rate_limiter.h"
#include "scheduler/kube/event.h"
#include "scheduler/kube/write_queue.h"

namespace basalt {

// Writes events when nothing more urgent waits. It belongs to the loop's thread.
class EventRecorder {
 public:
  EventRecorder(WriteQueue& api, std::string component) : api_(api), component_(std::move(component)) {}

  // Events are a courtesy: one is dropped if very many wait already, or if the server keeps refusing it. An
  // object gets only so many with one reason.
  void Record(kube::Event event);

  int64_t dropped() const { return dropped_; }

 private:
  Detached Write(kube::Event event, absl::Time time);

  WriteQueue& api_;
  const std::string component_;
  RateLimiter repeats_{25, absl::Minutes(10)};
  absl::Time last_time_;
  int pending_ = 0;
  int64_t dropped_ = 0;
};

}  // namespace basalt
