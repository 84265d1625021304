#include <catch2/catch.hpp>

#include "test/e2e/scene.h"

namespace basalt::stage {
namespace {

using Catch::Matchers::Contains;

TEST_CASE_METHOD(Scene, "of two gangs of 6 on 8 CPUs, one runs whole and the other after it") {
  // Their pods come in turn, which deadlocks a scheduler that binds one at a time.
  const Job first = Gang("first", "", 6);
  const Job second = Gang("second", "", 6);
  for (const Job& job : {first, second}) stage.Do(CreateGroup(job));
  for (int i = 0; i < 6; ++i) {
    for (const Job& job : {first, second}) stage.Do(CreatePod(job.Member({}, i)));
  }
  journal.Await(Step::kRunning, "first", 6);
  journal.AwaitExcuse("second-worker-5", "Insufficient cpu");
  Settle();
  CHECK(journal.Count(Step::kBound, "second") == 0);

  // With three ended, five pods would fit, which is still one too few.
  for (int i = 0; i < 3; ++i) stage.Annotate(first.Member({}, i).name, sandbox::kRunFor, "0s");
  journal.Await(Step::kEnded, "first", 3);
  Settle();
  CHECK(journal.Count(Step::kBound, "second") == 0);

  for (int i = 3; i < 6; ++i) stage.Annotate(first.Member({}, i).name, sandbox::kRunFor, "0s");
  ReportLatency("from free resources for a gang to its last bind",
                journal.Await(Step::kBound, "second", 6).seen - journal.Await(Step::kEnded, "first", 4).seen);
  CHECK(Evicted().empty());
}

TEST_CASE_METHOD(Scene, "other schedulers' pods are counted and never bound") {
  stage.Do(
      CreatePod({.name = "foreign-bound", .cpus = 3, .scheduler = "default-scheduler", .node = "node-0"}));
  stage.Do(CreatePod({.name = "foreign-waiting", .scheduler = "default-scheduler"}));
  stage.Submit(Gang("gang", "high", 6));
  journal.AwaitExcuse("gang-worker-5", "Insufficient cpu");
  Settle();
  CHECK(journal.Count(Step::kBound, "gang") == 0);

  stage.Annotate("foreign-bound", sandbox::kRunFor, "0s");
  journal.Await(Step::kRunning, "gang", 6);
  Settle();
  CHECK(journal.Count(Step::kBound, "foreign-waiting") == 0);
  CHECK_FALSE(journal.Pod("foreign-waiting").view()["status"]["conditions"]);
  CHECK(Evicted().empty());
}

TEST_CASE_METHOD(Scene, "a pod with no group is bound, and its PodGroup follows") {
  Settle();
  const std::string uid = stage.Do(CreatePod({.name = "bare"})).view()["metadata"]["uid"].Text();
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
        stage.sandbox().client().Call(kube::Get(kube::kPodGroups, {"default", group})).value_or(""));
    return object.view()["status"]["phase"].Text() == "Running";
  });
  CHECK(object.view()["spec"]["minMember"].Int32() == 1);
  CHECK_THAT(object.view()["metadata"]["ownerReferences"].Dump(), Contains(uid));
}

}  // namespace
}  // namespace basalt::stage
