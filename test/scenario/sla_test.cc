#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

MakeJob Lasting(absl::string_view name, absl::Duration run_limit) {
  return MakeJob(name).Cpu("2").EditPod([run_limit](PodInfo& pod) { pod.run_limit = run_limit; });
}

MakeJob DueIn(MakeJob job, absl::string_view time) {
  return job.EditGroup(
      [time](GroupInfo& group) { group.spec.annotations = {{"volcano.sh/sla-waiting-time", time}}; });
}

// Two nodes of 4 CPUs, each with two pods of 2. A gang that needs both is due in half an hour.
struct BusyNodes {
  BusyNodes() {
    for (const char* name : {"n1", "n2"}) cluster.Add(MakeNode(name, "4"));
    cluster.Add(Lasting("a", absl::Hours(1)).On("n1"));
    cluster.Add(Lasting("b", absl::Hours(1)).On("n1"));
    cluster.Add(Lasting("c", absl::Hours(1)).On("n2"));
    cluster.Add(Lasting("d", absl::Hours(2)).On("n2"));
  }

  void AwaitReservation() {
    cluster.Add(MakeJob("large", 2).Cpu("4").MinResources("cpu=8"));
    REQUIRE(cluster.RunFor(absl::Minutes(30) - absl::Milliseconds(500)).empty());
    REQUIRE(Count(cluster.RunFor(absl::Seconds(1)), "hold large") == 2);
  }
  Lines End(std::initializer_list<const char*> jobs) {
    for (const char* job : jobs) cluster.RemoveJob(job);
    return cluster.Run();
  }

  TestCluster cluster{ShippedConf("sla")};
};

}  // namespace

TEST_CASE("sla admits an overdue job on a quiet cluster, also when it reserves no nodes") {
  TestCluster cluster(R"(
actions: enqueue, allocate
tiers:
  - plugins: [{name: sla, enableJobPipelined: false, arguments: {sla-waiting-time: 30m}}]
  - plugins: [{name: overcommit}])");
  cluster.Add(MakeNode("n1", "4"));
  cluster.AddGroup(MakeJob("large").MinResources("cpu=64"));
  cluster.RunFor(absl::Minutes(29));
  CHECK(cluster.group("large").status.phase == GroupPhase::kPending);
  cluster.RunFor(absl::Minutes(2));
  CHECK(cluster.group("large").status.phase == GroupPhase::kInqueue);
}

TEST_CASE_METHOD(BusyNodes, "an overdue gang has nodes reserved for it as they drain") {
  AwaitReservation();
  CHECK_THAT(cluster.WhyPending("large"), Contains("has waited too long"));
  CHECK_FALSE(cluster.pod("large-0").wait_status.nominated_node.empty());

  cluster.Add(MakeJob("small"));
  CHECK(End({"a", "b", "c"}).empty());
  if (GENERATE(false, true)) cluster.Restart();
  CHECK(cluster.RunFor(absl::Minutes(20)).empty());
  CHECK(Count(End({"d"}), "bind large") == 2);
  CHECK(cluster.group("large").persisted.reservation == Reservation());
}

TEST_CASE_METHOD(BusyNodes, "an overdue job that found every node held has them once they are let go") {
  AwaitReservation();
  cluster.Add(DueIn(MakeJob("next").Cpu("4"), "1m"));
  CHECK(cluster.RunFor(absl::Minutes(2)).empty());
  CHECK(Count(End({"large"}), "hold next") == 1);
}

TEST_CASE_METHOD(BusyNodes, "a job has the room of a reservation that ends just after its turn") {
  AwaitReservation();
  End({"a"});
  cluster.Add(MakeJob("small").Cpu("2"));
  cluster.EditGroup(
      "large", [](GroupInfo& group) { group.spec.annotations = {{"volcano.sh/sla-waiting-time", "9h"}}; });
  CHECK(cluster.Run() == Lines{"bind small-0 n1"});
}

