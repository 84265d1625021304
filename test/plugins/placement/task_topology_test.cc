#include <algorithm>
#include <catch2/catch.hpp>

#include "test/plugins/placement/rig.h"

namespace basalt::rig {
namespace {

using Scores = std::vector<double>;

constexpr const char* kAffinity = "volcano.sh/task-topology-affinity";
constexpr const char* kAntiAffinity = "volcano.sh/task-topology-anti-affinity";
constexpr const char* kOrder = "volcano.sh/task-topology-task-order";

Pod Member(const char* role) {
  return {.labels = {{"volcano.sh/task-spec", role}}, .shape = {.requests = Amounts(2)}, .group = "train"};
}

// Adds waiting members with these roles, of 2 cores each.
std::vector<Task*> AddJob(Rig& rig, const Labels& annotations, const std::vector<const char*>& roles) {
  const JobKey key = {Symbol("default"), Symbol("train")};
  GroupInfo group = {.key = key, .spec = {.queue = Symbol("default"), .annotations = annotations}};
  rig.cluster().SetGroup(rig.cluster().EnsureJob(key), std::make_unique<GroupInfo>(std::move(group)), 0);
  std::vector<Task*> tasks;
  for (const char* role : roles) tasks.push_back(&rig.AddWaiting(Member(role)));
  return tasks;
}

std::string RolesInOrder(const Rig& rig, std::vector<Task*> tasks) {
  std::ranges::stable_sort(tasks, [&](const Task* a, const Task* b) {
    return std::is_lt(rig.As<TaskOrder>().CompareTasks(rig.session(), *a, *b));
  });
  std::string roles;
  for (const Task* task : tasks) roles += task->role.str() + " ";
  return roles;
}

TEST_CASE("tasks go bucket by bucket, the largest first", "[task-topology]") {
  Rig rig("task-topology");
  const std::vector<const char*> roles = {"other", "worker", "worker", "worker", "ps", "ps"};

  SECTION("a role that shuns itself leads each bucket") {
    // Workers that like each other all follow the first one.
    const auto tasks = AddJob(rig, {{kAffinity, "ps,worker;worker"}, {kAntiAffinity, "ps"}}, roles);
    CHECK(RolesInOrder(rig, tasks) == "ps worker worker worker ps other ");
  }
  SECTION("with equal friends, buckets are filled evenly") {
    const auto tasks = AddJob(rig, {{kAffinity, "ps, worker"}, {kAntiAffinity, "ps"}}, roles);
    CHECK(RolesInOrder(rig, tasks) == "ps worker worker ps worker other ");
  }
  SECTION("a declared order comes first") {
    const auto tasks = AddJob(rig, {{kAffinity, "ps,worker"}, {kOrder, "ps,worker"}}, roles);
    CHECK(RolesInOrder(rig, tasks) == "ps ps worker worker worker other ");
  }
}

TEST_CASE("a node scores the members of the bucket that it has or could take", "[task-topology]") {
  Rig rig("task-topology", {{"task-topology.weight", "10"}});
  rig.PutNode("small", {.allocatable = Amounts(4)});
  rig.PutNode("large");
  rig.PutNode("twin");
  const auto tasks = AddJob(rig, {{kAffinity, "ps,worker"}}, {"ps", "worker", "worker", "worker", "other"});
  CHECK(rig.Scores(*tasks[0]) == Scores{500, 1000, 1000});
  CHECK_FALSE(rig.As<ClusterScorer>().Scores(rig.session(), *tasks[4]));

  rig.Move(*tasks[0], TaskState::kAllocated, "twin");
  CHECK(rig.Scores(*tasks[1]) == Scores{500, 750, 1000});
  rig.Move(*tasks[0], TaskState::kWaiting);
  CHECK(rig.Scores(*tasks[1]) == Scores{500, 1000, 1000});
}

TEST_CASE("tasks bound earlier attract and repel too", "[task-topology]") {
  Rig rig("task-topology");
  rig.PutNodesInZones({"", ""});
  const auto tasks = AddJob(rig, {{kAffinity, "ps,worker"}, {kAntiAffinity, "ps"}}, {"ps", "worker"});
  CHECK(rig.Scores(*tasks[0]) == Scores{100, 100});

  rig.AddOn("n0", Member("ps"));
  CHECK(rig.Scores(*tasks[0]) == Scores{0, 50});
  CHECK(rig.Scores(*tasks[1]) == Scores{100, 50});
}

TEST_CASE("an unknown or repeated role turns task topology off for the job", "[task-topology]") {
  Rig rig("task-topology");
  const auto tasks = AddJob(rig, {{kAffinity, GENERATE("ps,wroker", "ps,worker,ps")}}, {"worker", "ps"});
  CHECK_FALSE(rig.As<ClusterScorer>().Scores(rig.session(), *tasks[1]));
}

TEST_CASE("a repeated role is reported", "[task-topology]") {
  std::vector<std::string> mistakes;
  Rig("task-topology").As<SettingsCheck>().CheckGroup({.annotations = {{kAntiAffinity, "ps;a,a"}}}, mistakes);
  CHECK(mistakes ==
        std::vector<std::string>{"volcano.sh/task-topology-anti-affinity repeats the task \"a\", so "
                                 "the job's task topology is ignored"});
}

}  // namespace
}  // namespace basalt::rig
