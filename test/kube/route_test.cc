// The ways to a server: proxies, IPv6, and a path before the API's own.
#include <catch2/catch.hpp>
#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "scheduler/base/file.h"
#include "scheduler/kube/transport/proxy.h"
#include "scheduler/kube/transport/url.h"
#include "test/kube/fixture.h"
#include "test/kube/scripted_server.h"
#include "test/sandbox/control_plane/relay.h"

namespace basalt::kube {
namespace {

using Catch::Matchers::Contains;
using sandbox::Relay;

int ApiServerPort() { return std::stoi(Url::Parse(SharedControlPlane().url()).value().port); }

absl::Status Reach(const ClusterConfig& config) {
  return Connect(config)->Call(List(kNamespaces, "")).status();
}

TEST_CASE("a proxy reaches a server whose name only it can look up") {
  ClusterConfig config = AdminConfig();
  config.server = "https://api.cluster.invalid:6443";
  config.tls_server_name = "localhost";

  SECTION("over HTTP, with a password") {
    const Relay proxy(Relay::Kind::kHttpProxy, ApiServerPort());
    config.proxy_url = "http://ann:p%40ss@" + proxy.address();
    MustSucceed(Reach(config));
    CHECK_THAT(proxy.greetings(), Contains("CONNECT api.cluster.invalid:6443 ") &&
                                      Contains(absl::Base64Escape("ann:p@ss")) && !Contains(config.token));
  }
  SECTION("over SOCKS") {
    const Relay proxy(Relay::Kind::kSocksProxy, ApiServerPort());
    config.proxy_url = "socks5://" + proxy.address();
    MustSucceed(Reach(config));
    CHECK_THAT(proxy.greetings(), Contains("api.cluster.invalid"));
  }
  SECTION("from the environment") {
    const Relay proxy(Relay::Kind::kHttpProxy, ApiServerPort());
    setenv("HTTPS_PROXY", proxy.address().c_str(), 1);
    const absl::Cleanup restore = [] { unsetenv("HTTPS_PROXY"); };
    const std::string direct = SharedControlPlane().kubeconfig();
    MustSucceed(Reach(Must(FindClusterConfig(direct))));
    CHECK(proxy.greetings().empty());

    const std::string far = absl::StrReplaceAll(
        Must(ReadSmallFile(direct)),
        {{SharedControlPlane().url(), config.server + "\n      tls-server-name: localhost"}});
    MustSucceed(Reach(Must(FindClusterConfig(Must(SharedControlPlane().workspace().Write("far", far))))));
    CHECK_THAT(proxy.greetings(), Contains("CONNECT api.cluster.invalid:6443 "));
  }
  SECTION("a bad one is refused, without its password") {
    config.proxy_url = "ftp://ann:hush@127.0.0.1";
    CHECK_THAT(Client::Connect(config).status().ToString(), Contains("proxy-url") && !Contains("hush"));
  }
}

TEST_CASE("the environment's proxy is chosen by Go's rules") {
  const auto [server, exceptions, proxied] = GENERATE(table<const char*, const char*, bool>({
      {"https://api.example.com", "", true},
      {"https://localhost:6443", "", false},
      {"https://127.3.0.1", "", false},
      {"https://[::1]:6443", "", false},
      {"https://api.example.com", "*", false},
      {"https://api.example.com", "a.test, EXAMPLE.com", false},
      {"https://myexample.com", "example.com", true},
      {"https://example.com", ".example.com", true},
      {"https://api.example.com", "*.example.com", false},
      {"https://api.example.com", "example.com:443", false},
      {"https://api.example.com:6443", "example.com:443", true},
      {"https://10.96.0.1", "10.96.0.0/12", false},
      {"https://10.112.0.1", "10.96.0.0/12", true},
      {"https://10.96.0.1", "0.1,10.0.0.0/99,/,:", true},
      {"https://10.96.0.1:443", "10.96.0.1:443", false},
      {"https://[fd00::1]", "fd00::/8", false},
      {"https://[fd00::1]", "fd00:0::1", false},
      {"https://[fd00::1]:6443", "[fd00::1]:6443", false},
      {"https://[fd00::1]", "0.0.0.0/0", true},
      {"http://api.example.com", "", false},
  }));
  CAPTURE(server, exceptions);
  CHECK(ChooseProxy(server, {.https = "proxy:3128", .exceptions = exceptions}) ==
        (proxied ? "http://proxy:3128" : ""));
}

TEST_CASE("a server is reached over IPv6") {
  const Relay relay(Relay::Kind::kPlainOnIpv6, ApiServerPort());
  if (relay.address().empty()) {
    WARN("not tried: this machine has no IPv6 loopback address");
    return;
  }
  ClusterConfig config = AdminConfig();
  config.server = "https://" + relay.address();
  CHECK_THAT(Reach(config).ToString(), Contains("SSL handshake"));  // The certificate is not for ::1.
  config.tls_server_name = "127.0.0.1";
  CHECK(Reach(config).ok());
}

TEST_CASE("the path of a server's URL comes before every request's") {
  const ScriptedServer server({ScriptedServer::Whole(200, "{}")});
  MustSucceed(Reach({.server = server.url() + "/k8s/clusters/c%20m/"}));
  CHECK_THAT(server.requests().at(0), Catch::StartsWith("GET /k8s/clusters/c%20m/api/v1/namespaces "));
}

TEST_CASE("a request whose time to be sent has passed never leaves, even on a kept connection") {
  const auto client = Connect();
  const std::string ns = NewNamespace(*client);
  Request create = Create(kConfigMaps, ns, R"({"metadata": {"name": "late"}})");
  create.send_by = std::chrono::steady_clock::now();
  CHECK(absl::IsCancelled(client->Call(create).status()));
  CHECK(absl::IsNotFound(client->Call(Get(kConfigMaps, {ns, "late"})).status()));
}

TEST_CASE("a server's URL with a secret in it is refused, and not quoted") {
  const char* server = GENERATE("https://me:secret@127.0.0.1", "https://secret@127.0.0.1",
                                "https://me:secret@bad host", "https://127.0.0.1/?token=secret");
  const absl::Status refusal = Client::Connect({.server = server}).status();
  CHECK(absl::IsInvalidArgument(refusal));
  CHECK_THAT(refusal.ToString(), !Catch::Contains("secret"));
}

}  // namespace
}  // namespace basalt::kube
