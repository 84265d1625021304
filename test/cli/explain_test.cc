#include "absl/strings/str_cat.h"
#include "scheduler/base/file.h"
#include "scheduler/base/text.h"
#include "test/cli/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::cli_test {

TEST_CASE_METHOD(Fixture,
                 "explain and kubectl describe name a cap, a GPU shortage, a selector and a cooldown") {
  Must(harness.sandbox().AddNode({.name = "cpu", .cpu = "16"}));
  Must(harness.sandbox().AddNode({.name = "gpu-0", .gpus = 4}));
  Must(harness.sandbox().AddNode({.name = "gpu-1", .gpus = 4}));
  Must(harness.sandbox().AddNode({.name = "fast", .cpu = "2", .labels = {{"pool", "fast"}}}));
  Apply(QueueYaml("small", "capability: {cpu: 4}"));
  Start();
  const std::string on_cpu = "nodeSelector: {kubernetes.io/hostname: cpu},";
  const std::string on_fast = "nodeSelector: {pool: fast},";
  Submit({"filler", 3, "cpu: 1", "queue: small,", on_cpu});
  Submit({"hog", 2, "nvidia.com/gpu: 3"});
  Submit({"cooling", 2, "cpu: 1", "priorityClassName: low,", on_fast, "volcano.sh/cooldown-time: 1h"});
  const absl::Time cooled =
      absl::Hours(1) +
      std::min(harness::StartedAt(harness.Do(kube::Get(kube::kPods, {"default", "cooling-w-0"}))),
               harness::StartedAt(harness.Do(kube::Get(kube::kPods, {"default", "cooling-w-1"}))));

  struct Case {
    Manifest job;
    std::string cause;
    Words on_status;
    Words explained;
  };
  const std::vector<Case> cases = {
      {{"capped", 3, "cpu: 1", "queue: small,"},
       "NOT_ADMITTED",
       {"does not admit the job yet", "The job needs 3 cpu; the capability of queue"},
       {"capability of queue small cpu 4 3 3 2", R"(Raise the capability of queue "small" by 2 cpu)",
        "1 of 1 waiting"}},
      {{"gpus", 1, "nvidia.com/gpu: 2"},
       "NO_ROOM",
       {"4 Insufficient nvidia.com/gpu", "The pod needs nvidia.com/gpu 2."},
       {"4 nodes ruled out: Insufficient nvidia.com/gpu",
        "needs 2; the most free on a node is 1, and the largest node has 4",
        "default/hog 2 of the same priority", "Add 1 node like gpu"}},
      {{"picky", 1, "cpu: 1", "", "nodeSelector: {disk: ssd},"},
       "NO_ROOM",
       {"4 node(s) didn't match Pod's node affinity/selector", "The pod needs a node with disk=ssd."},
       {"4 nodes ruled out: node(s) didn't match", "Add 1 node with disk=ssd and at least cpu 1."}},
      {{"urgent", 2, "cpu: 1", "priorityClassName: high,", on_fast},
       "NO_ROOM",
       {"2 pods are in cooldown; the next try is at " + basalt::FormatTime(cooled)},
       {absl::StrCat("default/cooling 2 in cooldown ", basalt::FormatTime(cooled), ", in 5"),
        "urgent-w-0, urgent-w-1", "when pods in its way are no longer in cooldown", "1 of 3 waiting"}},
  };
  for (const Case& each : cases) Submit(each.job, each.on_status.back());
  for (const auto& [job, cause, on_status, explained] : cases) {
    const std::string text = Squeezed(Ok({"explain", job.name}));
    for (const std::string& words : explained) CHECK_THAT(text, Contains(words));
    const Json answer = Basalt({"explain", "job/" + job.name, "-o", "json"}).json();
    CHECK(answer.view()["state"].Text() == "WAITING");
    CHECK(answer.view()["cause"].Text() == cause);
    for (const std::string& object :
         {"vcjob/" + job.name, "podgroup/" + answer.view()["job"]["podGroup"].Text()}) {
      const std::string described = Squeezed(Must(plane.Kubectl({"describe", object})));
      const std::string status = described.substr(0, described.find(" Events:"));
      for (const std::string& words : on_status) CHECK_THAT(status, Contains(words));
    }
  }
  CHECK_THAT(Squeezed(Ok({"explain", "picky"})),
             Contains("3 of 3 waiting in its queue, behind default/urgent, default/gpus"));
  CHECK_THAT(Ok({"explain", "urgent-w-1"}), Contains("in cooldown"));
  CHECK_THAT(Ok({"explain", "hog"}), Contains("Placed"));
  CHECK_THAT(Ok({"explain", "pod/filler-w-0"}), Contains("is on node cpu"));
  CHECK(journal.Count(Step::kDeleted) == 0);

  INFO("the status follows the capability, although the cause stays");
  harness.Do(kube::Patch(kube::kQueues, {"", "small"}, kube::PatchType::kMerge,
                         R"({"spec": {"capability": {"cpu": "5"}}})"));
  AwaitStatus({"default", "capped"}, " is 5.");

  INFO("without the gRPC port, the right to read the Job is enough");
  Stop();
  kubeconfig =
      Tenant("default", "reader", "{apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get]}");
  for (const Case& each : cases) {
    const Result result = Basalt({"explain", each.job.name});
    CHECK(result.code == 0);
    for (const std::string& words : each.on_status) CHECK_THAT(result.out, Contains(words));
    CHECK_THAT(result.err, Contains("only what its status says") && Contains("cannot reach the scheduler"));
  }
  CHECK_THAT(Squeezed(Ok({"explain", "urgent"})),
             Contains("the next try is at " + basalt::FormatTime(cooled)));
}

