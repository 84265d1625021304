#include "scheduler/controllers/job/plugins/ssh_keys.h"

#include <openssl/core_names.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <memory>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace basalt::jobs {
namespace {

// RFC 4251's string: the length in four bytes, then the bytes.
std::string Framed(const std::string& bytes) {
  std::string frame;
  for (const int shift : {24, 16, 8, 0}) frame += static_cast<char>(bytes.size() >> shift);
  return frame + bytes;
}

// RFC 4251's mpint, which has a leading zero if its top bit is set. Empty on failure.
std::string FramedNumber(const EVP_PKEY& key, const char* parameter) {
  BIGNUM* raw = nullptr;
  if (EVP_PKEY_get_bn_param(&key, parameter, &raw) != 1) return "";
  const std::unique_ptr<BIGNUM, decltype(&BN_free)> number(raw, BN_free);
  std::string bytes(BN_num_bits(raw) / 8 + 1, '\0');
  BN_bn2binpad(raw, reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  return Framed(bytes);
}

}  // namespace

absl::StatusOr<SshKeys> GenerateSshKeys() {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", size_t{2048}), EVP_PKEY_free);
  const std::unique_ptr<BIO, decltype(&BIO_free)> pem(BIO_new(BIO_s_mem()), BIO_free);
  if (!key || !pem ||
      PEM_write_bio_PrivateKey_traditional(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) !=
          1) {
    return absl::InternalError("cannot generate an ssh key");
  }
  const std::string exponent = FramedNumber(*key, OSSL_PKEY_PARAM_RSA_E);
  const std::string modulus = FramedNumber(*key, OSSL_PKEY_PARAM_RSA_N);
  if (exponent.empty() || modulus.empty()) return absl::InternalError("cannot read the new ssh key");
  std::string text(BIO_ctrl_pending(pem.get()), '\0');
  BIO_read(pem.get(), text.data(), static_cast<int>(text.size()));
  return SshKeys{text,
                 absl::StrCat("ssh-rsa ", absl::Base64Escape(Framed("ssh-rsa") + exponent + modulus), "\n")};
}

}  // namespace basalt::jobs
