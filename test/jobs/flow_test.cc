#include <catch2/catch.hpp>

#include "absl/strings/str_join.h"
#include "scheduler/controllers/flow/decide.h"
#include "scheduler/controllers/flow/patch.h"
#include "test/jobs/test_job.h"

namespace basalt::flow {
namespace {

using Catch::Contains;
using jobs::Phase;
using jobs::test::At;
using jobs::test::Lines;
using jobs::test::Yaml;

constexpr const char* kDiamond = R"(flows: [{name: d, dependsOn: {targets: [b, c]}}, {name: a},
  {name: b, dependsOn: {targets: [a]}}, {name: c, dependsOn: {targets: [a]}}])";

// The JobFlow `f` in a pretend cluster that has the templates a, b, c and d, each with a task w of two pods.
// The status passes through JSON after every decision, so each is made as by a process that has just started.
struct TestFlow {
  explicit TestFlow(const std::string& spec) {
    for (const char* name : {"a", "b", "c", "d"}) AddTemplate(name);
    observed.find_template = [this](const std::string& name) {
      return templates.contains(name) ? &templates.at(name) : nullptr;
    };
    Edit(spec);
  }

  void Edit(const std::string& spec) {
    observed.flow = DecodeJobFlow(Yaml("{metadata: {namespace: default, name: f, uid: fu, creationTimestamp: "
                                       "'2030-01-01T00:00:00Z'}, spec: {" +
                                       spec + "}}")
                                      .view());
  }

  void AddTemplate(const std::string& name, const std::string& more = "") {
    templates[name] =
        DecodeJobTemplate(jobs::test::JobObject(more + "tasks: [{name: w, replicas: 2}]").view());
  }

  // Decides until nothing changes. Gives the phases entered, the reasons of events in [brackets], and the
  // Jobs that were created (+) and deleted (-).
  std::string Run() {
    Lines story;
    for (bool busy = true; busy;) {
      last = Decide(observed, now);
      busy = last.status != observed.status || !last.create_jobs.empty() || !last.delete_jobs.empty();
      if (last.status.phase != observed.status.phase) story.emplace_back(jobs::Spell(last.status.phase));
      observed.status = DecodeFlowStatus(EncodeFlowStatus(last.status).view());
      REQUIRE(observed.status == last.status);
      for (const jobs::KubeEvent& event : last.events) story.push_back("[" + event.reason + "]");
      for (const NewJob& job : last.create_jobs) {
        story.push_back("+" + job.name);
        observed.jobs[job.name] = StepJob::Of(jobs::DecodeJob(job.manifest.view()), {});
      }
      for (const kube::ObjectId& job : last.delete_jobs) {
        story.push_back("-" + job.name);
        observed.jobs.erase(job.name);
      }
    }
    return absl::StrJoin(story, " ");
  }

  std::string Move(const std::string& step, Phase phase) {
    StepJob& job = observed.jobs.at("f-" + step);
    job.phase = phase;
    job.since = now += absl::Seconds(1);
    return Run();
  }

  Lines Listed(const char* list) const { return EncodeFlowStatus(observed.status).view()[list].Texts(); }

  Observed observed;
  std::map<std::string, JobTemplate> templates;
  absl::Time now = At("2030-01-01T00:01:00Z");
  Changes last;
};

TEST_CASE("a flow starts each step when all its targets have completed") {
  TestFlow flow(kDiamond);
  CHECK(flow.Run() == "Pending +f-a");
  CHECK(flow.Move("a", Phase::kRunning) == "Running");
  CHECK(flow.Move("a", Phase::kCompleted) == "+f-b +f-c");
  CHECK(flow.Move("b", Phase::kCompleted).empty());
  CHECK(flow.Listed("completedJobs") == Lines{"f-a", "f-b"});
  CHECK(flow.Listed("pendingJobs") == Lines{"f-c"});
  CHECK(flow.Move("c", Phase::kCompleted) == "+f-d");
  CHECK(flow.Move("d", Phase::kCompleted) == "Succeed [Succeed]");

  const StepStatus& first = flow.observed.status.jobs.at("f-a");
  REQUIRE(first.history.size() == 3);
  CHECK(first.history[1] == Period{Phase::kRunning, At("2030-01-01T00:01:01Z"), At("2030-01-01T00:01:02Z")});
  CHECK(first.end == At("2030-01-01T00:01:02Z"));

  flow.Edit("flows: [{name: a}, {name: e}], jobRetainPolicy: delete");
  flow.AddTemplate("e");
  CHECK(flow.Run() == "-f-a -f-b -f-c -f-d");
  CHECK(flow.Listed("completedJobs").size() == 4);
}

