// Credentials that change: exec plugins, and files that are rotated.
#include <algorithm>
#include <catch2/catch.hpp>
#include <future>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "scheduler/base/file.h"
#include "scheduler/base/json.h"
#include "scheduler/base/text.h"
#include "test/kube/fixture.h"

namespace basalt::kube {
namespace {

using Catch::Matchers::Contains;

constexpr absl::string_view kPluginKubeconfig = R"yaml(current-context: c
contexts: [{name: c, context: {cluster: k, user: u}}]
clusters:
  - name: k
    cluster:
      server: $0
      certificate-authority-data: $1
      extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: lab}}]
users:
  - name: u
    user:
      exec:
        apiVersion: client.authentication.k8s.io/$2
        command: ./plugin
        args: ["a b; $$(c)", ""]
        env: [{name: REGION, value: north}]
        interactiveMode: IfAvailable
        provideClusterInfo: true
        installHint: Ask for the plugin.
)yaml";

// It notes how it was run, and prints the file "answer".
constexpr absl::string_view kPluginScript = R"sh(cd "${0%/*}"
echo "$# $1 $REGION" >>runs
printf %s "$KUBERNETES_EXEC_INFO" >info
cat answer
)sh";

struct PluginFixture {
  PluginFixture() { Install(kPluginScript); }

  void Install(absl::string_view script) const {
    std::filesystem::permissions(Must(files->Write("plugin", absl::StrCat("#!/bin/sh\n", script))),
                                 std::filesystem::perms::owner_all);
  }
  void Answer(const Json& status) const {
    const Json answer = Json::Object({{"apiVersion", "client.authentication.k8s.io/" + version},
                                      {"kind", "ExecCredential"},
                                      {"status", status}});
    std::filesystem::rename(Must(files->Write("next", answer.Dump())), files->folder() / "answer");
  }
  ClusterConfig Config() const {
    const std::string text = absl::Substitute(kPluginKubeconfig, SharedControlPlane().url(),
                                              absl::Base64Escape(credentials.authority), version);
    return Must(LoadKubeconfig({Must(files->Write("config", text))}));
  }
  std::string Noted(const char* file) const { return Must(ReadSmallFile(files->folder() / file)); }
  int64_t Runs() const { return std::ranges::count(Noted("runs"), '\n'); }

  static Json Certificate(const sandbox::Identity& identity) {
    return Json::Object({{"clientCertificateData", identity.certificate}, {"clientKeyData", identity.key}});
  }

  const std::unique_ptr<sandbox::Workspace> files = Must(sandbox::Workspace::Create());
  const sandbox::Credentials& credentials = SharedControlPlane().credentials();
  const Json admin = Json::Object({{"token", credentials.admin_token}});
  const Request request = List(kNamespaces, "");
  std::string version = "v1";
};

TEST_CASE_METHOD(PluginFixture, "a plugin's token is used, and kept") {
  version = GENERATE("v1", "v1beta1");
  Answer(admin);
  const auto client = Connect(Config());
  MustSucceed(client->Call(request).status());
  MustSucceed(client->Call(request).status());

  CHECK(client->Token() == credentials.admin_token);
  CHECK(Noted("runs") == "2 a b; $(c) north\n");
  const Json info = Json::Parse(Noted("info"));
  CHECK(info.view()["apiVersion"].Text() == "client.authentication.k8s.io/" + version);
  CHECK(info.view()["spec"]["interactive"].Bool() == false);
  const JsonView cluster = info.view()["spec"]["cluster"];
  CHECK(cluster["server"].Text() == SharedControlPlane().url());
  CHECK(cluster["certificate-authority-data"].Text() == absl::Base64Escape(credentials.authority));
  CHECK(cluster["config"]["audience"].Text() == "lab");
}

TEST_CASE_METHOD(PluginFixture, "a plugin is run again when its credential is refused") {
  const bool certificate = GENERATE(false, true);
  Answer(certificate ? Certificate(sandbox::Credentials::Generate().admin)
                     : Json::Object({{"token", "old"}}));
  const auto client = Connect(Config());
  Answer(certificate ? Certificate(credentials.admin) : admin);

  SECTION("a call succeeds at once") { MustSucceed(client->Call(request).status()); }
  SECTION("a write that may not wait succeeds later") {
    CHECK(Eventually([&] {
      const auto done = std::make_shared<std::promise<bool>>();
      client->Send(request, [done](const Reply& reply) { done->set_value(reply.ok()); });
      return done->get_future().get();
    }));
  }
  CHECK(Runs() == 2);
  CHECK(client->failures(absl::StatusCode::kUnauthenticated) > 0);
}

TEST_CASE_METHOD(PluginFixture, "a credential is replaced for its expiry, without being refused first") {
  const absl::Duration left = GENERATE(absl::Seconds(2), absl::Seconds(-60));
  Answer(Json::Object({{"token", "old"}, {"expirationTimestamp", basalt::FormatTime(absl::Now() + left)}}));
  const auto client = Connect(Config());
  Answer(admin);
  if (left > absl::ZeroDuration()) {
    CHECK(Eventually([&] { return client->Token() == credentials.admin_token; }));
  }
  MustSucceed(client->Call(request).status());
  CHECK(client->failures(absl::StatusCode::kUnauthenticated) == 0);
}

TEST_CASE_METHOD(PluginFixture, "a plugin that fails later is named in the refusal, and tried again") {
  Answer(Json::Object({{"token", "old"}}));
  const auto client = Connect(Config());
  Install("exit 3");
  CHECK_THAT(client->Call(request).status().ToString(), Contains("plugin exited with 3"));
  Install(kPluginScript);
  Answer(admin);
  CHECK(client->Call(request).ok());
}

TEST_CASE_METHOD(PluginFixture, "a plugin that cannot be used says why, and never quotes its output") {
  ClusterConfig config = Config();
  const auto refusal = [&] {
    const std::string message = Client::Connect(config).status().ToString();
    CHECK_THAT(message, !Contains("hush"));
    return message;
  };
  Answer(Json::Object());
  CHECK_THAT(refusal(), Contains("neither a token nor a client certificate"));
  Answer(Json::Object({{"token", "hush\nX: y"}}));
  CHECK_THAT(refusal(), Contains("line break"));
  Answer(Json::Object({{"clientKeyData", "hush"}}));
  CHECK_THAT(refusal(), Contains("holds no PEM certificate"));
  Answer(Json::Object({{"token", "hush"}, {"expirationTimestamp", "soon"}}));
  CHECK_THAT(refusal(), Contains("expirationTimestamp"));
  version = "v1beta1";
  Answer(admin);
  CHECK_THAT(refusal(), Contains("the kubeconfig asks for client.authentication.k8s.io/v1"));
  Install("echo hush");
  CHECK_THAT(refusal(), Contains("printed no ExecCredential"));
  Install("yes hush");
  CHECK_THAT(refusal(), Contains("more than 1 MiB"));
  Install("sleep 600");
  config.exec->time_limit = absl::Milliseconds(50);
  CHECK_THAT(refusal(), Contains("did not finish within 50ms"));
  std::filesystem::remove(files->folder() / "plugin");
  CHECK_THAT(refusal(), Contains("is not installed. Ask for the plugin."));

  config.token = credentials.admin_token;  // As with kubectl, it is then not run at all.
  CHECK(Connect(config)->Call(request).ok());
}

TEST_CASE_METHOD(PluginFixture, "a client certificate's files are read again once it is refused") {
  ClusterConfig config = AdminConfig();
  config.token.clear();
  const auto store = [&](const sandbox::Identity& identity) {
    config.client_certificate_file = Must(files->Write("tls.crt", identity.certificate));
    config.client_key_file = Must(files->Write("tls.key", identity.key));
  };
  store(sandbox::Credentials::Generate().admin);
  const auto client = Connect(config);
  CHECK(absl::IsUnauthenticated(client->Call(request).status()));
  store(credentials.admin);
  CHECK(client->Call(request).ok());
}

}  // namespace
}  // namespace basalt::kube