TEST_CASE_METHOD(BusyNodes, "held nodes are lent to jobs that declare an end before they are needed") {
  AwaitReservation();
  cluster.Add(Lasting("too-long", absl::Minutes(90)));
  cluster.Add(MakeJob("undeclared").Cpu("2"));
  cluster.Add(Lasting("short", absl::Minutes(89)).MinResources("cpu=2"));
  CHECK(End({"a", "b"}) == Lines{"bind short-0 n1"});

  SECTION("and not once every pod in the way could end at any moment") {
    cluster.EditPod("d-0", [](PodInfo& pod) { pod.run_limit = absl::InfiniteDuration(); });
    cluster.EditPod("c-0", [](PodInfo& pod) { pod.run_limit = absl::InfiniteDuration(); });
    End({"short"});
    cluster.Add(Lasting("shorter", absl::Seconds(1)));
    CHECK(cluster.Run().empty());
  }
}

TEST_CASE_METHOD(BusyNodes, "the node that drains soonest is held, and the other is not") {
  cluster.Add(DueIn(MakeJob("large").Cpu("4"), "1m"));
  CHECK(cluster.RunFor(absl::Seconds(61)) == Lines{"hold large-0 n1"});
  cluster.Add(MakeJob("small").Cpu("2"));
  CHECK(End({"a", "c"}) == Lines{"bind small-0 n2"});

  SECTION("the holder takes other room if that comes free first") {
    CHECK(End({"small", "d"}) == Lines{"bind large-0 n2"});
  }
  SECTION("it moves when another scheduler's pod settles there") {
    cluster.Add(MakeJob("service").Foreign().On("n1"));
    CHECK(cluster.Run() == Lines{"hold large-0 n2"});
  }
  SECTION("or when the node is tainted") {
    cluster.Add(MakeNode("n1", "4").Tainted());
    CHECK(cluster.Run() == Lines{"hold large-0 n2"});
  }
  SECTION("the hold ends with the plugin") {
    cluster.Add(MakeJob("next").Cpu("2"));
    cluster.SetConf(ShippedConf("default"));
    CHECK(cluster.Run() == Lines{"bind next-0 n1"});
  }
}

TEST_CASE("a holder moves on from a pod that outlasts the drain timeout") {
  TestCluster cluster(ShippedConf("sla", "30m", "30m\n      sla.stallTimeout: 48h"));
  for (const char* name : {"n1", "n2"}) cluster.Add(MakeNode(name, "4"));
  cluster.Add(MakeJob("service").On("n1"));
  cluster.Add(MakeJob("batch").Cpu("2").On("n2"));
  cluster.Add(MakeJob("large").Cpu("4"));
  CHECK(cluster.RunFor(absl::Hours(25)) == Lines{"hold large-0 n1"});
  cluster.RemoveJob("batch");
  cluster.Add(MakeJob("next").Cpu("2").On("n2"));
  CHECK(cluster.Run() == Lines{"hold large-0 n2"});
}

TEST_CASE_METHOD(BusyNodes, "a job that is due earlier takes the nodes of one that is due later") {
  const MakeJob large = DueIn(MakeJob("large", 2).Cpu("4"), "1m");
  cluster.AddGroup(large);
  cluster.Add(DueIn(MakeJob("later").Cpu("4"), "2m"));
  CHECK(cluster.RunFor(absl::Minutes(2) + absl::Seconds(1)) == Lines{"hold later-0 n1"});
  cluster.AddPods(large);
  CHECK(Count(cluster.Run(), "hold large") == 2);
  CHECK(End({"a", "b"}).empty());
  CHECK(Count(End({"c", "d"}), "bind large") == 2);
}

TEST_CASE_METHOD(BusyNodes, "an overdue job takes the room that another only waits to see freed") {
  cluster.Add(DueIn(MakeJob("large", 2).Cpu("4"), "1m"));
  cluster.Add(MakeJob("small").Cpu("2"));
  cluster.Terminate("a-0");
  CHECK(cluster.Run() == Lines{"hold small-0 n1"});
  CHECK(Count(cluster.RunFor(absl::Seconds(61)), "hold large") == 2);
  cluster.FinishEvictions();
  CHECK(cluster.Run().empty());
}

