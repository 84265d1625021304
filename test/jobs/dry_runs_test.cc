// Pod templates that the API server would refuse, or would take without some of their fields.
#include "scheduler/controllers/job/render/dry_runs.h"

#include <catch2/catch.hpp>

#include "scheduler/controllers/job/api/template_check.h"
#include "scheduler/controllers/job/decide/decide.h"
#include "scheduler/controllers/job/render/limit_range.h"
#include "scheduler/kube/errors.h"
#include "test/jobs/test_job.h"

namespace basalt::jobs::test {
namespace {

const absl::Status kUnknownField = kube::ApiError(
    400, "BadRequest",
    R"(Pod in version "v1" cannot be handled as a Pod: strict decoding error: unknown field "x")");

std::string Mislabelled(const std::string& image) {
  return "tasks: [{name: w, replicas: 1, template: {metadata: {lables: {}}, spec: {restartPolicy: Never, "
         "containers: [{image: " +
         image + "}]}}}]";
}

}  // namespace

TEST_CASE("a 400 is an invalid object only if the body did not decode") {
  CHECK(kube::IsInvalidObject(kUnknownField));
  CHECK_FALSE(kube::IsInvalidObject(kube::ApiError(400, "", "")));
  CHECK_FALSE(kube::IsInvalidObject(kube::ApiError(
      400, "",
      R"(admission webhook "a" denied the request: Pod in version "v1" cannot be handled as a Pod)")));
}

TEST_CASE("a quota refuses a dry run only if the task's minimum alone exceeds it") {
  const auto answer = [](const std::string& limit) {
    DryRuns runs(DecodeJob(JobObject("tasks: [{name: w, replicas: 2}]").view()), {}, "volcano");
    runs.Take(
        kube::ApiError(403, "Forbidden",
                       "pods \"p\" is forbidden: exceeded quota: q, requested: pods=1,requests.cpu=1500m, "
                       "used: pods=2,requests.cpu=2, limited: pods=2,requests.cpu=" +
                           limit));
    CHECK(runs.done());
    return runs.answer();
  };
  CHECK(answer("3").ok());
  CHECK(absl::IsPermissionDenied(answer("2900m")));
}

TEST_CASE("an invalid pod is found behind a task that is only denied") {
  DryRuns runs(DecodeJob(JobObject(kPair).view()), {}, "volcano");
  runs.Take(kube::ApiError(403, "Forbidden", "denied"));
  REQUIRE_FALSE(runs.done());
  runs.Take(kUnknownField);
  CHECK(kube::IsInvalidObject(runs.answer()));
  CHECK(runs.answer().message().substr(0, 8) == "task w: ");
}

TEST_CASE("nothing is made for a Job until the pods of all its tasks have passed") {
  TestJob job(kPair);
  job.dry_run_answer = kUnknownField;
  CHECK(job.Run() == "Pending");
  CHECK_FALSE(job.observed.group);
  CHECK(job.status().reason == "FailedCreate");
  SECTION("it is corrected") {
    job.dry_run_answer = absl::OkStatus();
    job.Edit(kPair);
    CHECK(job.Run() == "+ps-0 +w-0 +w-1");
    CHECK(job.status().reason.empty());
  }
  SECTION("it is not") { CHECK(job.RunAfter(absl::Minutes(3)) == "Terminating Terminated"); }
  SECTION("a suspension does not skip the check") {
    job.IssueCommand("AbortJob");
    job.Run();
    job.IssueCommand("ResumeJob");
    CHECK(job.Run() == "Restarting Pending");
  }
}

TEST_CASE("a Job of one task has a dry run only if it has to wait") {
  TestJob job("tasks: [{name: w, replicas: 1}]");
  job.observed.queue_open = GENERATE(true, false);
  job.Run();
  CHECK(job.dry_runs == (job.observed.queue_open ? 0 : 1));
}

TEST_CASE("templates that had pods before they were checked stay in use, until they are edited") {
  TestJob job("tasks: [{name: w, replicas: 1}]");
  job.Launch();
  const bool taken_over = GENERATE(true, false);
  if (taken_over) job.observed.status.expectations->unchecked.reset();
  job.Edit(Mislabelled("v1"));
  job.Run();
  job.Remove("w-0");
  CHECK(job.Run() == (taken_over ? "+w-0 Pending" : ""));
  CHECK(IsUnchecked(job.observed.job, job.status()) == taken_over);
  if (!taken_over) return;
  CHECK_THAT(job.PersistentEvents().at(0), Catch::StartsWith("IgnoredMistake") && Catch::Contains("lables"));
  job.Edit(Mislabelled("v2"));
  job.Run();
  CHECK(job.status().reason == "InvalidSpec");
}

TEST_CASE("a template without a restartPolicy draws a warning") {
  const auto warnings = [](const std::string& policy) {
    return TestJob("tasks: [{name: a}, {name: b, template: {spec: {" + policy + " containers: [{}]}}}]")
        .PersistentEvents();
  };
  CHECK_THAT(warnings("").at(0),
             Catch::StartsWith("NoRestartPolicy: spec.tasks[1].template.spec.restartPolicy"));
  CHECK(warnings("restartPolicy: Always,").empty());
}

TEST_CASE("an event escapes control characters, once") {
  const KubeEvent event{"Reason", "a\x1b[2J\n\x7f\u009b\u00a9\\"};
  CHECK(event.message == "a\\x1b[2J\\x0a\\x7f\\u009b\u00a9\\");
  CHECK(KubeEvent("Reason", event.message) == event);
}

TEST_CASE("a claim has a dry run only if it is missing") {
  DryRuns runs(
      DecodeJob(
          JobObject(kPair + "volumes: [{mountPath: /a, volumeClaimName: a, volumeClaim: {x: 1}}]").view()),
      {}, "volcano");
  runs.IncludeClaims();
  while (runs.Next().method == "POST") runs.Take(std::string("{}"));
  SECTION("it exists") {
    runs.Take(std::string("{}"));
    CHECK(runs.answer().ok());
  }
  SECTION("it does not") {
    runs.Take(absl::NotFoundError(""));
    CHECK_THAT(runs.Next().target,
               Catch::Contains("persistentvolumeclaims") && Catch::Contains("dryRun=All"));
    runs.Take(kUnknownField);
    CHECK(kube::IsInvalidObject(runs.answer()));
  }
  CHECK(runs.done());
}

TEST_CASE("the submitter's resources yield to a LimitRange, and to no other refusal") {
  Json pod = Yaml(
      "{spec: {containers: [{resources: {requests: {cpu: 100m, memory: 200Mi}, limits: {cpu: '1', memory: "
      "1Gi}}}]}}");
  CHECK_FALSE(ResizeForLimitRange(absl::PermissionDeniedError("exceeded quota: q"), pod));
  CHECK(ResizeForLimitRange(
      absl::PermissionDeniedError("[minimum cpu usage per Pod is 2, but request is 100m, memory max limit to "
                                  "request ratio per Container is 2, but provided ratio is 5.12]"),
      pod));
  CHECK(pod.view()["spec"]["containers"].Items().at(0)["resources"].Dump() ==
        R"({"limits":{"cpu":"2","memory":"1Gi"},"requests":{"cpu":"2","memory":"1Gi"}})");
}

}  // namespace basalt::jobs::test
