// bench-bare-client KUBECONFIG [evict]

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
  if (argc > 2) basalt::bench::EvictInTurn(loop, **client);
  basalt::bench::BindInTurn(loop, **client);
}
