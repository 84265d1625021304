// Devices as NVIDIA's driver publishes them, with the real controller that makes and releases claims.
#include <catch2/catch.hpp>
#include <csignal>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "scheduler/base/file.h"
#include "test/daemon/support/fixture.h"
#include "test/nvidia/objects.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::daemon_test {
namespace {

constexpr char kPatchClaim[] = "PATCH /apis/resource.k8s.io/v1/namespaces/default/resourceclaims/";

Json WholeGpus(int count, const std::string& selector = "") {
  return nvidia::Devices({nvidia::Request("gpu", nvidia::kGpuClass, count, selector)});
}

struct DeviceFixture : Fixture {
  DeviceFixture() {
    for (const Json& each : nvidia::Classes()) Create(kube::kDeviceClasses, "", each.Dump());
    UseConf("checkpoint");
  }
  // The controller takes the finalizers off.
  ~DeviceFixture() {
    for (const auto& [kind, ns] : {std::pair(kube::kPods, "default"),
                                   {kube::kResourceClaims, "default"},
                                   {kube::kClaimTemplates, "default"},
                                   {kube::kSlices, ""},
                                   {kube::kDeviceClasses, ""}}) {
      kube::Request request = kube::List(kind, ns);
      request.method = "DELETE";
      kube::AddQuery(request, "gracePeriodSeconds", "0");
      harness.sandbox().client().Call(request).IgnoreError();
    }
    harness::Await("the claims are gone", [this] { return Claims().view()["items"].Items().empty(); });
  }

  void UseConf(const std::string& name) {
    harness.SetConf(Must(ReadSmallFile(sandbox::SourcePath("conf/" + name + ".conf"))));
  }

  void AddNode(const std::string& name, const std::vector<Json>& slices,
               std::map<std::string, std::string> labels = {}) {
    Must(harness.sandbox().AddNode({.name = name, .cpu = "64", .labels = std::move(labels)}));
    for (const Json& slice : slices) Create(kube::kSlices, "", slice.Dump());
  }

  // `edit` changes each pod's spec.
  void Submit(const harness::Job& job, const std::function<void(Json&)>& edit) {
    harness.Do(harness::CreateGroup(job));
    for (int index = 0; index < job.roles.front().replicas; ++index) {
      kube::Request request = harness::CreatePod(job.Member(job.roles.front(), index));
      Json pod = Json::Parse(request.body);
      Json spec(pod.view()["spec"]);
      edit(spec);
      request.body = pod.Set("spec", spec).Dump();
      harness.Do(request);
    }
  }
  void SubmitClaiming(const harness::Job& job, const Json& devices) {
    Create(kube::kClaimTemplates, "default", nvidia::ClaimTemplate(job.name, devices).Dump());
    Submit(job, [&job](Json& spec) {
      spec.AppendTo("resourceClaims",
                    Json::Object({{"name", "own"}, {"resourceClaimTemplateName", job.name}}));
    });
  }

  Json Claims() { return harness.Do(kube::List(kube::kResourceClaims, "default")); }

  // Sorted, as `pool/device`: those of the claims that are reserved for pods whose names start so, or of all
  // claims.
  std::vector<std::string> Allocated(const std::string& pods = "") {
    std::multiset<std::string> devices;
    const Json claims = Claims();
    for (const JsonView claim : claims.view()["items"].Items()) {
      const auto is_one = [&pods](JsonView pod) { return pod["name"].Text().starts_with(pods); };
      if (!pods.empty() && std::ranges::none_of(claim["status"]["reservedFor"].Items(), is_one)) continue;
      for (const JsonView each : claim["status"]["allocation"]["devices"]["results"].Items())
        devices.insert(absl::StrCat(each["pool"].Text(), "/", each["device"].Text()));
    }
    return {devices.begin(), devices.end()};
  }

  using Names = std::vector<std::string>;
  const std::unique_ptr<sandbox::Process> controller =
      Must(control_plane().StartControllers("resourceclaim-controller,garbage-collector-controller"));
};

}  // namespace

