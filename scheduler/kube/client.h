#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "scheduler/kube/config.h"
#include "scheduler/kube/requests.h"
#include "scheduler/kube/token.h"
#include "scheduler/kube/transport.h"

namespace basalt::kube {

// The body of a 2xx answer, or an error as errors.h describes.
using Reply = absl::StatusOr<std::string>;

// An authenticated connection to one API server. Thread-safe.
//
//   Reply pod = client->Call(Get(kPods, {"default", "worker-0"}));
class Client {
 public:
  // Checks `config`, but sends nothing yet.
  static absl::StatusOr<std::unique_ptr<Client>> Connect(const ClusterConfig& config);

  Client(std::unique_ptr<Transport> transport, const ClusterConfig& config);

  // Makes one attempt and returns at once. `done` runs exactly once, on any thread, at the latest while the
  // client is destroyed, and must not block.
  void Send(Request request, std::function<void(Reply)> done);

  // Blocks. When the server says that it is overloaded, waits as long as it asks and tries again, a few
  // times.
  Reply Call(const Request& request, const std::stop_token& stop = {});

  // Blocks for one attempt, passing on the body as `Transport::Stream` does.
  absl::Status Stream(Request request, const std::stop_token& stop, Transport::Reader read);

 private:
  Reply ToReply(absl::StatusOr<Response> response);

  TokenSource token_;
  std::unique_ptr<Transport> transport_;  // Last, because its callbacks use the rest until it is gone.
};

}  // namespace basalt::kube
