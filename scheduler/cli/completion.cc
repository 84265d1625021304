// The shells' scripts only pass the words on, so they never go out of date.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/cli/commands.h"
#include "scheduler/cli/commands/commands.h"

namespace basalt::cli {
namespace {

constexpr const char* kBash = R"sh(_basalt() {
  local words=() word line lines=()
  # Bash splits --flag=value in three.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
    [[ $word == = ]] || words+=("$word")
  done
  [[ ${COMP_WORDS[COMP_CWORD]} == = ]] && words+=("")
  mapfile -t lines < <("${COMP_WORDS[0]}" __complete "${words[@]}" 2>/dev/null)
  COMPREPLY=()
  for line in "${lines[@]}"; do
    if [[ $line == :0 ]]; then
      compopt -o default 2>/dev/null
    elif [[ $line != :* ]]; then
      COMPREPLY+=("$line")
    fi
  done
}
complete -F _basalt basalt
)sh";

constexpr const char* kZsh = R"sh(#compdef basalt
_basalt() {
  local -a lines
  lines=("${(@f)$("${words[1]}" __complete "${(@)words[2,CURRENT]}" 2>/dev/null)}")
  if [[ ${lines[-1]} == :0 ]]; then
    _files
  else
    compadd -- "${(@)lines[1,-2]}"
  fi
}
if [[ ${funcstack[1]} == _basalt ]]; then
  _basalt "$@"
else
  compdef _basalt basalt
fi
)sh";

constexpr const char* kFish = R"sh(function __basalt_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l lines ($words[1] __complete $words[2..] "$current" 2>/dev/null)
    if test "$lines[-1]" = :0
        __fish_complete_path "$current"
    else
        string match -v ':*' -- $lines
    end
end
complete -c basalt -f -a '(__basalt_complete)'
)sh";

// Where the words before the cursor have led.
struct Position {
  void Take(const std::string& word) {
    if (awaited != nullptr) return Note(*std::exchange(awaited, nullptr), word);
    if (word.starts_with('-')) return TakeFlag(word);
    const auto named =
        app->get_subcommands([&word](const CLI::App* each) { return each->get_name() == word; });
    if (!named.empty()) app = named.front();
  }

  void TakeFlag(const std::string& word) {
    const size_t equals = word.find('=');
    const std::string flag = word.substr(0, equals);
    const CLI::Option* option = app->get_option_no_throw(flag);
    if (option == nullptr) option = shared->get_option_no_throw(flag);
    if (option == nullptr || option->get_expected_min() == 0) return;
    if (equals == std::string::npos) {
      awaited = option;
    } else {
      Note(*option, word.substr(equals + 1));
    }
  }

  void Note(const CLI::Option& option, const std::string& value) {
    if (option.check_lname("namespace")) options.ns = value;
    if (option.check_lname("context")) options.context = value;
    if (option.check_lname("kubeconfig")) options.kubeconfig = value;
  }

  const CLI::App* app;
  const CLI::App* shared;  // Has the flags that may come before the subcommand.
  const CLI::Option* awaited = nullptr;
  commands::Options options;
};

// Nothing if it takes a file.
std::optional<commands::Names> ValuesOf(const CLI::Option& option, const commands::Options& options,
                                        const std::string& typed) {
  const std::string type = option.get_type_name();
  if (type.starts_with("FILE") || option.check_lname("filename") || option.check_lname("scheduler-conf") ||
      option.check_lname("kubeconfig"))
    return std::nullopt;
  if (const size_t brace = type.find('{'); brace != std::string::npos)
    return commands::Names(absl::StrSplit(type.substr(brace + 1, type.find('}') - brace - 1), ','));
  if (type == "JOB|POD") {
    const std::string kind = typed.starts_with("pod/") ? "pod" : "job";
    commands::Names names = commands::NamesOf(options, kind);
    if (typed.starts_with(kind + "/")) {
      for (std::string& name : names) name.insert(0, kind + "/");
    }
    return names;
  }
  const bool named = type == "JOB" || type == "QUEUE" || type == "NAMESPACE" || type == "CONTEXT";
  return named ? commands::NamesOf(options, absl::AsciiStrToLower(type)) : commands::Names();
}

std::optional<commands::Names> CandidatesAt(const Position& position, const std::string& typed) {
  if (position.awaited != nullptr) return ValuesOf(*position.awaited, position.options, typed);
  commands::Names candidates;
  for (const CLI::Option* option : position.app->get_options()) {
    if (option->get_positional() && !typed.starts_with('-'))
      return ValuesOf(*option, position.options, typed);
    if (option->get_group().empty() || !typed.starts_with('-')) continue;
    for (const std::string& name : option->get_lnames()) candidates.push_back("--" + name);
  }
  for (const CLI::App* each : position.app->get_subcommands([](const CLI::App*) { return true; }))
    candidates.push_back(each->get_name());
  return candidates;
}

}  // namespace

std::string Complete(const CLI::App& program, const std::vector<std::string>& words) {
  Position position{&program, program.get_subcommand("explain")};
  for (size_t i = 0; i + 1 < words.size(); ++i) position.Take(words[i]);
  const std::string typed = words.empty() ? "" : words.back();
  const std::optional<commands::Names> candidates = CandidatesAt(position, typed);
  if (!candidates) return ":0\n";
  // A context can have any name, and bash would insert it unquoted.
  const auto harmless = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("-_./:@", c); };
  std::string lines;
  for (const std::string& candidate : *candidates) {
    if (candidate.starts_with(typed) && std::ranges::all_of(candidate, harmless))
      absl::StrAppend(&lines, candidate, "\n");
  }
  return lines + ":4\n";
}

std::string CompletionScript(const std::string& shell) {
  if (shell == "bash") return kBash;
  return shell == "zsh" ? kZsh : kFish;
}

}  // namespace basalt::cli
