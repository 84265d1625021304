#include <catch2/catch.hpp>

#include "test/e2e/fixture.h"

namespace basalt::harness {
namespace {

using Catch::Matchers::Contains;

TEST_CASE_METHOD(Fixture, "of two gangs of 6 on 8 CPUs, one runs whole and the other after it") {
  // Their pods come in turn, which deadlocks a scheduler that binds one at a time.
  const Job first = Gang("first", "", 6);
  const Job second = Gang("second", "", 6);
  for (const Job& job : {first, second}) harness.Do(CreateGroup(job));
  for (int i = 0; i < 6; ++i) {
    for (const Job& job : {first, second}) harness.Do(CreatePod(job.Member({}, i)));
  }
  journal.Await(Step::kRunning, "first", 6);
  journal.AwaitPendingMessage("second-worker-5", "Insufficient cpu");
  AwaitIdle();
  CHECK(journal.Count(Step::kBound, "second") == 0);

  // With three ended, five pods would fit, which is still one too few.
  for (int i = 0; i < 3; ++i) harness.Annotate(first.Member({}, i).name, sandbox::kRunFor, "0s");
  journal.Await(Step::kEnded, "first", 3);
  AwaitIdle();
  CHECK(journal.Count(Step::kBound, "second") == 0);

  for (int i = 3; i < 6; ++i) harness.Annotate(first.Member({}, i).name, sandbox::kRunFor, "0s");
  ReportLatency("from free resources for a gang to its last bind",
                journal.Await(Step::kBound, "second", 6).seen - journal.Await(Step::kEnded, "first", 4).seen);
  CHECK(Evicted().empty());
}

TEST_CASE_METHOD(Fixture, "other schedulers' pods are counted and never bound") {
  harness.Do(
      CreatePod({.name = "foreign-bound", .cpus = 3, .scheduler = "default-scheduler", .node = "node-0"}));
  harness.Do(CreatePod({.name = "foreign-waiting", .scheduler = "default-scheduler"}));
  harness.Submit(Gang("gang", "high", 6));
  journal.AwaitPendingMessage("gang-worker-5", "Insufficient cpu");
  AwaitIdle();
  CHECK(journal.Count(Step::kBound, "gang") == 0);

  harness.Annotate("foreign-bound", sandbox::kRunFor, "0s");
  journal.Await(Step::kRunning, "gang", 6);
  AwaitIdle();
  CHECK(journal.Count(Step::kBound, "foreign-waiting") == 0);
  CHECK_FALSE(journal.Pod("foreign-waiting").view()["status"]["conditions"]);
  CHECK(Evicted().empty());
}

TEST_CASE_METHOD(Fixture, "a pod with no group is bound, and its PodGroup follows") {
  AwaitIdle();
  const std::string uid = harness.Do(CreatePod({.name = "bare"})).view()["metadata"]["uid"].Text();
  ReportLatency("from a bare pod's creation to its bind",
                journal.Await(Step::kBound, "bare").seen - journal.Await(Step::kCreated, "bare").seen);

  const std::string group = "podgroup-" + uid;
  Await("the pod names its group", [&] {
    return journal.Pod("bare").view()["metadata"]["annotations"]["scheduling.k8s.io/group-name"].Text() ==
           group;
  });
  Json object;
  Await("the group is running", [&] {
    object = Json::Parse(
        harness.sandbox().client().Call(kube::Get(kube::kPodGroups, {"default", group})).value_or(""));
    return object.view()["status"]["phase"].Text() == "Running";
  });
  CHECK(object.view()["spec"]["minMember"].Int32() == 1);
  CHECK_THAT(object.view()["metadata"]["ownerReferences"].Dump(), Contains(uid));
}

}  // namespace
}  // namespace basalt::harness
