// The lists of nodes, jobs and queues, and who has evicted whom.

#include <catch2/catch.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "scheduler/base/file.h"
#include "scheduler/base/text.h"
#include "test/cli/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::cli_test {
namespace {

class GpuCluster : public Fixture {
 protected:
  GpuCluster() { harness.SetConf(Must(ReadSmallFile(sandbox::SourcePath("conf/gpu-cluster.conf")))); }

  void AddNode(const std::string& name, const std::string& rack = "a", const std::string& model = "H100") {
    Must(harness.sandbox().AddNode(
        {.name = name,
         .cpu = "8",
         .gpus = 8,
         .labels = {{"network.topology.nvidia.com/leaf", rack}, {"nvidia.com/gpu.product", model}}}));
  }

  static std::string On(const std::string& node) {
    return "nodeSelector: {kubernetes.io/hostname: " + node + "},";
  }
};

}  // namespace

TEST_CASE_METHOD(GpuCluster, "node list tells used, reserved, cordoned and stranded GPUs apart") {
  AddNode("n2");
  AddNode("n10");
  AddNode("n3", "b", "A100");
  AddNode("n4", "b");
  AddNode("n5", "b");
  Must(harness.sandbox().AddNode({.name = "plain"}));
  Must(plane.Kubectl({"cordon", "n3"}));
  Start();
  Submit({"part", 1, "nvidia.com/gpu: 3", "", On("n2")});
  Submit({"cpus", 1, "cpu: 8", "", On("n4")});
  Submit({"slow", 1, "nvidia.com/gpu: 2", "priorityClassName: low,", On("n10"),
          "sandbox.basalt.sh/stop-takes: 1h"});
  Submit({"urgent", 1, "nvidia.com/gpu: 8", "priorityClassName: high,", On("n10")}, "reserved");
  CHECK(Squeezed(Ok({"node", "list"})) ==
        "NAME RACK MODEL STATE GPUS(USED/TOTAL) RESERVED CORDONED FREE STRANDED CPU(USED/TOTAL) "
        "n2 a H100 Ready 3/8 0 0 5 5 0/8 "
        "n10 a H100 Ready 2/8 6 0 0 0 0/8 "
        "n3 b A100 Cordoned 0/8 0 8 0 0 0/8 "
        "n4 b H100 Ready 0/8 0 0 8 8 8/8 "
        "n5 b H100 Ready 0/8 0 0 8 0 0/8 "
        "RACK MODEL NODES GPUS(USED/TOTAL) RESERVED CORDONED FREE STRANDED CPU(USED/TOTAL) "
        "a H100 2 5/16 6 0 5 5 0/16 "
        "b A100 1 0/8 0 8 0 0 0/8 "
        "b H100 2 0/16 0 0 16 8 8/16 "
        "(all) A100 1 0/8 0 8 0 0 0/8 "
        "(all) H100 4 5/32 6 0 21 13 8/32");
  CHECK_THAT(Ok({"node", "list", "--all", "-o", "wide"}),
             Contains("plain") && Contains("default/urgent(reserved)"));
}

TEST_CASE_METHOD(GpuCluster,
                 "job list has operators' PodGroups, and queue list has an idle cluster's quotas") {
  AddNode("n0");
  Apply(QueueYaml("vision", "deserved: {nvidia.com/gpu: 4}, capability: {nvidia.com/gpu: 6}"));
  Start();
  CHECK_THAT(Squeezed(Ok({"queue", "list"})),
             Contains("nvidia.com/gpu(USED/SHARE) nvidia.com/gpu(MAX)") && Contains(" 0/4 6"));

  harness.Submit({.name = "ray", .min_member = 2, .roles = {{.replicas = 2, .gpus = 3}}});
  journal.Await(Step::kRunning, "ray", 2);
  harness.Do(harness::CreatePod({.name = "alone", .gpus = 4}));
  journal.AwaitPendingMessage("alone");
  CHECK_THAT(
      Squeezed(Ok({"job", "list"})),
      Catch::Matches(
          R"(.* pod/alone \w+ default 1 1 0 0 0 - \w+ 4 1/1 - podgroup/ray \w+ default 2 0 . 0 0 - \w+ 6 - -)"));
  CHECK_THAT(Ok({"job", "logs", "podgroup/ray"}), Contains("[ray-worker-1] "));
  CHECK(Ok({"job", "list", "-o", "name"}).empty());
  CHECK_THAT(Ok({"job", "view", "podgroup/ray"}), Contains("2 placed"));

  INFO("a Job whose pods are refused is not about to start");
  Submit({"refused", 1, "cpu: 1", "priorityClassName: nope,"}, "FailedCreate");
  CHECK_THAT(Squeezed(Ok({"job", "list"})),
             Catch::Matches(R"(.* refused Pending default( \S+){9} - pod/alone .*)"));
}

