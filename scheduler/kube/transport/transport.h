#pragma once

#include <chrono>
#include <functional>
#include <limits>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "scheduler/kube/auth/config.h"

namespace basalt::kube {

struct ClientCertificate;

struct Request {
  std::string method = "GET";
  std::string target;  // Path and query, already escaped.
  std::string accept = "application/json";
  std::string content_type;
  std::string body;
  // The request fails after this long without a byte from the server.
  absl::Duration silence_limit = absl::Seconds(30);
  // For servers that are trusted less: the time of the whole exchange, and the size of the answer's body.
  absl::Duration time_limit = absl::InfiniteDuration();
  size_t most_bytes = std::numeric_limits<size_t>::max();
  // It fails as Cancelled if its first byte has not left by then, however it was held up.
  std::chrono::steady_clock::time_point send_by = std::chrono::steady_clock::time_point::max();
  std::shared_ptr<const ClientCertificate> certificate;  // Instead of the transport's own.
};

struct Response {
  int code = 0;
  absl::Duration retry_after;  // Zero if the server did not say.
  std::string body;
};

// HTTP to one server over kept-alive connections: all that Basalt asks of an HTTP library. Thread-safe.
//
// An error means that no whole answer came, and the server may or may not have acted. A request may also
// reach the server twice, when a kept-alive connection turns out to be closed. Redirects are not followed.
class Transport {
 public:
  using Done = std::function<void(absl::StatusOr<Response>)>;
  using Reader = absl::FunctionRef<absl::Status(absl::string_view)>;

  // Cancels what `Send` started, and waits for the callbacks.
  virtual ~Transport() = default;

  // Returns at once. `done` runs exactly once, on any thread, and must not block.
  virtual void Send(Request request, const std::string& bearer_token, Done done) = 0;

  // Blocks. The body of a 2xx answer goes to `read` on this thread as it arrives, starting with an empty
  // piece, and an error from `read` ends the request. Any other answer's body is returned.
  virtual absl::StatusOr<Response> Stream(Request request, const std::string& bearer_token,
                                          const std::stop_token& stop, Reader read) = 0;
};

// Checks the address and the certificates, but does not connect yet.
absl::StatusOr<std::unique_ptr<Transport>> MakeTransport(const ClusterConfig& config);

}  // namespace basalt::kube
