#include "scheduler/kube/auth/credential.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "scheduler/base/check.h"
#include "scheduler/kube/auth/tls.h"

namespace basalt::kube {

absl::StatusOr<Credential> Credential::Of(std::string token, ClientCertificate certificate) {
  if (token.starts_with("\xEF\xBB\xBF")) token.erase(0, 3);  // An editor's byte order mark.
  absl::StripAsciiWhitespace(&token);
  // It goes into a header as it is.
  if (std::ranges::any_of(token, absl::ascii_iscntrl)) {
    return absl::InvalidArgumentError("the token holds a line break or another control character");
  }
  Credential credential{.token = std::move(token)};
  if (certificate == ClientCertificate()) return credential;
  BASALT_RETURN_IF_ERROR(CheckCertificate(certificate));
  credential.certificate = std::make_shared<const ClientCertificate>(std::move(certificate));
  return credential;
}

bool Credential::ProvesTheSameAs(const Credential& other) const {
  if (token != other.token) return false;
  return certificate && other.certificate ? *certificate == *other.certificate
                                          : certificate == other.certificate;
}

}  // namespace basalt::kube
