#pragma once

#include <openssl/types.h>

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/kube/config.h"

namespace basalt::kube {

// A cluster's authorities and our client certificate, parsed once and shared by every connection. Immutable.
class TlsSettings {
 public:
  static absl::StatusOr<TlsSettings> Parse(const ClusterConfig& config);

  // Has `context` trust the cluster's authorities alone, or the system's if the cluster names none.
  void ApplyTo(SSL_CTX* context) const;

 private:
  std::shared_ptr<X509_STORE> authorities_;
  std::vector<std::shared_ptr<X509>> client_chain_;  // Leaf first.
  std::shared_ptr<EVP_PKEY> client_key_;
};

}  // namespace basalt::kube
