#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "scheduler/base/file.h"
#include "test/cli/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::cli_test {
namespace {

using PodNames = std::set<std::string>;
using NodesOfPods = std::map<std::string, std::string>;

PodNames VictimsIn(JsonView forecast) {
  PodNames names;
  for (const JsonView victim : forecast["victims"].Items()) {
    for (const JsonView pod : victim["pods"].Items()) names.insert(pod["name"].Text());
  }
  return names;
}

Json FirstForecast(const Result& result) {
  const Json answer = result.json();
  REQUIRE(answer.view()["forecasts"].Items().size() == 1);
  return Json(answer.view()["forecasts"].Items()[0]);
}

class WhatIfFixture : public Fixture {
 protected:
  // Asks, then submits the job, and compares. Returns the victims.
  PodNames CheckForecast(const Manifest& job) {
    const size_t created = journal.Count(Step::kCreated);
    const size_t deleted = journal.Count(Step::kDeleted);
    const Result result = Basalt({"what-if", "-f", Write("job.yaml", job.Yaml()), "-o", "json"});
    REQUIRE(result.code == 0);
    const Json forecast = FirstForecast(result);
    CHECK(journal.Count(Step::kCreated) == created);
    CHECK(journal.Count(Step::kDeleted) == deleted);
    CHECK(forecast.view()["outcome"].Text() == "STARTS_WHEN_ROOM_IS_FREE");
    CHECK(forecast.view()["lostHours"]["cpu"]);

    Submit(job);
    journal.Await(Step::kBound, job.name, job.replicas);
    PodNames evicted;
    const auto deletions = journal.Entries(Step::kDeleted);
    for (size_t i = deleted; i < deletions.size(); ++i) evicted.insert(deletions[i].pod);
    CHECK(VictimsIn(forecast.view()) == evicted);
    NodesOfPods foreseen;
    NodesOfPods taken;
    for (const JsonView pod : forecast.view()["seats"].Items())
      foreseen[pod["pod"].Text()] = pod["node"].Text();
    for (const auto& bind : journal.Entries(Step::kBound, job.name)) taken[bind.pod] = bind.node;
    CHECK(foreseen == taken);
    return evicted;
  }

  std::string Refusal(const std::string& manifest, const std::string& conf = "") {
    Words command = {"what-if", "-f", Write("bad.yaml", manifest)};
    if (!conf.empty()) command.push_back("--scheduler-conf=" + Write("bad.conf", conf));
    const Result result = Basalt(command);
    CHECK(result.code == 1);
    return result.err;
  }
};

}  // namespace

TEST_CASE_METHOD(WhatIfFixture, "what-if names the victims and the nodes of the real submission") {
  harness.SetConf(Must(ReadSmallFile(sandbox::SourcePath("conf/checkpoint.conf"))));
  harness.AddNodes(3, 4);
  Apply(QueueYaml("guests", "weight: 1"));
  Start();
  Submit({"guarded", 2, "cpu: 1", "priorityClassName: low,", "", "volcano.sh/cooldown-time: 1h"});
  Submit({"gang", 4, "cpu: 1", "priorityClassName: low,"});
  Submit({"elastic", 6, "cpu: 1", "priorityClassName: low, minAvailable: 2,"});
  journal.Await(Step::kRunning, "", 12);

  SECTION("by preemption") {
    const PodNames victims = CheckForecast({"urgent", 3, "cpu: 1", "priorityClassName: high,"});
    CHECK(victims.size() >= 3);
    CHECK(!victims.contains("guarded-w-0"));
  }
  SECTION("by reclaiming") { CHECK(CheckForecast({"guest", 3, "cpu: 2", "queue: guests,"}).size() >= 6); }
}

