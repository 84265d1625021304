// The command line.
#include <catch2/catch.hpp>

#include "absl/strings/str_cat.h"
#include "scheduler/server/address.h"
#include "test/daemon/support/fixture.h"

namespace basalt::daemon_test {

TEST_CASE_METHOD(Fixture, "the arguments of Volcano's stock Deployment run the scheduler alone") {
  harness.AddNodes(1, 4);
  const std::string conf = Must(control_plane().workspace().Write("stock.conf", harness.cooldown_conf()));
  const std::string healthz = FreeAddress();
  Program& basalt =
      Launch({"--logtostderr", "--scheduler-conf=" + conf, "--enable-healthz=true", "--enable-metrics=true",
              "--leader-elect=false", "--kube-api-qps=2000", "--kube-api-burst=2000", "--schedule-period=1s",
              "--node-worker-threads=20", "-v=3", "2>&1", "--healthz-address=" + healthz});
  harness.Submit(harness::Gang("train", "", 2));
  AwaitField(kube::kPodGroups, {"default", "train"}, "status.running", "2");
  AwaitField(kube::kQueues, {"", "default"}, "status.allocated.cpu", "2");

  CHECK(Must(kube::Client::Connect({.server = "http://" + healthz}))->Call({.target = "/healthz"}).ok());
  CHECK(basalt.proxy().Calls("GET /apis/coordination").empty());
  CHECK_FALSE(Read(kube::kQueues, {"", "default"}).view()["status"]["state"]);
}

TEST_CASE_METHOD(Fixture,
                 "every flag of Volcano's chart is accepted, and one whose loss shows is warned of") {
  harness.AddNodes(1, 4);
  Program& basalt = Launch(
      {"--logtostderr", "--scheduler-name=volcano", "--enable-metrics=true", "--enable-pprof=true",
       "--leader-elect=true", "--leader-elect-resource-namespace=volcano-system",
       "--percentage-nodes-to-find=0", "--plugins-dir=plugins",
       "--feature-gates=SchedulingGatesQueueAdmission=true,PriorityClass=false",
       "--ignored-provisioners=rancher.io/local-path,hostpath.csi.k8s.io", "--scheduler-sharding-mode=hard",
       "--priority-class=true", "--log_dir=", "-v=3", "-v=4", "2>&1"});
  harness.Submit(harness::Gang("train", "", 2));
  journal().Await(Step::kBound, "train", 2);
  CHECK_THAT(basalt.Log(), Catch::Contains("--plugins-dir is ignored: Go plugins are not loaded") &&
                               Catch::Contains(R"(does not turn off "PriorityClass")") &&
                               Catch::Contains("--scheduler-sharding-mode is ignored") &&
                               !Catch::Contains("--priority-class") && !Catch::Contains("SchedulingGates"));
}

TEST_CASE_METHOD(Fixture, "a flag with an empty value leaves the next flag alone") {
  harness.AddNodes(1, 4);
  Program& basalt = Run({"--workload-address=", "--dry-run", "--node-selector=", "--scheduler-name=one"});
  CreatePod({.name = "ours", .scheduler = "one"});
  basalt.AwaitLog("would bind default/ours");
  CHECK(basalt.proxy().Writes().empty());
}

TEST_CASE_METHOD(Fixture, "--node-selector keeps to the nodes that have one of its labels, as those change") {
  harness.AddNodes(3, 1);
  const auto label = [&](const char* node, const char* labels) {
    Patch(kube::kNodes, {"", node}, absl::StrCat(R"({"metadata": {"labels": )", labels, "}}"));
  };
  label("node-0", R"({"pool": "web"})");
  label("node-1", R"({"pool": "train"})");
  label("node-2", R"({"example.com/pool": "spare"})");
  Program& basalt =
      Run({"--node-selector=pool:train,pool:serve", "--node-selector", "example.com/pool:spare"});
  harness.Submit(harness::Gang("train", "", 2));
  journal().Await(Step::kBound, "train", 2);
  for (const auto& entry : journal().Entries(Step::kBound, "train")) CHECK(entry.node != "node-0");
  CreatePod({.name = "third"});
  journal().AwaitPendingMessage("third");
  label("node-0", R"({"pool": "serve"})");
  CHECK(journal().Await(Step::kBound, "third").node == "node-0");

  label("node-0", R"({"pool": null})");
  basalt.AwaitMetric(R"(volcano_queue_real_capacity_milli_cpu{queue_name="default"})", 2000);
  CHECK(journal().Count(Step::kDeleted) == 0);
  DeletePod("third");
  journal().Await(Step::kGone, "third");
  CreatePod({.name = "fourth"});
  journal().AwaitPendingMessage("fourth");
  CHECK(journal().Count(Step::kBound, "fourth") == 0);
}

TEST_CASE_METHOD(Fixture, "--scheduler-name replaces the default names") {
  harness.AddNodes(1, 4);
  CreatePod({.name = "other", .scheduler = "volcano"});
  CreatePod({.name = "ours-0", .scheduler = "one"});
  CreatePod({.name = "ours-1", .scheduler = "two"});
  Run({"--scheduler-name=one", "--scheduler-name", "two"});
  CHECK(harness.AwaitEvent({"default", "ours-1"}, "assigned").view()["source"]["component"].Text() == "one");
  journal().Await(Step::kBound, "ours", 2);
  CHECK(journal().Count(Step::kBound, "other") == 0);
}

TEST_CASE_METHOD(Fixture, "a bad flag is refused by name, before anything is sent") {
  const std::pair<const char*, const char*> refusals[] = {
      {"--controllers=queues", R"(--controllers: "queues" is not)"},
      {"--scheduler-configmap=conf", R"(--scheduler-configmap: "conf" is not NAMESPACE/NAME)"},
      {"--scheduler-name=Big One", R"(--scheduler-name: "Big One" is not a name)"},
      {"--max-evictions-per-minute=-1", "--max-evictions-per-minute"},
      {"--leader-elect-lease-duration=15", R"(--leader-elect-lease-duration: "15" is not a duration)"},
      {"--leader-elect-renew-deadline=20s", "renew-deadline < lease-duration"},
      {"--grpc-tls-cert=server.crt", "requires --grpc-tls-key"},
      {"--node-selector=a=b", R"(--node-selector: "a=b" is not KEY:VALUE)"},
      {"--default-queue=root", "the root queue takes no jobs"},
      {"--default-queue=", R"(--default-queue: "" is not a name)"},
      {"--controllers=", R"(--controllers: "" is not)"},
      {"--force=", R"(--force: "" is not true or false)"}};
  for (const auto& [flag, complaint] : refusals) {
    CAPTURE(flag);
    Program& basalt = Launch({"run", flag, "--debug"});
    CHECK(basalt.AwaitExit() == 2);
    CHECK_THAT(basalt.Log(), Catch::Contains(complaint));
    CHECK(basalt.proxy().Calls().empty());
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

}  // namespace basalt::daemon_test
