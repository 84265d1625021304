#include <catch2/catch.hpp>
#include <csignal>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "scheduler/base/file.h"
#include "test/e2e/fixture.h"
#include "test/harness/example_plugin.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::harness {
namespace {

std::string CapacityConf() {
  return absl::StrReplaceAll(Must(ReadSmallFile(sandbox::SourcePath("conf/capacity.conf"))),
                             {{"name: cdp", "name: cdp\n  - name: resourcequota"}});
}

// It deletes the objects that it made, which the next case would otherwise find.
class SharingFixture : public Fixture {
 protected:
  SharingFixture() : Fixture(CapacityConf()) { harness.AddNodes(2, 4); }
  ~SharingFixture() {
    // A parent may go only once the API server has seen its children go.
    for (const auto& made : std::views::reverse(made_)) {
      Await(made.second.name + " is deleted",
            [&] { return harness.sandbox().client().Call(kube::Delete(made.first, made.second)).ok(); });
    }
  }

  void Make(const kube::Resource& resource, const kube::ObjectKey& key, absl::string_view spec) {
    const Json object = Json::Object({{"apiVersion", resource.api_version},
                                      {"kind", resource.kind},
                                      {"metadata", Json::Object({{"name", key.name}})},
                                      {"spec", Json::Parse(spec)}});
    harness.Do(kube::Create(resource, key.ns, object.Dump()));
    made_.emplace_back(resource, key);
  }

  std::string ReasonOf(const std::string& pod, absl::string_view words) const {
    journal.AwaitPendingMessage(pod, words);
    return journal.Pod(pod).view()["status"]["conditions"].Items().at(0)["reason"].Text();
  }

 private:
  std::vector<std::pair<kube::Resource, kube::ObjectKey>> made_;
};

TEST_CASE_METHOD(SharingFixture, "in a tree of queues one borrows up to its parent's cap, and gives back") {
  Make(kube::kQueues, {"", "team"}, R"({"capability": {"cpu": 6}})");
  Make(kube::kQueues, {"", "a"}, R"({"parent": "team", "deserved": {"cpu": 4}})");
  Make(kube::kQueues, {"", "b"}, R"({"parent": "team", "deserved": {"cpu": 2}})");
  Make(kube::kQueues, {"", "orphan"}, R"({"parent": "lost"})");
  harness.Submit({.name = "stopped", .queue = "orphan"});
  CHECK(ReasonOf("stopped-worker-0", "\"lost\", which does not exist") == "WaitingForQueue");

  harness.Submit({.name = "a", .queue = "a", .roles = {{.replicas = 7}}});
  CHECK(ReasonOf("a-worker-6", "the capability of a queue above it") == "WaitingForQuota");
  journal.Await(Step::kRunning, "a-", 6);
  Run({.name = "b", .queue = "b", .min_member = 2, .roles = {{.replicas = 2}}});
  AwaitIdle();
  CHECK(Evicted().size() == 2);
}

TEST_CASE_METHOD(SharingFixture, "a job is admitted once its namespace's ResourceQuota allows it") {
  Make(kube::kQuotas, {"default", "quota"}, R"({"hard": {"requests.cpu": "4"}})");
  // What kube-controller-manager would write.
  const auto set_used = [this](absl::string_view cpus) {
    harness.Do(kube::PatchStatus(
        kube::kQuotas, {"default", "quota"}, kube::PatchType::kMerge,
        absl::StrCat(R"({"status": {"hard": {"requests.cpu": "4"}, "used": {"requests.cpu": ")", cpus,
                     "\"}}}")));
  };
  set_used("1500m");
  // A new process has read the quota before it sees the group.
  REQUIRE(harness.StopBasalt(SIGTERM) == 0);
  harness.Do(CreateGroup({.name = "train", .min_member = 3, .min_resources = true}));
  harness.StartBasalt();
  harness.AwaitEvent({"default", "train"}, "a ResourceQuota of its namespace leaves too little cpu");
  set_used("1");
  Await("the job is admitted", [this] {
    return harness.Do(kube::Get(kube::kPodGroups, {"default", "train"})).view()["status"]["phase"].Text() ==
           "Inqueue";
  });
}

TEST_CASE_METHOD(SharingFixture, "nodes drain for an overdue gang, across a crash") {
  Run({.name = "old", .roles = {{.replicas = 2, .cpus = 3}}});
  harness.Submit({.name = "large", .min_member = 2, .roles = {{.replicas = 2, .cpus = 4}}});
  harness.Do(kube::Patch(kube::kPodGroups, {"default", "large"}, kube::PatchType::kMerge,
                         R"({"metadata": {"annotations": {"volcano.sh/sla-waiting-time": "1s"}}})"));
  harness.AwaitEvent({"default", "large"}, "has waited too long");
  harness.StopBasalt(SIGKILL);
  harness.Submit({.name = "small"});
  harness.StartBasalt({"--leader-elect=false"});
  journal.AwaitPendingMessage("small-worker-0", "Insufficient cpu");

  for (const char* pod : {"old-worker-0", "old-worker-1"}) harness.Annotate(pod, sandbox::kRunFor, "0s");
  journal.Await(Step::kRunning, "large", 2);
  CHECK(journal.Count(Step::kBound, "small") == 0);
  CHECK(Evicted().empty());
}

TEST_CASE_METHOD(Fixture,
                 "a remote plugin that hangs or dies stops only the pods that need it, and every eviction") {
  ExamplePlugin plugin(harness.sandbox().control_plane().workspace());
  REQUIRE(harness.StopBasalt(SIGTERM) == 0);
  harness.SetConf(absl::StrReplaceAll(plugin.Conf("remote.managedResources: [cpu]\n      remote.maxAge: 1s"),
                                      {{"order, admit, ", ""}}));
  harness.Do(kube::Patch(kube::kNodes, {"", "node-0"}, kube::PatchType::kMerge,
                         R"({"metadata": {"labels": {"example.com/tenant": "other"}}})"));
  harness.StartBasalt();
  Run({.name = "train", .priority = "low", .roles = {{.cpus = 4}}});
  CHECK(journal.Await(Step::kBound, "train").node == "node-1");

  plugin.Signal(SIGSTOP);
  harness.Submit(Gang("urgent", "high", 1));
  journal.AwaitPendingMessage("urgent-worker-0", "plugin \"labels\", which cannot be asked");
  AwaitIdle();
  plugin.Kill();
  journal.AwaitPendingMessage("urgent-worker-0", "UNAVAILABLE");
  CHECK(Evicted().empty());

  plugin.Start();
  CHECK(journal.Await(Step::kRunning, "urgent").node == "node-1");
  CHECK(Evicted() == std::vector<std::string>{"train-worker-0"});
}

}  // namespace
}  // namespace basalt::harness
