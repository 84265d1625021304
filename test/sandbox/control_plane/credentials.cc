#include "test/sandbox/control_plane/credentials.h"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "scheduler/base/check.h"

namespace basalt::sandbox {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Fields = std::vector<std::pair<int, const char*>>;  // By OpenSSL's numeric identifier.

struct Signed {
  Key key;
  Certificate certificate;
};

// Elliptic keys take microseconds to make, where RSA takes a good part of a second.
Key NewKey() {
  Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  BASALT_CHECK(key != nullptr);
  return key;
}

template <typename Write>
std::string Pem(Write write) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> buffer(BIO_new(BIO_s_mem()), BIO_free);
  BASALT_CHECK(write(buffer.get()) == 1);
  BUF_MEM* text = nullptr;
  BIO_get_mem_ptr(buffer.get(), &text);
  return {text->data, text->length};
}

// Not PKCS #8, from which kube-apiserver cannot take the public half of an elliptic key.
std::string ToPem(const Key& key) {
  return Pem([&](BIO* out) {
    return PEM_write_bio_PrivateKey_traditional(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

Identity ToPem(const Signed& pair) {
  return {.certificate = Pem([&](BIO* out) { return PEM_write_bio_X509(out, pair.certificate.get()); }),
          .key = ToPem(pair.key)};
}

std::string RandomHex(int bytes) {
  std::string random(bytes, '\0');
  BASALT_CHECK(RAND_bytes(reinterpret_cast<unsigned char*>(random.data()), bytes) == 1);
  return absl::BytesToHexString(random);
}

// Without an issuer the certificate signs itself.
Signed Issue(const Fields& subject, const Fields& extensions, const Signed* issuer) {
  Signed issued{.key = NewKey(), .certificate = Certificate(X509_new(), X509_free)};
  if (issuer == nullptr) issuer = &issued;
  X509* certificate = issued.certificate.get();

  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_int64(X509_get_serialNumber(certificate), absl::GetCurrentTimeNanos());
  X509_time_adj_ex(X509_getm_notBefore(certificate), /*offset_day=*/-1, 0, nullptr);
  X509_time_adj_ex(X509_getm_notAfter(certificate), /*offset_day=*/365, 0, nullptr);
  X509_set_pubkey(certificate, issued.key.get());
  for (const auto& [field, value] : subject) {
    X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), field, MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(value), -1, -1, 0);
  }
  X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate.get()));
  for (const auto& [field, value] : extensions) {
    X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, nullptr, field, value);
    BASALT_CHECK(extension != nullptr);
    X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
  }
  BASALT_CHECK(X509_sign(certificate, issuer->key.get(), EVP_sha256()) > 0);
  return issued;
}

}  // namespace

Credentials Credentials::Generate() {
  const Fields of_authority = {{NID_basic_constraints, "critical,CA:TRUE"},
                               {NID_key_usage, "critical,keyCertSign"}};
  const Signed authority = Issue({{NID_commonName, "basalt-sandbox"}}, of_authority, nullptr);
  const Signed proxy_authority = Issue({{NID_commonName, "front-proxy-ca"}}, of_authority, nullptr);
  const Signed proxy =
      Issue({{NID_commonName, "front-proxy-client"}}, {{NID_ext_key_usage, "clientAuth"}}, &proxy_authority);
  const Signed server = Issue(
      {{NID_commonName, "kube-apiserver"}},
      {{NID_ext_key_usage, "serverAuth"}, {NID_subject_alt_name, "IP:127.0.0.1,DNS:localhost"}}, &authority);
  const Signed admin = Issue({{NID_organizationName, "system:masters"}, {NID_commonName, "admin"}},
                             {{NID_ext_key_usage, "clientAuth"}}, &authority);
  return {.authority = ToPem(authority).certificate,
          .server = ToPem(server),
          .admin = ToPem(admin),
          .proxy_authority = ToPem(proxy_authority).certificate,
          .proxy = ToPem(proxy),
          .admin_token = RandomHex(24),
          .service_account_key = ToPem(NewKey())};
}

}  // namespace basalt::sandbox
