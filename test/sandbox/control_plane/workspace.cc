#include "test/sandbox/control_plane/workspace.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/check.h"

namespace basalt::sandbox {
namespace {

absl::StatusOr<std::string> RunToEnd(const Process::Options& options, absl::Duration timeout) {
  const auto process = Process::Start(options);
  if (!process.ok()) return process.status();
  const std::optional<int> exit_code = (*process)->Wait(timeout);
  std::string output = (*process)->Output();
  if (exit_code == 0) return output;

  const std::string command = absl::StrJoin(options.command, " ");
  if (!exit_code) {
    return absl::DeadlineExceededError(
        absl::StrCat(command, " took more than ", absl::FormatDuration(timeout), ": ", output));
  }
  return absl::UnknownError(absl::StrCat(command, " ended with code ", *exit_code, ": ", output));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Workspace>> Workspace::Create() {
  std::error_code error;
  std::string folder = std::filesystem::temp_directory_path(error) / "basalt-sandbox-XXXXXX";
  if (error) return absl::ErrnoToStatus(error.value(), "cannot find the folder for temporary files");
  if (mkdtemp(folder.data()) == nullptr) return absl::ErrnoToStatus(errno, "cannot create " + folder);

  std::unique_ptr<Workspace> workspace(new Workspace(folder));
  BASALT_RETURN_IF_ERROR(workspace->StartCleaners());
  return workspace;
}

absl::Status Workspace::StartCleaners() {
  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot create a pipe");
  lifeline_ = pipe[1];
  const absl::Cleanup close_read_end = [&] { close(pipe[0]); };

  auto killer = Process::Start({.command = {"sh", "-c", "read -r _; kill -KILL 0"}, .input = pipe[0]});
  if (!killer.ok()) return killer.status();
  killer_ = *std::move(killer);

  // In a group of its own, to survive the killer. The pause lets the others die and stop writing.
  auto sweeper = Process::Start(
      {.command = {"sh", "-c", R"(read -r _; sleep 1; rm -rf -- "$1")", "sh", folder_}, .input = pipe[0]});
  if (!sweeper.ok()) return sweeper.status();
  sweeper_ = *std::move(sweeper);
  return absl::OkStatus();
}

Workspace::~Workspace() {
  sweeper_.reset();
  if (lifeline_ >= 0) close(lifeline_);
  if (killer_) killer_->Wait(absl::Seconds(10));
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

absl::StatusOr<std::filesystem::path> Workspace::Write(absl::string_view name,
                                                       absl::string_view content) const {
  std::filesystem::path path = folder_ / std::string(name);
  std::ofstream file(path);
  file << content;
  file.close();
  if (!file) return absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", path.string()));
  return path;
}

Process::Options Workspace::OptionsFor(std::vector<std::string> command) {
  BASALT_CHECK(!command.empty());
  const std::string program = std::filesystem::path(command.front()).filename();
  return {.command = std::move(command),
          .output = folder_ / absl::StrCat(program, ".", ++started_, ".log"),
          .group = killer_->pid()};
}

absl::StatusOr<std::unique_ptr<Process>> Workspace::Start(std::vector<std::string> command) {
  return Process::Start(OptionsFor(std::move(command)));
}

absl::StatusOr<std::string> Workspace::Run(std::vector<std::string> command, absl::Duration timeout) {
  return RunToEnd(OptionsFor(std::move(command)), timeout);
}

absl::StatusOr<std::string> Workspace::RunAloud(std::vector<std::string> command, absl::Duration timeout) {
  Process::Options options = OptionsFor(std::move(command));
  options.inherit_errors = true;
  return RunToEnd(options, timeout);
}

}  // namespace basalt::sandbox