TEST_CASE_METHOD(WhatIfFixture, "what-if tries other kinds, times and confs, and writes nothing") {
  harness.AddNodes(1, 4);
  Start();
  Submit({"cooling", 2, "cpu: 1", "priorityClassName: low,", "",
          "volcano.sh/cooldown-time: 1h, basalt.sh/checkpoint-grace: 2m"});

  const std::string deployment = R"(apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {replicas: 3, template: {spec: {schedulerName: volcano, containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}}
)";
  const Result web = Basalt({"what-if", "-f", Write("web.yaml", deployment)});
  CHECK(web.code == 0);
  CHECK_THAT(Squeezed(web.out), Contains("Would start now With: 2 of 3 pods") && Contains("web-0 node-0"));
  CHECK_THAT(web.err, Contains("Service web is left out"));
  const Manifest mounting{.name = "mounting",
                          .pod = "volumes: [{name: v, persistentVolumeClaim: {claimName: new}}],"};
  const Result unclaimed = Basalt({"what-if", "-f", Write("mounting.yaml", mounting.Yaml())});
  CHECK(unclaimed.code == 0);
  CHECK_THAT(unclaimed.err, Contains(R"(Job mounting: the claim "new" does not exist yet)"));

  const std::string urgent =
      Write("urgent.yaml", Manifest{"urgent", 4, "cpu: 1", "priorityClassName: high,"}.Yaml());
  const Result later = Basalt({"what-if", "-f", urgent, "-o", "json"});
  CHECK(later.code == 3);
  CHECK(FirstForecast(later).view()["outcome"].Text() == "STARTS_LATER");
  CHECK(VictimsIn(FirstForecast(later).view()) == PodNames{"cooling-w-0", "cooling-w-1"});
  CHECK_THAT(Squeezed(Basalt({"what-if", "-f", urgent}).out),
             Contains("Would wait until") && Contains("2.00 cpu-hours"));

  const std::string no_cooldown = R"(actions: "enqueue, allocate, preempt"
tiers: [{plugins: [{name: priority}, {name: gang}, {name: checkpoint}]}]
)";
  const Json eager = FirstForecast(
      Basalt({"what-if", "-f", urgent, "-o=json", "--scheduler-conf", Write("eager.conf", no_cooldown)}));
  CHECK(eager.view()["outcome"].Text() == "STARTS_WHEN_ROOM_IS_FREE");
  CHECK(eager.view()["victims"].Items().at(0)["timeToSave"].Text() == "120s");
  const Result never =
      Basalt({"what-if", "-f", urgent, "--scheduler-conf", sandbox::SourcePath("conf/default.conf")});
  CHECK(never.code == 3);
  CHECK_THAT(Squeezed(never.out), Contains("Outcome: Would wait Why:"));

  // What those runs took is still free, and their victims were never asked.
  Submit({"real", 2, "cpu: 1"});
  CHECK(journal.Count(Step::kCreated) == 4);
  CHECK(journal.Count(Step::kDeleted) == 0);
  CHECK(!journal.Pod("cooling-w-0").view()["metadata"]["annotations"]["basalt.sh/checkpoint-requested"]);
}

