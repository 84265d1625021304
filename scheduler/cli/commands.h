#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace basalt::cli {

// Runs a subcommand whose flags have been parsed.
using Command = std::function<absl::Status()>;

// Each declares its flags on `app`, which is its subcommand.
Command DefineRun(CLI::App& app);
Command DefineSimulate(CLI::App& app);

// Volcano's scheduler has no subcommands, so flags alone are its arguments and mean `run --controllers=none`.
// Any other arguments are returned as they are.
std::vector<std::string> TranslateVolcanoArguments(std::vector<std::string> arguments);

}  // namespace basalt::cli
