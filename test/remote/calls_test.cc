// The calls to remote plugins, against real servers. test/scenario has what becomes of the answers.
#include <catch2/catch.hpp>
#include <csignal>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "scheduler/base/json.h"
#include "scheduler/remote/caller.h"
#include "scheduler/remote/worker_pool.h"
#include "scheduler/server/http_server.h"
#include "test/harness/await.h"
#include "test/harness/example_plugin.h"
#include "test/sandbox/control_plane/credentials.h"
#include "test/sandbox/control_plane/ports.h"

namespace basalt::remote {
namespace {

using Catch::Contains;
using harness::Must;

PodFacts PodNamed(const std::string& name, Labels labels = {}) {
  const Resources requests{{ResourceName::Cpu(), 500}, {ResourceName("nvidia.com/gpu"), 2}};
  return {{.uid = "uid-" + name,
           .ns = Symbol("ml"),
           .name = name,
           .labels = std::move(labels),
           .shape = Shape::Intern({.requests = requests})}};
}

JobFacts JobNamed(const char* name, Labels labels = {}) {
  return {.key = {Symbol("ml"), Symbol(name)}, .spec = {.labels = std::move(labels)}};
}

Question AboutNodes() {
  return {.pod = PodNamed("p"),
          .nodes = {{{.name = Symbol("theirs"), .labels = {{"example.com/tenant", "other"}}}},
                    {{.name = Symbol("dear"), .labels = {{"example.com/price", "2"}}}}}};
}

struct Calls {
  Answer Ask(Question question) const {
    question.endpoint = std::make_shared<Endpoint>(endpoint);
    return Caller(endpoint).Ask(question, {});
  }

  Endpoint endpoint{.timeout = absl::Minutes(1)};
  const std::unique_ptr<sandbox::Workspace> workspace = Must(sandbox::Workspace::Create());
};

// An extender that answers each path with a fixed reply, and never one that has none.
struct ExtenderCalls : Calls {
  ExtenderCalls() {
    const std::string address = absl::StrCat("127.0.0.1:", Must(sandbox::FreeLoopbackPorts(1)).front());
    server = Must(HttpServer::Start(
        {.address = address}, [this](const HttpServer::Request& request, HttpServer::Respond respond) {
          const std::lock_guard lock(mutex);
          bodies[request.path] = Json::Parse(request.body);
          const bool refused = bodies[request.path].view()["node"]["Name"].Text() == "theirs";
          if (refused) {
            respond({.body = R"({"status": "no licence", "code": 3})"});
          } else if (replies.contains(request.path)) {
            respond(replies[request.path]);
          } else {
            unanswered.push_back(std::move(respond));
          }
        }));
    endpoint.protocol = Endpoint::Protocol::kExtender;
    endpoint.address = absl::StrCat("http://", address, "/v1/");
    endpoint.verbs = {"predicate", "prioritize", "enqueue", "preempt", "reclaim"};
  }

