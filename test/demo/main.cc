// basalt-demo: four teams share a cluster with racks, on a real API server.

#include <CLI/CLI.hpp>
#include <iostream>
#include <stdexcept>

#include "scheduler/kube/transport/transport.h"
#include "test/demo/story.h"

int main(int argc, char** argv) {
  bool stays = false;
  CLI::App app("Shows an urgent gang clearing the rack that loses least, on a real API server.");
  app.add_flag("--stay", stays, "Keep the cluster afterwards, and open the console, until Ctrl-C");
  CLI11_PARSE(app, argc, argv);

  try {
    basalt::harness::TellStory(stays, std::cout);
  } catch (const std::runtime_error& error) {
    std::cerr << "basalt-demo: " << error.what() << "\n";
    return 1;
  }
  return 0;
}
