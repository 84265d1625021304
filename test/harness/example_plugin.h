#pragma once

#include <memory>
#include <string>
#include <vector>

#include "test/sandbox/control_plane/workspace.h"

namespace basalt::harness {

// deploy/examples/plugin, serving on a free loopback port.
class ExamplePlugin {
 public:
  explicit ExamplePlugin(sandbox::Workspace& workspace, std::vector<std::string> arguments = {});

  const std::string& address() const { return address_; }
  // The example's conf for this address, with `more` as one further argument.
  std::string Conf(const std::string& more = "") const;

  // Returns once it serves. It is started already, so this is for after `Kill`.
  void Start();
  void Kill() { process_.reset(); }
  void Signal(int signal) const { process_->Signal(signal); }

 private:
  sandbox::Workspace& workspace_;
  const std::vector<std::string> arguments_;
  const std::string address_;
  std::unique_ptr<sandbox::Process> process_;
};

}  // namespace basalt::harness
