// How queues share the cluster and admit jobs, whichever plugin cuts the shares.
#include "absl/strings/str_cat.h"
#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

MakeJob& PinTo(MakeJob&& job, const char* node) {
  return job.EditShape([node](Shape& shape) {
    shape.node_selector.requirements = {{.key = Symbol("kubernetes.io/hostname"), .values = {Symbol(node)}}};
  });
}

MakeQueue Fifo() {
  return MakeQueue("default").Edit([](QueueInfo& queue) { queue.fifo = true; });
}

}  // namespace

TEST_CASE("three equal queues of 0.1-CPU pods fill a 1-CPU node with exactly ten") {
  TestCluster cluster(ShippedConf(GENERATE("default", "capacity")));
  cluster.Add(MakeNode("n1", "1"));
  for (const char* name : {"a", "b", "c"}) {
    cluster.Add(MakeQueue(name).Edit([](QueueInfo& queue) { queue.deserved.Set(ResourceName::Cpu(), 333); }));
    cluster.Add(MakeJob(name, 10).Min(1).Cpu("100m").Queue(name));
  }
  const Lines lines = cluster.Run();
  CHECK(lines.size() == 10);
  for (const char* name : {"bind a", "bind b", "bind c"}) CHECK(Count(lines, name) >= 3);
}

TEST_CASE("a capability of 1E CPUs is no cap") {
  TestCluster cluster(ShippedConf(GENERATE("default", "capacity")));
  cluster.Add(MakeNode("n1", "8"));
  cluster.Add(MakeQueue("default").Capability("cpu=1E"));
  cluster.Add(MakeJob("job", 8).MinResources("cpu=8"));
  CHECK(Count(cluster.Run(), "bind") == 8);
}

TEST_CASE("the queue with the higher priority is served first") {
  TestCluster cluster(ShippedConf(GENERATE("default", "capacity")));
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeQueue("urgent").Edit([](QueueInfo& queue) { queue.priority = 1; }));
  cluster.Add(MakeJob("older").Cpu("3"));
  cluster.Add(MakeJob("newer").Cpu("3").Queue("urgent"));
  CHECK(cluster.Run() == Lines{"bind newer-0 n1"});
}

TEST_CASE("two jobs that fit no node do not keep a third from its queue's quota") {
  TestCluster cluster(ShippedConf(GENERATE("default", "capacity")));
  for (const char* name : {"n1", "n2", "n3"}) cluster.Add(MakeNode(name, "4"));
  cluster.Add(MakeQueue("default").Capability("cpu=10"));
  for (const char* name : {"a", "b"}) cluster.Add(MakeJob(name).Cpu("5").MinResources("cpu=5"));
  cluster.Add(MakeJob("c").Cpu("4").MinResources("cpu=4"));
  CHECK(cluster.Run() == Lines{"bind c-0 n1"});
}

TEST_CASE("1,000 jobs pinned to one node do not block one pinned to another") {
  TestCluster cluster(ShippedConf(GENERATE("default", "capacity")));
  for (const char* name : {"n1", "n2"}) cluster.Add(MakeNode(name, "4"));
  for (int i = 0; i < 1000; ++i)
    cluster.Add(PinTo(MakeJob(absl::StrCat("crowd", i)), "n1").MinResources("cpu=1"));
  cluster.Add(PinTo(MakeJob("last"), "n2").MinResources("cpu=1"));
  const Lines lines = cluster.Run();
  CHECK(Count(lines, "bind crowd") == 4);
  CHECK(Only(lines, "bind last") == Lines{"bind last-0 n2"});
}

TEST_CASE("in a fifo queue no job starts before an earlier one") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(Fifo());
  cluster.Add(MakeQueue("other"));
  cluster.Add(MakeJob("running", 2).On("n1"));
  cluster.Add(MakeJob("large", 3).MinResources("cpu=2"));
  cluster.Add(MakeJob("small").MinResources("cpu=1"));
  CHECK(cluster.Run().empty());
  CHECK(cluster.WhyPending("small") ==
        "Queue \"default\" is first in, first out, and an earlier job has yet to start.");

  SECTION("both start when there is room") {
    cluster.RemoveJob("running");
    CHECK(Count(cluster.Run(), "bind") == 4);
  }
  SECTION("the next starts when the first is deleted") {
    cluster.RemoveJob("large");
    CHECK(cluster.Run() == Lines{"bind small-0 n1"});
  }
  SECTION("or when the queue stops being fifo") {
    cluster.Add(MakeQueue("default"));
    CHECK(cluster.Run() == Lines{"bind small-0 n1"});
  }
  SECTION("a higher priority goes first, and other queues do not wait") {
    cluster.Add(MakeJob("urgent").Priority(9).MinResources("cpu=1"));
    cluster.Add(MakeJob("theirs").Queue("other"));
    CHECK(cluster.Run() == Lines{"bind theirs-0 n1", "bind urgent-0 n1"});
  }
  SECTION("a restart keeps the order") {
    cluster.Restart();
    CHECK(cluster.Run().empty());
  }
}

