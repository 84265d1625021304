// The controllers, `what-if`, `snapshot` and `simulate` must read a manifest alike.
#include <map>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "scheduler/cli/commands/snapshot/redaction.h"
#include "scheduler/codec/group.h"
#include "scheduler/explain/what_if/submission.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/model/quantity.h"
#include "scheduler/simulator/input/reader.h"
#include "test/cli/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::cli_test {
namespace {

// Each workload's pods have its name in the label `app`. POD and CONTAINER stand for the
// fields that all pods and all containers have.
constexpr char kWorkloads[] = R"(
# Its minimum asks for what its containers request, not for the pod's limit.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: train, labels: {app: train}, annotations: {basalt.sh/checkpoint-grace: 2m}}
spec:
  priorityClassName: high
  minAvailable: 2
  tasks:
    - {name: ps, replicas: 1, template: {metadata: {labels: {app: train}}, spec: {POD, restartPolicy: Never,
        resources: {limits: {cpu: 64}}, containers: [{CONTAINER, resources: {requests: {cpu: 1}}}]}}}
    - {name: w, replicas: 2, minAvailable: 1, template: {metadata: {labels: {app: train}}, spec: {POD,
        restartPolicy: Never, containers: [{CONTAINER, resources: {limits: {cpu: 500m, memory: 1Gi}}}]}}}
---
# These three get no pods, so a snapshot has the Jobs themselves.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: racked, labels: {app: racked}}
spec:
  networkTopology: {mode: hard, highestTierAllowed: 1}
  tasks: [{name: w, replicas: 1, template: {metadata: {labels: {app: racked}}, spec: {POD, containers: [{CONTAINER}]}}}]
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: parted, labels: {app: parted}}
spec:
  tasks:
    - {name: w, replicas: 4, partitionPolicy: {totalPartitions: 2, partitionSize: 2, minPartitions: 1, networkTopology: {mode: hard}},
       template: {metadata: {labels: {app: parted}}, spec: {POD, containers: [{CONTAINER}]}}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: capped, labels: {app: capped}}
