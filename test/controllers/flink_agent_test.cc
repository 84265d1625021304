#include "scheduler/controllers/job/flink_agent.h"

#include <catch2/catch.hpp>

#include "test/kube/scripted_server.h"

namespace basalt {
namespace {

using Catch::Contains;
using Catch::StartsWith;
using kube::ScriptedServer;

const std::string kJobId(32, 'a');
const std::string kTrigger(32, 'b');

// What the agent learns from its first look at a JobManager whose job is to be stopped.
jobs::FlinkReport LookAt(const ScriptedServer& manager,
                         FlinkAgent::Deadline until = FlinkAgent::Deadline::max()) {
  Loop loop;
  bool has_looked = false;
  FlinkAgent agent(
      loop, [until] { return until; }, [&has_looked](const FlinkAgent::JobRef&) { has_looked = true; });
  const auto job = std::make_shared<TrackedJob>();
  job->exists = true;
  agent.Follow(job, jobs::FlinkQuery{.pod_uid = "u",
                                     .ip = "127.0.0.1",
                                     .port = std::stoi(manager.url().substr(manager.url().rfind(':') + 1)),
                                     .job = kJobId,
                                     .trigger = kTrigger,
                                     .start = jobs::FlinkQuery::Start::kSaveAndStop});
  while (!has_looked) loop.RunBatch(absl::Seconds(1));
  return job->observed.flink;
}

}  // namespace

TEST_CASE("a savepoint that Flink does not know is started, and a refusal is its result") {
  const auto missing = ScriptedServer::Whole(404, "{}");
  const ScriptedServer manager(
      {ScriptedServer::Whole(200, R"({"jobs": [{"state": "RUNNING", "jid": ")" + kJobId + "\"}]}"), missing,
       missing, missing, missing, ScriptedServer::Whole(400, R"({"errors": ["no directory"]})")});
  CHECK(LookAt(manager).savepoint.failure == "HTTP 400: no directory");
  CHECK_THAT(manager.requests().at(4), StartsWith("GET /jobs/" + kJobId + "/savepoints/" + kTrigger));
  CHECK_THAT(manager.requests().at(5),
             StartsWith("POST /jobs/" + kJobId + "/stop") && !Contains("Authorization"));
}

TEST_CASE("a job that turns out to have high availability is not stopped") {
  const std::string type = GENERATE("kubernetes", "NONE");
  const auto missing = ScriptedServer::Whole(404, "{}");
  const ScriptedServer manager(
      {ScriptedServer::Whole(200, R"({"jobs": [{"state": "RUNNING", "jid": ")" + kJobId + "\"}]}"),
       ScriptedServer::Whole(200, R"([{"key": "high-availability.type", "value": ")" + type + "\"}]"),
       missing, missing, missing, ScriptedServer::Whole(202, "{}")});
  CHECK(LookAt(manager).high_availability == (type != "NONE"));
  CHECK_THAT(manager.requests().at(1), StartsWith("GET /jobmanager/config "));
  CHECK(manager.requests().back().starts_with("POST") == (type == "NONE"));
}

TEST_CASE("a process that has lost the Lease stops no Flink job") {
  const auto missing = ScriptedServer::Whole(404, "{}");
  const ScriptedServer manager(
      {ScriptedServer::Whole(200, R"({"jobs": [{"state": "RUNNING", "jid": ")" + kJobId + "\"}]}"), missing,
       missing, missing, missing, ScriptedServer::Whole(202, "{}")});
  CHECK(LookAt(manager, FlinkAgent::Deadline::min()).savepoint.failure.empty());
  REQUIRE(manager.requests().size() >= 5);
  for (const std::string& request : manager.requests()) CHECK_THAT(request, !StartsWith("POST"));
}

TEST_CASE("the result is read from a JobManager that answers nothing else, and not from elsewhere") {
  const ScriptedServer elsewhere({ScriptedServer::Whole(200, "{}")});
  const bool redirects = GENERATE(true, false);
  const ScriptedServer manager(
      {redirects ? ScriptedServer::Whole(307, "", "Location: " + elsewhere.url() + "\r\n")
                 : ScriptedServer::Whole(500, std::string((1 << 20) + 1, ' ')),
       ScriptedServer::Whole(200, R"({"status": {"id": "COMPLETED"}, "operation": {"location": "/sp"}})")});
  const jobs::FlinkReport report = LookAt(manager);
  CHECK_THAT(report.error, Contains(redirects ? "HTTP 307" : "more than 1048576 bytes"));
  CHECK(report.checkpoint.path == "/sp");
  CHECK(elsewhere.requests().empty());
}

}  // namespace basalt
