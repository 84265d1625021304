// job, queue, conf, version, preflight, and the habits that they share with kubectl.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "scheduler/base/escape.h"
#include "scheduler/base/pretty.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/codec/manifests/documents.h"
#include "scheduler/controllers/definitions.h"
#include "test/cli/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::cli_test {

TEST_CASE_METHOD(Fixture, "a Job is run, listed, viewed, suspended, resumed and deleted") {
  harness.AddNodes(1, 4);
  Start();
  CHECK(Basalt({"job", "list"}).err == "No jobs found in namespace default.\n");
  CHECK(Ok({"job", "run", "train", "--image=none", "--dry-run"}) ==
        "job.batch.volcano.sh/train created (dry run)\n");
  CHECK(Ok({"job", "run", "train", "--image=none", "--replicas=2", "--requests=cpu=500m,memory=1Gi", "--",
            "sh", "-c", "[ -n a,b ]"}) == "job.batch.volcano.sh/train created\n");
  AwaitStatus({"default", "train"}, "Running");
  CHECK_THAT(journal.Pod("train-worker-0").Dump(), Contains(R"("command":["sh","-c","[ -n a,b ]"])"));
  Submit({.name = "far", .ns = "other"});

  CHECK_THAT(Squeezed(Ok({"job", "list"})),
             Contains("AGE GPUS LINE START train Running default 2 0 2 0 0 0 ") && !Contains("far"));
  CHECK_THAT(Squeezed(Ok({"job", "list", "-A", "--no-headers"})),
             Catch::StartsWith("default train") && Contains("other far"));
  CHECK(Ok({"-n", "other", "job", "-o=name", "list"}) == "job.batch.volcano.sh/far\n");
  CHECK(Ok({"job", "list", "-l", "team=none"}).empty());
  CHECK(Ok({"job", "list", "--queue", "none"}).empty());
  CHECK(Basalt({"job", "list", "-A", "-o", "json"}).json().view()["items"].Items().size() == 2);
  CHECK_THAT(Squeezed(Ok({"job", "view", "train"})), Contains("worker 2 2 0 2 0 0 cpu 500m, memory 1Gi") &&
                                                         Contains("train-worker-1 Running node-0"));
  const auto as_yaml = Must(manifests::ParseDocuments("output", Ok({"job", "view", "train", "-o", "yaml"})));
  CHECK(as_yaml.at(0).object["spec"].Dump() ==
        harness.Do(kube::Get(kube::kJobs, {"default", "train"})).view()["spec"].Dump());

  CHECK_THAT(Basalt({"job", "resume", "train"}).err, Contains("is Running, not suspended"));
  CHECK(Ok({"job", "suspend", "train"}) == "job.batch.volcano.sh/train suspended\n");
  journal.Await(Step::kGone, "train", 2);
  CHECK_THAT(Ok({"explain", "train"}), Contains("Suspended") && Contains("basalt job resume"));
  CHECK_THAT(Ok({"job", "view", "train"}), Contains("Abort"));
  CHECK(Ok({"job", "resume", "train"}) == "job.batch.volcano.sh/train resumed\n");
  AwaitStatus({"default", "train"}, "Running");

  CHECK_THAT(Basalt({"job", "run", "-f",
                     Write("typo.yaml", Manifest{"typo", 1, "cpu: 1", "minAvailible: 1,"}.Yaml())})
                 .err,
             Contains("minAvailible"));
  const Result deleted = Basalt({"job", "delete", "nobody", "train"});
  CHECK(deleted.code == 1);
  CHECK(deleted.out == "job.batch.volcano.sh/train deleted\n");
  CHECK_THAT(deleted.err, Contains(R"("nobody" not found)"));
  CHECK(Ok({"job", "list"}).empty());

  Stop();
  CHECK_THAT(Basalt({"job", "suspend", "far", "-n", "other", "--timeout=2s"}).err,
             Contains("is not suspended after 2s"));
}

