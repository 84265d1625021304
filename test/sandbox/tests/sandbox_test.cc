#include "test/sandbox/cluster/sandbox.h"

#include <catch2/catch.hpp>
#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "test/sandbox/cluster/footprint.h"
#include "test/sandbox/control_plane/ports.h"

namespace basalt::sandbox {
namespace {

using Catch::Matchers::Contains;

Sandbox& Shared() {
  static const auto sandbox = Sandbox::Start();
  REQUIRE(sandbox.status() == absl::OkStatus());
  return **sandbox;
}

template <typename Condition>
bool Eventually(Condition holds) {
  const absl::Time deadline = absl::Now() + absl::Minutes(2);
  while (!holds()) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(absl::Milliseconds(20));
  }
  return true;
}

void Do(const kube::Request& request) {
  REQUIRE(Shared().client().Call(request).status() == absl::OkStatus());
}

struct PodOptions {
  std::string name;
  std::string node;
  Json annotations = Json::Object();
  std::string cpu = "0";
  std::string restart_policy = "Never";
};

void CreatePod(const PodOptions& pod) {
  Do(kube::Create(kube::kPods, "default",
                  absl::Substitute(R"({
    "metadata": {"name": "$0", "annotations": $1},
    "spec": {"nodeName": "$2", "restartPolicy": "$3", "terminationGracePeriodSeconds": 600,
             "containers": [{"name": "main", "image": "none", "resources": {"requests": {"cpu": "$4"}}}]}})",
                                   pod.name, pod.annotations.Dump(), pod.node, pod.restart_policy, pod.cpu)));
}

// Null once the pod is gone.
Json ReadPod(const std::string& name) {
  return Json::Parse(Shared().client().Call(kube::Get(kube::kPods, {"default", name})).value_or(""));
}

Json AwaitPhase(const std::string& name, absl::string_view phase) {
  INFO(name << " reaches " << phase);
  REQUIRE(Eventually([&] { return ReadPod(name).view()["status"]["phase"].Text() == phase; }));
  return Json(ReadPod(name).view()["status"]);
}

TEST_CASE("a footprint is the peak of a pod's life") {
  const Json spec = Json::Parse(R"({
    "initContainers": [
      {"resources": {"requests": {"cpu": "500m", "memory": "1Ki"}}, "restartPolicy": "Always"},
      {"resources": {"requests": {"cpu": "3", "example.com/disk": "1E"}}}],
    "containers": [
      {"resources": {"requests": {"cpu": "1", "memory": "2k"}}},
      {"resources": {"requests": {"cpu": "100m", "memory": "3e3", "hugepages-2Mi": "2Mi"}}}],
    "resources": {"requests": {"hugepages-2Mi": "4Mi"}},
    "overhead": {"cpu": "1m"}})");
  CHECK(PodFootprint(spec.view()) == Footprint{{"cpu", 3501},
                                               {"memory", 6024'000},
                                               {"example.com/disk", absl::int128(1e21)},
                                               {"hugepages-2Mi", 4194304'000},
                                               {"pods", 1000}});
}

TEST_CASE("when asked to, a kubelet runs a pod's command with its variables, signals and exit code") {
  REQUIRE(Shared().AddNode({.name = "real"}).ok());
  Shared().kubelets().RunProcesses();
  const auto run = [](const char* name, const char* script, int grace) {
    Do(kube::Create(kube::kPods, "default",
                    absl::Substitute(R"j({"metadata": {"name": "$0", "finalizers": ["basalt.sh/test"]},
      "spec": {"nodeName": "real", "restartPolicy": "Never", "terminationGracePeriodSeconds": $2, "containers": [{
        "name": "main", "image": "none", "command": ["sh", "-c"], "args": ["$1"], "env": [
          {"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
          {"name": "TEXT", "value": "$$(IP) $$$$(IP)"}]}]}})j",
                                     name, script, grace)));
    REQUIRE(Eventually([&] { return !Shared().kubelets().Output({"default", name}).empty(); }));
  };
  const auto exit_code = [](const char* name) {
    return AwaitPhase(name, "Failed")
        .view()["containerStatuses"]
        .Items()
        .at(0)["state"]["terminated"]["exitCode"]
        .Int32();
  };
  run("exits", "echo $TEXT; exit 3", 600);
  CHECK(exit_code("exits") == 3);
  CHECK(Shared().kubelets().Output({"default", "exits"}) == "127.1.0.1 $(IP)\n");

  run("polite", "trap 'exit 4' TERM; echo ready; sleep 600 & wait", 600);
  run("deaf", "trap '' TERM; echo ready; sleep 600", 1);
  for (const char* name : {"polite", "deaf"}) Do(kube::Delete(kube::kPods, {"default", name}));
  CHECK(exit_code("polite") == 4);
  CHECK(exit_code("deaf") == 137);
}

TEST_CASE("pods follow their annotations") {
  REQUIRE(Shared().AddNode({.name = "roomy"}).ok());
  const absl::Time created = absl::Now();
  CreatePod({"slow", "roomy", Json::Object({{kStartTakes, "700ms"}})});
  CreatePod({"good", "roomy", Json::Object({{kRunFor, "0s"}})});
  CreatePod({"bad", "roomy", Json::Object({{kRunFor, "10ms"}, {kExitCode, "3"}})});
  CreatePod({"loop", "roomy", Json::Object({{kRunFor, "0s"}, {kExitCode, "1"}}), "0", "OnFailure"});
  CreatePod({"typo", "roomy", Json::Object({{kRunFor, "soon"}})});

  AwaitPhase("slow", "Running");
  CHECK(absl::Now() - created >= absl::Milliseconds(700));
  AwaitPhase("good", "Succeeded");
  CHECK_THAT(AwaitPhase("bad", "Failed").Dump(), Contains(R"("exitCode":3)"));
  CHECK_THAT(AwaitPhase("typo", "Failed").view()["message"].Text(), Contains("run-for") && Contains("soon"));
  CHECK(Eventually([] { return absl::StrContains(ReadPod("loop").Dump(), R"("lastState":{"terminated")"); }));
  CHECK(ReadPod("loop").view()["status"]["phase"].Text() == "Running");
}

