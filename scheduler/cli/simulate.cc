// basalt simulate
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstring>
#include <fstream>
#include <iostream>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "scheduler/base/file.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands.h"
#include "scheduler/remote/direct_calls.h"
#include "scheduler/simulator/input/reader.h"
#include "scheduler/simulator/report/formats.h"
#include "scheduler/simulator/simulation.h"

namespace basalt::cli {
namespace {

struct SimulateFlags {
  std::vector<std::string> manifests;
  std::vector<std::string> confs;
  std::vector<std::string> scheduler_names = DaemonOptions().scheduler_names;
  std::string output = "table";
  std::string report;
  bool every_job = false;
  simulator::Options options;
};

struct NamedConf {
  std::string name;
  std::string text;
};

// On a terminal it is one line that is rewritten. A short run shows none.
class Progress {
 public:
  Progress(std::string conf, size_t jobs) : conf_(std::move(conf)), jobs_(jobs) {}
  ~Progress() {
    if (terminal_) std::cerr << kClearLine;
  }

  void Show(absl::Duration simulated, size_t finished) {
    if (absl::Now() < due_) return;
    due_ = absl::Now() + (terminal_ ? absl::Milliseconds(200) : absl::Seconds(10));
    std::cerr << absl::StreamFormat("%s%s: at %s, %d of %d jobs have finished%s", terminal_ ? kClearLine : "",
                                    conf_, report::FormatSpan(simulated), finished, jobs_,
                                    terminal_ ? "" : "\n");
  }

 private:
  static constexpr const char* kClearLine = "\r\x1b[K";
  const std::string conf_;
  const size_t jobs_;
  const bool terminal_ = isatty(STDERR_FILENO) != 0;
  absl::Time due_ = absl::Now() + absl::Seconds(1);
};

// All are checked before the first run, which may be long.
absl::StatusOr<std::vector<NamedConf>> ReadConfs(const std::vector<std::string>& paths) {
  if (paths.empty()) return std::vector<NamedConf>{{"built-in conf", std::string(Profile::BuiltInConf())}};
  std::vector<NamedConf> confs;
  for (const std::string& path : paths) {
    absl::StatusOr<std::string> text = ReadSmallFile(path);
    if (!text.ok()) return text.status();
    if (const auto profile = Profile::Load(*text); !profile.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(path, ": ", profile.status().message()));
    }
    const auto name = std::filesystem::path(path).filename();
    const auto namesakes = std::ranges::count_if(
        paths, [&](const std::filesystem::path& each) { return each.filename() == name; });
    confs.push_back({namesakes == 1 ? name.string() : path, *std::move(text)});
  }
  return confs;
}

absl::StatusOr<simulator::Scenario> ReadManifests(const SimulateFlags& flags) {
  const auto documents = manifests::ReadDocuments(flags.manifests);
  if (!documents.ok()) return documents.status();
  std::vector<std::string> warnings;
  auto scenario = simulator::ReadScenario(*documents, flags.scheduler_names, warnings);
  // Copies warn alike.
  warnings.erase(std::ranges::unique(warnings).begin(), warnings.end());
  for (const std::string& warning : warnings) log::Warning("%s", warning);
  return scenario;
}

absl::Status Written(const std::ostream& stream, absl::string_view name) {
  if (stream) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("cannot write ", name, ": ", std::strerror(errno)));
}

absl::Status Simulate(const SimulateFlags& flags) {
  const auto confs = ReadConfs(flags.confs);
  if (!confs.ok()) return confs.status();
  const auto scenario = ReadManifests(flags);
  if (!scenario.ok()) return scenario.status();
  if (!flags.report.empty())
    BASALT_RETURN_IF_ERROR(Written(std::ofstream(flags.report, std::ios::app), flags.report));

  std::vector<report::Run> runs;
  for (const NamedConf& conf : *confs) {
    Progress progress(conf.name, scenario->workloads.size());
    simulator::Options options = flags.options;
    options.record_intervals = !flags.report.empty();
    options.on_progress = [&](absl::Duration now, size_t finished) { progress.Show(now, finished); };
    remote::DirectCalls plugins;
    options.ask = [&plugins](const Question& question) { return plugins.Ask(question, {}); };
    absl::StatusOr<simulator::Outcome> outcome = simulator::Simulate(*scenario, conf.text, options);
    if (!outcome.ok()) return outcome.status();
    runs.push_back(report::Run::Of(*scenario, conf.name, *std::move(outcome)));
  }
  for (const report::Run& run : runs) {
    for (const std::string& warning : run.outcome.warnings) log::Warning("under %s: %s", run.conf, warning);
  }

  std::cout << (flags.output == "json" ? report::AsJson(*scenario, runs)
                                       : report::AsText(*scenario, runs, flags.every_job));
  BASALT_RETURN_IF_ERROR(Written(std::cout.flush(), "standard output"));
  if (flags.report.empty()) return absl::OkStatus();
  std::ofstream page(flags.report);
  return Written(page << report::AsHtml(*scenario, runs) << std::flush, flags.report);
}

}  // namespace

Command DefineSimulate(CLI::App& app) {
  const auto flags = std::make_shared<SimulateFlags>();
  app.add_option("-f,--filename", flags->manifests,
                 "Manifests: a file, a folder, or - for standard input; repeatable")
      ->required();
  app.add_option("--scheduler-conf", flags->confs,
                 "A conf to run them under; repeat it to compare. Else the built-in one");
  app.add_option("-o,--output", flags->output, "table or json")->check(CLI::IsMember({"table", "json"}));
  app.add_flag("--jobs", flags->every_job, "Add a line for each job to the table");
  app.add_option("--report", flags->report, "Also write a timeline to this HTML file");
  const auto set_limit = [&limit = flags->options.limit](const std::string& text) {
    const absl::StatusOr<absl::Duration> time = ParseDuration(text);
    if (!time.ok()) throw CLI::ValidationError("--until", std::string(time.status().message()));
    if (*time < absl::ZeroDuration()) throw CLI::ValidationError("--until", "must not be negative");
    limit = *time;
  };
  app.add_option_function<std::string>("--until", set_limit,
                                       "Stop after this much simulated time, such as 48h");
  app.add_option("--scheduler-name", flags->scheduler_names, "As for run")->delimiter(',');
  app.add_option("--max-evictions-per-minute", flags->options.scheduler.max_evictions_per_minute,
                 "As for run")
      ->check(CLI::Range(0, std::numeric_limits<int>::max()).description(""));
  return [flags] { return Simulate(*flags); };
}

}  // namespace basalt::cli
