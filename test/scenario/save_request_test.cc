#include "scheduler/model/checkpoint.h"
#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

// `urgent` has asked the gang `train`, which fills n1 and has a grace of 2 minutes, to save.
struct Asked {
  Asked() {
    cluster.Add(MakeNode("n1", "2"));
    cluster.Add(MakeJob("train", 2).Annotation(kCheckpointGraceKey, "2m").On("n1"));
    cluster.Advance(absl::Hours(1));
    cluster.Report("train-0", cluster.now() - absl::Seconds(2));
    cluster.Add(MakeJob("urgent").Priority(5).Cpu("2"));
    REQUIRE(cluster.Run() == Lines{"ask train-0", "ask train-1", "hold urgent-0 n1"});
  }

  const Lines evicted = {"evict train-0", "evict train-1"};
  const Lines withdrawn = {"unask train-0", "unask train-1"};
  TestCluster cluster{ShippedConf("checkpoint")};
};

}  // namespace

TEST_CASE_METHOD(Asked, "a victim that is asked goes when it has saved") {
  CHECK(RequestOn(cluster.pod("train-1")) == cluster.now());
  CHECK_THAT(cluster.WhyPending("urgent"),
             Contains("default/train saves its state, until 2026-01-01T13:02:00Z"));
  CHECK(cluster.group("train").status.phase == GroupPhase::kRunning);
  CHECK(cluster.group("train").status.running == 2);
  CHECK(cluster.RunFor(absl::Seconds(30)).empty());
  if (GENERATE(false, true)) cluster.Restart();
  CHECK(cluster.RunFor(absl::Seconds(30)).empty());

  cluster.Report("train-1", cluster.now());
  CHECK(cluster.Run() == evicted);
  cluster.FinishAndRecreate();
  CHECK(cluster.Run() == Lines{"bind urgent-0 n1"});
}

TEST_CASE_METHOD(Asked, "a silent victim goes when its grace ends, however often Basalt restarts") {
  CHECK(cluster.RunFor(absl::Seconds(119)).empty());
  if (GENERATE(false, true)) cluster.Restart();
  CHECK(cluster.Run().empty());
  CHECK(cluster.RunFor(absl::Seconds(1)) == evicted);
}

TEST_CASE_METHOD(Asked, "a checkpoint reported while Basalt was down is an answer") {
  cluster.Advance(absl::Seconds(10));
  cluster.Report("train-0", cluster.now());
  cluster.Restart();
  CHECK(cluster.Run() == evicted);
}

TEST_CASE_METHOD(Asked, "the checkpoint that was known is no answer, from whichever member") {
  cluster.Report("train-1", cluster.now() - absl::Seconds(2));
  CHECK(cluster.Run().empty());
}

TEST_CASE("a new checkpoint answers only if it is at most 5 s older than the request") {
  const int seconds = GENERATE(5, 6);
  TestCluster cluster(ShippedConf("checkpoint"));
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("train").Annotation(kCheckpointGraceKey, "2m").On("n1"));
  cluster.Advance(absl::Hours(1));
  cluster.Add(MakeJob("urgent").Priority(5));
  cluster.Run();
  cluster.Report("train-0", cluster.now() - absl::Seconds(seconds));
  CHECK(Count(cluster.Run(), "evict") == (seconds == 5 ? 1 : 0));
}

TEST_CASE_METHOD(Asked, "the request is withdrawn when its resources are no longer needed") {
  SECTION("the preemptor is gone") { cluster.RemoveJob("urgent"); }
  SECTION("it went while Basalt was down") {
    cluster.RemoveJob("urgent");
    cluster.Restart();
  }
  SECTION("it fits elsewhere") { cluster.Add(MakeNode("n2", "2")); }
  SECTION("the conf no longer preempts") {
    cluster.SetConf(ShippedConf("checkpoint", "preempt, reclaim", "reclaim"));
  }
  SECTION("the node is cordoned") { cluster.Add(MakeNode("n1", "2").Cordoned()); }
  Lines lines = cluster.RunFor(absl::Hours(1));
  std::erase(lines, "bind urgent-0 n2");
  CHECK(lines == withdrawn);
}

TEST_CASE_METHOD(Asked, "a veto that comes during the grace holds") {
  cluster.EditPod("train-1", [](PodInfo& pod) {
    pod.annotations.Set(Symbol("volcano.sh/preemptable"), Symbol("false"));
  });
  CHECK(cluster.RunFor(absl::Hours(1)) == withdrawn);
}

TEST_CASE_METHOD(Asked, "a job that takes the hold over does not restart the grace") {
  cluster.Advance(absl::Minutes(1));
  cluster.Add(MakeJob("dire").Priority(9).Cpu("2"));
  CHECK(cluster.Run() == Lines{"hold dire-0 n1"});
  CHECK(cluster.RunFor(absl::Minutes(1)) == evicted);
  cluster.FinishEvictions();
  CHECK(cluster.Run() == Lines{"bind dire-0 n1"});
}

