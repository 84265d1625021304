#pragma once

#include <string>

namespace basalt::kube {

// The values of HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
struct ProxySettings {
  std::string https;
  std::string http;
  std::string exceptions;
};

// The URL of the proxy through which kubectl would reach `server`; empty for none. Go's rules differ from
// libcurl's: loopback is never proxied, and an exception may have a port or cover only subdomains.
std::string ChooseProxy(const std::string& server, const ProxySettings& settings);

}  // namespace basalt::kube
