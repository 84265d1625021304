#include "scheduler/kube/transport/proxy.h"

#include <arpa/inet.h>

#include <array>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "scheduler/kube/transport/url.h"

namespace basalt::kube {
namespace {

constexpr int kAddressBits = 128;
constexpr int kIpv4Bits = 32;

// An IPv4 address is mapped into IPv6.
using IpAddress = std::array<uint8_t, kAddressBits / 8>;

std::optional<IpAddress> ParseIp(absl::string_view text) {
  text = absl::StripSuffix(absl::StripPrefix(text, "["), "]");
  const std::string as_ipv6 = absl::StrCat(absl::StrContains(text, ':') ? "" : "::ffff:", text);
  IpAddress address{};
  if (!absl::StrContains(text, ':') && !absl::StrContains(text, '.')) return std::nullopt;
  if (inet_pton(AF_INET6, as_ipv6.c_str(), address.data()) != 1) return std::nullopt;
  return address;
}

bool InNetwork(const IpAddress& address, absl::string_view cidr) {
  const std::pair<absl::string_view, absl::string_view> parts = absl::StrSplit(cidr, '/');
  const std::optional<IpAddress> network = ParseIp(parts.first);
  int bits = 0;
  if (!network || !absl::SimpleAtoi(parts.second, &bits) || bits < 0 || bits > kAddressBits) return false;
  if (!absl::StrContains(parts.first, ':')) bits += kAddressBits - kIpv4Bits;
  if (bits > kAddressBits) return false;
  for (int bit = 0; bit < bits; ++bit) {
    if (((address[bit / 8] ^ (*network)[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool Covers(absl::string_view exception, const std::string& host, const std::string& port) {
  if (exception == "*") return true;
  const std::optional<IpAddress> address = ParseIp(host);
  if (absl::StrContains(exception, '/')) return address && InNetwork(*address, exception);

  if (const size_t colon = exception.rfind(':'); colon != absl::string_view::npos && !ParseIp(exception)) {
    if (exception.substr(colon + 1) != port) return false;
    exception = exception.substr(0, colon);
  }
  if (address) return address == ParseIp(exception);
  if (absl::StartsWith(exception, "*.")) exception.remove_prefix(1);
  if (absl::StartsWith(exception, ".")) return absl::EndsWith(host, exception);
  return !exception.empty() && (host == exception || absl::EndsWith(host, absl::StrCat(".", exception)));
}

}  // namespace

std::string ChooseProxy(const std::string& server, const ProxySettings& settings) {
  const std::optional<Url> url = Url::Parse(server);
  if (!url) return "";
  const bool secure = url->scheme == "https";
  const std::string& proxy = secure ? settings.https : settings.http;
  if (proxy.empty()) return "";

  const std::string host = absl::AsciiStrToLower(url->host);
  const std::string usual_port = secure ? "443" : "80";
  const std::string exceptions = "127.0.0.0/8,::1," + absl::AsciiStrToLower(settings.exceptions);
  if (host == "localhost") return "";
  for (const absl::string_view exception : absl::StrSplit(exceptions, ',')) {
    if (Covers(absl::StripAsciiWhitespace(exception), host, url->port.empty() ? usual_port : url->port)) {
      return "";
    }
  }
  return absl::StrContains(proxy, "://") ? proxy : "http://" + proxy;
}

}  // namespace basalt::kube
