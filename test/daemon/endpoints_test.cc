// /healthz, /readyz, /metrics and gRPC health.
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <catch2/catch.hpp>

#include "absl/strings/match.h"
#include "test/daemon/support/fixture.h"

namespace basalt::daemon_test {
namespace {

// "serving", "not serving", or the error. The messages are too small to be worth generated code.
std::string AskHealth(
    const std::string& address,
    const std::shared_ptr<grpc::ChannelCredentials>& credentials = grpc::InsecureChannelCredentials(),
    const std::string& token = "") {
  grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  grpc::GenericStub stub(grpc::CreateCustomChannel(address, credentials, direct));
  grpc::ClientContext context;
  if (!token.empty()) context.AddMetadata("authorization", "Bearer " + token);
  const grpc::Slice nothing;
  const grpc::ByteBuffer request(&nothing, 1);
  grpc::ByteBuffer response;
  grpc::Status status;
  grpc::CompletionQueue done;
  const auto call = stub.PrepareUnaryCall(&context, "/grpc.health.v1.Health/Check", request, &done);
  call->StartCall();
  call->Finish(&response, &status, &done);
  void* tag = nullptr;
  bool finished = false;
  REQUIRE(done.Next(&tag, &finished));
  if (!status.ok()) return status.error_message();

  grpc::Slice bytes;
  REQUIRE(response.DumpToSingleSlice(&bytes).ok());
  const std::string answer(bytes.begin(), bytes.end());
  if (answer == "\x08\x01") return "serving";
  return answer == "\x08\x02" ? "not serving" : answer;
}

}  // namespace

TEST_CASE_METHOD(Fixture, "Basalt is alive at once, and ready only when it can schedule") {
  harness.SetConf("actions: [");
  Program& basalt = Launch({"run"});
  basalt.AwaitUnready("not valid YAML");
  CHECK(Must(basalt.Get("/healthz")) == "ok\n");
  CHECK(AskHealth(basalt.grpc_address()) == "not serving");
  CHECK(basalt.Metric("basalt_ready") == 0);

  harness.SetConf(harness.cooldown_conf());
  basalt.AwaitReady();
  CHECK(AskHealth(basalt.grpc_address()) == "serving");
  basalt.AwaitMetric("basalt_ready", 1);
  CHECK(absl::IsNotFound(basalt.Get("/other").status()));
}

TEST_CASE_METHOD(Fixture, "no session runs while a kind cannot be read") {
  harness.AddNodes(1, 4);
  Program& leader = Run();
  leader.AwaitMetric("basalt_leading", 1);
  // A standby lists everything again when it takes over.
  Program& basalt = Run();
  basalt.proxy().Inject("GET /apis/scheduling.volcano.sh/v1beta1/queues", {.pass_on = false, .answer = 404},
                        4);
  leader.Stop();
  CreatePod({.name = "solo"});
  basalt.AwaitUnready("cannot watch queues: their definition is missing; apply deploy/crds");

  journal().Await(Step::kBound, "solo");
  const std::vector<FaultProxy::Call> calls = basalt.proxy().Calls();
  const auto last = [&](absl::string_view words) {
    return std::ranges::find_if(
               calls.rbegin(), calls.rend(),
               [&](const FaultProxy::Call& call) { return absl::StrContains(call.line, words); })
        .base();
  };
  CHECK(last("/queues?limit") < last("/binding"));
}

TEST_CASE_METHOD(Fixture,
                 "an API server that is away is waited for, and does not keep Basalt from stopping") {
  harness.AddNodes(1, 4);
  Program& stays = Run({"--leader-elect=false"});
  control_plane().KillApiServer();
  stays.AwaitUnready("cannot watch");
  Program& leaves = Launch({"run"});
  leaves.AwaitUnready("cannot look for Volcano");
  CHECK(leaves.Stop() == 0);
  CHECK(stays.Get("/healthz").ok());

  Must(control_plane().StartApiServer());
  CreatePod({.name = "solo"});
  journal().Await(Step::kRunning, "solo");
  stays.AwaitReady();
}

TEST_CASE_METHOD(Fixture, "/metrics counts sessions, binds and requests") {
  harness.AddNodes(1, 4);
  Program& basalt = Run();
  harness.Submit(harness::Gang("train", "", 3));
  basalt.AwaitMetric(R"(volcano_schedule_attempts_total{result="scheduled"})", 3);
  CHECK(basalt.Metric("volcano_e2e_scheduling_latency_milliseconds_count") >= 1);
  CHECK(basalt.Metric(R"(basalt_api_requests_total{rank="plan",result="OK"})") >= 3);
  CHECK(basalt.Metric(R"(basalt_confs_total{result="accepted"})") == 1);
  CHECK(basalt.Metric("basalt_events_dropped_total") == 0);
}

TEST_CASE_METHOD(Fixture, "gRPC over TLS takes only callers with a Kubernetes token") {
  const std::filesystem::path folder = control_plane().workspace().folder();
  Program& basalt = Run({"--grpc-tls-cert", folder / "server.crt", "--grpc-tls-key", folder / "server.key"});
  const sandbox::Credentials& secrets = control_plane().credentials();
  const auto tls = grpc::SslCredentials({.pem_root_certs = secrets.authority});
  CHECK(AskHealth(basalt.grpc_address(), tls, secrets.admin_token) == "serving");
  CHECK(AskHealth(basalt.grpc_address(), tls, "wrong") == "the API server does not accept the token");
  CHECK_THAT(AskHealth(basalt.grpc_address(), tls), Catch::StartsWith("send a Kubernetes token"));
  CHECK_THAT(basalt.Log(), !Catch::Contains(secrets.admin_token));
}

TEST_CASE_METHOD(Fixture, "a gRPC key that is not the certificate's ends Basalt with the cause") {
  const std::filesystem::path folder = control_plane().workspace().folder();
  Program& basalt =
      Launch({"run", "--grpc-tls-cert", folder / "ca.crt", "--grpc-tls-key", folder / "server.key"});
  CHECK(basalt.AwaitExit() == 1);
  CHECK_THAT(basalt.Log(), Catch::Contains("must be a PEM certificate and its key"));
}

TEST_CASE_METHOD(Fixture, "an address that is in use ends Basalt with the cause") {
  const std::string taken = Run().grpc_address();
  Program& second = Launch({"run", "--enable-healthz", "--healthz-address=" + taken});
  CHECK(second.AwaitExit() == 1);
  CHECK_THAT(second.Log(), Catch::Contains("cannot listen on " + taken));
}

}  // namespace basalt::daemon_test
