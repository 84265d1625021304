// The command line with only a kubeconfig.

#include <catch2/catch.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "scheduler/base/file.h"
#include "test/cli/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::cli_test {
namespace {

constexpr const char* kOwnJobs = R"({apiGroups: ["", batch.volcano.sh, scheduling.volcano.sh],
    resources: [pods, pods/log, events, jobs, podgroups], verbs: [get, list, create]})";

}  // namespace

TEST_CASE_METHOD(Fixture,
                 "with one namespace's rights and no port, a tenant explains, lists and reads logs") {
  harness.SetConf(Must(ReadSmallFile(sandbox::SourcePath("conf/gpu-cluster.conf"))));
  Must(harness.sandbox().AddNode({.name = "gpu", .gpus = 4}));
  StartBehindApiServer();
  Submit({"talks", 2, "nvidia.com/gpu: 1", "priorityClassName: high,", "",
          R"(sandbox.basalt.sh/log: "one\ntwo\n")"});
  for (const char* name : {"secret-a", "secret-b"})
    Submit({name, 1, "nvidia.com/gpu: 1", "priorityClassName: low,", "", "volcano.sh/cooldown-time: 1h",
            "other"});
  Submit({"mine", 1, "nvidia.com/gpu: 2", "priorityClassName: high,"}, "cooldown");
  CHECK_THAT(Ok({"explain", "mine"}), Contains("other/secret-a"));

  kubeconfig = Tenant("default", "researcher", kOwnJobs);
  const Result explained = Basalt({"explain", "mine"});
  CHECK_THAT(Squeezed(explained.out),
             Contains("(hidden) 2 in cooldown") && !Contains("secret") && !Contains("other/"));
  CHECK(explained.err.empty());
  CHECK_THAT(
      Squeezed(Ok({"job", "list"})),
      Catch::Matches(
          R"(.* GPUS LINE START mine Pending default 1 1 0 0 0 0 \w+ 2 1/1 20\S+Z talks Running .* 2 - -)"));
  CHECK(Ok({"job", "logs", "talks"}) ==
        "[talks-w-0] one\n[talks-w-0] two\n[talks-w-1] one\n[talks-w-1] two\n");
  CHECK(Ok({"job", "logs", "pod/talks-w-1", "--tail=1"}) == "[talks-w-1] two\n");
  CHECK_THAT(Basalt({"job", "logs", "mine"}).err, Contains("no pod that has started"));

  const Result trial = Basalt(
      {"what-if", "-o", "json", "-f",
       Write("next.yaml", Manifest{"next", 1, "nvidia.com/gpu: 1", "priorityClassName: high,"}.Yaml())});
  CHECK_THAT(trial.out, Contains("forecasts") && !Contains("secret") && !Contains("lostHours") &&
                            !Contains("longestLost"));
  CHECK_THAT(Basalt({"node", "list"}).err, Contains("researcher may not list nodes"));
  CHECK_THAT(Basalt({"what-if", "-f", Write("queue.yaml", QueueYaml("default", "weight: 2"))}).err,
             Contains("may not update queues"));
  for (const char* body : {"{}", R"({"namespace": "other"})"}) {
    CHECK_THAT(Execute({plane.kubectl_path(), "create", "--raw=/apis/api.basalt.sh/v1/overviews", "-f",
                        Write("body.json", body)})
                   .err,
               Contains("researcher may not list podgroups"));
  }
}

TEST_CASE_METHOD(Fixture, "only the API server may say who calls") {
  StartBehindApiServer();
  const auto call = [this](const sandbox::Identity& identity) {
    const auto client =
        Must(kube::Client::Connect({.server = absl::StrCat("https://127.0.0.1:", harness.api_service_port()),
                                    .skip_tls_verify = true,
                                    .client_certificate_pem = identity.certificate,
                                    .client_key_pem = identity.key}));
    return client
        ->Call({.method = "POST",
                .target = "/apis/api.basalt.sh/v1/overviews",
                .content_type = "application/json",
                .body = "{}"})
        .status();
  };
  CHECK(absl::IsUnavailable(call({})));
  CHECK(absl::IsUnavailable(call(plane.credentials().admin)));
  INFO("and a call that names nobody does not get the scheduler's own rights");
  CHECK(call(plane.credentials().proxy).message() == "the caller has no name");
}

TEST_CASE_METHOD(Fixture,
                 "without an APIService, the default port is believed only if it is this cluster's") {
  harness.AddNodes(1, 2);
  harness::Harness another;
  another.AddNodes(3, 2);
  // The port is the default, so only what a test itself has put there may be asked.
  const auto start_on_default_port = [](harness::Harness& cluster) {
    auto process = Must(cluster.sandbox().control_plane().workspace().Start(
        {harness::BuiltProgram("basalt"), "run", "--listen-address=", "--leader-elect=false",
         "--kubeconfig=" + cluster.sandbox().control_plane().kubeconfig().string()}));
    Await("it schedules",
          [&] { return !process->Running() || absl::StrContains(process->Output(), "in step with"); });
    return process;
  };
  address = "";
  auto process = start_on_default_port(another);
  if (!process->Running()) {
    WARN("the default port is taken on this machine");
    return;
  }
  Apply(QueueYaml("default", "weight: 1"));
  Await("the other scheduler answers",
        [&] { return Basalt({"node", "list", "--address=127.0.0.1:9090"}).code == 0; });
  const Result wrong = Basalt({"node", "list"});
  CHECK(wrong.code == 1);
  CHECK_THAT(wrong.err, Contains("no APIService v1.api.basalt.sh") && Contains("--address"));

  process.reset();
  process = start_on_default_port(harness);
  Await("this cluster's scheduler answers", [&] { return Basalt({"node", "list"}).code == 0; });
  CHECK_THAT(Ok({"node", "list"}), Contains("node-0") && !Contains("node-2"));
}

TEST_CASE_METHOD(Fixture,
                 "job logs follows pods that start later, prints each line once, and ends with the job") {
  harness.AddNodes(1, 1);
  StartBehindApiServer();
  Submit({"train", 2, "cpu: 1", "minAvailable: 1,", "", R"(sandbox.basalt.sh/log: "start\n")"});
  const auto follower = InBackground({"job", "logs", "train", "-f"});
  const auto await_line = [&](const std::string& line) {
    Await(line, [&] { return absl::StrContains(follower->Output(), line); });
  };
  const std::string first = journal.Await(Step::kRunning, "train").pod;
  const std::string second = first == "train-w-0" ? "train-w-1" : "train-w-0";
  await_line("[" + first + "] start\n");
  harness.Annotate(first, "sandbox.basalt.sh/log", "start\n10%\r\x1b[32m100%\x1b[0m\t\x1b]0;title\a\n");
  await_line("100%");
  harness.Annotate(first, "sandbox.basalt.sh/run-for", "1ms");
  await_line("[" + second + "] start\n");
  harness.Annotate(second, "sandbox.basalt.sh/run-for", "1ms");
  CHECK(follower->Wait(absl::Minutes(2)) == 0);
  CHECK(follower->Output() ==
        absl::Substitute("[$0] start\n[$0] 100%\t\\x1b]0;title\\x07\n[$1] start\n", first, second));
}

}  // namespace basalt::cli_test
