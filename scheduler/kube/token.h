#pragma once

#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace basalt::kube {

// A bearer token: fixed, or from a file that is rotated under us. Thread-safe.
class TokenSource {
 public:
  TokenSource(std::string token, std::filesystem::path file)
      : file_(std::move(file)), token_(std::move(token)) {}

  // Reads the file, if there is one. On failure the last token stays in use.
  absl::Status Refresh();

  // Refreshes first if the last reading is a minute old. Empty if there is no token.
  std::string Get();

 private:
  const std::filesystem::path file_;
  absl::Mutex mutex_;
  std::string token_ ABSL_GUARDED_BY(mutex_);
  absl::Time read_at_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace basalt::kube
