// The command line.
#include <catch2/catch.hpp>

#include "scheduler/daemon/address.h"
#include "test/daemon/rig/scene.h"

namespace basalt::rig {

TEST_CASE_METHOD(Scene, "the arguments of Volcano's stock Deployment run the scheduler alone") {
  stage.AddNodes(1, 4);
  const std::string conf = Must(control_plane().workspace().Write("stock.conf", stage.cooldown_conf()));
  const std::string healthz = FreeAddress();
  Program& basalt =
      Launch({"--logtostderr", "--scheduler-conf=" + conf, "--enable-healthz=true", "--enable-metrics=true",
              "--leader-elect=false", "--kube-api-qps=2000", "--kube-api-burst=2000", "--schedule-period=1s",
              "--node-worker-threads=20", "-v=3", "2>&1", "--healthz-address=" + healthz});
  stage.Submit(stage::Gang("train", "", 2));
  AwaitField(kube::kPodGroups, {"default", "train"}, "status.running", "2");
  AwaitField(kube::kQueues, {"", "default"}, "status.allocated.cpu", "2");

  CHECK(Must(kube::Client::Connect({.server = "http://" + healthz}))->Call({.target = "/healthz"}).ok());
  CHECK(basalt.tap().Calls("GET /apis/coordination").empty());
  CHECK_FALSE(Read(kube::kQueues, {"", "default"}).view()["status"]["state"]);
}

TEST_CASE_METHOD(Scene, "--scheduler-name replaces the default names") {
  stage.AddNodes(1, 4);
  CreatePod({.name = "other", .scheduler = "volcano"});
  CreatePod({.name = "ours-0", .scheduler = "one"});
  CreatePod({.name = "ours-1", .scheduler = "two"});
  Run({"--scheduler-name=one", "--scheduler-name", "two"});
  CHECK(stage.AwaitEvent({"default", "ours-1"}, "assigned").view()["source"]["component"].Text() == "one");
  journal().Await(Step::kBound, "ours", 2);
  CHECK(journal().Count(Step::kBound, "other") == 0);
}

TEST_CASE_METHOD(Scene, "a bad flag is refused by name, before anything is sent") {
  const std::pair<const char*, const char*> refusals[] = {
      {"--controllers=queues", R"(--controllers: "queues" is not)"},
      {"--scheduler-configmap=conf", R"(--scheduler-configmap: "conf" is not NAMESPACE/NAME)"},
      {"--scheduler-name=Big One", R"(--scheduler-name: "Big One" is not a name)"},
      {"--max-evictions-per-minute=-1", "--max-evictions-per-minute"},
      {"--leader-elect-lease-duration=15", R"(--leader-elect-lease-duration: "15" is not a duration)"},
      {"--leader-elect-renew-deadline=20s", "renew-deadline < lease-duration"},
      {"--grpc-tls-cert=server.crt", "requires --grpc-tls-key"},
      {"--node-selector=a:b", "--node-selector"}};
  for (const auto& [flag, complaint] : refusals) {
    CAPTURE(flag);
    Program& basalt = Launch({"run", flag, "--debug"});
    CHECK(basalt.AwaitExit() == 2);
    CHECK_THAT(basalt.Log(), Catch::Contains(complaint));
    CHECK(basalt.tap().Calls().empty());
  }
}

TEST_CASE("gRPC may do without TLS only on loopback") {
  for (const char* address : {"127.0.0.1:9090", "127.8.0.1:1", "[::1]:9090", "localhost:9090"}) {
    CHECK(Must(GrpcAddress({.address = address})).ToString() == address);
  }
  for (const char* address : {":9090", "[::]:9090", "192.0.2.1:9090", "127.0.0.1.example.com:9090"}) {
    CHECK_THAT(GrpcAddress({.address = address}).status().ToString(), Catch::Contains("needs TLS"));
    CHECK(GrpcAddress({.address = address, .certificate_file = "a", .key_file = "b"}).ok());
  }
  for (const char* address : {"9090", "localhost", "localhost:65536", "::1:9090", "unix:/a:1"}) {
    CHECK_THAT(GrpcAddress({.address = address}).status().ToString(), Catch::Contains("is not an address"));
  }
}

}  // namespace basalt::rig