TEST_CASE_METHOD(WhatIfFixture, "what-if refuses bad and oversized requests with the cause") {
  harness.AddNodes(1, 4);
  Start();
  const std::string fine = Manifest{"fine"}.Yaml();
  CHECK_THAT(Refusal(Manifest{"vast", 10'001}.Yaml()), Contains("10001 pods, and the most is 10000"));
  std::string requests = "cpu: 1";
  for (int index = 0; index < 256; ++index) absl::StrAppend(&requests, ", example.com/r", index, ": 1");
  CHECK_THAT(Refusal(Manifest{"wordy", 1, requests}.Yaml()), Contains("256 in one mapping"));
  CHECK_THAT(Refusal(Manifest{"odd", 1, "cpu: lots"}.Yaml()), Contains("Job odd") && Contains("lots"));
  CHECK_THAT(Refusal(Manifest{"odd", 1, "cpu: 1", "minAvailable: '1',"}.Yaml()), Contains("without quotes"));
  CHECK_THAT(Refusal(Manifest{"odd", 1, "cpu: 1", "priorityClassName: none,"}.Yaml()),
             Contains("no PriorityClass"));
  CHECK_THAT(Refusal(Manifest{"odd", 1, "cpu: 1", "schedulerName: another,"}.Yaml()),
             Contains("is not Basalt"));
  CHECK_THAT(Refusal("{apiVersion: v1, kind: Service, metadata: {name: s}}"), Contains("have no Job"));
  CHECK_THAT(Refusal(absl::StrCat(R"({"kind": "Pod", "filler": ")", std::string(3 << 20, 'x'), "\"}")),
             Contains("larger than max"));
  CHECK_THAT(Refusal(std::string(200'000, '[') + std::string(200'000, ']')),
             Contains("not valid YAML or JSON"));
  CHECK_THAT(Refusal(fine, "actions: alocate\n"), Contains("the conf is refused") && Contains("allocate"));
  CHECK_THAT(Refusal(fine, absl::StrCat("actions: allocate\ntiers: [{plugins: [{name: extender, arguments: "
                                        "{extender.urlPrefix: 'http://",
                                        address, "', extender.predicateVerb: p}}]}]\n")),
             Contains("only under the conf in effect"));
  CHECK(Basalt({"what-if", "-f", Write("fine.yaml", fine)}).code == 0);
  Stop();
  CHECK_THAT(Refusal(fine), Contains("cannot reach the scheduler") && Contains("--address"));
}

TEST_CASE_METHOD(WhatIfFixture, "a snapshot has no secrets, and the simulator replays it") {
  harness.AddNodes(2, 2);
  Apply(QueueYaml("small", "capability: {cpu: 1}"));
  Start();
  const auto with_secrets = [](const std::string& name, const std::string& spec) {
    return absl::StrCat(
        "apiVersion: batch.volcano.sh/v1alpha1\nkind: Job\nmetadata: {name: ", name, R"(,
  annotations: {note: hunter2}}
spec: {)",
        spec,
        R"(, plugins: {env: [], ssh: [--ssh-private-key=hunter2]}, tasks: [{name: w, replicas: 4, template: {
  metadata: {annotations: {note: hunter2, basalt.sh/last-checkpoint-path: "s3://b?sig=hunter2"}},
  spec: {restartPolicy: Never, imagePullSecrets: [{name: hunter2}], volumes: [{name: v, secret: {secretName: hunter2}}],
    initContainers: [{name: i, image: none, args: [hunter2]}],
    containers: [{name: w, image: none, command: [run, --key=hunter2], env: [{name: KEY, value: hunter2}],
      livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: Authorization, value: hunter2}]}},
      resources: {requests: {cpu: 1}}}]}}}]}
)");
  };
  Apply(with_secrets("train", "priorityClassName: low, minAvailable: 2") + "---\n" +
        with_secrets("capped", "queue: small"));
  journal.Await(Step::kRunning, "train", 4);
  AwaitStatus({"default", "capped"}, "PodGroupPending");
  harness.Do(harness::CreatePod({.name = "orphan", .group = "gone"}));
  harness.Do(harness::CreatePod({.name = "adrift", .node = "gone"}));

  const Manifest urgent{"urgent", 1, "cpu: 2", "priorityClassName: high,"};
  for (const std::string format : {"yaml", "json"}) {
    const std::string snapshot = Ok({"snapshot", "-o", format});
    CHECK_THAT(snapshot, !Contains("hunter2") && !Contains("last-applied") && !Contains("managedFields"));
    const Result replay = Basalt({"simulate", "--jobs", "-f", Write("snapshot." + format, snapshot), "-f",
                                  Write("urgent.yaml", urgent.Yaml()), "--scheduler-conf",
                                  sandbox::SourcePath("conf/cooldown.conf")});
    CHECK(replay.code == 0);
    CHECK(replay.err.empty());
    CHECK_THAT(Squeezed(replay.out), Contains("Evictions 1") && Contains("default/urgent 1000 1 0s 0s") &&
                                         Contains(R"(default/capped: Queue "small" does not admit)"));
  }
}

}  // namespace basalt::cli_test
