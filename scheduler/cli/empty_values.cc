#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "scheduler/cli/commands.h"

namespace basalt::cli {

absl::StatusOr<std::vector<std::string>> SeparateEmptyValues(const CLI::App& app,
                                                             const std::vector<std::string>& arguments) {
  std::vector<std::string> result;
  bool is_value = false;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    const std::string flag = argument.substr(0, equals);
    const CLI::Option* option = is_value || !flag.starts_with('-') ? nullptr : app.get_option_no_throw(flag);
    const bool takes_value = option != nullptr && option->get_items_expected_max() > 0;
    is_value = takes_value && equals == std::string::npos;
    if (option == nullptr || equals != argument.size() - 1) {
      result.push_back(argument);
    } else if (takes_value) {
      result.insert(result.end(), {flag, ""});
    } else {
      return absl::InvalidArgumentError(flag + R"(: "" is not true or false)");
    }
  }
  return result;
}

}  // namespace basalt::cli
