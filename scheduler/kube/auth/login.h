#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "absl/status/statusor.h"
#include "scheduler/kube/auth/config.h"
#include "scheduler/kube/auth/credential.h"

namespace basalt::kube {

// Keeps a credential fresh. Files are read every minute and a plugin is run before its credential expires,
// on a thread of its own, so that no bind waits for either. If that fails, the last credential stays in use.
// Thread-safe.
class Login {
 public:
  using Shared = std::shared_ptr<const Credential>;

  // Blocks for the first credential.
  static absl::StatusOr<std::unique_ptr<Login>> Start(const ClusterConfig& config,
                                                      const std::stop_token& stop);

  Login(ClusterConfig config, Credential first);

  // Returns at once.
  Shared Current();
  // If the current one has expired or was refused, waits for one attempt to replace it.
  Shared AwaitUsable(const std::stop_token& stop);

  // The server answered 401 to a request with `credential`.
  void OnRefused(const Shared& credential);
  // Why the last attempt to replace it failed; else OK.
  absl::Status fault();

 private:
  void KeepFresh(const std::stop_token& stop);
  absl::Duration TimeUntilRenewal(const Credential& credential) const;

  const ClusterConfig config_;

  std::mutex mutex_;  // Guards the next four.
  Shared current_;
  bool wanted_ = false;  // At once, and not only when it is due.
  int64_t attempts_ = 0;
  absl::Status fault_;
  std::condition_variable_any changed_;

  std::jthread thread_;  // Only if the credential can change. Last, so that it stops first.
};

}  // namespace basalt::kube
