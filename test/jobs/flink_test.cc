#include <catch2/catch.hpp>

#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "scheduler/controllers/job/redeploy/machine.h"
#include "scheduler/controllers/job/render/owned_resources.h"
#include "test/jobs/test_job.h"

namespace basalt::jobs::test {
namespace {

using Catch::Contains;
using Start = FlinkQuery::Start;

const std::string kFlinkId(32, 'a');

std::string FlinkSpec(const std::string& image, const std::string& pod = "",
                      const std::string& options = "") {
  return absl::Substitute(R"(redeploy: {$2 driver: flink, allowNonRestoredState: true}, plugins: {svc: []},
      policies: [{event: TaskCompleted, action: CompleteJob}], tasks: [{name: tm, replicas: 1}, {name: jm, replicas: 1,
      template: {spec: {$1 restartPolicy: Never, containers: [{image: $0, args: [standalone-job, --job-classname, Count, own]}]}}}])",
                          image, pod, options);
}

// `more` follows the JobManager's last argument.
std::string Configured(const std::string& image, const std::string& more) {
  return absl::StrReplaceAll(FlinkSpec(image), {{"own]", "own" + more}});
}

// Its JobManager has answered that the job runs.
struct FlinkFixture {
  FlinkFixture() { Launch(); }

  std::string Launch() {
    job.Launch();
    job.pod("jm-0").ip = "10.0.0.1";
    flink = {.pod_uid = job.pod("jm-0").uid, .job = {kFlinkId, "RUNNING", true}};
    return job.Run();
  }

  std::string Answer(SavepointResult result) {
    flink.trigger = job.flink_query.value().trigger;
    if (!result.path.empty()) flink.checkpoint = {job.now, result.path};
    flink.savepoint = std::move(result);
    return job.Run();
  }

  std::string Arguments() const { return job.container("jm-0")["args"].Dump(); }

  TestJob job{FlinkSpec("v1")};
  FlinkReport& flink = job.observed.flink;
};

}  // namespace

TEST_CASE_METHOD(FlinkFixture, "a Flink job is stopped with a savepoint, and its exit is no success") {
  job.Edit(FlinkSpec("v2"));
  CHECK(job.Run() == "[Savepointing]");
  const FlinkQuery query = job.flink_query.value();
  CHECK(query.start == Start::kSaveAndStop);
  CHECK(query.job == kFlinkId);
  CHECK(IsFlinkId(query.trigger));
  job.RunAfter(absl::Seconds(5));
  CHECK(job.flink_query == query);

  job.observed.flink_busy = true;
  job.Exit("jm-0", 0);
  CHECK(job.Run().empty());
  job.flink_query = query;
  CHECK(Answer({.path = "/sp/$(x)"}) == "Restarting [Submitting] -jm-0 -tm-0 Pending +tm-0 +jm-0");
  CHECK(
      Arguments() ==
      R"j(["standalone-job","--fromSavepoint=/sp/$$(x)","--allowNonRestoredState","--job-classname","Count","own"])j");
  CHECK(Launch() == "[Running]");
}

TEST_CASE_METHOD(FlinkFixture,
                 "after a failed savepoint Flink is asked once more for its latest checkpoint") {
  job.Edit(FlinkSpec("v2"));
  job.Run();
  CHECK(Answer({.failure = "disk full"}) == "[Recovering]");
  flink.asked_at = job.now;
  SECTION("there is one") {
    flink.checkpoint = {job.now, "/chk-9"};
    job.Run();
    CHECK_THAT(Arguments(), Contains("--fromSavepoint=/chk-9"));
  }
  SECTION("there is none, and the old job later ends of itself") {
    CHECK(job.Run() == "[DeployFailed]");
    CHECK_THAT(job.status().redeploy->message, Contains("disk full"));
    job.Exit("jm-0", 0);
    CHECK(job.Run() == "Completing -tm-0 Completed");
  }
}

TEST_CASE_METHOD(FlinkFixture, "a Flink job that stops after its redeploy was given up is started again") {
  job.Edit(FlinkSpec("v2"));
  job.Run();
  flink.asked_at = job.now + absl::Hours(1);
  CHECK(job.RunAfter(absl::Hours(1)) == "[Recovering] [DeployFailed]");
  CHECK(job.flink_query.value().start == Start::kNothing);
  Answer({.path = "/late"});
  job.Exit("jm-0", 0);
  CHECK_THAT(job.Run(), Contains("[RollingBack]"));
  CHECK_THAT(job.container("jm-0").Dump(), Contains("v1") && Contains("--fromSavepoint=/late"));
}