TEST_CASE_METHOD(DeviceFixture,
                 "whole GPUs: a gang that is one short holds none, and an urgent claim evicts one holder") {
  AddNode("a", {nvidia::GpuSlice("a", 3)});
  Program& basalt = Run();
  SubmitClaiming(harness::Gang("short", "low", 4), WholeGpus(1));
  journal().AwaitPendingMessage("short-worker-0", "Insufficient");
  basalt.AwaitQuiet();
  CHECK(basalt.proxy().Calls(kPatchClaim).empty());

  harness::Job elastic = harness::Gang("old", "low", 3);
  elastic.min_member = 1;
  SubmitClaiming(elastic, WholeGpus(1));
  journal().Await(Step::kRunning, "old", 3);
  CHECK(Allocated("old") == Names{"a/gpu-0", "a/gpu-1", "a/gpu-2"});
  SubmitClaiming(harness::Gang("urgent", "high", 1),
                 WholeGpus(1, "device.attributes['gpu.nvidia.com'].uuid == 'GPU-a-1'"));
  journal().Await(Step::kRunning, "urgent");
  CHECK(journal().Count(Step::kDeleted) == 1);
  CHECK(Allocated("urgent") == Names{"a/gpu-1"});
  CHECK(Allocated() == Names{"a/gpu-0", "a/gpu-1", "a/gpu-2"});
  AwaitField(kube::kQueues, {"", "default"}, "status.allocated.deviceclass/gpu.nvidia.com", "3");
}

TEST_CASE_METHOD(DeviceFixture, "the example runs") {
  AddNode("a", {nvidia::GpuSlice("a", 4)});
  Run();
  Must(control_plane().Kubectl(
      {"apply", "--filename=" + sandbox::SourcePath("deploy/examples/devices.yaml").string()}));
  journal().Await(Step::kRunning, "devices", 2);
  CHECK(Allocated("devices") == Names{"a/gpu-0", "a/gpu-1", "a/gpu-2", "a/gpu-3"});
  Must(control_plane().Kubectl({"delete", "jobs.batch.volcano.sh", "devices"}));
}

TEST_CASE_METHOD(DeviceFixture, "dynamic MIG keeps partitions together, and a whole GPU free") {
  AddNode("a", nvidia::MigSlices("a", 2));
  Run();
  Json pair = nvidia::Devices({nvidia::Request("small", nvidia::kMigClass, 2, nvidia::ProfileIs("1g.5gb")),
                               nvidia::Request("large", nvidia::kMigClass, 1, nvidia::ProfileIs("3g.20gb"))});
  SubmitClaiming(
      harness::Gang("parts", "low", 1),
      pair.AppendTo("constraints", Json::Object({{"matchAttribute", "gpu.nvidia.com/parentUUID"}})));
  journal().Await(Step::kRunning, "parts");
  SubmitClaiming(harness::Gang("whole", "low", 1), WholeGpus(1));
  journal().Await(Step::kRunning, "whole");
  CHECK(Allocated("parts").size() == 3);
  CHECK(Allocated("whole") == Names{"a/gpu-1"});
}

TEST_CASE_METHOD(DeviceFixture,
                 "a GB200 gang gets its GPUs, a channel with its config on each node, and one rack") {
  UseConf("default");
  for (const std::string node : {"a", "b", "c"})
    AddNode(node, {nvidia::GpuSlice(node, 4), nvidia::ChannelSlice(node)},
            {{"nvidia.com/gpu.clique", node == "a" ? "x.1" : "x.2"}});
  Run();
  Json channel = nvidia::Devices({nvidia::Request("channel", nvidia::kChannelClass)});
  channel.AppendTo("config",
                   Json::Parse(R"({"requests": ["channel"], "opaque": {"driver": "compute-domain.nvidia.com",
      "parameters": {"kind": "ComputeDomainChannelConfig", "domainID": "d"}}})"));
  harness::Job gang = harness::Gang("train", "low", 2);
  gang.roles.front().gpus = 2;  // As an extended resource, which the class backs.
  SubmitClaiming(gang, channel);
  journal().Await(Step::kRunning, "train", 2);
  CHECK(Allocated("train") ==
        Names{"b/channel-0", "b/gpu-0", "b/gpu-1", "c/channel-0", "c/gpu-0", "c/gpu-1"});
  const Json pod = Read(kube::kPods, {"default", "train-worker-0"});
  const JsonView status = pod.view()["status"];
  CHECK(status["extendedResourceClaimStatus"]["requestMappings"].Items().at(0)["resourceName"].Text() ==
        "nvidia.com/gpu");
  const Json claim =
      Read(kube::kResourceClaims,
           {"default", status["resourceClaimStatuses"].Items().at(0)["resourceClaimName"].Text()});
  const JsonView allocation = claim.view()["status"]["allocation"];
  CHECK(allocation["devices"]["config"].Items().at(0)["opaque"]["parameters"]["domainID"].Text() == "d");
  CHECK(absl::StrContains(allocation["nodeSelector"].Dump(),
                          absl::StrCat("[\"", pod.view()["spec"]["nodeName"].Text(), "\"]")));
}

