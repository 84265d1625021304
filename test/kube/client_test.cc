#include "scheduler/kube/client.h"

#include <catch2/catch.hpp>
#include <cstdlib>
#include <future>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/k8s/objects.pb.h"
#include "scheduler/base/json.h"
#include "scheduler/kube/errors.h"
#include "scheduler/kube/event.h"
#include "scheduler/kube/protobuf.h"
#include "test/kube/fixture.h"
#include "test/kube/scripted_server.h"

namespace basalt::kube {
namespace {

using Catch::Matchers::Contains;

absl::Status ReadAs(const ClusterConfig& config) {
  return Connect(config)->Call(Get(kNamespaces, {.name = "default"})).status();
}

Reply SendAndWait(Client& client, Request request) {
  const auto reply = std::make_shared<std::promise<Reply>>();
  client.Send(std::move(request), [reply](Reply result) { reply->set_value(std::move(result)); });
  return reply->get_future().get();
}

std::filesystem::path WriteFile(const std::string& name, const std::string& content) {
  return Must(SharedControlPlane().workspace().Write(name, content));
}

TEST_CASE("the client logs in with a token or a certificate") {
  ClusterConfig config = AdminConfig();
  CHECK(ReadAs(config).ok());

  config.token = "wrong";
  CHECK(absl::IsUnauthenticated(ReadAs(config)));

  config.token.clear();
  config.client_certificate_pem = SharedControlPlane().credentials().admin.certificate;
  config.client_key_pem = SharedControlPlane().credentials().admin.key;
  CHECK(ReadAs(config).ok());
}

TEST_CASE("a service account's token is read again once it is refused") {
  const sandbox::Credentials& credentials = SharedControlPlane().credentials();
  WriteFile("ca.crt", credentials.authority);
  const std::filesystem::path folder = WriteFile("token", "expired\n").parent_path();
  const std::string url = SharedControlPlane().url();
  const auto client = Connect(Must(LoadInClusterConfig("127.0.0.1", url.substr(url.rfind(':') + 1), folder)));
  const Request request = Get(kNamespaces, {.name = "default"});

  WriteFile("token", credentials.admin_token + "\n");
  CHECK(absl::IsUnauthenticated(SendAndWait(*client, request).status()));
  CHECK(client->Call(request).ok());
}

TEST_CASE("only the cluster's authority is trusted") {
  ClusterConfig config = AdminConfig();
  setenv("SSL_CERT_FILE", WriteFile("system.pem", config.ca_pem).c_str(), 1);
  const absl::Cleanup restore = [] { unsetenv("SSL_CERT_FILE"); };

  SECTION("the system's authorities count when the cluster names none") {
    config.ca_pem.clear();
    CHECK(ReadAs(config).ok());
  }
  SECTION("and not otherwise") {
    config.ca_pem = sandbox::Credentials::Generate().authority;
    CHECK_THAT(ReadAs(config).ToString(), Contains("SSL handshake"));
  }
  SECTION("the certificate must be for the server's name") {
    config.tls_server_name = "localhost";
    CHECK(ReadAs(config).ok());
    config.tls_server_name = "other.invalid";
    CHECK_THAT(ReadAs(config).ToString(), Contains("SSL handshake"));
  }
}

TEST_CASE("unusable settings are refused before anything is sent") {
  const auto refusal = [](const ClusterConfig& config) {
    return Client::Connect(config).status().ToString();
  };
  const std::string server = "https://127.0.0.1:1";
  const sandbox::Credentials credentials = sandbox::Credentials::Generate();

  CHECK_THAT(refusal({.server = "127.0.0.1:1"}), Contains("not an http(s) URL"));
  CHECK_THAT(refusal({.server = server, .ca_pem = "text"}), Contains("certificate-authority"));
  CHECK_THAT(refusal({.server = server, .token = "a\r\nb"}), Contains("line break"));
  CHECK_THAT(refusal({.server = server, .token_file = "/no/such/token"}), Contains("/no/such/token"));
  CHECK_THAT(refusal({.server = server,
                      .client_certificate_pem = credentials.admin.certificate,
                      .client_key_pem = credentials.server.key}),
             Contains("client-key"));
}

TEST_CASE("the server's refusals keep their kind and message, in both encodings") {
  const auto client = Connect();
  const std::string ns = NewNamespace(*client);
  k8s::ConfigMap map;
  map.mutable_metadata()->set_name("a");
  const Request create = Create(kConfigMaps, ns, EncodeProtobuf(kConfigMaps, map));

  MustSucceed(DecodeProtobuf(Must(SendAndWait(*client, create)), map));
  CHECK(map.metadata().namespace_() == ns);
  CHECK(SendAndWait(*client, create).status() == absl::AlreadyExistsError("configmaps \"a\" already exists"));
  CHECK(client->Call(Get(kConfigMaps, {ns, "b"})).status() ==
        absl::NotFoundError("configmaps \"b\" not found"));

  Must(client->Call(Patch(kConfigMaps, {ns, "a"}, PatchType::kMerge, R"({"data": {"k": "v"}})")));
  CHECK(absl::IsAborted(
      client->Call(Replace(kConfigMaps, {ns, "a"}, EncodeProtobuf(kConfigMaps, map))).status()));
}

TEST_CASE("names and query values stay text") {
  CHECK(Get(kPods, {"..", "a/b?c#d e"}).target == "/api/v1/namespaces/%2E%2E/pods/a%2Fb%3Fc%23d%20e");
  Request request = List(kQueues);
  AddQuery(request, "labelSelector", "a=b&watch=true");
  CHECK(request.target == "/apis/scheduling.volcano.sh/v1beta1/queues?labelSelector=a%3Db%26watch%3Dtrue");
}

TEST_CASE("an event is stored, even for the longest name and message") {
  const auto client = Connect();
  const std::string ns = NewNamespace(*client);
  const std::string name = std::string(229, 'a') + "-" + std::string(23, 'b');
  std::string message;
  for (int i = 0; i < 2000; ++i) message += "é";

  Must(client->Call(CreateEvent({kPods, {ns, name}, "uid-1", Event::Type::kWarning, "Why", message},
                                "volcano", absl::Now())));

  const Json list = Json::Parse(Must(client->Call(List(kEvents, ns))));
  const JsonView event = list.view()["items"].Items().at(0);
  CHECK(event["involvedObject"]["name"].Text() == name);
  CHECK(event["type"].Text() == "Warning");
  CHECK(event["source"]["component"].Text() == "volcano");
  CHECK_THAT(event["message"].Text(), Catch::Matchers::EndsWith("éé..."));
}

TEST_CASE("an overloaded server is given the time that it asks for") {
  const auto busy = ScriptedServer::Whole(429, "slow down", "Retry-After: 1\r\n");
  const ScriptedServer server({busy, busy, ScriptedServer::Whole(200, "done")});
  const auto client = Connect({.server = server.url()});

  const absl::Status status = SendAndWait(*client, List(kPods)).status();
  CHECK(status.message() == "slow down");
  CHECK(RetryAfter(status) == absl::Seconds(1));

  const absl::Time start = absl::Now();
  CHECK(Must(client->Call(List(kPods))) == "done");
  CHECK(absl::Now() - start >= absl::Seconds(1));
}

TEST_CASE("a redirect is not followed") {
  const ScriptedServer elsewhere({});
  const ScriptedServer server({ScriptedServer::Whole(307, "", "Location: " + elsewhere.url() + "/\r\n")});
  CHECK_FALSE(Connect({.server = server.url(), .token = "secret"})->Call(List(kPods)).ok());
  CHECK(elsewhere.requests().empty());
}

TEST_CASE("half an answer is an unknown outcome") {
  const bool hang = GENERATE(false, true);
  const auto half = ScriptedServer::Unfinished("half", hang);
  const ScriptedServer server({half, half});
  const auto client = Connect({.server = server.url()});
  Request request = List(kPods);
  request.silence_limit = absl::Milliseconds(200);

  CHECK(OutcomeUnknown(client->Call(request).status()));
  CHECK(OutcomeUnknown(SendAndWait(*client, request).status()));
}

TEST_CASE("an answer can be limited in size and in time") {
  const auto large = ScriptedServer::Whole(GENERATE(200, 500), std::string(101, 'x'));
  const ScriptedServer server({large, large, ScriptedServer::Unfinished("half", /*then_hang=*/true)});
  const auto client = Connect({.server = server.url()});
  Request request{.target = "/", .silence_limit = absl::Hours(1), .most_bytes = 100};

  CHECK_THAT(client->Call(request).status().ToString(), Contains("more than 100 bytes"));
  CHECK_THAT(SendAndWait(*client, request).status().ToString(), Contains("more than 100 bytes"));
  request.time_limit = absl::Milliseconds(200);
  CHECK_THAT(SendAndWait(*client, request).status().ToString(), Contains("took too long"));
}

TEST_CASE("a server's path comes before every target, and no proxy is taken from the environment") {
  const ScriptedServer proxy({});
  setenv("http_proxy", proxy.url().c_str(), 1);
  const absl::Cleanup restore = [] { unsetenv("http_proxy"); };
  const ScriptedServer server({ScriptedServer::Whole(200, "done")});

  CHECK(Must(Connect({.server = server.url() + "/clusters/a/"})->Call(List(kPods))) == "done");
  CHECK_THAT(server.requests().at(0), Catch::Matchers::StartsWith("GET /clusters/a/api/v1/pods "));
}

TEST_CASE("destroying the client ends the requests in flight") {
  const ScriptedServer server({});
  auto client = Connect({.server = server.url()});
  Request request = List(kPods);
  request.silence_limit = absl::Hours(1);
  absl::Status outcome;
  client->Send(request, [&outcome](const Reply& reply) { outcome = reply.status(); });
  REQUIRE(Eventually([&] { return server.requests().size() == 1; }));

  client.reset();
  CHECK(OutcomeUnknown(outcome));
}

}  // namespace
}  // namespace basalt::kube
