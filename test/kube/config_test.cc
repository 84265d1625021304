#include "scheduler/kube/auth/config.h"

#include <catch2/catch.hpp>
#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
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

TEST_CASE("a kubeconfig reads the same however it was saved") {
  const std::string clean = R"(current-context: équipe
contexts:
  - {name: other, context: {cluster: k}}
  - name: équipe
    context: {cluster: k, user: u, namespace: ml}
clusters:
  - name: k
    cluster:
      server: https://k.invalid
      insecure-skip-tls-verify: true
users:
  - name: u
    user:
      token: 0123
)";
  const auto with = [&](const char* from, const char* to) {
    return absl::StrReplaceAll(clean, {{from, to}});
  };
  std::string utf16 = "\xFF\xFE";  // What PowerShell's `>` writes.
  for (const char byte : with("é", "\xE9")) utf16 += {byte, '\0'};
  const std::vector<std::string> texts = {
      clean,
      utf16,
      "\xEF\xBB\xBF" + with("\n", "\r\n"),
      "# settings\r" + with("\n", "\r"),
      "---\n---\n" + clean,
      "# réglages\n---\n" + with("\n", "  # note\n\n"),
      with("true", "True"),
      with("true", "yes"),
      with("server: https://", "server: "),
      with("token: 0123", "token: |-\r\n        0123\r\n      exec: null\r\n      as: ''"),
      "a: &a {server: 'https://k.invalid', insecure-skip-tls-verify: no}\nb: &b {<<: *a}\n" +
          with("server: https://k.invalid", "<<: [{}, *b]"),
      std::string("{\n\t") +
          R"("current-context": "\u00e9quipe", "note": "\ud83d\ude00",
        "contexts": [{"name": "other", "context": {"cluster": "k"}},
                     {"name": "équipe", "context": {"cluster": "k", "user": "u", "namespace": "ml"}}],
        "clusters": [{"name": "k", "cluster": {"server": "https:\/\/k.invalid", "insecure-skip-tls-verify": true}}],
        "users": [{"name": "u", "user": {"token": "0123"}}]})"};
  const auto files = Must(sandbox::Workspace::Create());
  for (const std::string& text : texts) {
    CAPTURE(text);
    const std::string file = Must(files->Write("config", text));
    const ClusterConfig config = Must(LoadKubeconfig({file}));
    CHECK(config.server == "https://k.invalid");
    CHECK(config.skip_tls_verify);
    CHECK(config.token == "0123");
    CHECK(config.default_namespace == "ml");

    const ClusterConfig other = Must(FindClusterConfig(file, "other"));
    CHECK(other.token.empty());
    CHECK(other.default_namespace == "default");
  }
  const std::string in_the_clear = Must(files->Write("config", with("https", "http")));
  CHECK(Must(LoadKubeconfig({in_the_clear})).token.empty());
  CHECK_THAT(FindClusterConfig(in_the_clear, "x").status().ToString(),
             Contains("context \"x\" is not defined"));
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
  const auto user = [&](const char* fields) {
    return refusal(start + "users:\n- name: u\n  user:\n    " + fields);
  };
  CHECK_THAT(user("auth-provider: {name: gcp}"),
             Contains("line 7: user \"u\": auth-provider is not supported"));
  CHECK_THAT(user("as: root"), Contains("as is not supported"));
  CHECK_THAT(user("token: [hush]"), Contains("line 7: user \"u\": token must be text") && !Contains("hush"));
  CHECK_THAT(user("token: a\n    token: b"), Contains("line 8: the key token comes twice"));
  CHECK_THAT(user("exec: {command: x}"), Contains("exec: apiVersion must be"));
  CHECK_THAT(user("exec: {apiVersion: client.authentication.k8s.io/v1, command: x}"),
             Contains("interactiveMode must be Never, IfAvailable or Always"));
  CHECK_THAT(user("exec: {args: x}"), Contains("args must be a list"));
  CHECK_THAT(user("{}\n- name: u"), Contains("line 8: user \"u\" is defined twice"));
  CHECK_THAT(refusal(kContext +
                     std::string("clusters: [{name: k, cluster: {server: s, insecure-skip-tls-verify: 2}}]")),
             Contains("line 3: cluster \"k\": insecure-skip-tls-verify must be true or false"));
  CHECK_THAT(refusal("a: &a {<<: *a}"), Contains("repeats itself too much"));
  CHECK_THAT(refusal(std::string(100'000, '[')), Contains("config: line 1"));
  CHECK_THAT(FindClusterConfig("/dev/zero").status().ToString(), Contains("above 16 MiB"));
  std::string swelling = "a0: &a0 " + std::string(100'000, 'x') + "\n";
  for (int i = 1; i < 40; ++i) swelling += absl::Substitute("a$0: &a$0 [*a$1, *a$1]\n", i, i - 1);
  CHECK_THAT(refusal(swelling), Contains("repeats itself too much"));
  CHECK_THAT(refusal(start + "users: [{name: u, user: {client-key-data: '*'}}]"), Contains("is not base64"));
  CHECK_THAT(refusal(start + "users: [{name: u, user: {client-key-data: a2V5}}]"),
             Contains("given together"));
  CHECK_THAT(FindClusterConfig("/no/such/config").status().ToString(), Contains("/no/such/config"));
}

}  // namespace
}  // namespace basalt::kube
