#include <catch2/catch.hpp>

#include "absl/strings/substitute.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/slots_to_keep.h"
#include "scheduler/controllers/job/decide/decide.h"
#include "scheduler/kube/errors.h"
#include "scheduler/model/checkpoint.h"
#include "test/jobs/test_job.h"

namespace basalt::jobs::test {
namespace {

using Catch::Contains;

const std::string kSubmit = "Restarting [Submitting] -w-0 Pending +w-0";
const std::string kRollBack = "Restarting [RollingBack] -w-0 Pending +w-0";

// Any event would end the Job, so each case also shows that a redeploy raises none.
std::string Version(const std::string& image, const std::string& options = "") {
  return absl::Substitute(R"(redeploy: {$1}, policies: [{event: '*', action: TerminateJob}],
      tasks: [{name: w, replicas: 1, template: {spec: {restartPolicy: Never, containers: [{name: c, image: $0}]}}}])",
                          image, options);
}

// A Job that has run `v1` for a day.
class Service : public TestJob {
 public:
  explicit Service(std::string options = "") : TestJob(Version("v1", options)), options_(std::move(options)) {
    Launch();
    now += absl::Hours(24);
  }

  std::string Deploy(const std::string& image, const std::string& more_options = "") {
    Edit(Version(image, more_options + options_));
    return Run();
  }

  std::string Save(const std::string& path, absl::Duration age = absl::ZeroDuration()) {
    pod("w-0").report.Consider(kCheckpointTimeKey, basalt::FormatTime(now - age));
    pod("w-0").report.Consider(kCheckpointPathKey, path);
    return Run();
  }

  // The image of its pod, and the values of the variables that it was given.
  std::string Runs() const {
    std::string text = container("w-0")["image"].Text();
    for (const JsonView variable : container("w-0")["env"].Items()) text += " " + variable["value"].Text();
    return text;
  }

 private:
  std::string options_;
};

}  // namespace

TEST_CASE(
    "a redeploy starts from the savepoint, else a young checkpoint, else only by permission from nothing") {
  struct Case {
    std::string options;
    int checkpoint_minutes;  // Its age when the savepoint has timed out; zero for none.
    bool answers;
    std::string story;
    std::string runs;
    std::string last_event;
  };
  const std::string recovered = "[Recovering] " + kSubmit;
  const std::string failed = "[Recovering] [DeployFailed]";
  const std::string fallback = "fallbackWithoutState: true";
  const Case cases[] = {
      {"", 0, true, kSubmit, "v2 /savepoint", "SavepointTaken"},
      {fallback, 20, true, kSubmit, "v2 /savepoint", "SavepointTaken"},
      {"allowNonRestoredState: true", 0, true, kSubmit, "v2 true /savepoint", "SavepointTaken"},
      {"", 60, false, recovered, "v2 /checkpoint", "RestoringCheckpoint"},
      {fallback, 60, false, recovered, "v2 /checkpoint", "RestoringCheckpoint"},
      {"maxCheckpointRestoreAgeSeconds: 7200", 61, false, recovered, "v2 /checkpoint", "RestoringCheckpoint"},
      {"", 61, false, failed, "v1", "is older than maxCheckpointRestoreAgeSeconds"},
      {"", 0, false, failed, "v1", "there is no checkpoint"},
      {fallback, 61, false, recovered, "v2", "RestoringWithoutState"},
      {fallback, 0, false, recovered, "v2", "RestoringWithoutState"},
  };
  for (const Case& each : cases) {
    CAPTURE(each.options, each.checkpoint_minutes, each.answers);
    Service job(each.options);
    if (each.checkpoint_minutes > 0) job.Save("/checkpoint", absl::Minutes(each.checkpoint_minutes - 10));
    CHECK(job.Deploy("v2") == "[Savepointing]");
    CHECK(RequestOn(job.group()) == job.now);
    CHECK(job.RunAfter(absl::Seconds(599)).empty());
    CHECK((each.answers ? job.Save("/savepoint") : job.RunAfter(absl::Seconds(1))) == each.story);
    CHECK(job.Runs() == each.runs);
    CHECK_THAT(job.TakeEvents().back(), Contains(each.last_event));
    job.Launch();
    CHECK(job.status().redeploy->phase ==
          (each.story == failed ? DeployPhase::kDeployFailed : DeployPhase::kRunning));
    CHECK(job.status().retry_count == 0);
    CHECK(RequestOn(job.group()) == kNever);
    CHECK_FALSE(KeepsSlots(job.group()));
  }
}