TEST_CASE_METHOD(Fixture, "a manifest's numbers mean to `job run` what they mean to kubectl") {
  const auto manifest = [](const std::string& name) {
    return Manifest{name, 1, "cpu: 0.5, memory: 8589934592", "maxRetry: +1_0, ttlSecondsAfterFinished: 0x1F,",
                    "terminationGracePeriodSeconds: 09, activeDeadlineSeconds: 0b11, hostPID: yes, volumes: ["
                    "{name: a, secret: {defaultMode: 0400}}, {name: b, secret: {defaultMode: 0o644}}],"}
        .Yaml();
  };
  // The CRD takes no fraction without quotes from kubectl.
  Apply(absl::StrReplaceAll(manifest("theirs"), {{"0.5", "'0.5'"}}));
  Ok({"job", "run", "-f", Write("ours.yaml", manifest("ours"))});
  const auto spec = [this](const char* name) {
    return harness.Do(kube::Get(kube::kJobs, {"default", name})).view()["spec"].Dump();
  };
  CHECK(spec("ours") == spec("theirs"));
  CHECK_THAT(spec("ours"), Contains(R"("defaultMode":256)"));
}

TEST_CASE_METHOD(Fixture, "queues show as a tree with usage against share, and close and open") {
  harness.SetConf(R"(actions: "enqueue, allocate"
tiers: [{plugins: [{name: gang}, {name: capacity, enableHierarchy: true}]}]
)");
  harness.AddNodes(2, 4);
  Apply(QueueYaml("lab", "deserved: {cpu: 6}") +
        QueueYaml("nlp", "parent: lab, deserved: {cpu: 2}, capability: {cpu: 5}") +
        QueueYaml("vision", "parent: lab, deserved: {cpu: 4}"));
  Start();
  Submit({"train", 3, "cpu: 1", "queue: nlp,"});
  CHECK_THAT(Squeezed(Ok({"queue", "list"})), Contains("root Open 1 - 3/8 0/32Gi - ├─default Open") &&
                                                  Contains("└─lab Open 1 - 3/6 0/- - ├─nlp Open 1 1/1 3/2") &&
                                                  Contains("└─vision Open 1 0/0 0/4"));
  CHECK_THAT(Squeezed(Ok({"queue", "get", "nlp"})), Contains("Parent: lab") && Contains("cpu 3 3 2 - 5"));
  CHECK(Basalt({"queue", "list", "-o", "json"}).json().view()["queues"].Items().size() == 5);
  CHECK(Basalt({"queue", "get", "none"}).code == 1);

  CHECK_THAT(Ok({"queue", "close", "nlp", "lab"}), Contains("nlp is closing") && Contains("lab closed"));
  CHECK_THAT(Basalt({"queue", "open", "nlp"}).err, Contains("while its parent, lab, is closed"));
  CHECK_THAT(Basalt({"queue", "close", "root"}).err, Contains("cannot be closed"));
  CHECK_THAT(Ok({"queue", "open", "lab", "nlp"}), Contains("lab opened") && Contains("nlp opened"));

  Await("the queue's status has its usage", [&] {
    return harness.Do(kube::Get(kube::kQueues, {"", "nlp"})).view()["status"]["allocated"]["cpu"].Text() ==
           "3";
  });
  Stop();
  const Result stored = Basalt({"queue", "list"});
  CHECK_THAT(Squeezed(stored.out), Contains("├─nlp Open 1 - 3/2"));
  CHECK_THAT(stored.err, Contains("only those of spec.deserved"));
}

TEST_CASE_METHOD(Fixture, "conf check reads a conf or its ConfigMap") {
  CHECK_THAT(Ok({"conf", "check", sandbox::SourcePath("conf/cooldown.conf")}),
             Contains("is accepted. It runs enqueue, allocate, preempt, backfill."));
  const Result refused =
      Basalt({"conf", "check", Write("bad.conf", "actions: allocate\ntiers:\n- plugins:\n  - name: gnag\n")});
  CHECK(refused.code == 3);
  CHECK_THAT(refused.out, Contains("line 4") && Contains(R"("gang")"));
  const std::string map = Write("map.yaml", R"(kind: ConfigMap
data: {volcano-scheduler.conf: "actions: allocate\ntiers: [{plugins: [{name: numa-aware}]}]"})");
  CHECK_THAT(Ok({"conf", "check", map}), Contains("lacks Volcano's plugin") && Contains("with 1 warning"));
  CHECK(Basalt({"conf", "check", map, "--strict"}).code == 3);
  CHECK(Basalt({"conf", "check", map + ".missing"}).code == 1);
}