  std::mutex mutex;
  std::map<std::string, HttpServer::Response> replies = {{"/v1/predicate", {.body = "{}"}}};
  std::map<std::string, Json> bodies;
  std::vector<HttpServer::Respond> unanswered;
  std::unique_ptr<HttpServer> server;
};

}  // namespace

TEST_CASE_METHOD(Calls, "the example plugin answers each kind of question") {
  const harness::ExamplePlugin plugin(*workspace);
  endpoint.address = plugin.address();

  Question many = AboutNodes();
  for (int i = 0; i < 1500; ++i) many.nodes.push_back({{.name = Symbol(absl::StrCat("n", i))}});
  const Answer nodes = Ask(many);
  CHECK(nodes.error.empty());
  CHECK(nodes.opinions.size() == 1502);
  CHECK(nodes.Of("theirs").refusal == "kept for another tenant");
  CHECK(nodes.Of("dear") == Opinion{.number = -2000});

  const std::vector<JobFacts> jobs = {JobNamed("a", {{"example.com/ticket", "7"}}),
                                      JobNamed("b", {{"example.com/approved", "no"}})};
  CHECK(Ask({.topic = Topic::kJobOrder, .jobs = jobs}).Of("ml/a").number == 7);
  CHECK(Ask({.topic = Topic::kAdmission, .jobs = jobs}).opinions == Opinions{{"ml/b", {"not approved"}}});

  const std::vector<PodFacts> victims = {PodNamed("a", {{"example.com/pinned", "yes"}}),
                                         PodNamed("b", {{"example.com/price", "3"}})};
  CHECK(Ask({.topic = Topic::kPreempt, .victims = victims}).opinions ==
        Opinions{{"uid-a", {"pinned"}}, {"uid-b", {.number = 3}}});
}

TEST_CASE_METHOD(Calls, "a gRPC plugin is called over mutual TLS, and only under the named authority") {
  const auto credentials = sandbox::Credentials::Generate();
  const auto write = [this](const char* name, const std::string& pem) {
    return Must(workspace->Write(name, pem)).string();
  };
  endpoint.ca_file = write("ca", credentials.authority);
  endpoint.certificate_file = write("client.crt", credentials.admin.certificate);
  endpoint.key_file = write("client.key", credentials.admin.key);
  const harness::ExamplePlugin plugin(
      *workspace, {"--tls", write("server.key", credentials.server.key),
                   write("server.crt", credentials.server.certificate), endpoint.ca_file});
  endpoint.address = plugin.address();
  CHECK(Ask(AboutNodes()).opinions.size() == 2);

  write("ca", sandbox::Credentials::Generate().authority);
  CHECK_THAT(Ask(AboutNodes()).error, Contains("RateNodes: UNAVAILABLE"));
  write("ca", "");
  CHECK_THAT(Ask(AboutNodes()).error, Contains("is empty"));
}

TEST_CASE_METHOD(Calls,
                 "a plugin that hangs fails every question that waits for it, and holds up no shutdown") {
  const harness::ExamplePlugin plugin(*workspace);
  plugin.Signal(SIGSTOP);
  std::atomic<int> failures = 0;
  WorkerPool pool([&failures](const Question& /*question*/, const Answer& answer) {
    failures += answer.unreachable ? 1 : 0;
  });

  // One after the other, they would take over half an hour.
  Question question = AboutNodes();
  question.endpoint =
      std::make_shared<Endpoint>(Endpoint{.address = plugin.address(), .timeout = absl::Milliseconds(500)});
  pool.Send(std::vector(20'000, question));
  harness::Await("every question has failed", [&failures] { return failures == 20'000; });

  question.endpoint =
      std::make_shared<Endpoint>(Endpoint{.address = plugin.address(), .timeout = absl::Hours(1)});
  pool.Send({question});
  CHECK(failures == 20'000);
}

TEST_CASE_METHOD(ExtenderCalls, "an extender filters node by node, and scores those that pass") {
  replies["/v1/prioritize"] = {.body = R"({"nodeScore": {"dear": 2.5}})"};
  CHECK(Ask(AboutNodes()).opinions == Opinions{{"theirs", {"no licence"}}, {"dear", {.number = 2.5}}});

  const JsonView sent = bodies["/v1/prioritize"].view();
  CHECK(sent["task"]["Resreq"].Dump() ==
        R"({"Memory":0.0,"MilliCPU":500.0,"ScalarResources":{"nvidia.com/gpu":2000.0}})");
  CHECK(sent["task"]["Pod"]["metadata"]["namespace"].Text() == "ml");
  REQUIRE(sent["nodes"].Items().size() == 1);
  CHECK(sent["nodes"].Items()[0]["Node"]["metadata"]["labels"]["example.com/price"].Text() == "2");
}

TEST_CASE_METHOD(ExtenderCalls, "an extender's votes") {
  const Question victims{
      .topic = Topic::kReclaim, .pod = PodNamed("p"), .victims = {PodNamed("a"), PodNamed("b")}};
  const Question admission{.topic = Topic::kAdmission, .jobs = {JobNamed("a")}};
  const int vote = GENERATE(-1, 0, 1);
  replies["/v1/reclaim"] = replies["/v1/enqueue"] = {
      .body = absl::StrCat(R"({"victims": [{"UID": "uid-b"}], "status": )", vote, "}")};
  CHECK(Ask(victims).opinions == (vote == 0 ? Opinions() : Opinions{{"uid-a", {"not among its victims"}}}));
  CHECK(Ask(admission).opinions ==
        (vote == 0 ? Opinions() : Opinions{{"ml/a", {vote < 0 ? "not enqueueable" : ""}}}));
}

TEST_CASE_METHOD(ExtenderCalls, "an extender's failures say what went wrong") {
  const auto [reply, words] = GENERATE(table<HttpServer::Response, std::string>({
      {{.code = 500}, "prioritize: HTTP status 500"},
      {{.body = "<html>"}, "not a JSON object"},
      {{.body = R"({"errorMessage": "no data"})"}, "\"no data\""},
      {{.body = R"({"nodeScore": {"dear": "high"}})"}, "nodeScore[\"dear\"] is not a number"},
      {{.body = R"({"nodeScore": {"dear": "inf"}})"}, "is not finite"},
      {{.body = std::string(11 << 20, ' ')}, "more than 10485760 bytes"},
  }));
  replies["/v1/prioritize"] = reply;
  const Answer answer = Ask(AboutNodes());
  CHECK_THAT(answer.error, Contains(words));
  CHECK(answer.opinions.empty());
}

TEST_CASE_METHOD(ExtenderCalls, "an extender that is silent fails by its timeout") {
  endpoint.timeout = absl::Milliseconds(200);
  CHECK(Ask(AboutNodes()).unreachable);
}

TEST_CASE_METHOD(ExtenderCalls, "an extender's reply about victims that has no vote is no permission") {
  replies["/v1/preempt"] = {.body = R"({"error": "its database is down"})"};
  const Answer answer =
      Ask({.topic = Topic::kPreempt, .pod = PodNamed("urgent", {}), .victims = {PodNamed("a", {})}});
  CHECK_THAT(answer.error, Catch::Contains("status"));
}

}  // namespace basalt::remote
