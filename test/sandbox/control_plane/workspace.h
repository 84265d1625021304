#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "test/sandbox/control_plane/process.h"

namespace basalt::sandbox {

// A private temporary folder and the processes that work in it. Neither outlives the workspace, even if
// this program is killed: two small shells wait for a pipe that only we hold open, and clean up when it
// closes.
class Workspace {
 public:
  static absl::StatusOr<std::unique_ptr<Workspace>> Create();

  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const std::filesystem::path& folder() const { return folder_; }

  // Creates or replaces a file in the folder, and returns its path.
  absl::StatusOr<std::filesystem::path> Write(absl::string_view name, absl::string_view content) const;

  // Starts a program, with its output in a log file of its own in the folder.
  absl::StatusOr<std::unique_ptr<Process>> Start(std::vector<std::string> command);

  // Runs a program to its end and returns its output. Any exit code but 0 is an error that quotes the output.
  absl::StatusOr<std::string> Run(std::vector<std::string> command, absl::Duration timeout);

  // Like Run, but the program's errors and progress go to our standard error as they come.
  absl::StatusOr<std::string> RunAloud(std::vector<std::string> command, absl::Duration timeout);

 private:
  explicit Workspace(std::filesystem::path folder) : folder_(std::move(folder)) {}

  absl::Status StartCleaners();
  Process::Options OptionsFor(std::vector<std::string> command);

  std::filesystem::path folder_;
  int lifeline_ = -1;                // The pipe's write end.
  std::unique_ptr<Process> killer_;  // Leads the process group that all our processes join.
  std::unique_ptr<Process> sweeper_;
  std::atomic<int> started_ = 0;
};

}  // namespace basalt::sandbox