TEST_CASE("a victim that is saving passes to another job that counts on its room, if that may preempt it") {
  const int priority = GENERATE(0, 5);
  TestCluster cluster(ShippedConf("checkpoint"));
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("train").Cpu("2").Annotation(kCheckpointGraceKey, "2m").On("n1"));
  cluster.Add(MakeJob("first").Priority(9));
  cluster.Add(MakeJob("second").Priority(priority));
  REQUIRE(cluster.Run() == Lines{"ask train-0", "hold first-0 n1", "hold second-0 n1"});
  cluster.Advance(absl::Minutes(1));
  cluster.Add(MakeNode("n2", "1"));
  CHECK(cluster.RunFor(absl::Minutes(1)) ==
        Lines{"bind first-0 n2", priority > 0 ? "evict train-0" : "unask train-0"});
}

TEST_CASE("a grace is capped, and one that does not parse is reported") {
  TestCluster cluster(ShippedConf("checkpoint"));
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeJob("urgent").Priority(5));
  SECTION("on the group, and too long") {
    cluster.Add(MakeJob("train").On("n1").EditGroup(
        [](GroupInfo& group) { group.spec.annotations = {{kCheckpointGraceKey, "10h"}}; }));
    CHECK(cluster.RunFor(absl::Seconds(599)) == Lines{"ask train-0", "hold urgent-0 n1"});
    CHECK(cluster.RunFor(absl::Seconds(1)) == Lines{"evict train-0"});
  }
  SECTION("without a unit") {
    cluster.Add(MakeJob("train").Annotation(kCheckpointGraceKey, "60").On("n1"));
    CHECK(cluster.Run() == Lines{"evict train-0", "hold urgent-0 n1"});
    CHECK_THAT(cluster.TakeNotices().at(0), Contains("checkpoint-grace") && Contains("\"60\""));
  }
}

TEST_CASE("an elastic job is asked as a whole, and keeps the pods that stay") {
  TestCluster cluster(ShippedConf("checkpoint"));
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("train", 2).Min(1).Annotation(kCheckpointGraceKey, "2m").On("n1"));
  cluster.Add(MakeJob("urgent").Priority(5));
  CHECK(cluster.Run() == Lines{"ask train-0", "ask train-1", "hold urgent-0 n1"});
  cluster.Report("train-0", cluster.now());
  CHECK(cluster.Run() == Lines{"evict train-1", "unask train-0"});
}

TEST_CASE("victims that are not asked wait for those that are") {
  TestCluster cluster(ShippedConf("checkpoint"));
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeNode("n2", "1"));
  cluster.Add(MakeJob("asked").Annotation(kCheckpointGraceKey, "2m").On("n1"));
  cluster.Add(MakeJob("plain").On("n2"));
  cluster.Add(MakeJob("urgent", 2).Priority(5));
  CHECK(Count(cluster.Run(), "evict") == 0);

  SECTION("and go with them") {
    cluster.Report("asked-0", cluster.now());
    CHECK(cluster.Run() == Lines{"evict asked-0", "evict plain-0"});
  }
  SECTION("and one is spared if room for one comes free") {
    cluster.Add(MakeNode("n3", "1"));
    CHECK(Count(cluster.RunFor(absl::Hours(1)), "evict") == 1);
  }
}

TEST_CASE_METHOD(Asked, "nobody goes for a holder whose queue has closed") {
  cluster.Add(MakeQueue("default").Edit([](QueueInfo& queue) { queue.state = QueueState::kClosed; }));
  CHECK(cluster.RunFor(absl::Hours(1)) == withdrawn);
}

TEST_CASE("a surplus pod that its gang comes to need during the grace does not go alone") {
  const bool may_go_whole = GENERATE(false, true);
  TestCluster cluster(ShippedConf("checkpoint"));
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeNode("n2", "1"));
  cluster.Add(MakeNode("n3", "1"));
  cluster.Add(MakeJob("train", 3).Min(2).Annotation(kCheckpointGraceKey, "2m").On({"n1", "n2", "n3"}));
  cluster.Add(MakeJob("urgent").Priority(5));
  REQUIRE(Only(cluster.Run(), "hold") == Lines{"hold urgent-0 n3"});
  cluster.Advance(absl::Minutes(1));
  cluster.RemovePod("train-0");
  cluster.RemoveNode("n1");
  if (!may_go_whole) {
    cluster.EditPod("train-1", [](PodInfo& pod) {
      pod.annotations.Set(Symbol("volcano.sh/preemptable"), Symbol("false"));
    });
  }
  CHECK(Only(cluster.RunFor(absl::Minutes(1)), "evict") ==
        (may_go_whole ? Lines{"evict train-1", "evict train-2"} : Lines{}));
}

