#pragma once

#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "scheduler/server/options.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace basalt::cli {

// Runs a subcommand whose flags have been parsed.
using Command = std::function<absl::Status()>;

// Each declares its flags on `app`, which is its subcommand.
Command DefineRun(CLI::App& app);
Command DefineSimulate(CLI::App& app);
Command DefineCheckpointWatch(CLI::App& app);

// Must come before any other thread starts, since each inherits the signal mask.
std::jthread StopOnSignal(const std::stop_source& stop);

void AddDuration(CLI::App& app, const std::string& flag, absl::Duration& value, const std::string& help);

// `--scheduler-configmap`.
void AddConfigMapFlag(CLI::App& app, ConfOptions& conf);

// False means that it worked, and its answer is no.
using ClientCommand = std::function<absl::StatusOr<bool>()>;

// Declares the subcommands that are clients. `after_dashes` is what followed `--`, and must outlive them.
std::map<const CLI::App*, ClientCommand> DefineClients(CLI::App& program,
                                                       const std::vector<std::string>& after_dashes);

// The completion of the last of `words`, in the form that kubectl expects of its plugins: a line for each
// candidate, and then `:0` if the shell should offer files or `:4` if not.
std::string Complete(const CLI::App& program, const std::vector<std::string>& words);
// The tables of the reference pages, in Markdown. `part` is `flags` or `arguments`.
std::string Reference(const CLI::App& program, const std::string& part);
// `shell` is bash, zsh or fish.
std::string CompletionScript(const std::string& shell);

// Turns `--flag=` into `--flag ''`, because the library would take the next argument for the value. It would
// also read a boolean flag with an empty value as true, so that is an error.
absl::StatusOr<std::vector<std::string>> SeparateEmptyValues(const CLI::App& app,
                                                             const std::vector<std::string>& arguments);

// Volcano's scheduler has no subcommands, so flags alone are its arguments and mean `run --controllers=none`.
// Any other arguments are returned as they are.
std::vector<std::string> TranslateVolcanoArguments(std::vector<std::string> arguments);

}  // namespace basalt::cli
