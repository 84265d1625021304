// The tables of flags and arguments in docs/reference, which `make docs` writes.

#include <CLI/CLI.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "scheduler/cli/commands.h"
#include "scheduler/session/action.h"
#include "scheduler/session/plugin.h"

namespace basalt::cli {
namespace {

constexpr const char* kFlagHeadings = "| Flag | Default | Meaning |\n|---|---|---|\n";

std::string Code(const std::string& text) {
  return text.empty() ? "" : absl::StrCat("`", absl::StrReplaceAll(text, {{"|", "\\|"}}), "`");
}

bool IsShared(const CLI::Option& option) {
  return option.get_group() == "Cluster" || option.get_group() == "Scheduler";
}

std::string RowOf(const CLI::Option& option) {
  const std::string variable =
      option.get_envname().empty() ? "" : absl::StrCat(". Also read from `$", option.get_envname(), "`.");
  const std::string name =
      option.get_positional() ? absl::AsciiStrToUpper(option.get_name()) : option.get_name(false, true);
  const std::string fallback =
      option.get_expected_min() == 0 || option.get_default_str() == "{}" ? "" : option.get_default_str();
  return absl::StrCat("| ", Code(absl::StrReplaceAll(name, {{",", ", "}})), " | ", Code(fallback), " | ",
                      absl::StrReplaceAll(option.get_description(), {{"|", "\\|"}}), variable, " |\n");
}

void AddFlags(const CLI::App& app, const std::string& name, std::string& text) {
  const std::vector<const CLI::App*> below = app.get_subcommands({});
  for (const CLI::App* each : below) AddFlags(*each, absl::StrCat(name, " ", each->get_name()), text);
  if (!below.empty()) return;
  absl::StrAppend(&text, "\n### `", name, "`\n\n", app.get_description(), ".\n\n", kFlagHeadings);
  for (const CLI::Option* option : app.get_options()) {
    if (option != app.get_help_ptr() && !option->get_group().empty() && !IsShared(*option))
      text += RowOf(*option);
  }
}

template <typename Base>
void AddArguments(const char* kind, std::string& text) {
  for (const auto& [name, factory] : Registry<Base>::All()) {
    basalt::Arguments arguments(name, 0, {});
    factory(arguments);
    std::set<std::string> listed;
    for (const basalt::Arguments::Description& each : arguments.Describe()) {
      if (listed.insert(each.key).second)
        absl::StrAppend(&text, "| ", kind, " `", name, "` | ", Code(each.key), " | ", each.type, " | ",
                        Code(each.fallback), " |\n");
    }
  }
}

}  // namespace

std::string Reference(const CLI::App& program, const std::string& part) {
  std::string text;
  if (part == "arguments") {
    text = "| Of | Argument | Type | Default |\n|---|---|---|---|\n";
    AddArguments<Action>("action", text);
    AddArguments<Plugin>("plugin", text);
    return text;
  }
  text = absl::StrCat("The commands that ask the API server or the scheduler share these flags.\n\n",
                      kFlagHeadings);
  for (const CLI::Option* option : program.get_subcommand("explain")->get_options()) {
    if (IsShared(*option)) text += RowOf(*option);
  }
  AddFlags(program, "basalt", text);
  return text;
}

}  // namespace basalt::cli
