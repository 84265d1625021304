#pragma once

#include <filesystem>
#include <memory>
#include <thread>

#include "test/sandbox/cluster/kubelets.h"

namespace basalt::sandbox {

// The kubelets' route for containers' logs, on one loopback port for all nodes.
class LogServer {
 public:
  LogServer(Kubelets& kubelets, const std::filesystem::path& certificate, const std::filesystem::path& key);
  ~LogServer();

  int port() const { return port_; }

 private:
  struct Tls;

  void Serve(int connection, const std::stop_token& stop);

  Kubelets& kubelets_;
  const std::unique_ptr<Tls> tls_;
  const int socket_;
  const int port_;
  std::jthread acceptor_;
};

}  // namespace basalt::sandbox