TEST_CASE_METHOD(GpuCluster, "a victim is told that it must save, and then who evicted it and what it lost") {
  AddNode("n0");
  Start();
  Submit({"train", 2, "nvidia.com/gpu: 4", "priorityClassName: low,", "", "basalt.sh/checkpoint-grace: 10m"});
  Submit({"urgent", 1, "nvidia.com/gpu: 8", "priorityClassName: high,"}, "saves its state");
  const auto await_description = [this](const std::string& words) {
    Await(words, [&] { return absl::StrContains(Must(plane.Kubectl({"describe", "vcjob/train"})), words); });
  };
  await_description("the Job was asked to save its state at");
  for (const Words& command : {Words{"explain", "train"}, Words{"job", "view", "train"}})
    CHECK_THAT(Ok(command), Contains("to save its state, to make room for default/urgent"));

  harness.Annotate("train-w-0", "basalt.sh/last-checkpoint-time",
                   absl::FormatTime(absl::Now(), absl::UTCTimeZone()));
  AwaitStatus({"default", "urgent"}, "Running");
  await_description("; each pod lost ");
  CHECK_THAT(Must(plane.Kubectl({"describe", "vcjob/train"})),
             Contains("Evicted by Basalt to make room for default/urgent"));
  const std::string group =
      Basalt({"explain", "train", "-o", "json"}).json().view()["job"]["podGroup"].Text();
  for (const Words& command :
       {Words{"explain", "train"}, Words{"explain", "podgroup/" + group}, Words{"job", "view", "train"}})
    CHECK_THAT(Squeezed(Ok(command)),
               Catch::Matches(R"(.*LOST .*20\S+Z .*2 \d+s? .*to make room for default/urgent.*)") &&
                   !Contains("Saving:"));
}

TEST_CASE_METHOD(GpuCluster,
                 "what-if takes an edited Queue or conf, and says who would start and who would go") {
  AddNode("n0");
  Apply(QueueYaml("a", "deserved: {nvidia.com/gpu: 8}") + QueueYaml("b", "deserved: {nvidia.com/gpu: 0}"));
  Start();
  Submit({"old", 1, "nvidia.com/gpu: 8", "queue: a,"});
  Submit({"new", 2, "nvidia.com/gpu: 4", "queue: b,"}, "unschedulable");
  const std::string swapped =
      QueueYaml("a", "deserved: {nvidia.com/gpu: 0}") + QueueYaml("b", "deserved: {nvidia.com/gpu: 8}");
  CHECK_THAT(Squeezed(Ok({"what-if", "-f", Write("swapped.yaml", swapped)})),
             Contains("Would start: JOB QUEUE PODS GPUS WHEN default/new b 2 8 now") &&
                 Contains("old-w-0 default/old n0 reclaim"));
  const std::string nothing =
      "No job that waits would start because of this. Nobody would be evicted because of this.";
  CHECK(Squeezed(Ok({"what-if", "-f",
                     Write("same.yaml", QueueYaml("b", "weight: 5, deserved: {nvidia.com/gpu: 0}"))})) ==
        nothing);
  CHECK_THAT(Basalt({"what-if", "-f", Write("bad.yaml", QueueYaml("b", "capability: {cpu: lots}"))}).err,
             Contains("bad.yaml") && Contains("Queue \"b\"") && Contains("capability"));
  CHECK(Basalt({"what-if"}).code == 2);
  CHECK(journal.Count(Step::kDeleted) == 0);

  INFO("the forecast comes true, and a conf that never evicts shows what another would do");
  harness.SetConf("{actions: 'enqueue, allocate', tiers: [{plugins: [{name: gang}, {name: predicates}]}]}");
  Stop();
  Apply(swapped);
  Start();
  CHECK_THAT(Squeezed(Ok({"what-if", "--scheduler-conf", sandbox::SourcePath("conf/gpu-cluster.conf")})),
             Contains("default/new b 2 8 now") && Contains("old-w-0"));
  harness.SetConf(Must(ReadSmallFile(sandbox::SourcePath("conf/gpu-cluster.conf"))));
  AwaitStatus({"default", "new"}, "Running");
}

TEST_CASE_METHOD(GpuCluster, "a reason names every resource that is short, the scarcest first") {
  AddNode("n0");
  AddNode("n1");
  Apply(QueueYaml("small", "capability: {cpu: 1, nvidia.com/gpu: 1}"));
  Start();
  Submit({"both", 1, "cpu: 8, nvidia.com/gpu: 8"});
  Submit({"gpus", 1, "cpu: 1, nvidia.com/gpu: 8"});
  harness.Submit({.name = "late", .roles = {{.cpus = 2, .gpus = 1}}});
  CHECK_THAT(journal.AwaitPendingMessage("late-worker-0"),
             Contains("2 Insufficient nvidia.com/gpu, 1 Insufficient cpu"));
  Submit({"capped", 1, "cpu: 2, nvidia.com/gpu: 8", "queue: small,"},
         "insufficient nvidia.com/gpu and cpu. The job needs 8 nvidia.com/gpu and 2 cpu");
}

TEST_CASE_METHOD(Fixture, "a dry run does not say that a finished Job waits") {
  harness.AddNodes(1, 2);
  harness.Do(harness::CreatePod({.name = "done",
                                 .group = "finished",
                                 .annotations = {{"sandbox.basalt.sh/run-for", "1ms"}},
                                 .node = "node-0"}));
  Await("it has succeeded",
        [this] { return journal.Pod("done").view()["status"]["phase"].Text() == "Succeeded"; });
  harness.Do(harness::CreatePod({.name = "orphan", .group = "missing"}));
  Apply(QueueYaml("default", "weight: 1"));
  Start({"--dry-run"});
  Await("the job that does wait is logged",
        [this] { return absl::StrContains(harness.BasaltLog(), "default/missing waits"); });
  CHECK_THAT(harness.BasaltLog(), !Contains("default/finished"));
}

}  // namespace basalt::cli_test
