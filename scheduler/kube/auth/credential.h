#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace basalt::kube {

struct ClientCertificate {
  bool operator==(const ClientCertificate&) const = default;

  std::string chain_pem;  // Leaf first.
  std::string key_pem;
};

// What a request proves its sender with: either part, both or neither.
struct Credential {
  // Checks both. An empty one is none.
  static absl::StatusOr<Credential> Of(std::string token, ClientCertificate certificate);

  bool ProvesTheSameAs(const Credential& other) const;

  std::string token;
  std::shared_ptr<const ClientCertificate> certificate;
  absl::Time expires_at = absl::InfiniteFuture();
};

}  // namespace basalt::kube