TEST_CASE_METHOD(FlinkFixture,
                 "a Flink job whose savepoint's path was lost neither completes nor starts empty") {
  const std::string spec = FlinkSpec("v2", "", GENERATE("", "fallbackWithoutState: true,"));
  job.Edit(spec);
  const std::string ending = GENERATE("exits", "exits, and its checkpoint is deleted", "is gone");
  CAPTURE(spec, ending);
  if (ending.ends_with("deleted")) flink.checkpoint = {job.now, "/deleted/chk-7"};
  job.Run();
  ending == "is gone" ? job.Remove("jm-0") : job.Exit("jm-0", 0);
  job.now += absl::Seconds(1);
  CHECK(job.Run() == "[Recovering] [DeployFailed]");
  CHECK_THAT(job.PersistentEvents().at(0), Contains("SavepointLost"));

  const std::string time = "basalt.sh/last-checkpoint-time: '2030-01-01T00:00:01Z'";
  job.Edit(spec, "annotations: {" + time + "}");
  CHECK(job.Run().empty());
  SECTION("the path is reported") {
    job.Edit(spec, "annotations: {basalt.sh/last-checkpoint-path: /found, " + time + "}");
    job.Run();
    CHECK_THAT(Arguments(), Contains("--fromSavepoint=/found"));
  }
  SECTION("its owner gives the state up") {
    job.Edit(FlinkSpec("v2", "", "savepointDisabled: true,"));
    CHECK_THAT(job.Run(), Contains("+jm-0"));
    CHECK_THAT(Arguments(), !Contains("--fromSavepoint"));
  }
}

TEST_CASE_METHOD(FlinkFixture, "a restart does not start a Flink job empty while its savepoint is lost") {
  job.Edit(FlinkSpec("v2"));
  job.Run();
  job.Exit("jm-0", 0);
  job.Run();
  job.IssueCommand("RestartJob");
  CHECK(job.Run() == "Restarting -jm-0 -tm-0 Pending");
  CHECK_THAT(job.PersistentEvents().at(0), Contains("SavepointLost"));
}

TEST_CASE("Flink's high availability is refused where the template shows it") {
  const auto properties = [](const std::string& lines) {
    return "], env: [{name: FLINK_PROPERTIES, value: \"" + lines + "\"}]";
  };
  const auto [more, refused] = GENERATE_COPY(table<std::string, bool>({
      {properties("a: b\\nhigh-availability.type: kubernetes\\n"), true},
      {properties("high-availability : 'zookeeper'"), true},
      {", -Dhigh-availability.type=zookeeper]", true},
      {", -D, high-availability.type=kubernetes]", true},
      {properties("high-availability.type: NONE # for now"), false},
      {properties("# high-availability.type: kubernetes\\nhigh-availability.storageDir: /ha"), false},
      {", -Dhigh-availability.type=none" + properties("high-availability.type: kubernetes"), false},
  }));
  CAPTURE(more);
  const std::string fault = DecodeJob(JobObject(Configured("v1", more)).view()).fault;
  CHECK(fault.substr(0, 53) == (refused ? "spec.redeploy.driver: Flink's high availability is on" : ""));
}

TEST_CASE_METHOD(FlinkFixture, "Flink's high availability is refused where only the JobManager shows it") {
  SECTION("the running version has it") {
    flink.high_availability = true;
    job.Edit(FlinkSpec("v2"));
    CHECK(job.Run() == "[DeployFailed]");
    CHECK_THAT(job.status().redeploy->message, Contains("high availability is on"));
    CHECK(job.flink_query.value().start == Start::kNothing);
    job.Edit(Configured("v2", ", -Dhigh-availability.type=NONE]"));
    CHECK(job.Run() == "[Savepointing]");
  }
  SECTION("a new process asks first") {
    flink = {};
    job.Edit(FlinkSpec("v2"));
    CHECK(job.Run().empty());
    CHECK(job.flink_query.value().start == Start::kNothing);
  }
  SECTION("the new version has it") {
    job.Edit(FlinkSpec("v2"));
    job.Run();
    Answer({.path = "/sp"});
    job.Launch();
    flink = {.pod_uid = job.pod("jm-0").uid, .high_availability = true};
    CHECK_THAT(job.Run(), Contains("[RollingBack]"));
    CHECK_THAT(job.container("jm-0").Dump(), Contains("v1") && Contains("--fromSavepoint=/sp"));
  }
}

TEST_CASE_METHOD(FlinkFixture, "a second redeploy waits for the stop that the first asked for") {
  job.Edit(FlinkSpec("v2"));
  job.Run();
  const std::string first = job.flink_query.value().trigger;
  flink.asked_at = job.now + absl::Hours(1);
  job.RunAfter(absl::Hours(1));
  job.Edit(FlinkSpec("v3"));
  CHECK(job.Run() == "[Savepointing]");
  CHECK(job.flink_query.value().trigger == first);
  Answer({.path = "/slow"});
  CHECK_THAT(job.container("jm-0").Dump(), Contains("v3") && Contains("--fromSavepoint=/slow"));
}

