#pragma once

// The parts of TLS that serve the API server's aggregation layer.

#include <openssl/types.h>

#include <string>
#include <vector>

namespace basalt {

// What a caller has shown in a handshake. It is valid only during that.
struct CertificateChain {
  // Whether it is a client's under one of these authorities, and has one of these common names. No names
  // means any.
  bool IsFrom(const std::string& authorities_pem, const std::vector<std::string>& names) const;

  X509_STORE_CTX* context = nullptr;
};

// The key never leaves the process.
void UseSelfSignedCertificate(SSL_CTX* tls);

}  // namespace basalt
