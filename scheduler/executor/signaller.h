#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "scheduler/executor/context.h"

namespace basalt {

// Writes requests to save on pods, and takes them off again. It belongs to the loop's thread.
//
// A pod has one write on its way at most, so an older value never lands on a newer one. A write is tried for
// as long as its pod exists, because no later plan repeats it.
class Signaller {
 public:
  explicit Signaller(const Context& context) : context_(context) {}

  void Send(const SaveSignal& signal);

 private:
  Detached Deliver(PodRef pod);

  const Context& context_;
  absl::flat_hash_map<std::string, absl::Time> wanted_;  // By UID, while an coroutine tends the pod.
};

}  // namespace basalt