TEST_CASE("a version that does not start is rolled back from the same state, and not tried again") {
  Service job("fallbackWithoutState: true");
  job.Deploy("v2");
  job.Save("/savepoint");
  job.Start("w-0");
  job.pod("w-0").ready = false;
  job.now += absl::Seconds(1);
  CHECK(job.Save("/spoilt") == "Running");
  SECTION("it fails") { job.Exit("w-0", 1); }
  SECTION("it keeps restarting") { job.pod("w-0").restarts = 3; }
  SECTION("it is never ready") {
    CHECK(job.RunAfter(absl::Seconds(598)).empty());
    job.now += absl::Seconds(1);
  }
  SECTION("the operator gives up") { job.Edit(Version("v2", "forceRollback: true")); }
  CHECK(job.Run() == kRollBack);
  CHECK(job.Runs() == "v1 /savepoint");
  job.Start("w-0");
  CHECK(job.Run() == "Running [DeployFailed]");
  CHECK(job.status().retry_count == 0);
  CHECK(job.Deploy("v2").empty());
  CHECK(job.Deploy("v2", "restartNonce: again, ") == "[Savepointing]");
}

TEST_CASE("a version that cannot run is refused before the Job is asked to save") {
  Service job(GENERATE("", "savepointDisabled: true"));
  const auto [answer, fit_error, at_once] = GENERATE(table<absl::Status, std::string, bool>({
      {kube::ApiError(422, "Invalid", "the cause"), "", true},
      {kube::ApiError(403, "Forbidden", "the cause"), "", false},
      {absl::OkStatus(), "the cause", false},
  }));
  job.dry_run_answer = answer;
  job.fit_error = fit_error;
  CHECK(job.Deploy("v2") == (at_once ? "[DeployFailed]" : ""));
  CHECK(job.RunAfter(absl::Seconds(3)) == (at_once ? "" : "[DeployFailed]"));
  CHECK_THAT(job.status().redeploy->message, Contains("the cause; the last good version stays"));
  CHECK(RequestOn(job.group()) == kNever);

  job.dry_run_answer = absl::OkStatus();
  job.fit_error.clear();
  CHECK(job.RunAfter(absl::Hours(1)).empty());
  CHECK_FALSE(Decide(job.observed, job.now).dry_run);
  // An edit outside the templates may have put it right.
  CHECK_FALSE(job.Deploy("v2", "skipFitCheck: true, ").empty());
}

TEST_CASE("an edit waits for a dry run that gets no answer, and a refusal that passes fails nothing") {
  Service job;
  const bool silent = GENERATE(true, false);
  job.dry_run_answer = kube::ApiError(silent ? 500 : 403, "", "not yet");
  CHECK(job.Deploy("v2").empty());
  CHECK(job.RunAfter(silent ? absl::Hours(1) : absl::Seconds(1)).empty());
  CHECK(job.PersistentEvents() ==
        (silent ? Lines{"RedeployHeld: the edit waits for the dry run of not yet"} : Lines()));
  job.dry_run_answer = absl::OkStatus();
  CHECK(job.Run() == "[Savepointing]");
}

TEST_CASE("an edit in the middle of a redeploy is checked too") {
  Service job;
  job.Deploy("v2");
  job.dry_run_answer = kube::ApiError(422, "Invalid", "typo");
  SECTION("while the old pods run") { CHECK(job.Deploy("v3") == "[DeployFailed]"); }
  SECTION("once they are gone") {
    job.dry_run_answer = absl::OkStatus();
    job.Save("/savepoint");
    job.dry_run_answer = kube::ApiError(422, "Invalid", "typo");
    CHECK(job.Deploy("v3") == kRollBack);
    CHECK(job.Deploy("v4").empty());
    job.Launch();
    CHECK(job.status().redeploy->phase == DeployPhase::kDeployFailed);
  }
  CHECK_THAT(job.Runs(), Catch::StartsWith("v1"));
}

