#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "scheduler/executor/context.h"

namespace basalt {

// Writes plugins' annotations on pods, and removes them again. It belongs to the loop's thread.
//
// Each annotation has one write on its way at most, so an older value never lands on a newer one. A write is
// tried for as long as its pod exists, because no later plan repeats it.
class PodAnnotator {
 public:
  explicit PodAnnotator(const Context& context) : context_(context) {}

  void Send(const PodAnnotation& annotation);

 private:
  using Key = std::pair<std::string, Symbol>;  // The pod's UID, and the annotation.

  Detached Deliver(Key key);

  const Context& context_;
  absl::flat_hash_map<Key, PodAnnotation> wanted_;  // While a coroutine writes it.
};

}  // namespace basalt
