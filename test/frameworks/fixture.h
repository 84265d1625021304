#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "test/batch_fixture/fixture.h"

namespace basalt::batch {

// One of those that scripts/with-frameworks.sh sets.
inline std::string FrameworkSetting(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) throw std::runtime_error("run this through `make test-frameworks`");
  return value;
}

// A fixture whose pods run their commands.
class ProcessFixture : public Fixture {
 protected:
  ProcessFixture() { harness.sandbox().kubelets().RunProcesses(FrameworkSetting("BASALT_HOSTS_FILE")); }

  std::string Output(const std::string& pod) { return harness.sandbox().kubelets().Output({"default", pod}); }
};

}  // namespace basalt::batch
