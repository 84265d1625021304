#include "test/scenario/scenario.h"

namespace basalt::test {

TEST_CASE("of two gangs that do not both fit, one is bound whole and the other waits for its end") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeNode("n2", "4"));
  cluster.Add(MakeJob("first", 6));
  cluster.Add(MakeJob("second", 6));

  Lines lines = cluster.Run();
  CHECK(Count(lines, "bind first") == 6);
  CHECK(lines.size() == 6);
  CHECK(cluster.WhyPending("second") ==
        "0/2 nodes are available for pod second-2: 2 Insufficient cpu. Eviction: no job has pods that it "
        "may take.");
  CHECK(cluster.wake_at() == kNever);

  cluster.RemoveJob("first");
  lines = cluster.Run();
  CHECK(Count(lines, "bind second") == 6);
  CHECK(cluster.WhyPending("second").empty());
}

TEST_CASE("another scheduler's pods are counted and never bound") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("running").Foreign().On("n1"));
  cluster.Add(MakeJob("waiting").Foreign());
  cluster.Add(MakeJob("ours", 2).Priority(9));
  CHECK(cluster.Run().empty());

  cluster.EditPod("running-0", [](PodInfo& pod) { pod.phase = PodPhase::kSucceeded; });
  CHECK(cluster.Run() == Lines{"bind ours-0 n1", "bind ours-1 n1"});
}

TEST_CASE("an elastic job gets its minimum and then whatever fits") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "3"));
  cluster.Add(MakeJob("train", 5).Min(2));
  CHECK(cluster.Run() == Lines{"bind train-0 n1", "bind train-1 n1", "bind train-2 n1"});

  cluster.Add(MakeNode("n2", "1"));
  CHECK(cluster.Run() == Lines{"bind train-3 n2"});
}

TEST_CASE("every gang gets its minimum before any gets more") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeJob("a", 4).Min(1));
  cluster.Add(MakeJob("b", 3));
  CHECK(cluster.Run() == Lines{"bind a-0 n1", "bind b-0 n1", "bind b-1 n1", "bind b-2 n1"});
}

TEST_CASE("role minimums count only when minMember covers their sum") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "3"));
  MakeJob job("job");
  job.Role("worker", 6, 2).Role("ps", 2, 2).Cpu("2");

  SECTION("they count") {
    cluster.Add(job.Min(4));
    CHECK(cluster.Run().empty());
    cluster.Add(MakeNode("n1", "6"));
    CHECK(cluster.Run() ==
          Lines{"bind job-ps-0 n1", "bind job-ps-1 n1", "bind job-worker-0 n1", "bind job-worker-1 n1"});
  }
  SECTION("they do not") {
    cluster.Add(job.Min(3));
    CHECK(Count(cluster.Run(), "bind job-worker") == 3);
  }
}

TEST_CASE("a small member does not keep the only node that a large member fits") {
  TestCluster cluster;
  cluster.Add(MakeNode("large", "8"));
  cluster.Add(MakeNode("small", "1"));
  cluster.Add(MakeJob("job").Role("a", 1).Role("b", 1).Cpu("8"));
  CHECK(cluster.Run() == Lines{"bind job-a-0 small", "bind job-b-0 large"});
}

TEST_CASE("a scheduling gate holds its whole gang") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeJob("job", 2));
  cluster.EditPod("job-1", [](PodInfo& pod) { pod.gated = true; });
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("job"), Contains("scheduling gates"));

  cluster.EditPod("job-1", [](PodInfo& pod) { pod.gated = false; });
  CHECK(cluster.Run() == Lines{"bind job-0 n1", "bind job-1 n1"});
}

TEST_CASE("a partly bound gang is completed before a more urgent job is served") {
  TestCluster cluster(ShippedConf("default"));
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("urgent").Priority(9));
  cluster.Add(MakeJob("half").Role("a", 1).On("n1").Role("b", 1));
  CHECK(cluster.Run() == Lines{"bind half-b-0 n1"});
}

TEST_CASE("members that have succeeded count for the minimum") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("job").Role("done", 1).On("n1").Role("next", 1));
  cluster.EditPod("job-done-0", [](PodInfo& pod) { pod.phase = PodPhase::kSucceeded; });
  CHECK(cluster.Run() == Lines{"bind job-next-0 n1"});
}

TEST_CASE("without the gang plugin pods are bound one by one") {
  TestCluster cluster(ShippedConf("cooldown", "  - name: gang\n", ""));
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("job", 2));
  CHECK(cluster.Run() == Lines{"bind job-0 n1"});
}

TEST_CASE("pods without requests need backfill and a pod slot") {
  TestCluster cluster(ShippedConf("cooldown", ", backfill", ""));
  cluster.Add(MakeNode("n1", "1").With("pods=1"));
  cluster.Add(MakeJob("job", 2).Min(1).Requests("").EditPod([](PodInfo& pod) { pod.may_preempt = false; }));
  SECTION("no backfill") {
    cluster.SetConf(ShippedConf("default", ", backfill", ""));
    CHECK(cluster.Run().empty());
    CHECK_THAT(cluster.WhyPending("job"), Contains("need backfill"));
  }
  SECTION("backfill") {
    cluster.SetConf(ShippedConf("cooldown"));
    CHECK(cluster.Run() == Lines{"bind job-0 n1"});
  }
}

