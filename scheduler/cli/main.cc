#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <map>

#include "scheduler/cli/commands.h"
#include "scheduler/log/log.h"

int main(int argc, char** argv) {
  constexpr int kUsageError = 2;

  CLI::App app("A batch scheduler for Kubernetes that takes Volcano's configuration and objects.", "basalt");
  app.set_version_flag("--version", "basalt " BASALT_VERSION);
  app.require_subcommand(1);
  std::map<CLI::App*, basalt::cli::Command> commands;
  CLI::App* run = app.add_subcommand("run", "Schedule a cluster");
  commands[run] = basalt::cli::DefineRun(*run);
  CLI::App* simulate = app.add_subcommand("simulate", "Run manifests on a virtual clock, with no cluster");
  commands[simulate] = basalt::cli::DefineSimulate(*simulate);

  std::vector<std::string> arguments = basalt::cli::TranslateVolcanoArguments({argv + 1, argv + argc});
  std::ranges::reverse(arguments);  // The library takes them from the back.
  try {
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }

  const absl::Status status = commands.at(app.get_subcommands().front())();
  if (!status.ok()) basalt::log::Error("%s", status.message());
  return status.ok() ? 0 : 1;
}
