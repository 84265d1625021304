#include "scheduler/explain/status/status.h"
#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

MakeQueue Deserving(absl::string_view name, absl::string_view amounts, absl::string_view parent = "") {
  return MakeQueue(name).Edit([&](QueueInfo& queue) {
    queue.deserved = MakeQueue("").Capability(amounts).info.capability;
    queue.parent = Symbol(parent);
  });
}

struct EightCpus {
  EightCpus() { cluster.Add(MakeNode("n1", "8").With("nvidia.com/gpu=4")); }

  // With victims being made again.
  int EvictionsInAll() {
    int evictions = 0;
    for (int round = 0; round < 10; ++round) {
      evictions += Count(cluster.RunFor(absl::Minutes(1)), "evict");
      cluster.FinishAndRecreate();
    }
    return evictions;
  }
  int Running(const std::string& job) const { return cluster.group(job).status.running; }

  TestCluster cluster{ShippedConf("capacity")};
};

}  // namespace

TEST_CASE_METHOD(EightCpus, "a queue borrows idle room and gives back what another deserves") {
  cluster.SetConf(
      ShippedConf("capacity", "Hierarchy: true", GENERATE("Hierarchy: true", "Hierarchy: false")));
  cluster.Add(Deserving("a", "cpu=2"));
  cluster.Add(Deserving("b", "cpu=6"));
  cluster.Add(MakeJob("a", 8).Min(1).Queue("a"));
  CHECK(Count(cluster.Run(), "bind") == 8);

  cluster.Add(MakeJob("b", 8).Min(1).Queue("b"));
  CHECK(EvictionsInAll() == 6);
  CHECK(Running("a") == 2);
  CHECK(Running("b") == 6);
}

TEST_CASE_METHOD(EightCpus, "a queue that has used all its GPUs still starts work without any") {
  cluster.SetConf(ShippedConf(GENERATE("capacity", "default")));
  cluster.Add(Deserving("a", "nvidia.com/gpu=2").Capability("nvidia.com/gpu=2"));
  cluster.Add(MakeJob("train", 3).Min(1).Requests("cpu=1,nvidia.com/gpu=1").Queue("a"));
  CHECK(Count(cluster.Run(), "bind") == 2);
  cluster.Add(MakeJob("prepare", 2).MinResources("cpu=2").Queue("a"));
  CHECK(cluster.Run() == Lines{"bind prepare-0 n1", "bind prepare-1 n1"});
}

TEST_CASE_METHOD(EightCpus, "a share that names only GPUs") {
  cluster.Add(Deserving("a", "nvidia.com/gpu=2"));
  cluster.Add(Deserving("b", "nvidia.com/gpu=2"));

  SECTION("reclaims for pods that also ask for CPU") {
    cluster.Add(MakeJob("a", 4).Min(1).Requests("cpu=2,nvidia.com/gpu=1").Queue("a").On("n1"));
    cluster.Add(MakeJob("b", 4).Min(1).Requests("cpu=2,nvidia.com/gpu=1").Queue("b"));
    CHECK(EvictionsInAll() == 2);
    CHECK(Running("b") == 2);
  }
  SECTION("takes CPUs from pods that no share covers, for a whole gang") {
    cluster.Add(MakeJob("a", 8).Min(1).Queue("a").On("n1"));
    cluster.Add(
        MakeJob("b").Role("launcher", 1).Role("worker", 2).Requests("cpu=1,nvidia.com/gpu=1").Queue("b"));
    CHECK(EvictionsInAll() == 3);
    CHECK(Running("b") == 3);
  }
  SECTION("takes no CPUs from pods within their share") {
    cluster.Add(MakeJob("a", 2).Min(1).Requests("cpu=4,nvidia.com/gpu=1").Queue("a").On("n1"));
    cluster.Add(MakeJob("b").Requests("cpu=4,nvidia.com/gpu=1").Queue("b"));
    CHECK(EvictionsInAll() == 0);
  }
  SECTION("reclaims nothing for pods without a GPU") {
    cluster.Add(MakeJob("a", 8).Min(1).On("n1"));
    cluster.Add(MakeJob("b").Queue("b"));
    CHECK(EvictionsInAll() == 0);
  }
}

TEST_CASE_METHOD(EightCpus, "reclaim does not take a queue below its guarantee") {
  cluster.Add(Deserving("a", "").Guarantee("cpu=2"));
  cluster.Add(Deserving("b", "cpu=4"));
  cluster.Add(MakeJob("a", 2).Min(1).Cpu("4").Queue("a").On("n1"));
  cluster.Add(MakeJob("filler", 4).Queue("b"));
  CHECK(EvictionsInAll() == 1);
  cluster.Add(Deserving("b", "cpu=6"));
  cluster.Add(MakeJob("more").Queue("b"));
  CHECK(EvictionsInAll() == 0);
  CHECK(Running("a") == 1);
}