TEST_CASE("a pod with a requirement that cannot be checked waits and says so") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("low").On("n1"));
  cluster.Add(MakeJob("job").Priority(9).EditShape(
      [](Shape& shape) { shape.unsupported = Symbol("a DRA resource claim"); }));
  CHECK(cluster.Run().empty());
  CHECK(cluster.WhyPending("job") == "Pod job-0 needs a DRA resource claim, which Basalt cannot check.");
}

TEST_CASE("a gang waiting for room that is freeing is not overtaken bit by bit") {
  TestCluster cluster(ShippedConf("default"));
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("ending").On("n1"));
  cluster.Terminate("ending-0");
  cluster.Add(MakeJob("gang", 2));
  cluster.Add(MakeJob("small"));
  CHECK(cluster.Run() == Lines{"hold gang-0 n1", "hold gang-1 n1"});

  cluster.FinishEvictions();
  CHECK(cluster.Run() == Lines{"bind gang-0 n1", "bind gang-1 n1"});
}

TEST_CASE("a gang whose bind is refused for a minute is released, unless it once ran") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("gang", 2));

  SECTION("it never had its minimum") {
    cluster.refused_binds = {"gang-1"};
    CHECK(cluster.Run() == Lines{"bind gang-0 n1"});
    cluster.Add(MakeJob("other", 2));
    CHECK(cluster.RunFor(absl::Seconds(59)).empty());
    CHECK_THAT(cluster.WhyPending("gang"), Contains("denied by a webhook"));
    CHECK(cluster.pod("gang-1").wait_status.reason.view() == "SchedulerError");

    CHECK(Only(cluster.RunFor(absl::Seconds(1)), "evict") == Lines{"evict gang-0"});
    cluster.FinishAndRecreate();
    CHECK(cluster.Run() == Lines{"bind other-0 n1", "bind other-1 n1"});

    cluster.refused_binds = {};
    cluster.RemoveJob("other");
    CHECK(cluster.Run().empty());
    CHECK(cluster.RunFor(absl::Seconds(30)) == Lines{"bind gang-0 n1", "bind gang-1 n1"});
  }
  SECTION("it had, before a restart") {
    REQUIRE(cluster.Run().size() == 2);
    cluster.Terminate("gang-1");
    cluster.FinishAndRecreate();
    cluster.Restart();
    cluster.refused_binds = {"gang-1"};
    CHECK(cluster.RunFor(absl::Minutes(10)).empty());
  }
  SECTION("the refusals end in time") {
    cluster.refused_binds = {"gang-1"};
    cluster.RunFor(absl::Seconds(20));
    cluster.refused_binds = {};
    CHECK(cluster.RunFor(absl::Minutes(2)) == Lines{"bind gang-1 n1"});
  }
}

TEST_CASE("a gang that a crash has left half bound, and with no room, is released after a minute") {
  TestCluster cluster(ShippedConf("default"));
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("gang", 2));
  cluster.refused_binds = {"gang-1"};
  REQUIRE(cluster.Run() == Lines{"bind gang-0 n1"});
  cluster.refused_binds = {};
  cluster.Restart();
  cluster.Add(MakeJob("squatter").On("n1"));
  CHECK(cluster.RunFor(absl::Seconds(59)).empty());

  SECTION("no room comes") {
    CHECK(cluster.RunFor(absl::Seconds(1)) == Lines{"evict gang-0"});
    cluster.FinishAndRecreate();
    CHECK(cluster.RunFor(absl::Minutes(10)).empty());
    cluster.RemoveJob("squatter");
    CHECK(cluster.Run() == Lines{"bind gang-0 n1", "bind gang-1 n1"});
  }
  SECTION("it may be at work, for an earlier PodGroup of its name") {
    const GroupInfo old = cluster.group("gang");
    cluster.Advance(absl::Hours(1));
    cluster.cache().RemoveGroup(old.key);
    cluster.EditGroup("gang", [&](GroupInfo& group) {
      group.uid = "another";
      group.created = cluster.now();
    });
    CHECK(cluster.RunFor(absl::Minutes(10)).empty());
  }
  SECTION("room is on its way") {
    cluster.Terminate("squatter-0");
    CHECK(cluster.RunFor(absl::Minutes(2)) == Lines{"hold gang-1 n1"});
    cluster.FinishEvictions();
    CHECK(cluster.Run() == Lines{"bind gang-1 n1"});
  }
}

TEST_CASE("of two half-bound gangs that wait on each other, one is released") {
  TestCluster cluster(ShippedConf("default"));
  cluster.Add(MakeNode("n1", "4"));
  for (const char* name : {"a", "b"}) cluster.Add(MakeJob(name, 2));
  cluster.refused_binds = {"a-1", "b-1"};
  REQUIRE(cluster.Run() == Lines{"bind a-0 n1", "bind b-0 n1"});
  cluster.refused_binds = {};
  cluster.Advance(absl::Minutes(5));
  cluster.Restart();
  cluster.Add(MakeJob("squatter", 2).On("n1"));
  const Lines lines = cluster.RunFor(absl::Minutes(1));
  CHECK((lines == Lines{"evict a-0", "hold b-1 n1"} || lines == Lines{"evict b-0", "hold a-1 n1"}));
}

TEST_CASE("pods that were bound under a conf without gangs are not released under one with them") {
  TestCluster cluster("actions: allocate\ntiers:\n- plugins:\n  - name: predicates\n");
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("job", 2));
  REQUIRE(cluster.RunFor(absl::Hours(1)) == Lines{"bind job-0 n1"});
  cluster.SetConf(ShippedConf("default"));
  CHECK(cluster.RunFor(absl::Minutes(10)).empty());
}

}  // namespace basalt::test