TEST_CASE("another task's success is not taken for the JobManager's stop") {
  const JobSpec spec = DecodeJob(JobObject(FlinkSpec("v1")).view());
  JobStatus status;
  status.redeploy.emplace().stop_asked_at = At("2030-01-01T00:00:00Z");
  status.pods.succeeded = status.tasks["tm"].succeeded = 1;
  CHECK_FALSE(HasStoppedInVain(spec, status));
  status.tasks["jm"].succeeded = 1;
  CHECK(HasStoppedInVain(spec, status));
}

TEST_CASE_METHOD(FlinkFixture, "a version is deployed once a mistake outside its templates is corrected") {
  const auto with_replicas = [](const char* count) {
    return absl::StrReplaceAll(FlinkSpec("v2"), {{"jm, replicas: 1", absl::StrCat("jm, replicas: ", count)}});
  };
  job.Edit(with_replicas("2"));
  CHECK(job.Run() == "[DeployFailed]");
  job.Edit(with_replicas("1"));
  CHECK(job.Run() == "[Savepointing]");
}

TEST_CASE_METHOD(FlinkFixture, "a faulty edit of the version that is starting rolls it back") {
  job.Edit(FlinkSpec("v2"));
  job.Run();
  Answer({.path = "/sp"});
  job.Edit(FlinkSpec("v3", "hostNetwork: true,"));
  CHECK_THAT(job.Run(), Contains("[RollingBack]"));
  CHECK_THAT(job.container("jm-0").Dump(), Contains("v1") && Contains("--fromSavepoint=/sp"));
}

TEST_CASE("a JobManager that would restart in place draws a warning") {
  const auto warnings = [](const std::string& spec) { return DecodeJob(JobObject(spec).view()).warnings; };
  CHECK(warnings(FlinkSpec("v1")).empty());
  CHECK_THAT(warnings(absl::StrReplaceAll(FlinkSpec("v1"), {{"Never", "Always"}})).at(0),
             Contains("restartPolicy"));
}

TEST_CASE_METHOD(FlinkFixture, "a request to save becomes a savepoint, and the scheduler hears of it") {
  job.pod("jm-0").asked_at = job.now;
  job.Run();
  CHECK(job.flink_query.value().start == Start::kSave);
  CHECK(Answer({.path = "/sp"}).empty());
  const Symbol* time = job.group().annotations.Find(Symbol("basalt.sh/last-checkpoint-time"));
  CHECK((time == nullptr ? "" : time->str()) == "2030-01-01T00:00:00Z");
}

TEST_CASE_METHOD(FlinkFixture, "svc admits Basalt to the JobManager's port alone") {
  const OwnedResource policy = OwnedPluginObjects(job.observed.job).back();
  CHECK(policy.manifest.view()["spec"].Dump() == Yaml(R"({policyTypes: [Ingress],
      podSelector: {matchLabels: {volcano.sh/job-name: j, volcano.sh/job-namespace: default, volcano.sh/task-spec: jm}},
      ingress: [{from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: volcano-system}}}],
                 ports: [{port: 8081}]}]})")
                                                     .Dump());
}

TEST_CASE("the flink driver needs a JobManager with an address of its own") {
  const auto fault = [](const std::string& spec) { return DecodeJob(JobObject(spec).view()).fault; };
  CHECK_THAT(fault("redeploy: {driver: flink}, tasks: [{replicas: 1}]"),
             Contains("spec.redeploy.driver: no container has standalone-job"));
  CHECK_THAT(fault(FlinkSpec("v1", "hostNetwork: true,")), Contains("hostNetwork"));
}

TEST_CASE("Flink's answers are read with suspicion") {
  CHECK_FALSE(ReadFlinkJob(Yaml("{jobs: [{jid: ../../jars, state: RUNNING}]}").view()));
  CHECK(ReadFlinkJob(Yaml("{jobs: [{jid: " + kFlinkId + ", state: RUNNING, tasks: {total: 2, running: 1}}]}")
                         .view()) == FlinkJob{kFlinkId, "RUNNING", false});

  const auto latest = [](const std::string& path, bool retained) {
    const Json wire =
        Yaml("{latest: {completed: {latest_ack_timestamp: 1893455999500, external_path: '" + path + "'}}}");
    return ReadFlinkCheckpoint(wire.view(), retained, At("2030-01-01T00:00:00Z"));
  };
  CHECK(latest("s3://b/chk-1", true) == Checkpoint{At("2029-12-31T23:59:59Z"), "s3://b/chk-1"});
  CHECK(latest("s3://b/chk-1", false) == Checkpoint());
  CHECK(latest("<checkpoint-not-externally-addressable>", true) == Checkpoint());

  CHECK_FALSE(ReadSavepoint(Yaml("{status: {id: IN_PROGRESS}}").view()));
  CHECK(
      ReadSavepoint(
          Yaml(
              R"({status: {id: COMPLETED}, operation: {failure-cause: {stack-trace: "a\nCaused by: full\n at"}}})")
              .view()) == SavepointResult{.failure = "full"});
}

}  // namespace basalt::jobs::test