TEST_CASE("an overdue job has its full queue drain for it") {
  TestCluster cluster(ShippedConf("sla"));
  cluster.Add(MakeNode("n1", "100"));
  cluster.Add(MakeQueue("default").Capability("cpu=4"));
  for (const char* name : {"a", "b"}) cluster.Add(MakeJob(name).Cpu("2").MinResources("cpu=2").On("n1"));
  cluster.Add(MakeJob("large").Cpu("4").MinResources("cpu=4"));
  cluster.Add(MakeJob("never").Cpu("5").MinResources("cpu=5"));
  CHECK(cluster.RunFor(absl::Minutes(31)) == Lines{"hold large-0 n1"});
  cluster.Add(MakeJob("small").Cpu("2"));
  cluster.RemoveJob("a");
  CHECK(cluster.Run().empty());
  cluster.RemoveJob("b");
  CHECK(cluster.Run() == Lines{"bind large-0 n1"});
}

TEST_CASE("a reservation and evictions") {
  TestCluster cluster(ShippedConf("capacity"));
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeJob("old").Cpu("2").Cooldown("2h").On("n1"));
  cluster.Add(MakeJob("large").Cpu("4").Priority(1));
  REQUIRE(cluster.RunFor(absl::Minutes(61)) == Lines{"hold large-0 n1"});

  SECTION("the holder still preempts once it may") {
    CHECK(cluster.RunFor(absl::Hours(1)) == Lines{"evict old-0"});
    CHECK_FALSE(cluster.group("large").persisted.reservation.drains());
  }
  SECTION("a job that could have preempted the holder takes the room") {
    cluster.Add(MakeJob("equal").Priority(1));
    cluster.Add(MakeJob("urgent").Cpu("2").Priority(9));
    CHECK(cluster.Run() == Lines{"bind urgent-0 n1"});
  }
}

TEST_CASE_METHOD(BusyNodes, "a waiting time that does not parse is reported, and the conf's counts") {
  cluster.Add(DueIn(MakeJob("large").Cpu("4"), GENERATE("soon", "-5m")));
  CHECK(cluster.RunFor(absl::Minutes(29)).empty());
  CHECK_THAT(cluster.TakeNotices().at(0), Contains("large InvalidSetting: volcano.sh/sla-waiting-time: \""));
  CHECK(cluster.RunFor(absl::Minutes(2)) == Lines{"hold large-0 n1"});
}

TEST_CASE_METHOD(BusyNodes, "a reservation stays although the job's surplus fits no node") {
  cluster.Add(DueIn(MakeJob("elastic").Role("head", 1).Cpu("4").Role("worker", 2).Cpu("9").Min(1), "1m"));
  CHECK(cluster.RunFor(absl::Minutes(10)) == Lines{"hold elastic-head-0 n1"});
  CHECK(End({"a", "b"}) == Lines{"bind elastic-head-0 n1"});
}

TEST_CASE_METHOD(BusyNodes, "a higher priority uses idle reserved nodes, under a conf that never preempts") {
  AwaitReservation();
  cluster.Add(MakeQueue("other"));
  const MakeJob urgent =
      MakeJob("urgent").Cpu("2").MinResources("cpu=2").Priority(9).Queue(GENERATE("default", "other"));
  cluster.Add(MakeJob("equal").Cpu("2"));
  SECTION("when it comes") {
    CHECK(End({"a", "b"}).empty());
    cluster.Add(urgent);
    CHECK(cluster.Run() == Lines{"bind urgent-0 n1"});
  }
  SECTION("when they come free") {
    cluster.Add(urgent);
    CHECK(cluster.Run().empty());
    CHECK(End({"a", "b"}) == Lines{"bind urgent-0 n1"});
  }
  CHECK(Count(End({"urgent", "c", "d"}), "bind large") == 2);
}

