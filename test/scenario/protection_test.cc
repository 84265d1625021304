#include "test/scenario/scenario.h"

namespace basalt::test {

TEST_CASE("preempt waits for a victim's cooldown and not a moment longer") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("train").Cooldown("10m").On("n1"));
  cluster.Add(MakeJob("urgent").Priority(2'000'000'000));

  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("urgent"),
             Contains("1 pod is in cooldown; the next try is at 2026-01-01T12:10:00Z."));
  CHECK(cluster.wake_at() == TestCluster::kStart + absl::Minutes(10));

  CHECK(cluster.RunFor(absl::Minutes(10)) == Lines{"evict train-0", "hold urgent-0 n1"});
  cluster.FinishEvictions();
  CHECK(cluster.Run() == Lines{"bind urgent-0 n1"});
}

TEST_CASE("a cooldown holds against what drf offers an equal job") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeJob("train", 4).Min(1).Cooldown("10m").On("n1"));
  cluster.Add(MakeJob("equal"));
  CHECK(cluster.RunFor(absl::Minutes(9)).empty());
  CHECK(cluster.RunFor(absl::Minutes(1)) == Lines{"evict train-3", "hold equal-0 n1"});
}

TEST_CASE("a cooldown counts from the first start, and a crash loop does not renew it") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("train").Cooldown("10m").On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9));
  const absl::Time started = TestCluster::kStart + absl::Minutes(3);
  cluster.Advance(absl::Minutes(3));

  SECTION("not started yet") {
    cluster.EditPod("train-0", [](PodInfo& pod) { pod.started = kNever; });
    CHECK(cluster.Run().empty());
    CHECK(cluster.wake_at() == TestCluster::kStart + absl::Minutes(10));
  }
  SECTION("started late") {
    cluster.EditPod("train-0", [&](PodInfo& pod) { pod.started = started; });
    CHECK(cluster.Run().empty());
    CHECK(cluster.wake_at() == started + absl::Minutes(10));

    cluster.EditPod("train-0", [](PodInfo& pod) { pod.restarted = true; });
    CHECK(cluster.Run().empty());
    CHECK(cluster.wake_at() == TestCluster::kStart + absl::Minutes(10));
  }
}

TEST_CASE("a cooldown that does not parse protects for the default and is reported once") {
  TestCluster cluster(
      ShippedConf("cooldown", "name: cdp", "{name: cdp, arguments: {cdp.defaultCooldown: 2m}}"));
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("train").Cooldown("600").On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9));
  CHECK(cluster.RunFor(absl::Seconds(119)).empty());
  CHECK(Count(cluster.RunFor(absl::Seconds(1)), "evict") == 1);

  const Lines events = cluster.TakeNotices();
  REQUIRE(events.size() == 1);
  CHECK_THAT(events[0], Contains("train-0") && Contains("volcano.sh/cooldown-time") && Contains("\"600\""));
}

TEST_CASE("an administrator can cap cooldowns, and the pod that asks for more is told") {
  TestCluster cluster(ShippedConf("cooldown", "name: cdp", "{name: cdp, arguments: {cdp.maxCooldown: 2m}}"));
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("train").Cooldown(GENERATE("9999h", "for ever")).On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9));
  CHECK(cluster.RunFor(absl::Seconds(119)).empty());
  CHECK(Count(cluster.RunFor(absl::Seconds(1)), "evict") == 1);

  const Lines events = cluster.TakeNotices();
  REQUIRE(events.size() == 1);
  CHECK_THAT(events[0], Contains("train-0") && Contains("protected for 2m instead"));
}

TEST_CASE("vetoes hold whatever the preemptor's priority") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "1"));
  MakeJob victim("victim");
  std::string reason;
  SECTION("a false mark") {
    victim.Preemptable("false");
    reason = "marked";
  }
  SECTION("a mark that does not parse") {
    victim.Preemptable("maybe");
    reason = "marked";
  }
  SECTION("a critical class") {
    victim.EditPod([](PodInfo& pod) { pod.priority_class = Symbol("system-node-critical"); });
    reason = "critical";
  }
  SECTION("the system's namespace") {
    victim.EditGroup([](GroupInfo& group) { group.key.ns = Symbol("kube-system"); });
    reason = "critical";
  }
  cluster.Add(victim.On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9));
  CHECK(cluster.RunFor(absl::Hours(1)).empty());
  CHECK_THAT(cluster.WhyPending("urgent"), Contains(reason));
}

