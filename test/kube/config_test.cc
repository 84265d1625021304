#include "scheduler/kube/config.h"

#include <catch2/catch.hpp>
#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "test/kube/fixture.h"

namespace basalt::kube {
namespace {

using Catch::Matchers::Contains;

constexpr char kContext[] = "current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n";
constexpr char kCluster[] = "clusters: [{name: k, cluster: {server: 'https://k.invalid'}}]\n";

TEST_CASE("a kubeconfig's paths are relative to the file") {
  const auto files = Must(sandbox::Workspace::Create());
  Must(files->Write("ca.pem", "authority"));
  const ClusterConfig config = Must(LoadKubeconfig({Must(files->Write("config", std::string(kContext) + R"(
clusters: [{name: k, cluster: {server: 'https://k.invalid', certificate-authority: ca.pem}}]
users: [{name: u, user: {tokenFile: token, client-certificate-data: Y2VydA==, client-key-data: a2V5}}]
)"))}));

  CHECK(config.server == "https://k.invalid");
  CHECK(config.ca_pem == "authority");
  CHECK(config.token_file == files->folder() / "token");
  CHECK(config.client_certificate_pem == "cert");
  CHECK(config.client_key_pem == "key");
}

TEST_CASE("$KUBECONFIG merges its files, and the first definition wins") {
  const auto files = Must(sandbox::Workspace::Create());
  const std::string first =
      Must(files->Write("1", std::string(kContext) + "users: [{name: u, user: {token: a}}]"));
  const std::string second =
      Must(files->Write("2", std::string(kCluster) + "users: [{name: u, user: {token: b}}]"));
  setenv("KUBECONFIG", (first + ":/no/such/file:" + second).c_str(), 1);
  const absl::Cleanup restore = [] { unsetenv("KUBECONFIG"); };

  const ClusterConfig config = Must(FindClusterConfig(""));
  CHECK(config.server == "https://k.invalid");
  CHECK(config.token == "a");
}

TEST_CASE("a kubeconfig that cannot be used says why") {
  const auto files = Must(sandbox::Workspace::Create());
  const auto refusal = [&](const std::string& text) {
    return LoadKubeconfig({Must(files->Write("config", text))}).status().ToString();
  };
  const std::string start = std::string(kContext) + kCluster;

  CHECK_THAT(refusal(""), Contains("current-context is not set"));
  CHECK_THAT(refusal("a: 1\nb: [\n"), Contains("config: line 3"));
  CHECK_THAT(refusal("just text"), Contains("config"));
  CHECK_THAT(refusal(start), Contains("user \"u\" is not defined"));
  CHECK_THAT(refusal(start + "users: [{name: u, user: {exec: {command: x}}}]"),
             Contains("exec is not supported"));
  CHECK_THAT(refusal(start + "users: [{name: u, user: {client-key-data: '*'}}]"), Contains("is not base64"));
  CHECK_THAT(refusal(start + "users: [{name: u, user: {client-key-data: a2V5}}]"),
             Contains("given together"));
  CHECK_THAT(FindClusterConfig("/no/such/config").status().ToString(), Contains("/no/such/config"));
}

}  // namespace
}  // namespace basalt::kube
