// The garbage collector deletes pods some time after their owner. A finalizer makes that time as long as a
// case needs.
#include <catch2/catch.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "test/batch_fixture/fixture.h"

namespace basalt::batch {
namespace {

constexpr const char* kLingeringOwner = "metadata: {name: owner, finalizers: [example.com/linger]}\n";

std::string HighPodSpec(int cpus) {
  return absl::Substitute(
      "spec: {schedulerName: volcano, priorityClassName: high,"
      " containers: [{name: main, image: none, resources: {requests: {cpu: $0}}}]}",
      cpus);
}

}  // namespace

TEST_CASE_METHOD(Fixture, "nobody is evicted for the resources of pods whose owner is being deleted") {
  const auto add_pods = [this](const kube::Resource& owner, const std::string& annotations) {
    for (int index = 0; index < 2; ++index) {
      Apply(absl::Substitute(
          "apiVersion: v1\nkind: Pod\nmetadata: {name: owner-$0, annotations: {$1},"
          " ownerReferences: [{apiVersion: $2, kind: $3, name: owner, uid: $4}]}\n$5",
          index, annotations, owner.api_version, owner.kind, Uid(owner, "owner"), HighPodSpec(3)));
    }
  };
  kube::Resource owner = kube::kPods;
  SECTION("a pod") {
    Apply(absl::StrCat("apiVersion: v1\nkind: Pod\n", kLingeringOwner, HighPodSpec(0)));
    add_pods(owner, "");
  }
  SECTION("a PodGroup") {
    owner = kube::kPodGroups;
    Apply(absl::StrCat("apiVersion: scheduling.volcano.sh/v1beta1\nkind: PodGroup\n", kLingeringOwner,
                       "spec: {minMember: 2, priorityClassName: high}"));
    add_pods(owner, "scheduling.k8s.io/group-name: owner");
  }
  SECTION("a Job") {
    owner = kube::kJobs;
    Apply(absl::StrCat("apiVersion: batch.volcano.sh/v1alpha1\nkind: Job\n", kLingeringOwner,
                       "spec: {priorityClassName: high, tasks: [{name: w, replicas: 2, template: {",
                       HighPodSpec(3), "}}]}"));
  }
  SECTION("a ReplicaSet") {
    owner = kube::kReplicaSets;
    Apply(absl::StrCat("apiVersion: apps/v1\nkind: ReplicaSet\n", kLingeringOwner,
                       "spec: {replicas: 2, selector: {matchLabels: {app: a}},"
                       " template: {metadata: {labels: {app: a}}, ",
                       HighPodSpec(3), "}}"));
  }
  journal.Await(Step::kRunning, "owner-", 2);
  harness.Submit(harness::Gang("bystander", "low", 2));
  journal.Await(Step::kRunning, "bystander", 2);

  // This one can evict nobody, and shows when Basalt has seen the deletion.
  harness.Submit(harness::Gang("patient", "low", 1));
  harness.Do(kube::Delete(owner, {"default", "owner"}));
  journal.AwaitPendingMessage("patient-worker-0", "once resource is released");
  harness.Submit(harness::Gang("urgent", "high", 2));
  journal.AwaitPendingMessage("urgent-worker-0", "once resource is released");
  CHECK(journal.Count(Step::kDeleted, "owner-") == 0);

  Patch(owner, "owner", R"({"metadata": {"finalizers": null}})");
  journal.Await(Step::kRunning, "urgent", 2);
  CHECK(journal.Count(Step::kDeleted, "bystander") == 0);
}

}  // namespace basalt::batch
