// The route on which pods report checkpoints and learn of requests.
#include <catch2/catch.hpp>
#include <future>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/file.h"
#include "scheduler/base/text.h"
#include "test/daemon/support/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::daemon_test {
namespace {

using Catch::Contains;

// The pods `mine` and `other` run on the only node, and `mine` fills it.
struct CheckpointEndpointFixture : Fixture {
  CheckpointEndpointFixture() {
    harness.SetConf(Must(ReadSmallFile(sandbox::SourcePath("conf/checkpoint.conf"))));
    harness.AddNodes(1, 1);
    const kube::Request account = kube::Create(kAccounts, "default", R"({"metadata": {"name": "trainer"}})");
    if (const kube::Reply reply = harness.sandbox().client().Call(account);
        !absl::IsAlreadyExists(reply.status()))
      Must(reply);
    for (const auto& [name, cpus] : {std::pair("mine", 1), std::pair("other", 0)}) {
      kube::Request request = harness::CreatePod({.name = name,
                                                  .priority = "low",
                                                  .cpus = cpus,
                                                  .annotations = {{"basalt.sh/checkpoint-grace", "5m"}},
                                                  .node = "node-0"});
      Json pod = Json::Parse(request.body);
      request.body = pod.Set("spec", Json(pod.view()["spec"]).Set("serviceAccountName", "trainer")).Dump();
      harness.Do(request);
    }
  }

  Program& Serve(Arguments flags = {}) {
    flags.insert(flags.end(), {"--workload-address", address, "--workload-tls-cert", folder / "server.crt",
                               "--workload-tls-key", folder / "server.key"});
    return Run(std::move(flags));
  }

