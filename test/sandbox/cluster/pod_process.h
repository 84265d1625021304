#pragma once

#include <memory>
#include <optional>
#include <string>

#include "scheduler/base/json.h"
#include "scheduler/kube/client.h"
#include "test/sandbox/control_plane/workspace.h"

namespace basalt::sandbox {

// One run of a pod's first container, as a local process in a folder of its own. There is no image and no
// isolation: it has our PATH and our rights. Destroying this kills it and its children. Not thread-safe.
class PodProcess {
 public:
  static bool HasCommand(JsonView pod);

  // If it cannot be started, it has exited with 128 and its output says why.
  PodProcess(JsonView pod, kube::Client& client);

  // Sends SIGTERM, the first time.
  void Terminate();
  // Nothing while it runs.
  std::optional<int> ExitCode();
  std::string Output() const;

 private:
  absl::Status Start(JsonView pod, kube::Client& client);

  std::unique_ptr<Workspace> workspace_;
  std::unique_ptr<Process> process_;
  absl::Status started_;
  bool terminated_ = false;
};

}  // namespace basalt::sandbox
