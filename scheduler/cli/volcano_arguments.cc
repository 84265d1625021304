#include <algorithm>

#include "absl/strings/match.h"
#include "scheduler/cli/commands.h"

namespace basalt::cli {

std::vector<std::string> TranslateVolcanoArguments(std::vector<std::string> arguments) {
  if (arguments.empty() || !absl::StartsWith(arguments.front(), "-")) return arguments;
  for (const char* own : {"-h", "--help", "--version"}) {
    if (arguments.front() == own) return arguments;
  }
  // The stock Deployment ends with this, although no shell is there to read it.
  std::erase(arguments, "2>&1");
  const bool names_controllers = std::ranges::any_of(
      arguments, [](const std::string& argument) { return absl::StartsWith(argument, "--controllers"); });
  if (!names_controllers) arguments.insert(arguments.begin(), "--controllers=none");
  arguments.insert(arguments.begin(), "run");
  return arguments;
}

}  // namespace basalt::cli
