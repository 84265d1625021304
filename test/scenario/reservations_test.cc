#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

// `urgent` has evicted `low-1` from n1, which is full.
struct Preempted {
  Preempted() {
    cluster.Add(MakeNode("n1", "2"));
    cluster.Add(MakeJob("low", 2).Min(1).On("n1"));
    cluster.Add(MakeJob("urgent").Priority(5));
    REQUIRE(cluster.Run() == Lines{"evict low-1", "hold urgent-0 n1"});
  }

  TestCluster cluster;
};

}  // namespace

TEST_CASE_METHOD(Preempted, "a hold is stored and shown") {
  const Reservation& hold = cluster.group("urgent").persisted.reservation;
  CHECK(hold.slots == std::vector<Reservation::Slot>{{"urgent-0", Symbol("n1")}});
  CHECK(hold.victims ==
        std::map<std::string, EvictionCause>{{cluster.pod("low-1").uid, EvictionCause::kPreempt}});
  CHECK(cluster.pod("urgent-0").wait_status.nominated_node.view() == "n1");
}

TEST_CASE_METHOD(Preempted, "one eviction is enough, however slowly the victim stops") {
  cluster.AddPod(MakeJob("low", 3).BuildPods().back());
  CHECK(cluster.RunFor(absl::Minutes(2)).empty());
  cluster.Restart();
  CHECK(cluster.RunFor(absl::Hours(1)).empty());

  cluster.FinishAndRecreate();
  CHECK(cluster.Run() == Lines{"bind urgent-0 n1"});
  CHECK(cluster.group("urgent").persisted.reservation == Reservation{});
}

TEST_CASE_METHOD(Preempted, "only a job that could have preempted the holder takes its room") {
  cluster.EditPod("low-0", [](PodInfo& pod) { pod.annotations = {{"volcano.sh/preemptable", "false"}}; });
  std::string winner;
  SECTION("an equal") {
    cluster.Add(MakeJob("other").Priority(5));
    winner = "urgent";
  }
  SECTION("another queue's") {
    cluster.Add(MakeQueue("q"));
    cluster.Add(MakeJob("other").Priority(9).Queue("q"));
    winner = "urgent";
  }
  SECTION("a higher one") {
    cluster.Add(MakeJob("other").Priority(9));
    winner = "other";
  }
  CHECK(Count(cluster.Run(), "evict") == 0);
  cluster.FinishEvictions();
  CHECK(cluster.Run() == Lines{"bind " + winner + "-0 n1"});
}

TEST_CASE_METHOD(Preempted, "a holder takes other room that comes free first") {
  cluster.Add(MakeNode("n2", "1"));
  CHECK(cluster.Run() == Lines{"bind urgent-0 n2"});
}

TEST_CASE_METHOD(Preempted, "a hold ends with its holder") {
  cluster.RemoveJob("urgent");
  cluster.FinishAndRecreate();
  CHECK(cluster.Run() == Lines{"bind low-1 n1"});
}

TEST_CASE_METHOD(Preempted, "a holder whose room keeps being taken by another scheduler backs off") {
  const auto steal = [this](const char* thief) {
    cluster.FinishEvictions();
    cluster.Add(MakeJob(thief).Foreign().On("n1"));
  };
  steal("first");
  CHECK(Only(cluster.Run(), "evict") == Lines{"evict low-0"});

  cluster.Add(MakeNode("n2", "1"));
  cluster.Add(MakeJob("more").On("n2"));
  steal("second");
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("urgent"), Contains("others keep taking the resources"));
  CHECK(cluster.RunFor(absl::Seconds(10)) == Lines{"evict more-0", "hold urgent-0 n2"});
}

TEST_CASE("evictions that a crash cut short are finished, and no others are made") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("gang", 2).On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9).Cpu("2"));
  cluster.lost_evictions = {"gang-1"};
  CHECK(Only(cluster.Run(), "evict") == Lines{"evict gang-0"});

  cluster.lost_evictions = {};
  cluster.Restart();
  CHECK(cluster.Run() == Lines{"evict gang-1"});
}

