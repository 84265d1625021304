#include "scheduler/kube/auth/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

namespace basalt::kube {
namespace {

using Bio = std::unique_ptr<BIO, int (*)(BIO*)>;

Bio Open(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free};
}

// Without this OpenSSL would ask the terminal for an encrypted key's password.
int NoPassword(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

std::vector<std::shared_ptr<X509>> ParseCertificates(const std::string& pem) {
  std::vector<std::shared_ptr<X509>> certificates;
  const Bio input = Open(pem);
  while (X509* next = PEM_read_bio_X509(input.get(), nullptr, NoPassword, nullptr)) {
    certificates.emplace_back(next, X509_free);
  }
  ERR_clear_error();  // The end of the input is reported as an error.
  return certificates;
}

}  // namespace

absl::StatusOr<TlsSettings> TlsSettings::Parse(const ClusterConfig& config) {
  TlsSettings settings;
  if (!config.ca_pem.empty()) {
    const std::vector<std::shared_ptr<X509>> authorities = ParseCertificates(config.ca_pem);
    if (authorities.empty())
      return absl::InvalidArgumentError("certificate-authority holds no PEM certificate");
    settings.authorities_.reset(X509_STORE_new(), X509_STORE_free);
    for (const auto& authority : authorities)
      X509_STORE_add_cert(settings.authorities_.get(), authority.get());
    // A cluster's authority is often an intermediate of a larger one.
    X509_STORE_set_flags(settings.authorities_.get(), X509_V_FLAG_PARTIAL_CHAIN);
  }
  return settings;
}

void TlsSettings::ApplyTo(SSL_CTX* context) const {
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  if (authorities_) {
    SSL_CTX_set1_cert_store(context, authorities_.get());
  } else {
    SSL_CTX_set_default_verify_paths(context);
  }
}

absl::Status CheckCertificate(const ClientCertificate& certificate) {
  const std::vector<std::shared_ptr<X509>> chain = ParseCertificates(certificate.chain_pem);
  if (chain.empty()) return absl::InvalidArgumentError("client-certificate holds no PEM certificate");
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      PEM_read_bio_PrivateKey(Open(certificate.key_pem).get(), nullptr, NoPassword, nullptr), EVP_PKEY_free);
  const bool matches = key != nullptr && X509_check_private_key(chain[0].get(), key.get()) == 1;
  ERR_clear_error();
  if (matches) return absl::OkStatus();
  return absl::InvalidArgumentError("client-key is not the plain PEM key of client-certificate");
}

}  // namespace basalt::kube