TEST_CASE("a higher priority never goes for a lower one, even with drf alone") {
  TestCluster cluster(ShippedConf("cooldown", "  - name: priority\n", ""));
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeJob("high", 4).Min(1).Priority(9).On("n1"));
  cluster.Add(MakeJob("low"));
  CHECK(cluster.Run().empty());
}

TEST_CASE("with only the workers marked, the other pods never go") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeJob("train").Min(1).Role("ps", 2).On("n1").Role("worker", 2).Preemptable("true").On("n1"));
  cluster.Add(MakeJob("too-large", 3).Priority(9));
  CHECK(cluster.Run().empty());

  cluster.Add(MakeJob("urgent", 2).Priority(9));
  CHECK(Only(cluster.Run(), "evict") == Lines{"evict train-worker-0", "evict train-worker-1"});
  cluster.FinishEvictions();
  cluster.Run();

  // No marked pod is left to say so, and Basalt has forgotten what it did not store.
  cluster.Restart();
  cluster.Add(MakeJob("next").Priority(9));
  CHECK(cluster.Run().empty());
}

TEST_CASE("a gang goes whole only if it may and no member is protected") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "2"));
  MakeJob gang("gang");
  gang.Role("a", 1).On("n1").Role("b", 1).On("n1");
  Lines evicted;
  SECTION("nothing protects it") { evicted = {"evict gang-a-0", "evict gang-b-0"}; }
  SECTION("one member cools") { gang.Cooldown("1h"); }
  SECTION("the conf forbids it") {
    cluster.SetConf(
        ShippedConf("cooldown", "name: gang", "{name: gang, arguments: {gang.evictWhole: false}}"));
  }
  SECTION("the conf lifts the rule") {
    cluster.SetConf(ShippedConf("cooldown", "name: gang", "{name: gang, enablePreemptable: false}"));
    evicted = {"evict gang-b-0"};
  }
  cluster.Add(gang);
  cluster.Add(MakeJob("urgent").Priority(9));
  CHECK(Only(cluster.Run(), "evict") == evicted);
}

TEST_CASE("nothing is evicted when evictions are off or the preemptor may not") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("low").On("n1"));
  MakeJob urgent("urgent");
  std::string reason;
  SECTION("a vetoing plugin is missing") {
    cluster.SetConf(ShippedConf("cooldown", "name: cdp", "name: tdm"));
    reason = "evictions are turned off";
  }
  SECTION("preemptionPolicy Never") {
    urgent.EditPod([](PodInfo& pod) { pod.may_preempt = false; });
    reason = "preemptionPolicy is Never";
  }
  SECTION("the built-in conf") {
    cluster.SetConf(std::string(Profile::BuiltInConf()));
    reason = "Insufficient cpu";
  }
  cluster.Add(urgent.Priority(9));
  CHECK(cluster.Run().empty());
  CHECK_THAT(cluster.WhyPending("urgent"), Contains(reason));
}

TEST_CASE("the brake delays evictions and never splits a gang") {
  TestCluster cluster(ShippedConf("cooldown"), {.max_evictions_per_minute = 2});
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeNode("n2", "3"));
  cluster.Add(MakeJob("single").On("n1"));
  cluster.Add(MakeJob("gang", 3).On("n2"));
  cluster.Add(MakeJob("first").Priority(9));
  cluster.Add(MakeJob("second").Priority(9));
  CHECK(Only(cluster.RunFor(absl::Seconds(59)), "evict") == Lines{"evict single-0"});
  CHECK_THAT(cluster.WhyPending("second"), Contains("limit on evictions"));
  CHECK(Count(cluster.RunFor(absl::Seconds(1)), "evict gang") == 3);
}

}  // namespace basalt::test
