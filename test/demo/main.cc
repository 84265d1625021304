// basalt-demo: cooldown protection at work, on a real API server.

#include <CLI/CLI.hpp>
#include <iostream>
#include <stdexcept>

#include "scheduler/kube/transport/transport.h"
#include "test/demo/story.h"

int main(int argc, char** argv) {
  int cooldown_seconds = 10;
  CLI::App app("Shows an urgent gang waiting out an elastic job's cooldown, on a real API server.");
  app.add_option("--cooldown", cooldown_seconds, "The workers' cooldown in seconds")
      ->check(CLI::Range(5, 60))
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  try {
    basalt::harness::TellCooldownStory(absl::Seconds(cooldown_seconds), std::cout);
  } catch (const std::runtime_error& error) {
    std::cerr << "basalt-demo: " << error.what() << "\n";
    return 1;
  }
  return 0;
}
