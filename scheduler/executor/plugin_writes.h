#pragma once

#include "absl/container/flat_hash_set.h"
#include "scheduler/executor/context.h"

namespace basalt {

// Sends the writes of plugins, each once.
class PluginWriter {
 public:
  explicit PluginWriter(const Context& context) : context_(context) {}

  // Does nothing while the same write still waits for its turn or its answer.
  Detached Send(Write write);

 private:
  const Context& context_;
  absl::flat_hash_set<std::string> under_way_;
};

}  // namespace basalt
