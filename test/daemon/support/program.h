#pragma once

#include <memory>
#include <string>
#include <vector>

#include "scheduler/kube/client.h"
#include "test/daemon/support/fault_proxy.h"
#include "test/sandbox/control_plane/workspace.h"

namespace basalt::daemon_test {

using Arguments = std::vector<std::string>;

// One `basalt` process, which reaches the API server through its own fault proxy and serves on loopback.
class Program {
 public:
  // Flags for the kubeconfig and the addresses are added to `arguments`.
  Program(sandbox::Workspace& workspace, const kube::ClusterConfig& server, Arguments arguments);

  FaultProxy& proxy() { return proxy_; }
  const std::string& grpc_address() const { return grpc_address_; }

  // The page, or its error.
  kube::Reply Get(const std::string& path) { return probe_->Call({.target = path}); }
  // The value of a series such as `basalt_ready`. Negative if there is none.
  double Metric(absl::string_view series);
  std::string Log() const { return process_->Output(); }

  void AwaitReady();
  void AwaitUnready(absl::string_view words);
  void AwaitMetric(absl::string_view series, double value);
  void AwaitLog(absl::string_view words);
  // Returns once it has written nothing for longer than it ever puts off a write.
  void AwaitQuiet();

  void Signal(int signal) const { process_->Signal(signal); }
  // These return the exit code.
  int AwaitExit();
  int Stop();

 private:
  void AwaitWhileRunning(absl::string_view what, absl::FunctionRef<bool()> holds);

  FaultProxy proxy_;
  std::string grpc_address_;
  std::unique_ptr<kube::Client> probe_;
  std::unique_ptr<sandbox::Process> process_;
};

// A loopback address on which nothing listens.
std::string FreeAddress();

}  // namespace basalt::daemon_test