TEST_CASE_METHOD(Fixture,
                 "explain names the members that do not fit, and causes that the scheduler never sees") {
  harness.AddNodes(2, 3);
  Start();
  Submit({"wide", 3, "cpu: 2"}, "Insufficient cpu");
  CHECK_THAT(Squeezed(Ok({"explain", "wide"})),
             Contains("beside the 2 that would: wide-w-2 Asks for cpu 2") &&
                 Contains("Lower its minimum from 3 to 2."));

  Submit({"lost", 1, "cpu: 1", "queue: nowhere,"}, "QueueNotOpen");
  CHECK_THAT(Ok({"explain", "lost"}), Contains(R"("nowhere" is missing or not open)"));

  Apply(QueueYaml("assured", "guarantee: {resource: {cpu: 1}}"));
  harness.Do(harness::CreatePod({.name = "huge", .cpus = 64}));
  journal.AwaitPendingMessage("huge");
  CHECK_THAT(Squeezed(Ok({"explain", "huge"})), Contains("size of the cluster cpu 6"));
  harness.Do(harness::CreatePod({.name = "foreign", .scheduler = "another"}));
  CHECK_THAT(Ok({"explain", "foreign"}), Contains(R"(Its scheduler, "another")"));

  const Result missing = Basalt({"explain", "nobody"});
  CHECK(missing.code == 1);
  CHECK(missing.err == "error: there is no Job, pod or PodGroup \"nobody\" in namespace \"default\"\n");
  CHECK(Basalt({"explain", "job/"}).code == 1);
  CHECK_THAT(Basalt({"explain", "node/x"}).err, Contains("is not job, pod or podgroup"));
}

TEST_CASE_METHOD(Fixture, "explain lists the pods that an action's own arguments protect") {
  harness.SetConf(R"(
actions: enqueue, allocate, preempt
configurations: [{name: preempt, arguments: {allowWholeBundle: false}}]
tiers: [{plugins: [{name: priority}, {name: gang}, {name: predicates}]}])");
  harness.AddNodes(1, 2);
  Start();
  Submit({"train", 2, "cpu: 1", "priorityClassName: low,"});
  Submit({"urgent", 1, "cpu: 1", "priorityClassName: high,"}, "may not go whole");
  CHECK_THAT(Squeezed(Ok({"explain", "urgent"})),
             Contains("2 needed by a gang that may not go whole") && Contains("default/train"));
}

