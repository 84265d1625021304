#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "test/batch_scene/scene.h"

namespace basalt::batch {

// One of those that scripts/with-frameworks.sh sets.
inline std::string FrameworkSetting(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) throw std::runtime_error("run this through `make test-frameworks`");
  return value;
}

// A fixture whose pods run their commands.
class ProcessScene : public Scene {
 protected:
  ProcessScene() { stage.sandbox().kubelets().RunProcesses(FrameworkSetting("BASALT_HOSTS_FILE")); }

  std::string Output(const std::string& pod) { return stage.sandbox().kubelets().Output({"default", pod}); }
};

}  // namespace basalt::batch
