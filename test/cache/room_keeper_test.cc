#include "scheduler/cache/room_keeper.h"

#include <catch2/catch.hpp>

namespace basalt {
namespace {

// The pod `w-0` of one CPU runs on the node `n`, and a session has passed.
struct Kept {
  Kept() {
    cache.PutNode({.name = node, .allocatable = {{ResourceName::Cpu(), 4000}}});
    cache.PutGroup({.key = group, .uid = "g", .spec = {.queue = Symbol("q")}});
    cache.PutPod(Pod("old", node));
    keeper.Settle();
  }

  PodInfo Pod(const char* uid, const Symbol& on) const {
    return {.uid = uid,
            .ns = group.ns,
            .name = "w-0",
            .shape = Shape::Intern({.requests = size}),
            .group = group.name,
            .node = on};
  }

  // Of the node and of the queue, as the next session finds them.
  std::pair<Amount, Amount> Taken() {
    keeper.Settle();
    return {cache.cluster().FindNode(node)->usage.Taken(ResourceName::Cpu(), Horizon::kSoon),
            cache.cluster().FindQueue(Symbol("q"))->usage.Taken(ResourceName::Cpu(), Horizon::kSoon)};
  }

  const std::pair<Amount, Amount> one_seat{1000, 1000};
  const std::pair<Amount, Amount> nothing{0, 0};
  const Symbol node{"n"};
  const JobKey group{Symbol("default"), Symbol("job")};
  const Resources size{{ResourceName::Cpu(), 1000}};
  Cache cache;
  RoomKeeper keeper{cache};
};

}  // namespace

TEST_CASE_METHOD(Kept,
                 "a kept seat is taken exactly once, from a pod's last moment to its successor's first") {
  keeper.Keep(group, {{"w-0", {node, size}}});
  CHECK(Taken() == one_seat);
  cache.RemovePod("old");
  CHECK(Taken() == one_seat);
  SECTION("the successor comes") {
    cache.PutPod(Pod("new", Symbol()));
    CHECK(Taken() == one_seat);
    CHECK(cache.cluster().FindTask("new")->state == TaskState::kPipelined);
  }
  SECTION("a larger successor comes, for which there is room only later") {
    cache.PutPod({.uid = "other", .shape = Shape::Intern({.requests = size.Times(3)}), .node = node});
    PodInfo larger = Pod("new", Symbol());
    larger.shape = Shape::Intern({.requests = size.Times(2)});
    cache.PutPod(larger);
    CHECK(Taken() == std::pair<Amount, Amount>{4000, 1000});
    cache.RemovePod("other");
    CHECK(Taken() == std::pair<Amount, Amount>{2000, 2000});
  }
  SECTION("it is kept no longer") {
    keeper.Keep(group, {});
    CHECK(Taken() == nothing);
  }
  CHECK(cache.cluster().jobs().size() == 1);
}

TEST_CASE_METHOD(Kept, "no seat is kept that the job did not have, or has lost to another") {
  SECTION("another pod's") { keeper.Keep(group, {{"w-1", {node, size}}}); }
  SECTION("a larger one") { keeper.Keep(group, {{"w-0", {node, size.Times(2)}}}); }
  SECTION("a victim's") {
    keeper.Keep(group, {{"w-0", {node, size}}});
    cache.cluster().FindTask("old")->evicted = true;
    keeper.Settle();
  }
  cache.RemovePod("old");
  CHECK(Taken() == nothing);
}

}  // namespace basalt