spec:
  queue: small
  policies: [{event: PodEvicted, action: RestartJob}]
  plugins: {pytorch: [--master=boss, --port=1234]}
  tasks:
    - {name: boss, replicas: 1, template: {metadata: {labels: {app: capped}}, spec: {POD, hostNetwork: true,
        containers: [{CONTAINER, resources: {requests: {cpu: 2}}}]}}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  annotations: {scheduling.volcano.sh/group-min-member: "3", basalt.sh/checkpoint-grace: 1m}
spec:
  parallelism: 4
  completions: 2
  template: {metadata: {labels: {app: sweep}}, spec: {POD, restartPolicy: Never,
    initContainers: [{name: i, image: none, resources: {requests: {cpu: 1}}}], containers: [{CONTAINER}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: serve
  annotations: {scheduling.volcano.sh/group-min-member: "2", basalt.sh/checkpoint-grace: 3m, note: none}
spec:
  replicas: 3
  selector: {matchLabels: {app: serve}}
  template: {metadata: {labels: {app: serve}, annotations: {volcano.sh/cooldown-time: 5m}}, spec: {POD,
    priorityClassName: low, containers: [{CONTAINER, resources: {limits: {cpu: 250m}}}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store, annotations: {scheduling.volcano.sh/group-min-member: "2"}}
spec:
  replicas: 2
  serviceName: store
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: store}}
  template: {metadata: {labels: {app: store}}, spec: {POD, resources: {limits: {cpu: 1}}, containers: [{CONTAINER}]}}
---
# A bare pod is no gang, whatever it says. It asks for its limit, which no node has.
apiVersion: v1
kind: Pod
metadata: {name: vast, labels: {app: vast}, annotations: {scheduling.volcano.sh/group-min-member: "2"}}
spec: {POD, resources: {limits: {cpu: 9}}, containers: [{CONTAINER}]}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: pair, annotations: {volcano.sh/preemptable: "false"}}
spec: {minMember: 2, priorityClassName: low}
---
apiVersion: v1
kind: Pod
metadata: {name: pair-a, labels: {app: pair}, annotations: {scheduling.k8s.io/group-name: pair}}
spec: {POD, containers: [{CONTAINER, resources: {limits: {cpu: 100m}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: pair-b, labels: {app: pair}, annotations: {scheduling.k8s.io/group-name: pair}}
spec: {POD, containers: [{CONTAINER}]}
)";

// What each workload becomes, by its name.
using Descriptions = std::map<std::string, std::string>;

std::string AppOf(const Labels& labels) {
  const Symbol* app = labels.Find(Symbol("app"));
  return app == nullptr ? "" : app->str();
}

std::string DescribeEntries(const Labels& entries) {
  std::set<std::string> texts;
  for (const auto& [key, value] : entries) {
    // It lists all of the owner's annotations, also those that a snapshot leaves out.
    if (key.view() != "basalt.sh/inherited") texts.insert(absl::StrCat(key.view(), "=", value.view()));
  }
  return absl::StrJoin(texts, " ");
}

std::string DescribeTopology(const std::optional<NetworkTopology>& topology) {
  return topology ? absl::StrCat(topology->hard ? "; hard" : "; soft", " within tier ",
                                 topology->tier.value_or(-1))
                  : "";
}

std::string DescribeGroup(const GroupSpec& group) {
  std::string text = absl::StrCat(
      "minimum ", group.min_member, "; requests ", FormatResources(group.min_resources.value_or(Resources())),
      "; limits ", FormatResources(group.min_limits), "; queue ", group.queue.view(), "; class ",
      group.priority_class.view(), group.inelastic ? "; inelastic" : "", "; labels ",
      DescribeEntries(group.labels), "; annotations ", DescribeEntries(group.annotations), "; error ",
      group.fault);
  for (const auto& [task, minimum] : group.min_role_members)
    absl::StrAppend(&text, "; ", task.view(), " ", minimum);
  for (const SubGroupPolicy& policy : group.sub_group_policies)
    absl::StrAppend(&text, "; ", policy.min_sub_groups, " sub-groups of ", policy.size,
                    DescribeTopology(policy.topology));
  return text + DescribeTopology(group.topology);
}

std::string DescribePods(const std::vector<PodInfo>& pods) {
  std::multiset<std::string> lines;
  for (const PodInfo& pod : pods) {
    std::string line = absl::StrCat("requests ", FormatResources(pod.shape->requests), "; padding ",
                                    FormatResources(pod.shape->scoring_padding), "; priority ", pod.priority);
    for (const HostPort& port : pod.shape->host_ports) absl::StrAppend(&line, "; port ", port.port);
    for (const auto& [key, value] : pod.labels) {
      if (absl::StartsWith(key.view(), "volcano.sh/") || key.view() == "job-name")
        absl::StrAppend(&line, "; ", key.view(), "=", value.view());
    }
    lines.insert(line);
  }
  return absl::StrJoin(lines, "\n");
}

struct Reading {
  void Add(const GroupSpec& group, const std::vector<PodInfo>& members) {
    const std::string app = AppOf(members.empty() ? group.labels : members.front().labels);
    groups[app] = DescribeGroup(group);
    if (!members.empty()) pods[app] = DescribePods(members);
  }

  Descriptions groups;
  Descriptions pods;
};

simulator::Scenario ScenarioOf(const std::string& yaml) {
  std::vector<std::string> warnings;
  return Must(simulator::ReadScenario(Must(manifests::ParseDocuments("input", yaml)), {"volcano"}, warnings));
}

Reading ReadAsSimulator(const std::string& yaml) {
  Reading reading;
  for (const simulator::Workload& each : ScenarioOf(yaml).workloads) reading.Add(each.group.spec, each.pods);
  return reading;
}

Reading ReadAsWhatIf(const std::string& yaml, std::vector<PriorityClassInfo> classes) {
  const WorkloadExpander::Options options{
      .scheduler_names = {"volcano"}, .priority_classes = std::move(classes), .most_pods = 100};
  std::vector<std::string> warnings;
  Reading reading;
  for (const api::Submission& each : Must(api::ReadSubmissions(Must(manifests::ParseDocuments("input", yaml)),
                                                               Cluster(), "default", options, warnings)))
    reading.Add(each.group.value().spec, each.pods);
  return reading;
}

class AgreementFixture : public Fixture {
 protected:
  // Other cases do not expect these kinds.
  ~AgreementFixture() {
    CHECK(plane.Kubectl({"delete", "deployments,replicasets,statefulsets,jobs.batch", "--all"}).ok());
    // The controller that would remove their finalizer has stopped.
    const Json pods = harness.Do(kube::List(kube::kPods, "default"));
    for (const JsonView pod : pods.view()["items"].Items()) {
      if (!pod["metadata"]["finalizers"]) continue;
      CHECK(plane
                .Kubectl({"patch", "pod", pod["metadata"]["name"].Text(),
                          R"(--patch={"metadata": {"finalizers": null}})"})
                .ok());
    }
  }

  // As the daemon decodes what the API server has stored. Also counts each workload's bound pods.
  Reading ReadCluster(std::map<std::string, int>& bound) {
    std::map<Symbol, std::vector<PodInfo>> pods;
    codec::PodDecoder decoder({"volcano"});
    k8s::List list;
    Must(kube::DecodeProtobuf(
        Must(harness.sandbox().client().Call(kube::AcceptProtobuf(kube::List(kube::kPods, "default")))),
        list));
    bound.clear();
    for (const std::string& item : list.items()) {
      const codec::DecodedPod pod = Must(decoder.Decode(item));
      if (!pod.names_group) continue;  // The controller has yet to get to it.
      pods[pod.info.group].push_back(pod.info);
      if (!pod.info.node.empty()) ++bound[AppOf(pod.info.labels)];
    }
    Reading reading;
    const Json groups = harness.Do(kube::List(kube::kPodGroups, "default"));
    for (const JsonView each : groups.view()["items"].Items()) {
      const GroupInfo group = codec::DecodeGroup(each);
      reading.Add(group.spec, pods[group.key.name]);
    }
    return reading;
  }

  // The numbers of pods of the jobs that start.
  std::multiset<int> Simulate(const std::string& yaml) {
    const Json answer = Json::Parse(Ok({"simulate", "-o", "json", "-f", Write("simulated.yaml", yaml),
                                        "--scheduler-conf", sandbox::SourcePath("conf/cooldown.conf")}));
    std::multiset<int> started;
    for (const JsonView job : answer.view()["runs"].Items().at(0)["jobs"].Items()) {
      if (job["wait_seconds"]) started.insert(job["pods"].Int32().value());
    }
    return started;
  }
};

}  // namespace

TEST_CASE_METHOD(AgreementFixture,
                 "the controllers, what-if, snapshot and simulate agree on the same manifests") {
  const auto controllers = Must(plane.StartControllers("deployment,replicaset,statefulset,job"));
  harness.AddNodes(4, 8);
  Apply(QueueYaml("small", "capability: {cpu: 1}"));
  Start();
  const std::string workloads = absl::StrReplaceAll(
      kWorkloads, {{"POD", "schedulerName: volcano"}, {"CONTAINER", "name: c, image: none"}});
  const std::string file = Write("workloads.yaml", workloads);
  const std::string empty_cluster = Ok({"snapshot"}) + "---\n";
  const std::map<std::string, int> starting = {
      {"pair", 2}, {"serve", 3}, {"store", 2}, {"sweep", 2}, {"train", 3}};
  std::multiset<int> sizes;
  for (const auto& [app, pods] : starting) sizes.insert(pods);

  const Reading simulated = ReadAsSimulator(empty_cluster + workloads);
  CHECK(Simulate(empty_cluster + workloads) == sizes);
  REQUIRE(simulated.groups.size() == 9);
  CHECK_THAT(simulated.groups.at("train"), Contains("minimum 2; requests cpu 1500m, memory 1Gi, pods 2;"));
  CHECK_THAT(simulated.groups.at("racked"), Contains("; hard within tier 1"));
  CHECK_THAT(simulated.groups.at("parted"), Contains("; 1 sub-groups of 2; hard within tier -1"));
  CHECK_THAT(simulated.groups.at("capped"), Contains("inelastic"));
  CHECK_THAT(simulated.pods.at("capped"), Contains("port 1234"));
  CHECK_THAT(simulated.groups.at("sweep"), Contains("minimum 2;") && Contains("checkpoint-grace=1m"));
  CHECK_THAT(simulated.groups.at("serve"), Contains("checkpoint-grace=3m") && Contains("cooldown-time=5m"));
  CHECK_THAT(simulated.groups.at("vast"), Contains("minimum 1; requests cpu 9, pods 1;"));

  const Reading foreseen = ReadAsWhatIf(workloads, ScenarioOf(empty_cluster + workloads).priority_classes);
  CHECK(foreseen.groups == simulated.groups);
  CHECK(foreseen.pods == simulated.pods);
  const Json answer = Basalt({"what-if", "-f", file, "-o", "json"}).json();
  CHECK(answer.view()["forecasts"].Items().size() == 9);
  std::map<std::string, int> forecast;
  for (const JsonView each : answer.view()["forecasts"].Items()) {
    if (each["outcome"].Text() == "STARTS") forecast[each["name"].Text()] = std::ssize(each["seats"].Items());
  }
  CHECK(forecast == starting);

  Must(plane.Kubectl({"create", "--filename", file}));
  std::map<std::string, int> bound;
  Reading real;
  Await("every PodGroup exists, and the pods that fit are bound", [&] {
    real = ReadCluster(bound);
    return bound == starting && real.groups.size() == 9 && real.pods.contains("vast");
  });
  for (const char* job : {"racked", "parted", "capped"}) AwaitStatus({"default", job}, "PodGroupPending");
  CHECK(real.groups == simulated.groups);
  Descriptions created = simulated.pods;
  for (const char* job : {"racked", "parted", "capped"}) created.erase(job);
  CHECK(real.pods == created);

  const std::string snapshot = Ok({"snapshot"});
  const Reading replayed = ReadAsSimulator(snapshot);
  CHECK(replayed.groups == simulated.groups);
  CHECK(replayed.pods == simulated.pods);
  CHECK(Simulate(snapshot) == sizes);
}

TEST_CASE("every example Job makes the same PodGroup and pods after a snapshot's redaction") {
  int compared = 0;
  for (const manifests::Document& each :
       Must(manifests::ReadDocuments({sandbox::SourcePath("deploy/examples")}))) {
    if (each.object["apiVersion"].Text() != kube::kJobs.api_version || each.object["kind"].Text() != "Job")
      continue;
    CAPTURE(each.origin);
    const WorkloadExpander::Options options{
        .scheduler_names = {"volcano"},
        .priority_classes = {{.name = Symbol(each.object["spec"]["priorityClassName"].Text())}},
        .ignore_depends_on = true,
        .most_pods = 1000};
    const auto describe = [&options](JsonView job) {
      absl::Status error;
      std::vector<std::string> warnings;
      const Expansion expansion = WorkloadExpander(options, warnings)
                                      .Expand(kube::kJobs, {job, "Job", error}, {{"default", "a"}, "u"});
      Must(error);
      std::string text = DescribeGroup(expansion.group.value().spec);
      for (const PodSet& set : expansion.pod_sets) absl::StrAppend(&text, "\n", DescribePods(set.pods));
      return text;
    };
    CHECK(describe(commands::Redact(kube::kJobs, each.object).view()) == describe(each.object));
    ++compared;
  }
  CHECK(compared >= 10);
}

}  // namespace basalt::cli_test
