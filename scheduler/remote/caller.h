#pragma once

#include <memory>
#include <mutex>
#include <stop_token>

#include "scheduler/remote/channel.h"

namespace basalt::remote {

// Puts questions to one remote plugin, and logs when it fails and recovers. Thread-safe.
class Caller {
 public:
  explicit Caller(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  // Blocks. Every number in the answer is finite.
  Answer Ask(const Question& question, const std::stop_token& stop);

 private:
  absl::StatusOr<std::shared_ptr<Channel>> Open();
  absl::StatusOr<Opinions> Call(const Question& question, const std::stop_token& stop);

  const Endpoint endpoint_;
  std::mutex mutex_;                  // Guards the rest.
  std::shared_ptr<Channel> channel_;  // Made anew when it breaks, with the certificates of that time.
  std::string last_error_;
};

}  // namespace basalt::remote
