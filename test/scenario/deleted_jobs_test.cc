#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

// A job that may not be evicted has three of four CPUs. A gang needs two, and could evict the bystander.
struct LargeJob {
  LargeJob() {
    cluster.Add(MakeNode("n1", "4"));
    cluster.Add(MakeJob("bystander").On("n1"));
    cluster.Add(MakeJob("driver").Requests("").Priority(9).On("n1"));
    cluster.Add(MakeJob("large", 3).Priority(9).On("n1").EditPod([](PodInfo& pod) {
      pod.owner_pod = Symbol("driver-0");
    }));
    cluster.Add(MakeJob("gang", 2).Priority(5));
    REQUIRE(cluster.Run().empty());
  }

  TestCluster cluster;
};

}  // namespace

TEST_CASE_METHOD(LargeJob, "nobody is evicted while a deleted job's pods go one by one") {
  SECTION("its PodGroup is gone") { cluster.RemoveGroup("large"); }
  SECTION("its PodGroup waits for a finalizer") {
    cluster.EditGroup("large", [](GroupInfo& group) { group.deleted = true; });
  }
  SECTION("its owner is deleted") { cluster.cache().NoteOwnerDeleted(cluster.group("large").key); }
  SECTION("the pod that owns its pods is terminating") { cluster.Terminate("driver-0"); }
  SECTION("the pod that owns its pods is gone") { cluster.RemovePod("driver-0"); }
  SECTION("its PodGroup went before a restart") {
    cluster.RemoveGroup("large");
    cluster.Terminate("large-0");
    cluster.Restart();
  }
  CHECK(cluster.RunFor(absl::Seconds(50)) == Lines{"hold gang-0 n1", "hold gang-1 n1"});
  cluster.RemovePod("large-1");
  CHECK(cluster.RunFor(absl::Seconds(50)).empty());
  cluster.RemovePod("large-0");
  CHECK(cluster.Run() == Lines{"bind gang-0 n1", "bind gang-1 n1"});
}

TEST_CASE_METHOD(LargeJob, "pods that outlive their PodGroup are not counted on for long") {
  cluster.RemoveGroup("large");
  cluster.RemovePod("large-0");
  CHECK(Count(cluster.RunFor(absl::Seconds(59)), "evict") == 0);
  CHECK(Only(cluster.RunFor(absl::Seconds(1)), "evict") == Lines{"evict bystander-0"});
}

TEST_CASE_METHOD(LargeJob, "pods whose PodGroup is made again count as running at once") {
  cluster.RemoveGroup("large");
  cluster.RemovePod("large-0");
  CHECK(Count(cluster.Run(), "evict") == 0);
  cluster.AddGroup(MakeJob("large", 2).Priority(9));
  CHECK(Only(cluster.Run(), "evict") == Lines{"evict bystander-0"});
}

}  // namespace basalt::test