TEST_CASE("a version that gets no node is rolled back, by a time that the old pods' stop does not use up") {
  Service job;
  job.stops_slowly = true;
  job.Deploy("v2");
  job.Save("/savepoint");
  CHECK(job.RunAfter(absl::Hours(9)).empty());
  job.stops_slowly = false;
  job.FinishDeletions();
  CHECK(job.Run() == "Pending +w-0");
  CHECK(job.wake_at == job.now + absl::Seconds(600));
  CHECK(job.RunAfter(absl::Seconds(599)).empty());
  SECTION("it never does") {
    CHECK(job.RunAfter(absl::Seconds(1)) == kRollBack);
    CHECK_THAT(job.status().redeploy->message, Contains("no pod got a node within startTimeoutSeconds"));
    CHECK(job.Runs() == "v1 /savepoint");
  }
  SECTION("the time to start counts from the binding") {
    job.pod("w-0").bound = job.now;
    CHECK(job.RunAfter(absl::Seconds(599)).empty());
    CHECK(job.RunAfter(absl::Seconds(1)) == kRollBack);
  }
}

TEST_CASE("a version whose pod cannot be made after all fails at once") {
  Service job;
  job.Deploy("v2");
  job.Save("/savepoint");
  job.observed.write_error = {{"FailedCreate", "no such field", true}, job.now, true};
  const RedeployState state = Decide(job.observed, job.now).status.redeploy.value();
  CHECK(state.phase == DeployPhase::kRollingBack);
  CHECK_THAT(state.message, Contains("no such field"));
}

TEST_CASE("a rollback that fails hands the Job back to its policies") {
  Service job;
  job.Deploy("v2");
  job.Save("/savepoint");
  job.Exit("w-0", 1);
  job.Run();
  job.Exit("w-0", 2);
  CHECK(job.Run() == "Terminated [DeployFailed]");
  CHECK_THAT(job.status().redeploy->message, Contains("but pod j-w-0 failed with exit code 2"));
}

TEST_CASE("under DeployFailed lost pods are of the last good version, until the spec is that again") {
  const auto spec = [](const char* image) {
    return absl::Substitute(
        "redeploy: {}, tasks: [{name: w, replicas: 1, template: {spec: {containers: [$0]}}}]", image);
  };
  TestJob job(spec("{image: v1}"));
  job.Launch();
  job.Edit(spec(GENERATE("{image: v2}", "")));  // The second has a fault, so it fails at once.
  job.Run();
  job.RunAfter(absl::Hours(1));
  REQUIRE(job.status().redeploy->phase == DeployPhase::kDeployFailed);
  job.Remove("w-0");
  CHECK(job.Run() == "+w-0 Pending");
  CHECK(job.container("w-0")["image"].Text() == "v1");
  job.Edit(spec("{image: v1}"));
  CHECK(job.Run() == "[Running]");
}

TEST_CASE("an edit in the middle of a redeploy") {
  Service job;
  job.Deploy("v2");
  SECTION("back to the running version calls it off") { CHECK(job.Deploy("v1") == "[Running]"); }
  SECTION("forceRollback leaves the old pods, and holds the next edit") {
    CHECK(job.Deploy("v2", "forceRollback: true") == "[DeployFailed]");
    CHECK(job.Deploy("v3", "forceRollback: true").empty());
    CHECK(job.Deploy("v3") == "[Savepointing]");
  }
  SECTION("a newer version starts from the same savepoint") {
    job.Save("/savepoint");
    CHECK(job.Deploy("v3") == "Restarting -w-0 Pending +w-0");
    CHECK(job.Runs() == "v3 /savepoint");
  }
}

