#include "absl/strings/str_cat.h"
#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

std::string ConfWithGangSwitches(absl::string_view action, bool on) {
  const char* value = on ? "true" : "false";
  return absl::StrCat("actions: allocate, ", action, "\ntiers: [{plugins: [{name: priority}, ",
                      "{name: gang, enablePreemptable: ", value, ", enableReclaimable: ", value, "}]}, ",
                      "{plugins: [{name: proportion}]}]");
}

}  // namespace

TEST_CASE("elastic pods go before any gang of their priority is broken") {
  const char* action = GENERATE("preempt", "gangpreempt");
  TestCluster cluster(ConfWithGangSwitches(action, GENERATE(true, false)));
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeJob("old", 2).Min(1).On("n1"));
  cluster.Advance(absl::Minutes(5));
  cluster.Add(MakeJob("young", 2).Min(1).On("n1"));
  cluster.Advance(absl::Minutes(5));
  SECTION("for two pods") { cluster.Add(MakeJob("urgent", 2).Priority(9)); }
  SECTION("for one large pod") { cluster.Add(MakeJob("urgent").Cpu("2").Priority(9)); }
  CHECK(Only(cluster.Run(), "evict") == Lines{"evict old-1", "evict young-1"});
}

TEST_CASE("an elastic pod on one node or a gang on another") {
  TestCluster cluster;
  for (const char* name : {"n1", "n2"}) cluster.Add(MakeNode(name, "2"));
  cluster.Add(MakeJob("elastic", 2).Min(1).Priority(1).On("n1"));
  cluster.Advance(absl::Hours(1));
  MakeJob gang = MakeJob("gang", 2).Priority(1).On("n2");
  Lines victims = {"evict gang-0", "evict gang-1"};
  SECTION("the elastic pod goes, although it has run longer") { victims = {"evict elastic-1"}; }
  SECTION("the gang goes if its priority is lower") { gang.Priority(0); }
  SECTION("or if checkpoint shows that it loses less") { cluster.SetConf(ShippedConf("checkpoint")); }
  cluster.Add(gang);
  cluster.Add(MakeJob("urgent").Priority(9));
  CHECK(Only(cluster.Run(), "evict") == victims);
}

TEST_CASE("the gang-aware actions never leave half a gang, whatever the switches of gang say") {
  const auto [action, queue, victims] =
      GENERATE(table<const char*, const char*, int>({{"gangpreempt", "default", 4},
                                                     {"gangreclaim", "b", 4},
                                                     {"preempt", "default", 2},
                                                     {"reclaim", "b", 2}}));
  TestCluster cluster(ConfWithGangSwitches(action, false));
  cluster.Add(MakeNode("n1", "4"));
  cluster.Add(MakeQueue("b"));
  cluster.Add(MakeJob("whole", 4).On("n1"));
  cluster.Add(MakeJob("urgent", 2).Priority(9).Queue(queue));
  CHECK(Count(cluster.Run(), "evict") == victims);
}

}  // namespace basalt::test
