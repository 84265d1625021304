// The API's bounds and its copy of the cluster, on a loop that the test turns itself.
#include <atomic>
#include <catch2/catch.hpp>
#include <iostream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/basalt/api.grpc.pb.h"
#include "scheduler/explain/answers.h"
#include "scheduler/explain/cluster_copy.h"
#include "scheduler/server/api/api_service.h"
#include "test/harness/await.h"

namespace basalt::cli_test {
namespace {

Symbol NodeName(int index) { return Symbol(absl::StrCat("node-", index)); }
JobKey KeyOfJob(int index) { return {Symbol("default"), Symbol(absl::StrCat("job-", index))}; }

PodInfo PodOf(int job, int index, Symbol node) {
  const std::string name = absl::StrCat("job-", job, "-", index);
  return {.uid = "00000000-0000-0000-0000-" + name,
          .ns = Symbol("default"),
          .name = name,
          .labels = {{"app", "train"}, {"volcano.sh/task-spec", "worker"}},
          .shape = Shape::Intern({.requests = {{ResourceName::Cpu(), 1000}, {ResourceName::Pods(), 1}}}),
          .group = KeyOfJob(job).name,
          .node = std::move(node)};
}

void AddJob(Cache& cache, int job, int size, const Symbol& node) {
  cache.PutGroup(
      {.key = KeyOfJob(job), .uid = "uid", .spec = {.min_member = size, .queue = Symbol("default")}});
  for (int i = 0; i < size; ++i) cache.PutPod(PodOf(job, i, node));
}

// Each node is full with one job of ten pods.
void FillNodes(Cache& cache, int nodes) {
  cache.PutQueue({.name = Symbol("default")});
  for (int i = 0; i < nodes; ++i) {
    cache.PutNode(
        {.name = NodeName(i), .allocatable = {{ResourceName::Cpu(), 10'000}, {ResourceName::Pods(), 110}}});
    AddJob(cache, i, 10, NodeName(i));
  }
}

std::vector<std::string> Census(const Cluster& cluster) {
  std::vector<std::string> lines;
  for (const auto& [key, job] : cluster.jobs()) {
    for (const Task* task : job->tasks)
      lines.push_back(absl::StrCat(task->pod.uid, " ", static_cast<int>(task->state), " ", job->admitted));
  }
  for (const auto& node : cluster.nodes()) {
    if (node->present)
      lines.push_back(absl::StrCat(node->name().view(), " ", node->usage.used[ResourceName::Cpu()]));
  }
  std::ranges::sort(lines);
  return lines;
}

}  // namespace

TEST_CASE("a copy is of one instant, whatever changes between its slices") {
  Cache cache;
  FillNodes(cache, 800);
  api::ClusterCopy copy({});
  int turn = 0;
  for (; !copy.Advance(cache); ++turn) {
    for (int job = turn; job < 800; job += 40) {
      cache.RemovePod(PodOf(job, 0, {}).uid);
      PodInfo foreign = PodOf(job, 99, NodeName(job));
      foreign.group = {};
      cache.PutPod(foreign);
      Job& other = *cache.cluster().FindJob(KeyOfJob(job + 10));
      other.admitted = true;
      cache.cluster().Move(*other.tasks[0], TaskState::kReleasing, other.tasks[0]->node);
      for (int i = 0; i < 10; ++i) cache.RemovePod(PodOf(job + 20, i, {}).uid);
      cache.RemoveGroup(KeyOfJob(job + 20));
    }
    cache.RemoveNode(NodeName(30 + turn));
    AddJob(cache, 1000 + turn, 2, {});
  }
  CHECK(turn > 4);
  Cache mirror;
  std::move(copy).Fill(mirror);
  CHECK((Census(mirror.cluster()) == Census(cache.cluster())));
  CHECK(mirror.cluster().jobs().size() == cache.cluster().jobs().size());
  CHECK(mirror.cluster().FindQueue(Symbol("default"))->demand.request.total() ==
        cache.cluster().FindQueue(Symbol("default"))->demand.request.total());
}

TEST_CASE("a ninth call at once is refused, and the others end when the scheduler stops") {
  Loop stuck;
  const std::stop_source stop;
  ApiHandler handler({stuck});
  const auto service = MakeApiService(handler, nullptr, stop.get_token());
  std::atomic<int> refused = 0;
  std::atomic<int> stopped = 0;
  std::vector<std::jthread> callers;
  for (int i = 0; i < 9; ++i) {
    callers.emplace_back([&] {
      grpc::ServerContext context;
      api::v1::ListQueuesResponse response;
      const grpc::Status status = dynamic_cast<api::v1::Scheduler::Service&>(*service).ListQueues(
          &context, &api::v1::ListQueuesRequest::default_instance(), &response);
      refused += status.error_code() == grpc::RESOURCE_EXHAUSTED ? 1 : 0;
      stopped += status.error_code() == grpc::UNAVAILABLE ? 1 : 0;
    });
  }
  harness::Await("one is refused", [&] { return refused > 0; });
  stop.request_stop();
  callers.clear();
  CHECK(refused == 1);
  CHECK(stopped == 8);
  stuck.RunBatch(absl::ZeroDuration());  // Their turns come too late, and must do nothing.
}

TEST_CASE("a caller that calls without pause is refused") {
  Loop loop;
  ApiHandler handler({loop});
  const auto service = MakeApiService(handler, nullptr, {});
  const auto call = [&] {
    grpc::ServerContext context;
    api::v1::Explanation response;
    return dynamic_cast<api::v1::Scheduler::Service&>(*service)
        .Explain(&context, &api::v1::ExplainRequest::default_instance(), &response)
        .error_code();
  };
  int answered = 0;
  while (answered < 100'000 && call() == grpc::INVALID_ARGUMENT) ++answered;
  CHECK(answered >= 1000);
  CHECK(answered < 100'000);
}

TEST_CASE("a manifest that nests too deeply is refused before it is walked") {
  api::v1::WhatIfRequest request;
  request.add_manifests()->set_json(
      absl::StrCat(R"({"a\"": )", std::string(500'000, '['), std::string(500'000, ']'), "}"));
  CHECK_THAT(std::string(api::WhatIfInput::Of(request).status().message()),
             Catch::Contains("nested too deeply"));
}

// Only on request, since it is a measurement.
TEST_CASE("how long explaining holds the loop, with 50000 pods", "[.][cost]") {
  const auto cpu_time = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return absl::DurationFromTimespec(time);
  };
  Cache cache;
  FillNodes(cache, 5000);
  AddJob(cache, 9999, 8, {});
  Scheduler scheduler(cache.cluster(), {});
  const std::string conf(Profile::BuiltInConf());
  scheduler.SetProfile(harness::Must(Profile::Load(conf)));
  scheduler.RunSession(absl::Now());
  Loop loop;
  const api::Backend backend{loop, {"volcano"}, [&] { return api::Live{cache, scheduler, conf, true}; }};
  std::atomic<bool> done = false;
  absl::StatusOr<api::v1::Explanation> answer;
  absl::Duration own;
  std::jthread caller([&] {
    answer = api::ExplainJob({backend}, KeyOfJob(9999));
    own = cpu_time();
    done = true;
  });
  absl::Duration longest;
  const absl::Duration start = cpu_time();
  while (!done) {
    const absl::Duration before = cpu_time();
    loop.RunBatch(absl::Milliseconds(50));
    longest = std::max(longest, cpu_time() - before);
  }
  caller.join();
  CHECK(harness::Must(answer).misfits(0).ruled_out(0).nodes() == 5000);
  std::cout << "CPU of the loop: longest turn " << longest << ", all turns " << cpu_time() - start
            << "; of the call's own thread: " << own << "\n";
}

}  // namespace basalt::cli_test
