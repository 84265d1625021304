#include "scheduler/server/address.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"

namespace basalt {

absl::StatusOr<Address> Address::Parse(absl::string_view text) {
  constexpr int kLastPort = 65535;
  const size_t colon = text.rfind(':');
  absl::string_view host = text.substr(0, colon);
  const bool bracketed = absl::StartsWith(host, "[") && absl::EndsWith(host, "]");
  if (bracketed) host = host.substr(1, host.size() - 2);
  const auto fits_host = [&](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || (bracketed && c == ':');
  };
  int port = 0;
  if (colon == absl::string_view::npos || !absl::SimpleAtoi(text.substr(colon + 1), &port) || port < 0 ||
      port > kLastPort || !std::ranges::all_of(host, fits_host)) {
    return absl::InvalidArgumentError(absl::StrCat(Quote(text), " is not an address such as 127.0.0.1:8080"));
  }
  return Address{host.empty() ? "0.0.0.0" : std::string(host), port};
}

bool Address::loopback() const {
  if (in_addr v4{}; inet_pton(AF_INET, host.c_str(), &v4) == 1) {
    return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  if (in6_addr v6{}; inet_pton(AF_INET6, host.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return host == "localhost";
}

std::string Address::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port) : absl::StrCat(host, ":", port);
}

absl::StatusOr<Address> GrpcAddress(const GrpcOptions& options) {
  absl::StatusOr<Address> address = Address::Parse(options.address);
  if (!address.ok() || address->loopback() || !options.certificate_file.empty()) return address;
  return absl::InvalidArgumentError(
      absl::StrCat("gRPC on ", options.address,
                   " needs TLS, as it is not loopback: give --grpc-tls-cert and --grpc-tls-key"));
}

}  // namespace basalt
