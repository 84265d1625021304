#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

// `train` fills the node, and needs two of its three pods.
struct OftenEvicted {
  OftenEvicted() {
    cluster.Add(MakeNode("n1", "3"));
    cluster.Add(MakeJob("train", 3).Min(2).On("n1"));
  }

  // Has `train` run for three hours and lose all its pods, and returns what follows at once.
  Lines LoseRun(std::optional<absl::Duration> unsaved = std::nullopt) {
    cluster.RunFor(absl::Hours(3));
    if (unsaved) cluster.Report("train-0", cluster.now() - *unsaved);
    cluster.Add(MakeJob("urgent").Cpu("3").Priority(9));
    REQUIRE(Count(cluster.Run(), "evict") == 3);
    cluster.FinishAndRecreate();
    cluster.Run();
    cluster.RemoveJob("urgent");
    return cluster.Run();
  }

  TestCluster cluster;
};

}  // namespace

TEST_CASE_METHOD(OftenEvicted,
                 "a gang that keeps losing its work waits, and is then protected for what it has lost") {
  if (GENERATE(false, true))
    cluster.SetConf(ShippedConf("cooldown", "name: gang", "{name: gang, enablePreemptable: false}"));
  const bool restarts = GENERATE(false, true);
  for (int run = 0; run < 2; ++run) CHECK(Count(LoseRun(), "bind train") == 3);
  CHECK(LoseRun().empty());
  if (restarts) cluster.Restart();
  CHECK(cluster.RunFor(absl::Minutes(89)).empty());
  CHECK_THAT(cluster.WhyPending("train"),
             Contains("waits until 2026-01-01T22:30:00Z and is then protected for 6h"));
  CHECK(Count(cluster.RunFor(absl::Minutes(1)), "bind train") == 3);
  if (restarts) cluster.Restart();

  SECTION("until that time has passed") {
    cluster.Add(MakeJob("urgent").Cpu("2").Priority(9));
    CHECK(cluster.RunFor(absl::Minutes(359)).empty());
    CHECK_THAT(cluster.WhyPending("urgent"), Contains("protected after repeated evictions"));
    CHECK(Count(cluster.RunFor(absl::Minutes(1)), "evict") >= 2);
  }
  SECTION("or until it has saved more than it ever lost") {
    cluster.Add(MakeJob("urgent").Cpu("2").Priority(9));
    for (int hour = 1; hour <= 4; ++hour) {
      CHECK(cluster.RunFor(absl::Minutes(50)).empty());
      cluster.Report("train-0", cluster.now());
      CHECK((Count(cluster.Run(), "evict") > 0) == (hour == 4));
    }
  }
  SECTION("but not its elastic pods") {
    cluster.Add(MakeJob("urgent").Priority(9));
    CHECK(Only(cluster.Run(), "evict") == Lines{"evict train-2"});
  }
}

TEST_CASE_METHOD(OftenEvicted, "an eviction that never took place costs a gang nothing") {
  CHECK(Count(LoseRun(), "bind train") == 3);
  cluster.RunFor(absl::Hours(3));
  cluster.lost_evictions = {"train-0", "train-1", "train-2"};
  cluster.Add(MakeJob("urgent").Cpu("3").Priority(9));
  cluster.Run();
  cluster.lost_evictions.clear();
  cluster.RemoveJob("urgent");
  cluster.Restart();
  cluster.Run();
  const auto lost = [this] {
    return cluster.group("train").persisted.plugins.Find(Symbol("basalt.sh/lost-work"))->str();
  };
  CHECK_THAT(lost(), Contains(R"("longest":"3h")") && Contains(R"("others":"0s")"));
  LoseRun();
  CHECK_THAT(lost(), Contains(R"("longest":"6h")") && Contains(R"("others":"3h")"));
}

TEST_CASE_METHOD(OftenEvicted, "some gangs neither wait nor are protected, however often they are evicted") {
  std::optional<absl::Duration> unsaved;
  SECTION("one that reports its checkpoints") { unsaved = absl::Minutes(GENERATE(5, 85)); }
  SECTION("a service") {
    for (const char* name : {"train-0", "train-1", "train-2"})
      cluster.EditPod(name, [](PodInfo& pod) { pod.is_service = true; });
  }
  SECTION("any, with gang.maxProtection at 0") {
    cluster.SetConf(
        ShippedConf("cooldown", "name: gang", "{name: gang, arguments: {gang.maxProtection: 0s}}"));
  }
  for (int run = 0; run < 6; ++run) CHECK(Count(LoseRun(unsaved), "bind train") == 3);
}

}  // namespace basalt::test
