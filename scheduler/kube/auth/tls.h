#pragma once

#include <openssl/types.h>

#include <memory>

#include "absl/status/statusor.h"
#include "scheduler/kube/auth/config.h"
#include "scheduler/kube/auth/credential.h"

namespace basalt::kube {

// A cluster's authorities, parsed once and shared by every connection. Immutable.
class TlsSettings {
 public:
  static absl::StatusOr<TlsSettings> Parse(const ClusterConfig& config);

  // Has `context` trust the cluster's authorities alone, or the system's if the cluster names none.
  void ApplyTo(SSL_CTX* context) const;

 private:
  std::shared_ptr<X509_STORE> authorities_;
};

// Whether both parts can be read, and belong together.
absl::Status CheckCertificate(const ClientCertificate& certificate);

}  // namespace basalt::kube