TEST_CASE("a job that could never start does not block a fifo queue") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(Fifo());
  SECTION("it fits no node") { cluster.Add(MakeJob("huge").Cpu("5")); }
  SECTION("it is larger than the cluster") { cluster.AddGroup(MakeJob("huge").MinResources("cpu=5")); }
  SECTION("it is gated") {
    cluster.Add(MakeJob("gated").EditPod([](PodInfo& pod) { pod.gated = true; }));
  }
  cluster.Add(MakeJob("small"));
  CHECK(cluster.Run() == Lines{"bind small-0 n1"});
}

TEST_CASE("a pod is Unschedulable only if another node would help it") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "2"));
  MakeJob job = MakeJob("job").Cpu("2");
  std::string reason = "Unschedulable";
  SECTION("no room") { cluster.Add(MakeJob("other").On("n1")); }
  SECTION("not admitted to a full cluster") {
    cluster.Add(MakeJob("other").MinResources("cpu=1").On("n1"));
    job.MinResources("cpu=2");
  }
  SECTION("over the capability") {
    cluster.Add(MakeQueue("default").Capability("cpu=1"));
    if (GENERATE(false, true)) job.MinResources("cpu=2");
    reason = "WaitingForQuota";
  }
  SECTION("a cooldown") {
    cluster.Add(MakeJob("other").Cooldown("10m").On("n1"));
    job.Priority(9);
    reason = "EvictionDeferred";
  }
  SECTION("a missing queue") {
    job.Queue("lost");
    reason = "WaitingForQueue";
  }
  SECTION("too few pods") {
    job.Min(2);
    reason = "WaitingForGang";
  }
  SECTION("a DRA claim") {
    job.EditShape([](Shape& shape) { shape.unsupported = Symbol("a DRA resource claim"); });
    reason = "Unsupported";
  }
  cluster.Add(job);
  CHECK(cluster.Run().empty());
  CHECK(cluster.pod("job-0").wait_status.reason.view() == reason);
}

TEST_CASE("resourcequota admits what the namespace's quota has room for") {
  TestCluster cluster("{actions: 'enqueue, allocate', tiers: [{plugins: [{name: resourcequota}]}]}");
  const auto leave = [&cluster](absl::string_view requests, absl::string_view limits = "") {
    cluster.cache()
        .ChangeStores(kQuotaChanged)
        .Edit<Quotas>()
        .Put({Symbol("default"), Symbol("quota"), MakeQueue("").Capability(requests).info.capability,
              MakeQueue("").Capability(limits).info.capability});
  };
  cluster.Add(MakeNode("n1", "100"));
  leave("cpu=5");
  const MakeJob first = MakeJob("first", 3).MinResources("cpu=3");
  cluster.AddGroup(first);
  cluster.AddGroup(MakeJob("second", 3).MinResources("cpu=3").EditGroup([](GroupInfo& group) {
    group.spec.min_limits = Amounts("memory=2Gi");
  }));
  cluster.Run();
  CHECK(cluster.group("first").status.phase == GroupPhase::kInqueue);
  CHECK_THAT(cluster.WhyPending("second"),
             Contains("a ResourceQuota of its namespace leaves too little cpu"));

  SECTION("an admitted job is still charged after a restart") {
    cluster.Restart();
    leave("cpu=5");
    cluster.Run();
    CHECK(cluster.group("second").status.phase == GroupPhase::kPending);
  }
  SECTION("pods that the quota counts are not charged again") {
    leave("cpu=3");
    cluster.Run();
    cluster.AddPods(first);
    cluster.Run();
    CHECK(cluster.group("second").status.phase == GroupPhase::kInqueue);
  }
  SECTION("limits count too") {
    leave("cpu=9", "memory=1Gi");
    cluster.Run();
    CHECK_THAT(cluster.WhyPending("second"), Contains("too little for the limits on memory"));
  }
  SECTION("a job whose pods exist has passed the quota") {
    cluster.Add(MakeJob("bare").Cpu("5").MinResources("cpu=5"));
    CHECK(cluster.Run() == Lines{"bind bare-0 n1"});
  }
}

}  // namespace basalt::test