TEST_CASE_METHOD(EightCpus, "with capacity, a job that could reclaim is admitted to a full parent") {
  cluster.Add(Deserving("team", "cpu=4").Capability("cpu=4"));
  cluster.Add(Deserving("a", "cpu=2", "team"));
  cluster.Add(Deserving("b", "cpu=2", "team"));
  cluster.Add(MakeJob("a", 4).MinResources("cpu=4").Queue("a").On("n1"));
  cluster.AddGroup(MakeJob("large").MinResources("cpu=3").Queue("b"));
  cluster.AddGroup(MakeJob("fair").MinResources("cpu=2").Queue("b"));
  cluster.Run();
  CHECK_THAT(cluster.WhyPending("large"), Contains("in a queue above it: insufficient cpu"));
  CHECK(cluster.group("fair").status.phase == GroupPhase::kInqueue);
}

TEST_CASE_METHOD(EightCpus,
                 "a parent's capability binds its children, and one reclaims from the other under it") {
  cluster.Add(Deserving("root", ""));
  cluster.Add(Deserving("team", "cpu=4").Capability("cpu=4"));
  cluster.Add(Deserving("a", "cpu=1", "team"));
  cluster.Add(Deserving("b", "cpu=3", "team"));
  cluster.Add(MakeJob("outside", 2).Min(1));
  cluster.Add(MakeJob("a", 6).Min(1).Queue("a"));
  CHECK(Count(cluster.Run(), "bind a") == 4);
  CHECK_THAT(cluster.WhyPending("a"), Contains("the capability of a queue above it leaves too little cpu"));

  cluster.Add(MakeJob("b", 6).Min(1).Queue("b"));
  CHECK(EvictionsInAll() == 3);
  CHECK(Running("b") == 3);
  CHECK(Running("outside") == 2);
  const Cluster& state = cluster.cache().cluster();
  CHECK(QueueAllocated(state, *state.FindQueue(Symbol("team"))) == Amounts("cpu=4,pods=4"));
  CHECK(QueueAllocated(state, *state.FindQueue(Symbol("root"))) == Amounts("cpu=6,pods=6"));

  SECTION("a queue that moves takes its use along") {
    cluster.Add(Deserving("a", "cpu=1"));
    cluster.Run();
    CHECK(Running("b") == 4);
    CHECK(Running("a") == 2);
  }
  SECTION("without the hierarchy the parent counts for nothing") {
    cluster.SetConf(ShippedConf("capacity", "Hierarchy: true", "Hierarchy: false"));
    CHECK(Count(cluster.Run(), "bind") == 2);
  }
}

TEST_CASE_METHOD(EightCpus, "branches take turns by their own shares, however many leaves they have") {
  cluster.Add(Deserving("wide", "cpu=2"));
  cluster.Add(Deserving("narrow", "cpu=6"));
  for (const char* name : {"w1", "w2", "w3"}) {
    cluster.Add(Deserving(name, "", "wide"));
    cluster.Add(MakeJob(name, 8).Min(1).Queue(name));
  }
  cluster.Add(Deserving("n1", "", "narrow"));
  cluster.Add(MakeJob("n", 8).Min(1).Queue("n1"));
  const Lines lines = cluster.Run();
  CHECK(Count(lines, "bind w") == 2);
  CHECK(Count(lines, "bind n") == 6);
}

TEST_CASE_METHOD(EightCpus, "a child's guarantee is kept from other branches") {
  cluster.Add(Deserving("team", ""));
  cluster.Add(Deserving("a", "", "team").Guarantee("cpu=3"));
  cluster.Add(MakeJob("outside", 8).Min(1));
  CHECK(Count(cluster.Run(), "bind") == 5);
}

TEST_CASE_METHOD(EightCpus, "ancestorReclaimLevel spares a queue whose parent is within its share") {
  const int level = GENERATE(0, 1);
  cluster.SetConf(
      ShippedConf("capacity", "Hierarchy: true",
                  "Hierarchy: true\n    arguments: {ancestorReclaimLevel: " + std::to_string(level) + "}"));
  cluster.Add(Deserving("team", "cpu=6"));
  cluster.Add(Deserving("a", "cpu=2", "team"));
  cluster.Add(Deserving("b", "cpu=4"));
  cluster.Add(MakeJob("a", 8).Min(1).Queue("a").On("n1"));
  cluster.Add(MakeJob("b", 4).Min(1).Queue("b"));
  CHECK(EvictionsInAll() == (level == 0 ? 4 : 2));
}