TEST_CASE_METHOD(Fixture, "explain judges a gang with a zone affinity by the zone that comes closest") {
  Must(harness.sandbox().AddNode({.name = "a", .cpu = "1", .labels = {{"zone", "a"}}}));
  for (const char* name : {"b0", "b1", "b2"})
    Must(harness.sandbox().AddNode({.name = name, .cpu = "1", .labels = {{"zone", "b"}}}));
  harness.Do(harness::CreatePod({.name = "full", .node = "b2"}));
  Start();
  Submit(
      {"zonal", 3, "cpu: 1", "", R"(affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
      {topologyKey: zone, labelSelector: {matchLabels: {volcano.sh/job-name: zonal}}}]}},)"},
      "pod affinity");
  CHECK_THAT(Ok({"explain", "zonal"}), Contains("Lower its minimum from 3 to 2."));
}

TEST_CASE_METHOD(Fixture, "a standby explains too") {
  harness.AddNodes(1, 2);
  Apply(
      R"({apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: volcano, namespace: volcano-system},
           spec: {holderIdentity: another, leaseDurationSeconds: 3600}})");
  harness.Submit(harness::Gang("train", "", 3));
  Apply(QueueYaml("default", "weight: 1"));
  Start({"--leader-elect-lease-duration=1h"});
  CHECK_THAT(Squeezed(Ok({"explain", "podgroup/train"})),
             Contains("beside the 2 that would: train-worker-2"));
  Stop();
  harness.Do(kube::Delete(kube::kLeases, {"volcano-system", "volcano"}));
}

TEST_CASE_METHOD(Fixture, "over TLS a tenant gets only what its rights allow") {
  harness.SetConf(Must(ReadSmallFile(sandbox::SourcePath("conf/checkpoint.conf"))));
  harness.AddNodes(1, 2);
  const std::filesystem::path folder = plane.workspace().folder();
  Start({"--grpc-tls-cert", folder / "server.crt", "--grpc-tls-key", folder / "server.key"});
  const std::string authority = "--tls-ca=" + Write("authority.pem", plane.credentials().authority);
  Submit(
      {"secret-plan", 1, "cpu: 1", "priorityClassName: low,", "", "volcano.sh/cooldown-time: 1h", "other"});
  Submit({"secret-spare", 1, "cpu: 1", "priorityClassName: low,", "", "basalt.sh/checkpoint-grace: 1m",
          "other"});
  Submit({"mine", 1, "cpu: 2", "priorityClassName: high,"}, "cooldown");
  const std::string small =
      Write("small.yaml", Manifest{"small", 2, "cpu: 1", "priorityClassName: high, minAvailable: 1,"}.Yaml());
  CHECK_THAT(Ok({"explain", "mine", authority}), Contains("other/secret-plan"));

  const std::string administrator = std::exchange(
      kubeconfig,
      Tenant("default", "tenant",
             R"({apiGroups: ["", batch.volcano.sh], resources: [pods, jobs], verbs: [get, list, create]})"));
  CHECK_THAT(Squeezed(Ok({"explain", "mine", authority})),
             Contains("(hidden) 1 in cooldown") && !Contains("secret"));
  const Result trial = Basalt({"what-if", "-f", small, authority, "-o", "json"});
  CHECK_THAT(trial.out, Contains("victims") && Contains("while another job saves") && !Contains("secret") &&
                            !Contains("other/"));

  const std::string theirs = Write("theirs.yaml", Manifest{.name = "theirs", .ns = "other"}.Yaml());
  const Result refused = Basalt({"what-if", "-f", theirs, authority});
  CHECK(refused.code == 1);
  CHECK_THAT(refused.err, Contains("default:tenant may not create jobs.batch.volcano.sh in namespace other"));

  // The API server is asked as the administrator here, so that the scheduler's own refusals show.
  const Json reply = harness.Do(kube::Post({"v1", "ServiceAccount", "serviceaccounts"}, {"default", "tenant"},
                                           "token", R"({"spec": {}})"));
  const std::string token = "--token-file=" + Write("token", reply.view()["status"]["token"].Text() + "\n");
  kubeconfig = administrator;
  CHECK_THAT(Basalt({"explain", "secret-plan", "-n", "other", authority, token}).err,
             Contains("tenant may not get podgroups"));
  CHECK_THAT(Basalt({"queue", "list", authority, token}).err, Contains("tenant may not list queues"));
  CHECK_THAT(Basalt({"what-if", "-f", small, authority, "--token-file", Write("wrong", "wrong")}).err,
             Contains("does not accept the token"));
}

}  // namespace basalt::cli_test
