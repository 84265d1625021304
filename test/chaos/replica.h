#pragma once

#include <memory>
#include <string>
#include <vector>

#include "test/sandbox/control_plane/workspace.h"

namespace basalt::chaos {

// A Basalt that is started again when it ends, as by a kubelet.
class Replica {
 public:
  struct Usage {
    int resident_kib = 0;
    int descriptors = 0;
  };

  Replica(sandbox::Workspace& workspace, std::vector<std::string> flags);

  // Throws if it has ended for any reason but the loss of the Lease.
  void RestartIfEnded();
  void Kill();

  bool leads() const;
  Usage usage() const;
  // Of all its lives.
  std::string Log() const { return earlier_logs_ + process_->Output(); }

 private:
  void Start();

  sandbox::Workspace& workspace_;
  const std::vector<std::string> flags_;
  std::string earlier_logs_;
  std::unique_ptr<sandbox::Process> process_;
};

}  // namespace basalt::chaos