TEST_CASE("scaling that comes with an edit waits for the savepoint, and is rolled back with it") {
  const auto spec = [](int replicas, const char* nonce) {
    return absl::Substitute("redeploy: {restartNonce: $1}, tasks: [{name: w, replicas: $0}]", replicas,
                            nonce);
  };
  TestJob job(spec(1, "a"));
  job.Launch();
  job.Edit(spec(2, "a"));
  CHECK(job.Run() == "+w-1 Pending");
  job.Launch();
  job.Edit(spec(1, "b"));
  CHECK(job.Run() == "[Savepointing]");
  job.pod("w-1").report.condition = job.now;
  CHECK(job.Run() == "Restarting [Submitting] -w-0 -w-1 Pending +w-0");
  job.Exit("w-0", 1);
  CHECK(job.Run() == kRollBack + " +w-1");
}

TEST_CASE("nothing is asked of a Job with nothing to save") {
  SECTION("no pod has started, and savepointPath still holds") {
    TestJob job(Version("typo", "savepointPath: /first"));
    job.Run();
    job.Edit(Version("v1", "savepointPath: /first"));
    CHECK(job.Run() == "Restarting -w-0 Pending +w-0");
    CHECK_THAT(job.container("w-0").Dump(), Contains("/first") && Contains("v1"));
  }
  SECTION("savepoints are disabled, and a report from before does not come back") {
    Service job("savepointDisabled: true");
    job.AnnotateGroup(kCheckpointPathKey, "/old");
    job.Save("/old");
    CHECK(job.Deploy("v2") == kSubmit);
    job.Launch();
    CHECK(job.Runs() == "v2");
    CHECK(job.status().checkpoint == Checkpoint());
  }
}

TEST_CASE("the pods' nodes are reserved on the PodGroup before any is deleted") {
  Service job("savepointDisabled: true");
  const Resources size{{ResourceName::Cpu(), 1500}};
  job.pod("w-0").node = Symbol("n1");
  job.pod("w-0").shape = Shape::Intern({.requests = size});
  job.Edit(Version("v2", "savepointDisabled: true"));
  job.observed.dry_run = {.generation = job.observed.job.meta.generation};
  const Changes first = Decide(job.observed, job.now);
  CHECK(first.status.redeploy.value().phase == DeployPhase::kSubmitting);
  CHECK(first.delete_pods.empty());
  CHECK(job.Run() == kSubmit);
  CHECK(codec::DecodeSlotsToKeep(job.group()) == SlotsToKeep{{"j-w-0", {Symbol("n1"), size}}});
}

TEST_CASE("deleteMode Savepoint keeps a Job until it has saved, or its time is up") {
  Service job("deleteMode: Savepoint");
  REQUIRE(job.observed.job.meta.finalizers == Lines{"basalt.sh/savepoint"});
  job.observed.job.meta.deleting = true;
  CHECK(job.Run() == "[Savepointing]");
  CHECK(job.RunAfter(absl::Seconds(599)).empty());
  CHECK(job.observed.job.meta.finalizers.size() == 1);
  const bool answers = GENERATE(true, false);
  CHECK((answers ? job.Save("/last") : job.RunAfter(absl::Seconds(1))).empty());
  CHECK(job.observed.job.meta.finalizers.empty());
  CHECK(Decide(job.observed, job.now).persistent_events.at(0).reason ==
        (answers ? "SavepointTaken" : "SavepointFailed"));
}

TEST_CASE("without spec.redeploy an edited template replaces nothing, and says so") {
  TestJob job("tasks: [{name: w, replicas: 1}]");
  job.Launch();
  job.Edit(
      "tasks: [{name: w, replicas: 1, template: {spec: {restartPolicy: Never, containers: [{image: v2}]}}}]");
  CHECK(job.Run().empty());
  CHECK(Decide(job.observed, job.now).persistent_events.at(0).reason == "TemplateChanged");
  job.Edit(Version("v2"));
  CHECK(job.Run() == "[Savepointing]");
  CHECK(job.status().redeploy.value().phase == DeployPhase::kSavepointing);
}

}  // namespace basalt::jobs::test