TEST_CASE("a pod keeps its resources until it has stopped, and one that overfills a node is an error") {
  REQUIRE(Shared().AddNode({.name = "small", .cpu = "1"}).ok());
  CreatePod({"tenant", "small", Json::Object({{kStopTakes, "1h"}}), "600m"});
  CreatePod({"filler", "small", Json::Object(), "400m"});
  AwaitPhase("tenant", "Running");
  AwaitPhase("filler", "Running");
  CHECK(Shared().kubelets().TakeOverfills().empty());

  Do(kube::Delete(kube::kPods, {"default", "tenant"}));
  CreatePod({"early", "small", Json::Object(), "1m"});
  CHECK(AwaitPhase("early", "Failed").view()["reason"].Text() == "OutOfcpu");
  CHECK(Shared().kubelets().TakeOverfills() ==
        std::vector<std::string>{
            "pod default/early overfills node small: it requests 0.001 cpu where 1 of 1 are in use"});

  // A shorter grace period cuts the stop short.
  Do(kube::Delete(kube::kPods, {"default", "tenant"}, R"({"gracePeriodSeconds": 1})"));
  REQUIRE(Eventually([] { return !ReadPod("tenant").view(); }));
  CreatePod({"heir", "small", Json::Object(), "600m"});
  AwaitPhase("heir", "Running");
}

TEST_CASE("a pod starts once its node exists") {
  CreatePod({"pioneer", "late"});
  REQUIRE(Shared().AddNode({.name = "late"}).ok());
  AwaitPhase("pioneer", "Running");
}

TEST_CASE("the definitions store every field of a PodGroup and a Queue") {
  const auto [resource, ns, spec] = GENERATE(table<kube::Resource, std::string, std::string>({
      {kube::kPodGroups, "default", R"({
        "minMember": 3, "minTaskMember": {"ps": 1}, "minResources": {"cpu": 2, "count/pods": "3"},
        "queue": "team.a", "priorityClassName": "high", "networkTopology": {"mode": "soft", "highestTierAllowed": 2},
        "subGroupPolicy": [{"name": "a", "subGroupSize": 2, "minSubGroups": 1, "matchLabelKeys": ["part"],
          "networkTopology": {"mode": "hard", "highestTierName": "rack"},
          "labelSelector": {"matchLabels": {"a": "b"},
                            "matchExpressions": [{"key": "c", "operator": "In", "values": ["d"]}]}}]})"},
      {kube::kQueues, "", R"({
        "weight": 2, "priority": 1, "parent": "root", "reclaimable": false, "type": "kube", "dequeueStrategy": "fifo",
        "capability": {"cpu": "1E"}, "deserved": {"memory": "1.5Gi"}, "guarantee": {"resource": {"cpu": "12e-1"}},
        "extendClusters": [{"name": "east", "weight": 1, "capacity": {"cpu": 4}}],
        "affinity": {"nodeGroupAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": ["a"]},
                     "nodeGroupAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": ["b"]}}})"},
  }));
  const Json object = Json::Object({{"apiVersion", resource.api_version},
                                    {"kind", resource.kind},
                                    {"metadata", Json::Object({{"name", "full"}})},
                                    {"spec", Json::Parse(spec)}});
  const kube::Reply stored = Shared().client().Call(kube::Create(resource, ns, object.Dump()));
  REQUIRE(stored.status() == absl::OkStatus());
  CHECK(Json::Parse(*stored).view()["spec"].Dump() == Json::Parse(spec).Dump());
}

TEST_CASE("basalt-sandbox prints a kubeconfig and leaves nothing behind") {
  const int signal = GENERATE(SIGTERM, SIGKILL);
  const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("basalt-sandbox");
  const auto started = Shared().control_plane().workspace().Start({program, "--nodes=3"});
  REQUIRE(started.ok());
  Process& process = **started;
  REQUIRE(
      Eventually([&] { return absl::EndsWith(process.Output(), "kubeconfig\"\n") || !process.Running(); }));
  INFO(process.Output());
  REQUIRE(process.Running());

  const std::vector<std::string> around_quotes = absl::StrSplit(process.Output(), '"');
  const std::filesystem::path kubeconfig = around_quotes[around_quotes.size() - 2];
  const kube::ClusterConfig config = kube::LoadKubeconfig({kubeconfig}).value();
  const kube::Reply nodes = kube::Client::Connect(config).value()->Call(kube::List(kube::kNodes));
  CHECK(Json::Parse(nodes.value()).view()["items"].Items().size() == 3);

  process.Signal(signal);
  CHECK(process.Wait(absl::Minutes(1)) == (signal == SIGTERM ? 0 : 128 + SIGKILL));
  const int port = std::stoi(config.server.substr(config.server.rfind(':') + 1));
  CHECK(Eventually([&] { return !IsListeningOnLoopback(port); }));
  CHECK(Eventually([&] { return !std::filesystem::exists(kubeconfig.parent_path()); }));
}

}  // namespace
}  // namespace basalt::sandbox