TEST_CASE("a holder keeps its seat until its victims' deletes are seen") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("low").On("n1"));
  cluster.Add(MakeJob("urgent").Priority(5));
  cluster.lost_evictions = {"low-0"};
  REQUIRE(cluster.Run() == Lines{"hold urgent-0 n1"});

  cluster.Add(MakeJob("top").Priority(9));
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("top"), Contains("once those pods are deleted"));

  cluster.Terminate("low-0");
  CHECK(Only(cluster.Run(), "hold") == Lines{"hold top-0 n1"});
}

TEST_CASE("a spared victim that the hold can do without is not evicted after a restart") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "3"));
  cluster.Add(MakeJob("low", 2).Min(1).On("n1"));
  cluster.Add(MakeJob("other").Priority(5).On("n1"));
  cluster.Add(MakeJob("urgent").Priority(5));
  cluster.lost_evictions = {"low-1"};
  REQUIRE(cluster.Run() == Lines{"hold urgent-0 n1"});

  cluster.Terminate("other-0");
  cluster.cache().EvictionFailed(cluster.pod("low-1").uid, absl::InfinitePast());
  cluster.lost_evictions = {};
  CHECK(Count(cluster.Run(), "evict") == 0);
  cluster.Restart();
  CHECK(Count(cluster.Run(), "evict") == 0);
}

TEST_CASE("seats that a gang loses in the session that restores them are offered to others") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeJob("low").Cpu("4").On("n1"));
  cluster.Add(MakeJob("gang", 2).Cpu("2").Priority(5));
  REQUIRE(Only(cluster.Run(), "evict") == Lines{"evict low-0"});

  cluster.FinishEvictions();
  cluster.Add(MakeJob("top").Priority(9));
  cluster.Add(MakeJob("small"));
  cluster.Restart();
  CHECK(Only(cluster.Run(), "bind") == Lines{"bind small-0 n1", "bind top-0 n1"});
}

TEST_CASE("room that cannot be used is given up a minute after it is free") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("low", 2).Min(1).On("n1"));
  cluster.Add(MakeJob("urgent", 2).Priority(9));
  REQUIRE(Count(cluster.Run(), "evict") == 2);

  cluster.RemovePod("urgent-1");
  cluster.FinishAndRecreate();
  CHECK(cluster.RunFor(absl::Seconds(59)) == Lines{"bind low-0 n1"});
  CHECK(cluster.RunFor(absl::Seconds(1)) == Lines{"bind low-1 n1"});
}

TEST_CASE("a pod that never goes is no longer counted on") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeNode("n2", "1"));
  cluster.Add(MakeJob("stuck").On("n1"));
  cluster.Add(MakeJob("low").On("n2"));
  cluster.Terminate("stuck-0");
  cluster.Add(MakeJob("urgent").Priority(9));
  CHECK(cluster.RunFor(absl::Minutes(5)) == Lines{"hold urgent-0 n1"});
  CHECK(cluster.RunFor(absl::Minutes(1)) == Lines{"evict low-0", "hold urgent-0 n2"});
}

TEST_CASE("a hold on a PodGroup that appears while Basalt runs is not believed") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("honest").On("n1"));
  cluster.Run();

  const MakeJob forger = MakeJob("forger").Cpu("2");
  cluster.Add(forger);
  cluster.EditGroup("forger", [&](GroupInfo& group) {
    group.persisted.reservation = {.kind = Reservation::Kind::kPreemption,
                                   .slots = {{"forger-0", Symbol("n1")}},
                                   .victims = {{cluster.pod("honest-0").uid, EvictionCause::kPreempt}}};
  });
  CHECK(cluster.Run().empty());
  CHECK(cluster.group("forger").persisted.reservation == Reservation{});
}

}  // namespace basalt::test