TEST_CASE("a member with no grace of its own waits while its job saves") {
  TestCluster cluster(ShippedConf("checkpoint"));
  cluster.Add(MakeNode("n1", "1"));
  cluster.Add(MakeNode("n2", "2"));
  MakeJob train("train");
  train.Min(1)
      .Role("ps", 1)
      .On("n1")
      .Role("worker", 1)
      .Cpu("2")
      .Annotation(kCheckpointGraceKey, "2m")
      .On("n2");
  cluster.Add(train);
  cluster.Add(MakeJob("first").Priority(5).Cpu("2"));
  REQUIRE(Count(cluster.Run(), "ask") == 2);
  cluster.Add(MakeJob("second").Priority(5));
  CHECK(cluster.RunFor(absl::Seconds(119)) == Lines{"hold second-0 n1"});
  CHECK(cluster.RunFor(absl::Seconds(1)) == Lines{"evict train-ps-0", "evict train-worker-0"});
}

TEST_CASE("a gang that saves is not taken for whole because its waiting pods have seats held") {
  TestCluster cluster(ShippedConf("checkpoint", "  - name: proportion\n",
                                  "  - {name: sla, arguments: {sla-waiting-time: 1m}}\n"));
  cluster.Add(MakeNode("n1", "1").With("nvidia.com/gpu=1"));
  cluster.Add(MakeNode("n2", "2"));
  cluster.Add(MakeJob("other").Priority(9).On("n2"));
  cluster.Add(MakeJob("train", 4).Min(2).Annotation(kCheckpointGraceKey, "2m"));
  REQUIRE(Count(cluster.Run(), "bind") == 2);
  cluster.Advance(absl::Hours(1));
  cluster.Add(MakeJob("urgent").Priority(5).Requests("cpu=1,nvidia.com/gpu=1"));
  const Lines lines = cluster.RunFor(absl::Minutes(2));
  CHECK(Count(lines, "unask") == 0);
  CHECK(Count(lines, "evict train") == 2);
}

TEST_CASE("a victim is passed on while another of its job yields to a holder that is gone") {
  TestCluster cluster(ShippedConf("checkpoint"));
  for (const char* name : {"n1", "n2", "n3"}) cluster.Add(MakeNode(name, "2"));
  cluster.Add(
      MakeJob("train", 3).Min(1).Cpu("2").Annotation(kCheckpointGraceKey, "2m").On({"n1", "n2", "n3"}));
  cluster.Add(MakeJob("gone").Priority(10).Cpu("2"));
  cluster.Add(MakeJob("first").Priority(9));
  cluster.Add(MakeJob("second").Priority(5));
  REQUIRE(Only(cluster.Run(), "hold") == Lines{"hold first-0 n2", "hold gone-0 n3", "hold second-0 n2"});
  cluster.RemoveJob("gone");
  cluster.RemovePod("train-0");
  cluster.Add(MakeNode("n1", "1"));
  const Lines lines = cluster.RunFor(absl::Minutes(2));
  CHECK(Only(lines, "bind") == Lines{"bind first-0 n1"});
  CHECK(Count(lines, "evict") > 0);
}

TEST_CASE("the request does not make an answer of a report that was there before") {
  TestCluster cluster(ShippedConf("checkpoint"));
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("train", 2).Annotation(kCheckpointGraceKey, "2m").On("n1"));
  SECTION("one that was too far ahead") {
    cluster.Report("train-0", cluster.now() + absl::Seconds(90));
    cluster.Run();
    cluster.Advance(absl::Seconds(40));
  }
  SECTION("two from clocks that are ahead") {
    const bool reversed = GENERATE(false, true);
    cluster.Report(reversed ? "train-1" : "train-0", cluster.now() + absl::Seconds(20));
    cluster.Run();
    cluster.Report(reversed ? "train-0" : "train-1", cluster.now() + absl::Seconds(30));
    cluster.Run();
  }
  cluster.Add(MakeJob("urgent").Priority(5).Cpu("2"));
  CHECK(Count(cluster.RunFor(absl::Minutes(1)), "evict") == 0);
}

TEST_CASE("a swap does not start on room that is guaranteed to another queue") {
  const char* grace = GENERATE("0s", "2m");
  TestCluster cluster(ShippedConf("checkpoint"));
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeQueue("other").Guarantee("cpu=2"));
  cluster.Add(MakeJob("train").Cpu("2").Annotation(kCheckpointGraceKey, grace).On("n1"));
  cluster.Add(MakeJob("urgent").Priority(5).Cpu("2"));
  const Lines lines = cluster.RunFor(absl::Minutes(2));
  CHECK(Only(lines, "evict") == Lines{"evict train-0"});
  CHECK(Count(lines, "bind") == 0);
  cluster.FinishAndRecreate();
  CHECK(cluster.Run() == Lines{"bind urgent-0 n1"});
}

}  // namespace basalt::test