TEST_CASE("a flow that is first seen complete succeeds at once") {
  TestFlow flow("flows: [{name: a}]");
  flow.observed.jobs["f-a"].phase = Phase::kCompleted;
  CHECK(flow.Run() == "Succeed [Succeed]");
}

TEST_CASE("a step whose Job has gone is not run again") {
  TestFlow flow(kDiamond);
  flow.Run();
  CHECK(AwaitsOutcome(flow.observed, "f-a"));
  CHECK_FALSE(AwaitsOutcome(flow.observed, "f-stranger"));
  SECTION("after it completed") {
    flow.observed.jobs.at("f-a").deleted = true;
    CHECK(flow.Move("a", Phase::kCompleted) == "Running +f-b +f-c");
    CHECK_FALSE(AwaitsOutcome(flow.observed, "f-a"));
    flow.observed.jobs.erase("f-a");
    CHECK(flow.Run().empty());
  }
  SECTION("before it finished") {
    flow.observed.jobs.erase("f-a");
    CHECK(flow.Run() == "Failed [JobDeleted]");
    CHECK(flow.Listed("terminatedJobs") == Lines{"f-a"});
  }
}

TEST_CASE("a failed flow starts nothing, deletes nothing, and follows the Jobs that still run") {
  TestFlow flow(
      "jobRetainPolicy: delete, flows: [{name: a}, {name: b}, {name: c, dependsOn: {targets: [b]}}]");
  flow.Run();
  CHECK(flow.Move("a", GENERATE(Phase::kFailed, Phase::kTerminated)) == "Failed [JobFailed]");
  CHECK(flow.Move("b", Phase::kCompleted).empty());
  CHECK(flow.Listed("completedJobs") == Lines{"f-b"});
}

TEST_CASE("an aborted Job fails its flow until it is resumed") {
  TestFlow flow(kDiamond);
  flow.Run();
  CHECK(flow.Move("a", Phase::kAborted) == "Failed [JobAborted]");
  CHECK(flow.Move("a", Phase::kRestarting) == "Running");
  CHECK(flow.observed.status.reason.empty());
  for (int round = 0; round < 20; ++round) {
    flow.Move("a", Phase::kRunning);
    flow.Move("a", Phase::kRestarting);
  }
  CHECK(flow.observed.status.jobs.at("f-a").history.size() == 16);
  CHECK(flow.Move("a", Phase::kCompleted) == "+f-b +f-c");
}

TEST_CASE("a mistake in a flow is named, and an edit puts it right") {
  const auto [spec, message] = GENERATE(table<std::string, std::string>({
      {"", "spec.flows: there must be a step"},
      {"flows: [{name: a}, {name: a}]", R"(spec.flows[1].name: "a" occurs twice)"},
      {"flows: [{name: " + std::string(62, 'x') + "}]", "is over 63 characters"},
      {R"(flows: [{name: a, dependsOn: {targets: ["x\ny"]}}])", R"(targets: there is no step "x\ny")"},
      {"flows: [{name: a, dependsOn: {targets: [a]}}]", R"(cycle: "a" -> "a")"},
      {R"(flows: [{name: d}, {name: a, dependsOn: {targets: [d, b]}}, {name: b, dependsOn: {targets: [c]}},
                  {name: c, dependsOn: {targets: [d, b]}}])",
       R"(cycle: "b" -> "c" -> "b")"},
  }));
  TestFlow flow(spec);
  CHECK(flow.Run() == "Pending [InvalidSpec]");
  CHECK_THAT(flow.observed.status.message, Contains(message));
  flow.Edit(kDiamond);
  CHECK(flow.Run() == "+f-a");
  CHECK(flow.observed.status.reason.empty());
}