TEST_CASE_METHOD(DeviceFixture, "a claim with shares and tolerations is reserved for each of its pods") {
  AddNode("a", {nvidia::Manifest("ResourceSlice", "a",
                                 Json::Parse(R"({"driver": "gpu.nvidia.com", "allNodes": true,
      "pool": {"name": "net", "generation": 1, "resourceSliceCount": 1},
      "devices": [{"name": "d", "attributes": {"type": {"string": "gpu"}}, "allowMultipleAllocations": true,
                   "capacity": {"memory": {"value": "1Gi"}}, "taints": [{"key": "xid", "effect": "NoSchedule"}]}]})"))});
  Create(kube::kResourceClaims, "default",
         nvidia::Claim("shared", Json::Parse(R"({"requests": [{"name": "r", "exactly": {
      "deviceClassName": "gpu.nvidia.com", "capacity": {"requests": {"memory": "1Mi"}}, "tolerations": [{"key": "xid", "operator": "Exists"}]}}]})"))
             .Dump());
  Run();
  Submit(harness::Gang("all", "low", 3), [](Json& spec) {
    spec.AppendTo("resourceClaims", Json::Object({{"name", "own"}, {"resourceClaimName", "shared"}}));
  });
  journal().Await(Step::kRunning, "all", 3);
  const Json claim = Read(kube::kResourceClaims, {"default", "shared"});
  CHECK(claim.view()["status"]["reservedFor"].Items().size() == 3);
  CHECK_FALSE(claim.view()["status"]["allocation"]["nodeSelector"]);
  const JsonView result = claim.view()["status"]["allocation"]["devices"]["results"].Items().at(0);
  CHECK(result["consumedCapacity"]["memory"].Text() == "1048576");
  CHECK(result["tolerations"].Items().at(0)["key"].Text() == "xid");
}

TEST_CASE_METHOD(DeviceFixture, "a pod with a claim from a template is moved out of the way") {
  UseConf("gpu-cluster");
  const auto job = [](const std::string& name, const std::string& node) {
    return absl::Substitute(
        R"({apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: $0}, spec: {tasks: [{name: w, replicas: 1,
      template: {spec: {restartPolicy: Never, nodeSelector: {$1}, containers: [{name: m, image: x}],
      resourceClaims: [{name: own, resourceClaimTemplateName: one}]}}}]}})",
        name, node);
  };
  Create(kube::kClaimTemplates, "default", nvidia::ClaimTemplate("one", WholeGpus(1)).Dump());
  AddNode("a", {nvidia::GpuSlice("a", 1)}, {{"only", "here"}});
  Run();
  Must(control_plane().Apply(job("free", "")));
  journal().Await(Step::kRunning, "free");
  AddNode("b", {nvidia::GpuSlice("b", 1)});
  Must(control_plane().Apply(job("picky", "only: here")));
  journal().Await(Step::kRunning, "picky");
  harness::Await("it runs again", [this] { return Allocated("free") == Names{"b/gpu-0"}; });
  CHECK(Allocated("picky") == Names{"a/gpu-0"});
  Must(control_plane().Kubectl({"delete", "jobs.batch.volcano.sh", "--all"}));
}

// A gang of two takes six writes: two finalizers, two allocations and two binds.
TEST_CASE_METHOD(DeviceFixture, "kill -9 between any two writes gives no device twice, and strands none") {
  AddNode("a", {nvidia::GpuSlice("a", 2)});
  for (int writes = 1; writes < 6; ++writes) {
    CAPTURE(writes);

    const bool called_off = writes == 3;
    const std::string name = absl::StrCat("gang", writes);
    Program& killed = Run({"--leader-elect=false"});
    killed.proxy().Inject(kPatchClaim, {}, std::min(writes, 4));
    killed.proxy().Inject("POST /api/v1/namespaces/default/pods/" + name, {}, std::max(writes - 4, 0));
    for (const std::string& prefix :
         {std::string(kPatchClaim), "POST /api/v1/namespaces/default/pods/" + name})
      killed.proxy().Inject(prefix,
                            {.before =
                                 [&killed] {
                                   absl::SleepFor(absl::Milliseconds(200));
                                   killed.Signal(SIGKILL);
                                 },
                             .pass_on = false,
                             .answer = 0},
                            9);
    SubmitClaiming(harness::Gang(name, "low", 2), WholeGpus(1));
    killed.AwaitExit();
    harness::Await("its writes have landed",
                   [&] { return std::ssize(Allocated()) == std::clamp(writes - 2, 0, 2); });

    if (called_off) harness.Do(kube::Delete(kube::kPodGroups, {"default", name}));
    Program& heir = Run({"--leader-elect=false"});
    if (!called_off) {
      journal().Await(Step::kRunning, name, 2);
      CHECK(Allocated(name) == Names{"a/gpu-0", "a/gpu-1"});
      for (const char* pod : {"-worker-0", "-worker-1"}) DeletePod(name + pod);
    }
    harness::Await("no device is allocated", [this] { return Allocated().empty(); });
    CHECK(heir.Stop() == 0);
  }
}