TEST_CASE_METHOD(EightCpus, "a faulty queue stops only itself, says why, and starts once it is mended") {
  std::string why;
  SECTION("a missing parent") {
    cluster.Add(Deserving("q", "", "lost"));
    why = "spec.parent leads to queue \"lost\", which does not exist";
  }
  SECTION("a cycle above it") {
    cluster.Add(Deserving("q", "", "other"));
    cluster.Add(Deserving("other", "", "other"));
    why = "spec.parent leads into a cycle";
  }
  SECTION("a queue below it") {
    cluster.Add(Deserving("q", ""));
    cluster.Add(Deserving("other", "", "q"));
    why = "it has queues below it, and only a queue that has none may run jobs";
  }
  cluster.Add(MakeJob("stopped").Queue("q"));
  cluster.Add(MakeJob("sound"));
  CHECK(cluster.Run() == Lines{"bind sound-0 n1"});
  CHECK(cluster.WhyPending("stopped") == "Queue \"q\" is faulty: " + why + ".");

  cluster.Add(Deserving("lost", ""));
  cluster.Add(Deserving("other", ""));
  CHECK(cluster.Run() == Lines{"bind stopped-0 n1"});
}

TEST_CASE_METHOD(EightCpus, "a queue whose parent is deleted stops, and its pods run on") {
  cluster.Add(Deserving("team", ""));
  cluster.Add(Deserving("a", "", "team"));
  cluster.Add(MakeJob("old").Queue("a").On("n1"));
  cluster.Run();
  cluster.cache().RemoveQueue(Symbol("team"));
  cluster.Add(MakeJob("new").Queue("a"));
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("new"), Contains("\"team\", which does not exist"));
}

namespace {

constexpr const char* kDrfTree = R"(
actions: allocate, reclaim
tiers: [{plugins: [{name: gang}, {name: drf, enableHierarchy: true}]}])";

MakeQueue AtPath(absl::string_view name, absl::string_view path, absl::string_view weights) {
  return MakeQueue(name).Edit([&](QueueInfo& queue) {
    queue.annotations = {{"volcano.sh/hierarchy", path}, {"volcano.sh/hierarchy-weights", weights}};
  });
}

}  // namespace

TEST_CASE_METHOD(EightCpus, "drf's hierarchy divides each level by its weights") {
  cluster.SetConf(kDrfTree);
  cluster.Add(AtPath("sci", "root/sci", "1/1"));
  cluster.Add(AtPath("dev", "root/eng/dev", "1/1/1"));
  cluster.Add(GENERATE(false, true) ? AtPath("prod", "eng/prod", "1/3")
                                    : AtPath("prod", "root/eng/prod", "1/1/3"));
  MakeJob first = MakeJob("sci", 8).Min(1).Queue("sci");
  const bool by_reclaim = GENERATE(false, true);
  cluster.Add(by_reclaim ? first.On("n1") : first);
  for (const char* name : {"dev", "prod"}) cluster.Add(MakeJob(name, 8).Min(1).Queue(name));
  CHECK(EvictionsInAll() == (by_reclaim ? 4 : 0));
  CHECK(Running("sci") == 4);
  CHECK(Running("dev") == 1);
  CHECK(Running("prod") == 3);
}

TEST_CASE_METHOD(EightCpus, "a queue with most of the GPUs does not starve its sibling of CPUs") {
  cluster.SetConf(kDrfTree);
  cluster.Add(AtPath("other", "root/other", "1/1"));
  cluster.Add(AtPath("cpu", "root/team/cpu", "1/1/1"));
  cluster.Add(AtPath("gpu", "root/team/gpu", "1/1/1"));
  cluster.Add(MakeJob("gpu", 3).Min(1).Requests("nvidia.com/gpu=1").Queue("gpu").On("n1"));
  cluster.Add(MakeJob("more").Requests("nvidia.com/gpu=2").Queue("gpu"));
  cluster.Add(MakeJob("first").Queue("cpu").On("n1"));
  for (const char* name : {"other", "cpu"}) cluster.Add(MakeJob(name, 8).Min(1).Queue(name));
  const Lines lines = cluster.Run();
  CHECK(Count(lines, "bind cpu") == 3);
  CHECK(Count(lines, "bind other") == 4);
}

TEST_CASE_METHOD(EightCpus, "weights that do not match their path stop that queue alone") {
  cluster.SetConf(kDrfTree);
  cluster.Add(AtPath("q", "root/a/b", GENERATE("1/2", "1/x/3", "1/nan/1")));
  cluster.Add(MakeJob("stopped").Queue("q"));
  cluster.Add(MakeJob("sound"));
  CHECK(cluster.Run() == Lines{"bind sound-0 n1"});
  CHECK_THAT(cluster.WhyPending("stopped"), Contains("is not one number for each level of \"root/a/b\""));
}

}  // namespace basalt::test