TEST_CASE("a template that is missing or invalid holds back only its own step") {
  TestFlow flow("flows: [{name: late}, {name: a}]");
  flow.now = flow.observed.flow.meta.created;
  CHECK(flow.Run() == "Pending +f-a");
  flow.now = flow.last.wake_at;
  CHECK(flow.Run() == "[TemplateNotFound]");
  flow.AddTemplate("late", "minAvailable: 3, ");
  CHECK(flow.Run() == "[InvalidJobTemplate]");
  CHECK(flow.observed.status.message == R"(step "late": spec.minAvailable: 3 is more than the 2 replicas)");
  flow.Edit("flows: [{name: late, patch: {jobSpec: {tasks: [{name: w, replicas: 3}]}}}, {name: a}]");
  CHECK(flow.Run() == "+f-late");
}

TEST_CASE("a Job that the API server refused is tried again when its pause is over") {
  TestFlow flow("flows: [{name: a}]");
  flow.observed.write_errors["f-a"] = {{"FailedCreate", "over quota", true}, flow.now + absl::Seconds(5)};
  CHECK(flow.Run() == "Pending [FailedCreate]");
  flow.now = flow.last.wake_at;
  CHECK(flow.Run() == "+f-a");
  CHECK(flow.observed.status.reason.empty());
}

TEST_CASE("a probe starts a step once a task of its target is far enough") {
  const auto [probe, when_running, when_succeeded] = GENERATE(table<std::string, std::string, std::string>({
      {"taskStatusList: [{taskName: w, phase: Running}]", "+f-b", ""},
      {"taskStatusList: [{taskName: w, phase: Completed}]", "", "+f-b"},
      {"taskStatusList: [{taskName: other, phase: Running}]", "", ""},
      {"taskStatusList: [{taskName: w, phase: Running}], tcpSocketList: [{port: 80}]", "", ""},
  }));
  TestFlow flow("flows: [{name: a}, {name: b, dependsOn: {targets: [a], probe: {" + probe + "}}}]");
  flow.Run();
  CHECK(flow.last.persistent_events.size() == (probe.find("tcp") == std::string::npos ? 0 : 1));
  jobs::PodCounts& pods = flow.observed.jobs.at("f-a").tasks["w"];
  pods = {.pending = 1, .running = 1};
  CHECK(flow.Move("a", Phase::kRunning) == "Running");
  pods = {.running = 1, .succeeded = 1};
  CHECK(flow.Run() == when_running);
  pods = {.succeeded = 2};
  CHECK(flow.Run() == when_succeeded);
  flow.Move("a", Phase::kCompleted);
  CHECK(flow.observed.jobs.contains("f-b"));
}

TEST_CASE("a step's Job has Volcano's labels, unless they would be too long") {
  TestFlow flow("flows: [{name: a}]");
  const auto job = [&] {
    return jobs::Metadata::Of(Decide(flow.observed, flow.now).create_jobs.at(0).manifest.view());
  };
  CHECK(job().labels == jobs::StringMap{{"volcano.sh/createdByJobFlow", "default.f"},
                                        {"volcano.sh/createdByJobTemplate", "default.a"}});
  CHECK(job().annotations == job().labels);
  flow.observed.flow.meta.id.ns = std::string(62, 'n');
  CHECK(job().labels.empty());
  CHECK(TemplateOf(job()) == "a");
}

