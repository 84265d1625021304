#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

void OwnByDriver(PodInfo& pod) { pod.owner_pod = Symbol("app-driver-0"); }

MakeJob& OfKind(MakeJob& job, PodKind kind) {
  return job.EditPod([kind](PodInfo& pod) { pod.kind = kind; });
}

// Only n1 suits the job that reclaims, and the queue `default` is over its share.
struct DriverNode {
  DriverNode() {
    cluster.Add(MakeNode("n1", "2").Label("disk", "fast"));
    cluster.Add(MakeNode("n2", "3"));
    cluster.Add(MakeQueue("b"));
  }

  Lines Reclaim() {
    cluster.Advance(absl::Minutes(10));
    cluster.Add(MakeJob("claim").Queue("b").EditShape(
        [](Shape& shape) { shape.node_selector = {{{Symbol("disk"), Requirement::Operator::kExists}}}; }));
    return Only(cluster.Run(), "evict");
  }

  TestCluster cluster{ShippedConf("checkpoint")};
};

}  // namespace

TEST_CASE_METHOD(DriverNode, "a pod that owns others costs them all") {
  if (GENERATE(false, true))
    cluster.SetConf(ShippedConf("checkpoint", "name: gang", "{name: gang, enableReclaimable: false}"));
  cluster.Add(MakeJob("bystander").On("n1"));
  cluster.Advance(absl::Minutes(10));
  MakeJob app = MakeJob("app").Min(1).Role("driver", 1).On("n1");
  SECTION("in its own group") { app.Role("exec", 3).EditPod(OwnByDriver).On("n2"); }
  SECTION("in another") { cluster.Add(MakeJob("exec", 3).Min(1).EditPod(OwnByDriver).On("n2")); }
  cluster.Add(app);
  CHECK(Reclaim() == Lines{"evict bystander-0"});
}

TEST_CASE_METHOD(DriverNode, "a driver is evicted only with its executors, and not while one is protected") {
  MakeJob app = MakeJob("app").Min(1).Role("driver", 1).Cpu("2").On("n1");
  Lines victims;
  SECTION("none is") {
    app.Role("exec", 2).EditPod(OwnByDriver).On("n2");
    cluster.Add(MakeJob("filler").On("n2"));
    victims = {"evict app-driver-0", "evict app-exec-0", "evict app-exec-1"};
  }
  SECTION("one of its own group is") { app.Role("exec", 3).Cooldown("1h").EditPod(OwnByDriver).On("n2"); }
  SECTION("one of another group is") {
    cluster.Add(MakeJob("exec", 3).Cooldown("1h").EditPod(OwnByDriver).On("n2"));
  }
  cluster.Add(app);
  CHECK(Reclaim() == victims);
}

TEST_CASE("a driver goes after its executors, although it loses the least") {
  TestCluster cluster(ShippedConf("checkpoint"));
  cluster.Add(MakeNode("n1", "5"));
  cluster.Add(MakeJob("app")
                  .Min(1)
                  .Role("driver", 1)
                  .On("n1")
                  .Role("exec", 2)
                  .Cpu("2")
                  .EditPod(OwnByDriver)
                  .On("n1"));
  cluster.Add(MakeJob("urgent").Priority(9));
  CHECK(Only(cluster.Run(), "evict") == Lines{"evict app-exec-1"});
}

TEST_CASE("Ray's submitter and head are not elastic, and the submitter makes no worker elastic") {
  TestCluster cluster(ShippedConf("checkpoint"));
  cluster.Add(MakeNode("n1", "6"));
  MakeJob ray("ray");
  OfKind(ray.Role("head", 1).On("n1"), PodKind::kHead).Role("worker", 2).Cpu("2").On("n1");
  OfKind(ray.Role("submitter", 1).On("n1"), PodKind::kSubmitter);
  const int minimum = GENERATE(2, 3);
  cluster.Add(ray.Min(minimum));
  cluster.Add(MakeJob("urgent").Priority(9));
  const Lines victims = Only(cluster.Run(), "evict");
  if (minimum == 2) {
    CHECK(victims == Lines{"evict ray-worker-1"});
  } else {
    CHECK(victims.size() == 4);
  }
}

TEST_CASE("an owner costs less once an earlier search of the session has taken its pods") {
  TestCluster cluster(ShippedConf("cooldown"), {.tuning = {.indexed_victims = GENERATE(0, 256)}});
  for (const std::string name : {"bystander", "app-driver", "exec", "newest"}) {
    cluster.Add(MakeNode(name, "1"));
    MakeJob job(name);
    if (name == "exec") job.EditPod(OwnByDriver);
    cluster.Add(job.On(name.c_str()));
    cluster.Advance(absl::Minutes(name == "newest" ? 10 : 1));
  }
  for (const std::string name : {"a", "b", "c"}) cluster.Add(MakeJob(name).Priority(9));
  Lines victims = Only(cluster.Run(), "evict");
  std::ranges::sort(victims);
  CHECK(victims == Lines{"evict app-driver-0", "evict exec-0", "evict newest-0"});
}

TEST_CASE("pods that own each other can be evicted") {
  TestCluster cluster;
  cluster.Add(MakeNode("n1", "2"));
  cluster.Add(MakeJob("a").EditPod([](PodInfo& pod) { pod.owner_pod = Symbol("b-0"); }).On("n1"));
  cluster.Add(MakeJob("b").EditPod([](PodInfo& pod) { pod.owner_pod = Symbol("a-0"); }).On("n1"));
  cluster.Add(MakeJob("urgent").Cpu("2").Priority(9));
  CHECK(Count(cluster.Run(), "evict") == 2);
}

}  // namespace basalt::test
