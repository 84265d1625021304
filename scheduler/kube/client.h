#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "scheduler/kube/auth/config.h"
#include "scheduler/kube/requests.h"
#include "scheduler/kube/transport/transport.h"

namespace basalt::kube {

class Login;
struct Credential;

// The body of a 2xx answer, or an error as errors.h describes.
using Reply = absl::StatusOr<std::string>;

// An authenticated connection to one API server. Thread-safe.
//
//   Reply pod = client->Call(Get(kPods, {"default", "worker-0"}));
class Client {
 public:
  // Checks `config` and runs its credential plugin, but sends nothing yet.
  static absl::StatusOr<std::unique_ptr<Client>> Connect(const ClusterConfig& config,
                                                         const std::stop_token& stop = {});

  Client(std::unique_ptr<Transport> transport, std::unique_ptr<Login> login);
  ~Client();

  // Makes one attempt and returns at once. `done` runs exactly once, on any thread, at the latest while the
  // client is destroyed, and must not block.
  void Send(Request request, std::function<void(Reply)> done);

  // Blocks. When the server says that it is overloaded, waits as long as it asks and tries again, a few
  // times. After a 401 it tries again if another credential can be had.
  Reply Call(const Request& request, const std::stop_token& stop = {});

  // Blocks for one attempt, passing on the body as `Transport::Stream` does.
  absl::Status Stream(Request request, const std::stop_token& stop, Transport::Reader read);

  // The bearer token that a request would carry now; empty if there is none. It may block like `Call`.
  std::string Token();

  // How many attempts have ended with this error.
  int64_t failures(absl::StatusCode code) const { return failures_.at(static_cast<size_t>(code)); }

 private:
  using SharedCredential = std::shared_ptr<const Credential>;

  absl::Status StreamAs(const SharedCredential& credential, Request request, const std::stop_token& stop,
                        Transport::Reader read);
  Reply ToReply(absl::StatusOr<Response> response, const SharedCredential& credential);

  std::array<std::atomic<int64_t>, static_cast<size_t>(absl::StatusCode::kUnauthenticated) + 1> failures_{};
  std::unique_ptr<Login> login_;
  std::unique_ptr<Transport> transport_;  // Last, because its callbacks use the rest until it is gone.
};

}  // namespace basalt::kube
