#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/str_cat.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands.h"
#include "scheduler/cli/commands/output.h"

namespace basalt::cli {
namespace {

using Arguments = std::vector<std::string>;

enum ExitCode : uint8_t { kSuccess, kFailure, kUsageError, kAnswerIsNo };

// How many arguments a flag takes up that kubectl's users write before the subcommand. Zero for any other.
size_t SharedFlagSize(const std::string& argument) {
  if (argument == "-A" || argument == "--all-namespaces" || argument == "--tls") return 1;
  for (const std::string flag : {"-n", "-o", "--namespace", "--output", "--context", "--kubeconfig",
                                 "--address", "--tls-ca", "--tls-server-name", "--token-file", "--timeout"}) {
    if (argument == flag) return 2;
    if (argument.starts_with(flag.size() == 2 ? flag : flag + "=")) return 1;
  }
  return 0;
}

// Moves the names of the subcommands to the front, and returns the innermost.
const CLI::App* PutSubcommandsFirst(const CLI::App& program, Arguments& arguments) {
  const CLI::App* app = &program;
  auto names_end = arguments.begin();
  for (size_t i = 0; i < arguments.size();) {
    const auto named =
        app->get_subcommands([&](const CLI::App* each) { return each->get_name() == arguments[i]; });
    const size_t size = named.empty() ? SharedFlagSize(arguments[i]) : 1;
    if (size == 0) break;
    if (!named.empty()) {
      app = named.front();
      const auto name = arguments.begin() + static_cast<ptrdiff_t>(i);
      std::rotate(names_end++, name, name + 1);
    }
    i += size;
  }
  return app;
}

// Returns what follows `--`, which the library would split at commas. It also knows no `-n=name`.
Arguments TakeAfterDashes(Arguments& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  Arguments after(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());
  for (std::string& argument : arguments) {
    if (argument.size() > 3 && argument[0] == '-' && argument[1] != '-' && argument[2] == '=')
      argument.erase(2, 1);
  }
  return after;
}

// An error without a message has been reported already.
int RunClient(const ClientCommand& command) {
  const absl::StatusOr<bool> answer = command();
  if (answer.ok()) return *answer ? kSuccess : kAnswerIsNo;
  if (!answer.status().message().empty())
    commands::Remark(absl::StrCat("error: ", answer.status().message()));
  return kFailure;
}

int RunProgram(const std::string& name, Arguments arguments) {
  const bool plugin = name.starts_with("kubectl");
  CLI::App program("A batch scheduler for Kubernetes that takes Volcano's configuration and objects.",
                   plugin ? "kubectl basalt" : "basalt");
  program.set_version_flag("--version", "basalt " BASALT_VERSION);
  program.require_subcommand(1);
  std::map<const CLI::App*, Command> commands;
  CLI::App* run = program.add_subcommand("run", "Schedule a cluster");
  commands[run] = DefineRun(*run);
  CLI::App* simulate =
      program.add_subcommand("simulate", "Run manifests on a virtual clock, with no cluster");
  commands[simulate] = DefineSimulate(*simulate);
  CLI::App* watch =
      program.add_subcommand("checkpoint", "Report a job's checkpoints, from within its pod")
          ->require_subcommand(1)
          ->add_subcommand("watch",
                           "Report the checkpoints that appear in a folder, and pass requests to save on");
  commands[watch] = DefineCheckpointWatch(*watch);
  Arguments after_dashes;
  const std::map<const CLI::App*, ClientCommand> clients = DefineClients(program, after_dashes);

  if (name.starts_with("kubectl_complete")) arguments.insert(arguments.begin(), "__complete");
  if (!arguments.empty() && arguments.front() == "__complete")
    return commands::Print(Complete(program, {arguments.begin() + 1, arguments.end()})).ok() ? kSuccess
                                                                                             : kFailure;

  if (arguments.size() == 2 && arguments.front() == "__reference")
    return commands::Print(Reference(program, arguments.back())).ok() ? kSuccess : kFailure;

  const CLI::App* chosen = PutSubcommandsFirst(program, arguments);
  if (clients.contains(chosen)) {
    after_dashes = TakeAfterDashes(arguments);
  } else if (const size_t next = chosen == &program ? 0 : 1;
             !commands.contains(chosen) && next < arguments.size() && !arguments[next].starts_with('-')) {
    commands::Remark(absl::StrCat("error: ", Quote(arguments[next]), " is no subcommand of ",
                                  chosen->get_name(), "; --help lists them"));
    return kUsageError;
  }
  if (chosen == &program && !plugin) {
    arguments = TranslateVolcanoArguments(std::move(arguments));
    chosen = PutSubcommandsFirst(program, arguments);
  }
  absl::StatusOr<Arguments> separated = SeparateEmptyValues(*chosen, arguments);
  if (!separated.ok()) {
    commands::Remark(absl::StrCat("error: ", separated.status().message()));
    return kUsageError;
  }
  arguments = *std::move(separated);
  std::ranges::reverse(arguments);  // The library takes them from the back.
  try {
    program.parse(arguments);
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? kSuccess : kUsageError;
  }

  for (chosen = &program; !chosen->get_subcommands().empty();) chosen = chosen->get_subcommands().front();
  if (clients.contains(chosen)) return RunClient(clients.at(chosen));
  const absl::Status status = commands.at(chosen)();
  if (!status.ok()) log::Error("%s", status.message());
  return status.ok() ? kSuccess : kFailure;
}

}  // namespace
}  // namespace basalt::cli

int main(int argc, char** argv) {
  if (argc < 1) return 1;
  return basalt::cli::RunProgram(std::filesystem::path(argv[0]).filename(), {argv + 1, argv + argc});
}