TEST_CASE("other queues do not reclaim an overdue job's reservation, nor the job as soon as it starts") {
  TestCluster cluster(ShippedConf("capacity"));
  cluster.Add(MakeNode("n1", "4"));
  for (const char* name : {"a", "b"})
    cluster.Add(
        MakeQueue(name).Edit([](QueueInfo& queue) { queue.deserved.Set(ResourceName::Cpu(), 2000); }));
  cluster.Add(MakeJob("first", 2).Min(1).Queue("b").On("n1"));
  cluster.Add(MakeJob("large").Cpu("4").Queue("a").Priority(1));
  REQUIRE(cluster.RunFor(absl::Minutes(61)) == Lines{"hold large-0 n1"});
  cluster.RemovePod("first-1");

  SECTION("unless their job has a higher priority") {
    cluster.Add(MakeJob("next").Queue("b").Priority(2));
    CHECK(cluster.Run() == Lines{"bind next-0 n1"});
  }
  SECTION("they wait for its waiting time") {
    cluster.Add(DueIn(MakeJob("next").Queue("b").Priority(GENERATE(0, 1)), "9h"));
    CHECK(cluster.Run().empty());
    cluster.RemoveJob("first");
    CHECK(cluster.Run() == Lines{"bind large-0 n1"});
    if (GENERATE(false, true)) cluster.Restart();
    CHECK(cluster.RunFor(absl::Minutes(59)).empty());
    CHECK(Only(cluster.RunFor(absl::Minutes(1)), "evict") == Lines{"evict large-0"});
  }
}

TEST_CASE("what is reserved for overdue jobs does not keep their queue from reclaiming its share") {
  TestCluster cluster(ShippedConf("capacity"));
  for (const char* name : {"n1", "n2"}) cluster.Add(MakeNode(name, "1"));
  cluster.Add(
      MakeQueue("owner").Edit([](QueueInfo& queue) { queue.deserved.Set(ResourceName::Cpu(), 1000); }));
  cluster.Add(MakeJob("borrower", 2).Min(1).Cooldown("3h").On({"n1", "n2"}));
  const int pods = GENERATE(1, 2);
  cluster.Add(MakeJob("first", pods).Queue("owner"));
  cluster.Add(MakeJob("second").Queue("owner"));
  CHECK(Count(cluster.RunFor(absl::Minutes(179)), "hold") == 2);
  CHECK(Count(cluster.RunFor(absl::Minutes(2)), "evict") == 1);
  cluster.FinishAndRecreate();
  const Lines binds = Only(cluster.Run(), "bind");
  REQUIRE(binds.size() == 1);
  CHECK_THAT(binds[0], Contains(pods == 1 ? "first-0" : "second-0"));
}

TEST_CASE("a borrower's overdue job does not keep a sibling from its share of a full parent") {
  TestCluster cluster(ShippedConf("gpu-cluster"));
  cluster.Add(MakeNode("n1", "8"));
  cluster.Add(MakeQueue("root"));
  cluster.Add(MakeQueue("top").Capability("cpu=2"));
  for (const char* name : {"a", "b"}) {
    cluster.Add(MakeQueue(name).Edit([](QueueInfo& queue) {
      queue.parent = Symbol("top");
      queue.deserved.Set(ResourceName::Cpu(), 1000);
    }));
  }
  for (const char* name : {"first", "second"}) cluster.Add(MakeJob(name).Queue("a").On("n1"));
  cluster.Add(MakeJob("overdue").Queue("a"));
  REQUIRE(cluster.RunFor(absl::Minutes(70)) == Lines{"hold overdue-0 n1"});
  cluster.Add(MakeJob("owner").Queue("b"));
  CHECK(Count(cluster.RunFor(absl::Seconds(20)), "evict") == 1);
  cluster.FinishAndRecreate();
  CHECK(Only(cluster.Run(), "bind") == Lines{"bind owner-0 n1"});
  CHECK(Count(cluster.RunFor(absl::Hours(5)), "evict") == 0);
}

