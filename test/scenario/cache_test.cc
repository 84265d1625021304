#include "scheduler/explain/status/status.h"
#include "test/scenario/scenario.h"

namespace basalt::test {

TEST_CASE("a job is bound whatever the order in which its objects arrive") {
  TestCluster cluster;
  const MakeJob job = MakeJob("job").Queue("q");
  const std::array<std::function<void()>, 4> steps = {
      [&] { cluster.AddPods(job); }, [&] { cluster.AddGroup(job); }, [&] { cluster.Add(MakeQueue("q")); },
      [&] { cluster.Add(MakeNode("n1", "1")); }};
  std::array order = {0, 1, 2, 3};
  for (int skipped = GENERATE(range(0, 24)); skipped > 0; --skipped) std::ranges::next_permutation(order);
  for (const int step : order) {
    CHECK(cluster.Run().empty());
    steps.at(step)();
  }
  CHECK(cluster.Run() == Lines{"bind job-0 n1"});
}

TEST_CASE("a node keeps its pods' usage") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "3"));
  cluster.Add(MakeJob("running", 2).On("n1"));
  SECTION("while it is too small for them") { cluster.Add(MakeNode("n1", "1")); }
  SECTION("while it is gone") { cluster.RemoveNode("n1"); }
  cluster.Add(MakeJob("next", 3).Min(1));
  CHECK(cluster.Run().empty());
  cluster.Add(MakeNode("n1", "3"));
  CHECK(cluster.Run() == Lines{"bind next-0 n1"});
}

TEST_CASE("a pod that is resized down frees room") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("running").Cpu("2").On("n1"));
  cluster.Add(MakeJob("next"));
  CHECK(cluster.Run().empty());
  cluster.EditPod("running-0", [&](PodInfo& pod) { pod.shape = cluster.pod("next-0").shape; });
  CHECK(cluster.Run() == Lines{"bind next-0 n1"});
}

TEST_CASE("an absurd request harms nobody else") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("absurd", 3).Requests("cpu=9E,memory=9E"));
  cluster.Add(MakeJob("sane"));
  CHECK(cluster.Run() == Lines{"bind sane-0 n1"});
  cluster.RemoveJob("absurd");
  cluster.Run();
  CHECK(cluster.cache().cluster().FindQueue(Symbol("default"))->demand.request.total() ==
        Amounts("cpu=1,pods=1"));
}

TEST_CASE("a waiting job is not tried again for a change that cannot help it") {
  TestCluster cluster(ShippedConf("default"));
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("running").Foreign().On("n1"));
  cluster.Add(MakeJob("waiting"));
  cluster.Run();

  cluster.Add(MakeJob("more").Foreign().On("n1"));
  cluster.EditPod("running-0", [](PodInfo& pod) { pod.restarted = true; });
  MakeNode with_image("n1", "1");
  with_image.info.images.push_back({Symbol("image"), 1});
  cluster.Add(with_image);
  CHECK_FALSE(cluster.cache().cluster().scheduling_queue().any_active());
}

TEST_CASE("a group's status follows its pods") {
  TestCluster cluster;
  const auto status = [&] { return cluster.group("job").status; };
  const auto condition = [&](const std::string& type) {
    const std::vector<GroupCondition> conditions = status().conditions;
    const auto found = std::ranges::find(conditions, type, &GroupCondition::type);
    return found == conditions.end() ? GroupCondition{} : *found;
  };
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("job", 2));
  cluster.Run();
  CHECK(status().phase == GroupPhase::kInqueue);
  CHECK(condition("Unschedulable").reason == "NotEnoughResources");
  CHECK_THAT(condition("Unschedulable").message, Contains("2/2 tasks in gang unschedulable"));
  CHECK(cluster.pod("job-0").wait_status.reason.view() == "Unschedulable");
  CHECK(cluster.pod("job-1").wait_status.reason.view() == "Unschedulable");

  const GroupStatus waiting = status();
  cluster.Advance(absl::Hours(1));
  cluster.Restart();
  cluster.Run();
  CHECK(status() == waiting);

  cluster.Add(MakeNode("n1", "2"));
  cluster.Run();
  CHECK(status().phase == GroupPhase::kRunning);
  CHECK(status().running == 2);
  CHECK(condition("Scheduled").status);
  CHECK_FALSE(condition("Unschedulable").status);

  for (const char* name : {"job-0", "job-1"}) {
    cluster.EditPod(name, [](PodInfo& pod) { pod.phase = PodPhase::kSucceeded; });
  }
  cluster.Run();
  CHECK(status().phase == GroupPhase::kCompleted);
  CHECK(status().succeeded == 2);
}

TEST_CASE("a queue's allocation includes its descendants', even in a cycle") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "8"));
  cluster.Add(MakeQueue("a").Edit([](QueueInfo& queue) { queue.parent = Symbol("b"); }));
  cluster.Add(MakeQueue("b").Edit([](QueueInfo& queue) { queue.parent = Symbol("a"); }));
  cluster.Add(MakeJob("job", 2).Queue("a").On("n1"));
  const Cluster& state = cluster.cache().cluster();
  CHECK(QueueAllocated(state, *state.FindQueue(Symbol("b"))) == Amounts("cpu=2,pods=2"));
  CHECK(QueueAllocated(state, *state.FindQueue(Symbol("default"))).empty());
}

TEST_CASE("removing every object leaves nothing behind") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("low", 2).On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9));
  cluster.Run();
  cluster.RemoveNode("n1");
  cluster.RemoveJob("urgent");
  cluster.RemoveJob("low");
  cluster.cache().RemoveQueue(Symbol("default"));
  const Cluster& state = cluster.cache().cluster();
  CHECK(state.jobs().empty());
  CHECK(state.queues().empty());
  CHECK(state.FindNode(Symbol("n1")) == nullptr);
  CHECK(state.capacity().empty());
  CHECK(state.deadlines().empty());
}

}  // namespace basalt::test
