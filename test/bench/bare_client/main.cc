// bench-bare-client KUBECONFIG [evict | allocate]

#include <iostream>

#include "test/bench/bare_client/clients.h"

int main(int argc, char** argv) {
  const auto config = basalt::kube::FindClusterConfig(argc > 1 ? argv[1] : "");
  basalt::Loop loop;
  const auto client = config.ok() ? basalt::kube::Client::Connect(*config) : config.status();
  if (!client.ok()) {
    std::cerr << "bench-bare-client: " << client.status().message() << "\n";
    return 1;
  }
  const std::string mode = argc > 2 ? argv[2] : "";
  if (mode == "evict") basalt::bench::EvictInTurn(loop, **client);
  if (mode == "allocate") basalt::bench::AllocateInTurn(loop, **client);
  basalt::bench::BindInTurn(loop, **client);
}