  // As a kubelet gets one. It is bound to nothing if `pod` is empty.
  std::string Token(const std::string& pod, const char* audience = "basalt.sh") {
    Json spec = Json::Object();
    if (audience != nullptr) spec.Set("audiences", Json::Array({audience}));
    if (!pod.empty())
      spec.Set("boundObjectRef", Json::Object({{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", pod}}));
    const Json request =
        Json::Object({{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "TokenRequest"}, {"spec", spec}});
    return harness.Do(kube::Post(kAccounts, {"default", "trainer"}, "token", request.Dump()))
        .view()["status"]["token"]
        .Text();
  }

  // As "<code> <body>".
  std::string Call(const std::string& token, kube::Request request) {
    std::promise<absl::StatusOr<kube::Response>> done;
    transport->Send(std::move(request), token, [&](auto response) { done.set_value(std::move(response)); });
    const kube::Response response = Must(done.get_future().get());
    return absl::StrCat(response.code, " ", absl::StripAsciiWhitespace(response.body));
  }

  std::string Report(const std::string& token, const std::string& body = "") {
    return Call(
        token,
        {.method = "POST", .target = "/v1/checkpoint", .content_type = "application/json", .body = body});
  }

  std::string Poll(const std::string& token, const std::string& query = "") {
    return Call(token, {.target = "/v1/checkpoint-request?" + query});
  }

  std::string Stored(const std::string& pod, const std::string& what) {
    return Read(kube::kPods, {"default", pod})
        .view()["metadata"]["annotations"]["basalt.sh/last-checkpoint-" + what]
        .Text();
  }

  static constexpr kube::Resource kAccounts{"v1", "ServiceAccount", "serviceaccounts"};
  const std::string address = FreeAddress();
  const std::filesystem::path folder = control_plane().workspace().folder();
  const std::unique_ptr<kube::Transport> transport = Must(kube::MakeTransport(
      {.server = "https://" + address, .ca_pem = control_plane().credentials().authority}));
};

}  // namespace

TEST_CASE_METHOD(CheckpointEndpointFixture,
                 "a report lands on the token's pod alone, also through a standby") {
  Run().AwaitMetric("basalt_leading", 1);
  Program& standby = Serve();
  const std::string token = Token("mine");
  CHECK(Report(token, R"({"time": "2020-01-01T01:00:00.25+01:00", "path": "s3://b/é"})") ==
        R"(200 {"time":"2020-01-01T00:00:00.25Z"})");
  CHECK(Stored("mine", "time") == "2020-01-01T00:00:00.25Z");

  const absl::Time before = absl::Now();
  CHECK_THAT(Report(token), Catch::StartsWith("200"));
  CHECK(Must(ParseTime(Stored("mine", "time"))) >= before);
  CHECK(Stored("mine", "path") == "s3://b/é");
  CHECK(Stored("other", "time").empty());

  CHECK(Poll(token) == R"(200 {"requested":null})");
  auto waiting = std::async(std::launch::async, [&] { return Poll(token, "wait=25s"); });
  harness.Submit(harness::Gang("urgent", "high", 1));
  const std::string asked = waiting.get();
  const std::string time = Json::Parse(asked.substr(4)).view()["requested"].Text();
  AwaitField(kube::kPods, {"default", "mine"}, "metadata.annotations.basalt.sh/checkpoint-requested", time);
  CHECK(Poll(Token("other")) == R"(200 {"requested":null})");
  const absl::Time polled = absl::Now();
  CHECK(Poll(token, "wait=200ms&known=" + time) == asked);
  CHECK(absl::Now() - polled >= absl::Milliseconds(200));

  CHECK_THAT(Report(token, R"({"time": "2021-01-01T00:00:00Z"})"),
             Contains("409") && Contains("newer checkpoint"));
  CHECK(standby.Metric("basalt_leading") == 0);
}

TEST_CASE_METHOD(CheckpointEndpointFixture,
                 "the route refuses other tokens and bad calls, says why, and logs no token") {
  Program& basalt = Serve({"--debug"});
  const std::string token = Token("mine");
  const std::string for_api_server = Token("mine", nullptr);
  const std::vector<std::array<std::string, 3>> refusals = {
      {Report(""), "401", "send a Kubernetes token"},
      {Report("wrong"), "401", "does not accept"},
      {Report(for_api_server), "401", "for the audience basalt.sh"},
      {Poll(control_plane().credentials().admin_token), "401", "for the audience basalt.sh"},
      {Report(Token("")), "403", "not bound to a pod"},
      {Report(token, "{"), "400", "JSON object"},
      {Report(token, "[]"), "400", "JSON object"},
      {Report(token, R"({"pod": "other"})"), "400", "unknown field"},
      {Report(token, R"({"time": 7})"), "400", "must be a string"},
      {Report(token, R"({"time": "noon"})"), "400", "noon"},
      {Report(token, R"({"time": "2999-01-01T00:00:00Z"})"), "400", "in the future"},
      {Report(token, R"({"path": "a\nb"})"), "400", "control character"},
      {Report(token, R"({"path": ")" + std::string(5000, 'x') + R"("})"), "400", "longer than 4096"},
      {Report(token, std::string(1 << 20, ' ')), "413", "larger than 16 KiB"},
      {Report(std::string(20'000, 'x')), "431", "larger than 16 KiB"},
      {Poll(token, "wait=30"), "400", "wait"},
      {Poll(token, "known=%zz"), "400", "%zz"},
      {Poll(token, "pod=other"), "400", "unknown parameter"},
      {Call(token, {.target = "/v1/checkpoint"}), "405", "POST /v1/checkpoint"},
      {Call(token, {.target = "/metrics"}), "404", "POST /v1/checkpoint"}};
  for (const auto& [answer, code, words] : refusals)
    CHECK_THAT(answer, Catch::StartsWith(code) && Contains(words));

  basalt.proxy().Inject("POST /apis/authentication", {.pass_on = false, .answer = 500});
  CHECK_THAT(Report(token), Catch::StartsWith("503") && Contains("could not be checked"));
  CHECK(Stored("mine", "time").empty());

  // The token is good when it is checked, and then another pod takes the name.
  harness::Await("its group is named on the pod",
                 [&] { return absl::StrContains(journal().Pod("mine").Dump(), "group-name"); });
  basalt.proxy().Inject("PATCH /api/v1/namespaces/default/pods/mine", {.before = [&] {
                          DeletePod("mine");
                          CreatePod({.name = "mine", .scheduler = "none"});
                        }});
  CHECK_THAT(Report(token), Contains("not stored"));
  CHECK(Stored("mine", "time").empty());
  CHECK_THAT(basalt.Log(), !Contains(token) && !Contains(for_api_server));
  CHECK(basalt.Stop() == 0);
}

TEST_CASE_METHOD(CheckpointEndpointFixture,
                 "a pod that reports without pause is turned away, and its neighbour is not") {
  Serve();
  const std::string token = Token("mine");
  harness::Await("it is turned away", [&] {
    std::vector<std::future<std::string>> answers(20);
    for (auto& answer : answers) answer = std::async(std::launch::async, [&] { return Report(token); });
    return absl::StartsWith(answers.back().get(), "429 {\"error\":\"more than 120 reports");
  });
  CHECK_THAT(Report(Token("other")), Catch::StartsWith("200"));
}

TEST_CASE_METHOD(CheckpointEndpointFixture,
                 "a renewed certificate is used without a restart, and half of one is not") {
  sandbox::Workspace& workspace = control_plane().workspace();
  const sandbox::Credentials& old = control_plane().credentials();
  const sandbox::Credentials renewed = sandbox::Credentials::Generate();
  Run({"--workload-address", address, "--workload-audience", "", "--workload-tls-cert",
       Must(workspace.Write("route.crt", old.server.certificate)), "--workload-tls-key",
       Must(workspace.Write("route.key", old.server.key))});
  const std::string token = Token("mine", nullptr);
  const auto serves = [&](const sandbox::Credentials& trusted) {
    return Must(kube::Client::Connect(
                    {.server = "https://" + address, .ca_pem = trusted.authority, .token = token}))
        ->Call({.target = "/v1/checkpoint-request"})
        .ok();
  };
  Must(workspace.Write("route.crt", renewed.server.certificate));
  CHECK(serves(old));
  Must(workspace.Write("route.key", renewed.server.key));
  CHECK(serves(renewed));
  CHECK_FALSE(serves(old));
}

TEST_CASE_METHOD(CheckpointEndpointFixture,
                 "the example training loop saves when it is asked, and goes only then") {
  Serve();
  sandbox::Workspace& workspace = control_plane().workspace();
  const std::string state = folder / "step";
  const auto trainer = Must(workspace.Start(
      {"env", "BASALT_URL=https://" + address, "BASALT_CA_FILE=" + (folder / "ca.crt").string(),
       "BASALT_TOKEN_FILE=" + Must(workspace.Write("token", Token("mine"))).string(), "STATE_FILE=" + state,
       "python3", sandbox::SourcePath("deploy/examples/train.py")}));
  harness.Submit(harness::Gang("urgent", "high", 1));
  harness::Await("the loop saves",
                 [&] { return absl::StrContains(trainer->Output(), "saved") || !trainer->Running(); });
  REQUIRE_THAT(trainer->Output(),
               Contains("saved step " + ReadSmallFile(state).value_or("?")) && !Contains("failed"));
  journal().Await(Step::kRunning, "urgent");
  CHECK(journal().Pod("mine").view()["metadata"]["annotations"]["basalt.sh/last-checkpoint-path"].Text() ==
        state);
  harness.AwaitEvent({"default", "mine"}, "since its last checkpoint");
  Must(control_plane().Kubectl(
      {"create", "--dry-run=server", "--filename", sandbox::SourcePath("deploy/examples/train.yaml")}));
}

}  // namespace basalt::daemon_test