TEST_CASE("a patch is merged into its template") {
  const auto in_pod = [](const std::string& pod) { return "tasks: [{template: {spec: {" + pod + "}}}]"; };
  const auto in_container = [&](const std::string& fields) {
    return in_pod("containers: [{name: c, " + fields + "}]");
  };
  const std::string cases[][3] = {
      {"queue: a, minAvailable: 2", "queue: b, minSuccess: 1", "queue: b, minAvailable: 2, minSuccess: 1"},
      {"queue: a, maxRetry: 9", "queue: default, maxRetry: 3", "queue: a, maxRetry: 9"},
      {"queue: a, maxRetry: 9", "queue: '', maxRetry: 0", "maxRetry: 0"},
      {"policies: [{event: A}]", "policies: [{event: B}]", "policies: [{event: B}]"},
      {"plugins: {env: [a], svc: []}", "plugins: {env: [b]}", "plugins: {env: [b], svc: []}"},
      {"tasks: [{name: a, replicas: 1}, {name: b, maxRetry: 1}]",
       "tasks: [{name: b, replicas: 2}, {name: c}]",
       "tasks: [{name: a, replicas: 1}, {name: b, maxRetry: 1, replicas: 2}, {name: c}]"},
      {"tasks: [{name: a}]", "tasks: [{replicas: 2}]", "tasks: [{name: a, replicas: 2}]"},
      {"tasks: [{replicas: 1}]", "tasks: [{name: default0}]", "tasks: [{name: default0, replicas: 1}]"},
      {in_pod("nodeSelector: {a: p}, affinity: {a: p}, volumes: [{name: v, emptyDir: {}}]"),
       in_pod("nodeSelector: {b: q}, affinity: {b: q}, volumes: [{name: v, secret: {}}]"),
       in_pod("nodeSelector: {a: p, b: q}, affinity: {b: q}, volumes: [{name: v, secret: {}}]")},
      {in_pod("tolerations: [{key: k}]"), in_pod("tolerations: [{key: k, value: a}, {key: k, value: b}]"),
       in_pod("tolerations: [{key: k, value: a}, {key: k, value: b}]")},
      {in_container(
           "image: i, args: [a], env: [{name: A, valueFrom: {}}, {name: B}], resources: {limits: {cpu: 1}}"),
       in_container("args: [b], env: [{name: A, value: a}], resources: {limits: {memory: 1}}"),
       in_container("image: i, args: [b], env: [{name: A, value: a}, {name: B}], resources: {limits: {cpu: "
                    "1, memory: 1}}")},
  };
  const auto parse = [](const std::string& members) { return Yaml("{" + members + "}"); };
  for (const auto& [spec, patch, patched] : cases)
    CHECK(PatchJobSpec(parse(spec).view(), parse(patch).view()).Dump() == parse(patched).Dump());
  CHECK(
      PatchJobSpec(parse("minAvailable: 1").view(), Json::Parse(R"({"minAvailable": null})").view()).Dump() ==
      R"({"minAvailable":1})");

  TestFlow flow("flows: [{name: a, patch: {jobSpec: {queue: default}}}]");
  CHECK(Decide(flow.observed, flow.now).create_jobs.at(0).warnings.empty());
  flow.AddTemplate("a", "queue: gpus, ");
  CHECK(Decide(flow.observed, flow.now).create_jobs.at(0).warnings.at(0).reason == "IgnoredPatch");
}

TEST_CASE("a Job can be read without what would delete it") {
  const auto lasting = [](const std::string& spec) {
    return WithoutSelfDeletion(jobs::test::JobObject("tasks: [{replicas: 1}], " + spec).view());
  };
  CHECK_FALSE(lasting("deletionPolicy: {onSuccess: DeleteWorkers}").has_value());
  CHECK_FALSE(jobs::DecodeJob(lasting("ttlSecondsAfterFinished: 0").value_or(Json()).view()).ttl);
  for (const char* policy : {"deletionPolicy: {onFailure: DeleteSelf}",
                             "deletionPolicy: {rules: [{when: Success, policy: DeleteSelf}]}"}) {
    const jobs::JobSpec job = jobs::DecodeJob(lasting(policy).value_or(Json()).view());
    REQUIRE(job.deletion_rules.size() == 1);
    CHECK(job.deletion_rules[0].deletion == jobs::Deletion::kCluster);
  }
}

}  // namespace
}  // namespace basalt::flow
