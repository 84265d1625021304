#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace basalt::sandbox {

// A child process, killed and reaped on destruction. No shell reads its arguments. Not thread-safe.
class Process {
 public:
  struct Options {
    std::vector<std::string> command;            // The program is looked up in PATH unless it has a slash.
    std::filesystem::path output = "/dev/null";  // Standard output and error are appended here.
    bool inherit_errors = false;                 // Standard error stays ours instead.
    std::optional<int> input;                    // A descriptor to read from; /dev/null without one.
    pid_t group = 0;                             // The process group to join; 0 starts a new one.
  };
  static absl::StatusOr<std::unique_ptr<Process>> Start(const Options& options);

  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }

  // Does nothing once the process has been reaped, so a reused id is never hit.
  void Signal(int signal) const;

  // The exit code, 128 plus the signal that ended it, or nothing if it outlives the timeout.
  std::optional<int> Wait(absl::Duration timeout);
  bool Running() { return !Wait(absl::ZeroDuration()).has_value(); }

  // Everything it has written so far.
  std::string Output() const;

 private:
  Process(pid_t pid, std::filesystem::path output) : pid_(pid), output_(std::move(output)) {}

  pid_t pid_;
  std::filesystem::path output_;
  std::optional<int> exit_code_;
};

}  // namespace basalt::sandbox
