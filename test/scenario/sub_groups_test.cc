#include <catch2/catch.hpp>

#include "test/scenario/racks.h"

namespace basalt::test {

TEST_CASE("a sub-group starts whole or not at all, with no topology") {
  TestCluster cluster;
  for (int index = 0; index < 5; ++index) cluster.Add(GpuNode(absl::StrCat("n", index)));
  AddPartitioned(cluster, Trainer("ray", 8).Min(1), {.size = 2});
  cluster.Run();
  CHECK(RacksOf(cluster, "ray") == "nnnn----");
  cluster.Add(GpuNode("n5"));
  cluster.Run();
  CHECK(RacksOf(cluster, "ray") == "nnnnnn--");
}

TEST_CASE("a job needs its minSubGroups, and a sub-group all its pods") {
  TestCluster cluster;
  AddRacks(cluster, {3});
  SECTION("too few nodes") {
    AddPartitioned(cluster, Trainer("ray", 4).Min(1), {.size = 2, .min_sub_groups = 2});
    CHECK(cluster.Run().empty());
    cluster.Add(GpuNode("n0"));
    CHECK(Count(cluster.Run(), "bind") == 4);
  }
  SECTION("too few pods") {
    AddPartitioned(cluster, Trainer("ray", 3).Min(1), {.size = 2});
    cluster.Run();
    CHECK(RacksOf(cluster, "ray") == "aa-");
    CHECK_THAT(cluster.WhyPending("ray"), Contains("sub-group does not have all of its pods"));
  }
}

TEST_CASE("each hard sub-group gets a rack, within the job's block") {
  TestCluster cluster;
  AddRacks(cluster, {3, 3, 4, 2});
  AddPartitioned(cluster, Trainer("train", 6, NetworkTopology{.tier = 2}),
                 {.size = 2, .topology = NetworkTopology{.tier_name = Symbol(kRackKey)}});
  cluster.Run();
  CHECK(RacksOf(cluster, "train") == "ccccdd");
}

TEST_CASE("a sub-group is evicted whole, and reprieved whole") {
  TestCluster cluster(ShippedConf("checkpoint"));
  AddRacks(cluster, {6});
  AddPartitioned(cluster,
                 Trainer("ray", 6)
                     .Min(2)
                     .On({"a0", "a1", "a2", "a3", "a4", "a5"})
                     .Annotation("basalt.sh/checkpoint-grace", "1m"),
                 {.size = 2, .min_sub_groups = 1});
  cluster.Add(Trainer("urgent", 1).Priority(10));
  cluster.Run();
  SECTION("evicted") {
    CHECK(Only(cluster.RunFor(absl::Minutes(2)), "evict") == Lines{"evict ray-4", "evict ray-5"});
  }
  SECTION("reprieved") {
    cluster.Add(GpuNode("n0"));
    CHECK(Only(cluster.RunFor(absl::Minutes(2)), "evict").empty());
    CHECK(RacksOf(cluster, "urgent") == "n");
  }
}

TEST_CASE("sub-groups that have to evict each take the cheapest rack that is left") {
  TestCluster cluster(ShippedConf("checkpoint"));
  AddRacks(cluster, {2, 2, 2, 2});
  for (const std::string rack : {"c", "a", "d", "b"}) {
    cluster.Add(Trainer("low-" + rack, 2).On({rack + "0", rack + "1"}));
    cluster.Advance(absl::Minutes(10));
  }
  AddPartitioned(cluster, Trainer("urgent", 4).Priority(10), {.size = 2, .topology = NetworkTopology{}});
  CHECK(Only(cluster.Run(), "evict") ==
        Lines{"evict low-b-0", "evict low-b-1", "evict low-d-0", "evict low-d-1"});
}

TEST_CASE("only the sub-group moves whose rack has no room for a replacement") {
  TestCluster cluster;
  AddRacks(cluster, {2, 2, 2});
  AddPartitioned(cluster, Trainer("train", 4).On({"a0", "a1", "b0", "b1"}),
                 {.size = 2, .topology = NetworkTopology{}});
  cluster.Run();
  cluster.RemoveNode("b1");
  Replace(cluster, "train-3");
  CHECK(cluster.Run() == Lines{"evict train-2"});

  // Its new rack is kept for it meanwhile.
  if (GENERATE(false, true)) cluster.Restart();
  cluster.Add(Trainer("other", 2));
  CHECK(Only(cluster.Run(), "bind").empty());
  cluster.FinishAndRecreate();
  cluster.Run();
  CHECK(RacksOf(cluster, "train") == "aacc");
}

}  // namespace basalt::test