TEST_CASE("an urgent pod does not open an overdue gang's reservation to lower jobs") {
  TestCluster cluster(ShippedConf("gpu-cluster"));
  for (const char* name : {"n1", "n2"}) cluster.Add(MakeNode(name, "4"));
  cluster.Add(MakeJob("running", 2).Cpu("4").Priority(5).On({"n1", "n2"}));
  cluster.Add(MakeJob("large", 2).Cpu("4").Priority(5));
  cluster.Add(MakeJob("low"));
  REQUIRE(Count(cluster.RunFor(absl::Minutes(90)), "hold large") == 2);

  cluster.Add(MakeJob("urgent").Cpu(GENERATE("1", "4")).Priority(9));
  REQUIRE(Count(cluster.Run(), "evict running") == 2);
  if (GENERATE(false, true)) cluster.Restart();
  cluster.FinishAndRecreate();
  const Lines binds = Only(cluster.Run(), "bind");
  REQUIRE(binds.size() == 1);
  CHECK_THAT(binds[0], Contains("urgent-0"));
  cluster.RemoveJob("urgent");
  CHECK(Count(cluster.Run(), "bind large") == 2);
}

TEST_CASE("a job that waits for its own queue keeps nothing idle that another queue may use") {
  TestCluster cluster(ShippedConf("gpu-cluster"));
  for (const char* name : {"n1", "n2"}) cluster.Add(MakeNode(name, "4"));
  const bool by_guarantee = GENERATE(false, true);
  cluster.Add(by_guarantee ? MakeQueue("a") : MakeQueue("a").Capability("cpu=4"));
  cluster.Add(by_guarantee ? MakeQueue("b").Guarantee("cpu=4") : MakeQueue("b"));
  const bool spread = GENERATE(false, true);
  cluster.Add(MakeJob("running", 2).Cpu("2").Queue("a").On({"n1", spread ? "n2" : "n1"}));
  cluster.Add(MakeJob("overdue").Cpu("4").Queue("a"));
  REQUIRE(Count(cluster.RunFor(absl::Minutes(90)), "hold overdue") == 1);

  cluster.Add(MakeJob("other", 2).Cpu("2").Queue("b"));
  CHECK(Count(cluster.Run(), "bind other") == 2);
  cluster.RemoveJob("other");
  cluster.RemoveJob("running");
  CHECK(Count(cluster.Run(), "bind overdue") == 1);
}

TEST_CASE("two queues with overdue jobs do not take a node from each other for ever") {
  TestCluster cluster(ShippedConf("gpu-cluster"));
  for (const char* name : {"n1", "n2", "n3"}) cluster.Add(MakeNode(name, "8"));
  for (const char* name : {"a", "b"})
    cluster.Add(
        MakeQueue(name).Edit([](QueueInfo& queue) { queue.deserved.Set(ResourceName::Cpu(), 12000); }));
  cluster.Add(MakeJob("wide", 5).Cpu("4").Queue("b").Priority(5).On({"n1", "n1", "n2", "n2", "n3"}));
  cluster.Add(MakeJob("narrow", 4).Queue("b").Priority(5).On("n3"));
  cluster.Add(MakeJob("all", 6).Cpu("4").Queue("b").Priority(5));
  cluster.RunFor(absl::Hours(2));
  cluster.Add(MakeJob("a-small", 6).Queue("a").Priority(5));
  cluster.Add(MakeJob("b-first", 4).Cpu("2").Queue("b"));
  cluster.Add(MakeJob("b-second", 4).Queue("b"));
  cluster.RunFor(absl::Hours(2));
  cluster.Add(MakeJob("urgent").Cpu("8").Queue("a").Priority(9));
  CHECK(Count(cluster.Run(), "evict wide") == 5);
  cluster.FinishAndRecreate();
  CHECK(Count(cluster.Run(), "bind urgent") == 1);
}

TEST_CASE("an overdue job's reason still names what protects its victims") {
  TestCluster cluster(ShippedConf("capacity"));
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeJob("old").Cpu("2").Cooldown("2h").On("n1"));
  cluster.Add(MakeJob("large").Cpu("4").Priority(1));
  REQUIRE(cluster.RunFor(absl::Minutes(61)) == Lines{"hold large-0 n1"});
  CHECK_THAT(cluster.WhyPending("large"), Contains("nodes are reserved") && Contains("cooldown"));
}

}  // namespace basalt::test