TEST_CASE_METHOD(Fixture, "preflight finds what keeps a cluster from being ready, and says how to mend it") {
  CHECK_THAT(Ok({"preflight"}), Contains("The cluster is ready") && !Contains("warning"));

  harness.SetConf("actions: allocate\ntiers: [{plugins: [{name: tdm}]}]\n");
  harness.AddNodes(1, 4);
  harness.Do(kube::Delete(kube::kDefinitions, {"", DefinitionName(kube::kCronJobs)}));
  Must(plane.Kubectl({"delete", "crd", "jobflows.flow.volcano.sh"}));
  Apply(R"({apiVersion: v1, kind: Pod, metadata: {name: volcano, labels: {app: volcano-scheduler}},
  spec: {nodeName: node-0, containers: [{name: c, image: vc-scheduler}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: leftover},
 webhooks: [{name: validatejob.volcano.sh, admissionReviewVersions: [v1], sideEffects: None,
   clientConfig: {service: {namespace: volcano-system, name: volcano-admission-service}}}]}
)");
  journal.Await(Step::kRunning, "volcano");
  Await("the definition is gone", [&] {
    return !harness.sandbox()
                .client()
                .Call(kube::Get(kube::kDefinitions, {"", DefinitionName(kube::kCronJobs)}))
                .ok();
  });
  const std::string weak = Tenant("default", "weak", R"({apiGroups: [""], resources: [pods], verbs: [get]})");
  const Result result = Basalt({"preflight", "--service-account=default/weak"});
  CHECK(result.code == 3);
  for (const char* words :
       {"failure crds cronjobs.batch.volcano.sh is missing Fix: kubectl apply -f deploy/crds",
        "warning crds jobflows.flow.volcano.sh is missing, so JobFlows are not served",
        "warning rbac service account default/weak lacks the rights of the flow controller",
        "failure rbac service account default/weak may not ",
        "failure volcano volcano-scheduler is running as pod default/volcano Fix: scale",
        "Fix: kubectl delete validatingwebhookconfigurations leftover",
        R"(Basalt lacks Volcano's plugin "tdm")", "is not ready"}) {
    CHECK_THAT(Squeezed(result.out), Contains(words));
  }
  const Result blind = Basalt({"preflight", "--kubeconfig", weak, "--service-account", "", "-o", "json"});
  CHECK(blind.json().view()["ready"].Bool() == false);
  CHECK_THAT(blind.out, Contains("cannot be checked") && Contains("the kubeconfig's user may not"));

  Must(plane.Kubectl({"delete", "validatingwebhookconfigurations", "leftover"}));
  Must(plane.Kubectl({"apply", "--validate=false", "--filename", sandbox::SourcePath("deploy/crds")}));
}

