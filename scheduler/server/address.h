#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "scheduler/server/options.h"

namespace basalt {

// Where a server listens: `host:port`, `[host]:port`, or `:port` for every interface.
struct Address {
  static absl::StatusOr<Address> Parse(absl::string_view text);

  bool loopback() const;
  std::string ToString() const;

  std::string host;
  int port = 0;
};

// Refuses one that is not loopback unless it has TLS.
absl::StatusOr<Address> GrpcAddress(const GrpcOptions& options);

}  // namespace basalt
