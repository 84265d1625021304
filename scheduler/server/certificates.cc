#include "scheduler/server/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <memory>

#include "scheduler/base/check.h"

namespace basalt {
namespace {

template <typename Type>
using Owned = std::unique_ptr<Type, void (*)(Type*)>;

}  // namespace

bool CertificateChain::IsFrom(const std::string& authorities_pem,
                              const std::vector<std::string>& names) const {
  const Owned<X509_STORE> store(X509_STORE_new(), X509_STORE_free);
  const Owned<BIO> text(BIO_new_mem_buf(authorities_pem.data(), static_cast<int>(authorities_pem.size())),
                        BIO_vfree);
  while (const Owned<X509> authority{PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), X509_free})
    X509_STORE_add_cert(store.get(), authority.get());
  // As in Kubernetes, an authority need not be a root.
  X509_STORE_set_flags(store.get(), X509_V_FLAG_PARTIAL_CHAIN);
  X509_STORE_set_purpose(store.get(), X509_PURPOSE_SSL_CLIENT);

  X509* own = X509_STORE_CTX_get0_cert(context);
  const Owned<X509_STORE_CTX> check(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  const bool is_valid =
      X509_STORE_CTX_init(check.get(), store.get(), own, X509_STORE_CTX_get0_untrusted(context)) == 1 &&
      X509_verify_cert(check.get()) == 1;
  std::array<char, 256> name{};
  const int size =
      X509_NAME_get_text_by_NID(X509_get_subject_name(own), NID_commonName, name.data(), name.size());
  ERR_clear_error();  // The end of the text counts as one.
  return is_valid &&
         (names.empty() || (size > 0 && std::ranges::count(names, std::string(name.data(), size)) > 0));
}

void UseSelfSignedCertificate(SSL_CTX* tls) {
  constexpr int kDays = 3650;
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const Owned<X509> owner(X509_new(), X509_free);
  X509* certificate = owner.get();
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1);
  X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, nullptr);
  X509_time_adj_ex(X509_getm_notAfter(certificate), kDays, 0, nullptr);
  X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("basalt"), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
  BASALT_CHECK(X509_set_pubkey(certificate, key.get()) == 1 &&
               X509_sign(certificate, key.get(), EVP_sha256()) > 0);
  BASALT_CHECK(SSL_CTX_use_cert_and_key(tls, certificate, key.get(), nullptr, /*override=*/1) == 1);
}

}  // namespace basalt