TEST_CASE_METHOD(Fixture, "the program has kubectl's habits") {
  harness.AddNodes(1, 4);
  Start();
  Submit({.name = "far", .ns = "other"});
  const std::string program = harness::BuiltProgram("basalt");
  const std::string path =
      absl::StrCat("PATH=", std::filesystem::path(Link("kubectl-basalt")).parent_path().string(), ":",
                   std::getenv("PATH"));

  const Json versions = Basalt({"version", "-o", "json"}).json();
  CHECK(versions.view()["scheduler"].Text() == versions.view()["client"].Text());
  CHECK_THAT(versions.view()["kubernetes"].Text(), Catch::StartsWith("v1."));
  CHECK(Squeezed(Ok({"version", "--client"})) == "Client: " + versions.view()["client"].Text());

  INFO("as a plugin");
  CHECK(Execute({"env", path, plane.kubectl_path(), "basalt", "-n", "other", "job", "list", "-o", "name"})
            .out == "job.batch.volcano.sh/far\n");
  CHECK(Execute({Link("kubectl-basalt"), "--kubeconfig", kubeconfig}).code == 2);

  INFO("contexts");
  const Json own(
      Must(manifests::ReadDocuments({kubeconfig})).at(0).object["contexts"].Items().at(0)["context"]);
  const Json context =
      Json::Object({{"name", "elsewhere"}, {"context", Json(own).Set("namespace", "other")}});
  kubeconfig += ":" + Write("more-contexts", Json::Object({{"contexts", Json::Array({context})}}).Dump());
  CHECK_THAT(Ok({"job", "list", "--context", "elsewhere"}), Contains("far"));
  CHECK_THAT(Basalt({"job", "list", "--context", "none"}).err, Contains("none"));

  INFO("usage errors");
  for (const Words& words : std::vector<Words>{{"job"},
                                               {"job", "lsit"},
                                               {"explain"},
                                               {"job", "list", "-o", "xml"},
                                               {"job", "run", "x"},
                                               {"version", "--address", "nowhere"},
                                               {"job", "run", "x", "--image=i", "--requests=cpu"}}) {
    CHECK(Basalt(words).code == 2);
  }

  INFO("colour");
  const Words on_terminal = {"python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])"};
  const auto shown = [&](const std::string& variable) {
    Words command = on_terminal;
    command.insert(command.end(), {"env", variable, program, "job", "list", "-A"});
    return Execute(command).out;
  };
  CHECK_THAT(shown("NO_COLOR="), Contains("\x1b[32mRunning"));
  CHECK_THAT(shown("NO_COLOR=1"), Contains("Running") && !Contains("\x1b"));
  CHECK_THAT(Ok({"job", "list", "-A"}), !Contains("\x1b"));

  INFO("completion");
  const auto completed = [&](const Words& words) {
    Words command = {"bash", "-c", R"sh(source <("$0" completion bash); COMP_WORDS=("$0" "$@"); COMP_CWORD=$#
                                      _basalt; echo -n "${COMPREPLY[*]}")sh",
                     program};
    command.insert(command.end(), words.begin(), words.end());
    return Execute(command).out;
  };
  CHECK(completed({"job", "su"}) == "suspend");
  CHECK(completed({"explain", "--namespace", "=", "other", ""}) == "far");
  CHECK(completed({"job", "list", "--all"}) == "--all-namespaces");
  CHECK(completed({"queue", "list", "-o", "j"}) == "json");
  CHECK(completed({"--context", "el"}) == "elsewhere");
  CHECK(Execute({Link("kubectl_complete-basalt"), "queue", "get", "de"}).out == "default\n:4\n");
  CHECK(Ok({"__complete", "what-if", "-f", ""}) == ":0\n");

  INFO("reflection");
  const std::string reflect = R"(import grpc, sys
channel = grpc.insecure_channel(sys.argv[1], [("grpc.enable_http_proxy", 0)])
ask = channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
symbols = [b"basalt.api.v1.Scheduler", b"grpc.health.v1.Health"]
print(list(ask(iter([b"\x3a\x01*"] + [b"\x22" + bytes([len(each)]) + each for each in symbols])))))";
  CHECK_THAT(Execute({"/usr/bin/python3", "-c", reflect, address}).out, Contains("basalt.api.v1.Scheduler") &&
                                                                            Contains("WhatIfRequest") &&
                                                                            Contains("HealthCheckResponse"));
}

TEST_CASE("text from the cluster stays text on a terminal and in YAML") {
  CHECK(EscapeControls("a\x1b[2J\n\xC2\x9B"
                       "é") == R"(a\x1b[2J\x0a\u009bé)");
  const Json value = Json::Parse(
      R"({"a": ["no", "1e3", "007", "", "x: y", "\u001b\u009b\n", "\u007f", "yes", "On", "é", -1, "null", null, 3, true, [], [[1]]],
                                     "on": {}, "k/v.x": {"n": [{"p": 1, "q": ["-"]}]}})");
  const std::string yaml = ToYaml(value.view());
  CHECK_THAT(yaml, !Contains("\x1b") && !Contains("\xC2\x9B") && !Contains("\x7f"));
  CHECK_THAT(yaml, Contains(R"("yes")") && Contains(R"("on":)") && Contains(R"("1e3")") && Contains("é"));
  CHECK_THAT(ToPrettyJson(value.view()), !Contains("\x1b") && !Contains("\xC2\x9B") && !Contains("\x7f"));
  CHECK(Must(manifests::ParseDocuments("output", yaml)).at(0).object.Dump() == value.Dump());
  CHECK(Json::Parse(ToPrettyJson(value.view())).Dump() == value.Dump());
}

}  // namespace basalt::cli_test