TEST_CASE_METHOD(DeviceFixture, "Basalt gives way when another scheduler has just taken its device") {
  AddNode("a", {nvidia::GpuSlice("a", 2)});
  Create(kube::kResourceClaims, "default", nvidia::Claim("theirs", WholeGpus(1)).Dump());
  Program& basalt = Run();
  basalt.proxy().Inject(kPatchClaim, {});
  basalt.proxy().Inject(
      kPatchClaim, {.before = [this] {
        harness.Do(kube::PatchStatus(
            kube::kResourceClaims, {"default", "theirs"}, kube::PatchType::kMerge,
            R"({"status": {"allocation": {"devices": {"results": [{"request": "gpu", "driver": "gpu.nvidia.com", "pool": "a", "device": "gpu-0"}]}}}})"));
      }});
  SubmitClaiming(harness::Gang("ours", "low", 1), WholeGpus(1));
  journal().Await(Step::kRunning, "ours");
  CHECK(Allocated("ours") == Names{"a/gpu-1"});
}

TEST_CASE_METHOD(DeviceFixture, "two teams each borrow the other's model, and get their own back") {
  UseConf("capacity");
  for (const auto& [team, model] : {std::pair<std::string, std::string>("red", "h100"), {"blue", "a100"}}) {
    AddNode(model, {nvidia::GpuSlice(model, 2)}, {{"nvidia.com/gpu.product", model}});
    Create(kube::kQueues, "",
           absl::StrCat(R"({"metadata": {"name": ")", team, R"("}, "spec": {"deserved": {"nvidia.com/gpu@)",
                        model, R"(": "2"}}})"));
  }
  Run();
  const auto run = [this](const std::string& team, const std::string& model) {
    harness::Job job = harness::Gang(absl::StrCat(team, "-", model), "low", 2);
    job.queue = team;
    job.roles.front().gpus = 1;
    Submit(job, [&model](Json& spec) {
      spec.Set("nodeSelector", Json::Object({{"nvidia.com/gpu.product", model}}));
    });
    journal().Await(Step::kRunning, job.name, 2);
    AwaitField(kube::kQueues, {"", team}, "status.allocated.nvidia.com/gpu@" + model, "2");
  };
  run("red", "a100");
  run("blue", "h100");
  run("red", "h100");
  CHECK(journal().Count(Step::kDeleted) == 2);
  run("blue", "a100");
  CHECK(journal().Count(Step::kDeleted, "red-a100") == 2);
}

TEST_CASE_METHOD(Fixture, "the pods of a gang get their shared GPUs from a node one at a time") {
  harness.SetConf(
      "{actions: allocate, tiers: [{plugins: [{name: gang}, {name: predicates}, {name: deviceshare, "
      "arguments: {deviceshare.VGPUEnable: true}}]}]}");
  Create(
      kube::kNodes, "",
      R"({"metadata": {"name": "a", "annotations": {"volcano.sh/node-vgpu-register": "x,10,1000,NVIDIA-T4,true,hami-core:y,10,1000,NVIDIA-T4,true,hami-core:"}},
      "status": {"allocatable": {"pods": "9", "volcano.sh/vgpu-number": "20", "volcano.sh/vgpu-memory": "2000"}}})");
  Run();
  harness.Do(harness::CreateGroup(harness::Gang("share", "low", 3)));
  for (int index = 0; index < 3; ++index) {
    Create(kube::kPods, "default",
           absl::StrCat(R"({"metadata": {"name": "share-)", index,
                        R"(", "annotations": {"scheduling.k8s.io/group-name": "share"}},
        "spec": {"schedulerName": "volcano", "containers": [{"name": "m", "image": "x", "resources": {"limits": {"volcano.sh/vgpu-memory": "500"}}}]}})"));
  }
  journal().Await(Step::kRunning, "share", 3);
  const auto bound = journal().Entries(Step::kBound, "share");
  const auto running = journal().Entries(Step::kRunning, "share");
  std::multiset<std::string> cards;
  for (size_t index = 0; index < bound.size(); ++index) {
    if (index > 0) CHECK(running[index - 1].position < bound[index].position);
    cards.insert(journal()
                     .Pod(bound[index].pod)
                     .view()["metadata"]["annotations"]["volcano.sh/devices-to-allocate"]
                     .Text());
  }
  CHECK(absl::StrJoin(cards, " ") == "x,NVIDIA,500,0: y,NVIDIA,500,0: y,NVIDIA,500,0:");
}

}  // namespace basalt::daemon_test
