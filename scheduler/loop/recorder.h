#pragma once

#include <cstdint>
#include <string>

#include "absl/time/time.h"
#include "scheduler/kube/event.h"
#include "scheduler/loop/dispatcher.h"
#include "scheduler/loop/ration.h"

namespace basalt {

// Writes events when nothing more urgent waits. It belongs to the loop's thread.
class Recorder {
 public:
  Recorder(Dispatcher& api, std::string component) : api_(api), component_(std::move(component)) {}

  // Events are a courtesy: one is dropped if very many wait already, or if the server keeps refusing it. An
  // object gets only so many with one reason.
  void Record(kube::Event event);

  int64_t dropped() const { return dropped_; }

 private:
  Errand Write(kube::Event event, absl::Time time);

  Dispatcher& api_;
  const std::string component_;
  Ration repeats_{25, absl::Minutes(10)};
  absl::Time last_time_;
  int pending_ = 0;
  int64_t dropped_ = 0;
};

}  // namespace basalt
