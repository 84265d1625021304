#include <catch2/catch.hpp>

#include "absl/strings/str_format.h"
#include "scheduler/kube/requests.h"
#include "test/e2e/fixture.h"

namespace basalt::harness {
namespace {

// Storage outlives a case, so each uses names of its own.
struct StorageFixture : Fixture {
  void AddClass(const std::string& name, const std::string& provisioner, const std::string& more = "") {
    harness.Do(kube::Create(kube::kStorageClasses, "",
                            absl::StrFormat(R"({"metadata": {"name": "%s"}, "provisioner": "%s",
                                              "volumeBindingMode": "WaitForFirstConsumer" %s})",
                                            name, provisioner, more)));
  }

  void AddClaim(const std::string& name, const std::string& storage_class) {
    harness.Do(kube::Create(kube::kClaims, "default",
                            absl::StrFormat(R"({"metadata": {"name": "%s"}, "spec": {"storageClassName": "%s",
                              "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}}})",
                                            name, storage_class)));
  }

  void AddVolume(const std::string& name, const std::string& storage_class, const std::string& node,
                 const std::string& size = "2Gi", const std::string& more = "") {
    harness.Do(kube::Create(kube::kVolumes, "",
                            absl::StrFormat(R"({"metadata": {"name": "%s"}, "spec": {
        "storageClassName": "%s", "capacity": {"storage": "%s"}, "accessModes": ["ReadWriteOnce"],
        "csi": {"driver": "disk.example.com", "volumeHandle": "%s"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [
            {"key": "kubernetes.io/hostname", "operator": "In", "values": ["%s"]}]}]}} %s}})",
                                            name, storage_class, size, name, node, more)));
  }

  void AddPod(const Pod& pod, const std::string& claim) {
    kube::Request request = CreatePod(pod);
    Json object = Json::Parse(request.body);
    Json spec(object.view()["spec"]);
    spec.Set("volumes", Json::Parse(absl::StrFormat(
                            R"([{"name": "v", "persistentVolumeClaim": {"claimName": "%s"}}])", claim)));
    request.body = object.Set("spec", spec).Dump();
    harness.Do(request);
  }

  Json Claim(const std::string& name) { return harness.Do(kube::Get(kube::kClaims, {"default", name})); }

  const std::unique_ptr<sandbox::Process> binder =
      Must(harness.sandbox().control_plane().StartControllers("persistentvolume-binder"));
};

TEST_CASE_METHOD(StorageFixture, "a gang waits for its claims, which are matched to local volumes first") {
  const Job job = Gang("local", "", 2);
  harness.Do(CreateGroup(job));
  AddPod(job.Member({}, 0), "local-0");
  AddPod(job.Member({}, 1), "local-1");
  journal.AwaitPendingMessage("local-worker-0", "persistentvolumeclaim \"local-0\" not found");

  AddClass("local", "kubernetes.io/no-provisioner");
  AddClaim("local-0", "local");
  AddClaim("local-1", "local");
  AddVolume("small", "local", "node-0", "1Gi");
  AddVolume("first", "local", "node-1");
  journal.AwaitPendingMessage("local-worker-0", "available for pod local-worker-1");
  journal.AwaitPendingMessage("local-worker-1", "didn't find available persistent volumes to bind");
  AwaitIdle();
  CHECK(Claim("local-0").view()["spec"]["volumeName"].Text().empty());

  AddVolume("second", "local", "node-1");
  CHECK(journal.Await(Step::kBound, "local", 1).node == "node-1");
  CHECK(journal.Await(Step::kBound, "local", 2).node == "node-1");
  CHECK(Claim("local-0").view()["spec"]["volumeName"].Text() == "first");
  CHECK(Claim("local-1").view()["spec"]["volumeName"].Text() == "second");
}

TEST_CASE_METHOD(StorageFixture,
                 "a volume is provisioned where its class allows, and counts against the node's limit") {
  AddClass("cloud", "disk.example.com", R"(, "allowedTopologies": [{"matchLabelExpressions": [
      {"key": "kubernetes.io/hostname", "values": ["node-1"]}]}])");
  harness.Do(kube::Create(kube::kCsiNodes, "", R"({"metadata": {"name": "node-1"}, "spec": {"drivers": [
      {"name": "disk.example.com", "nodeID": "1", "allocatable": {"count": 1}}]}})"));
  AddClaim("cloud-0", "cloud");
  const Job job = Gang("cloud", "", 2);
  harness.Do(CreateGroup(job));
  AddPod(job.Member({}, 0), "cloud-0");
  harness.Do(CreatePod(job.Member({}, 1)));

  journal.AwaitPendingMessage("cloud-worker-1", "while its volumes are bound or provisioned");
  Await("the selected node", [&] {
    return Claim("cloud-0").view()["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].Text() ==
           "node-1";
  });
  CHECK(journal.Count(Step::kBound, "cloud") == 0);

  // What the provisioner would do.
  AddVolume("made", "cloud", "node-1", "2Gi",
            absl::StrFormat(R"(, "claimRef": {"namespace": "default", "name": "cloud-0", "uid": "%s"})",
                            Claim("cloud-0").view()["metadata"]["uid"].Text()));
  journal.Await(Step::kRunning, "cloud", 2);

  AddClaim("cloud-1", "cloud");
  AddPod({.name = "one-too-many"}, "cloud-1");
  journal.AwaitPendingMessage("one-too-many", "1 node(s) exceed max volume count");
  harness.Do(kube::Delete(kube::kCsiNodes, {.name = "node-1"}));
}

}  // namespace
}  // namespace basalt::harness
