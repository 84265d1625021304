// `basalt simulate`, from the manifests to what it prints.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <catch2/catch.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "scheduler/base/file.h"
#include "test/harness/example_plugin.h"
#include "test/harness/harness.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::harness {
namespace {

using Catch::Contains;

constexpr char kNode[] =
    "{kind: Node, metadata: {name: n1, labels: {zone: a}}, status: {capacity: {cpu: 4}}}\n---\n";
constexpr char kHigh[] = "{kind: PriorityClass, metadata: {name: high}, value: 9}\n---\n";

// In `annotations`, a `~` stands for the simulator's prefix.
std::string Meta(const std::string& name, const std::string& annotations = "") {
  return absl::Substitute("metadata: {name: $0, annotations: {$1}}", name,
                          absl::StrReplaceAll(annotations, {{"~", "simulate.basalt.sh/"}}));
}

std::string Spec(const std::string& cpu, const std::string& more = "") {
  return absl::Substitute("spec: {containers: [{resources: {limits: {cpu: $0}}}], $1}", cpu, more);
}

std::string Object(const std::string& kind, const std::string& meta, const std::string& rest) {
  return absl::Substitute("{kind: $0, $1, $2}\n---\n", kind, meta, rest);
}

std::string VolcanoJob(const std::string& task, const std::string& spec = "") {
  return Object("Job", "apiVersion: batch.volcano.sh/v1alpha1, " + Meta("j"),
                absl::Substitute("spec: {$0 tasks: [{name: w, $1, template: {$2}}]}", spec, task, Spec("1")));
}

double NumberAt(JsonView value) { return value ? std::stod(value.Text()) : -1; }

struct Simulator {
  struct Result {
    int code = 0;
    std::string output;
  };

  Result Call(std::vector<std::string> arguments, const std::string& input = "") {
    arguments.insert(arguments.begin(), {BuiltProgram("basalt"), "simulate"});
    const int file = open(Must(workspace->Write("input", input)).c_str(), O_RDONLY | O_CLOEXEC);
    const auto process = Must(sandbox::Process::Start(
        {.command = arguments, .output = Must(workspace->Write("output", "")), .input = file}));
    close(file);
    return {process->Wait(absl::Minutes(2)).value(), process->Output()};
  }

  Json Runs(std::vector<std::string> arguments, const std::string& input = "") {
    arguments.emplace_back("--output=json");
    const Result result = Call(std::move(arguments), input);
    INFO(result.output);
    REQUIRE(result.code == 0);
    return Json(Json::Parse(result.output.substr(result.output.rfind("{\"runs\""))).view()["runs"]);
  }

  // Each as "<name> x<pods> <arrival>+<wait>..<end> evicted <n>", in seconds, with -1 for never.
  std::vector<std::string> Jobs(const std::string& manifests, const std::string& conf = "") {
    const Json runs = Runs({"-f", "-", "--scheduler-conf", conf.empty() ? checkpoint : conf}, manifests);
    std::vector<std::string> lines;
    for (const JsonView job : runs.view().Items().at(0)["jobs"].Items()) {
      lines.push_back(absl::Substitute("$0 x$1 $2+$3..$4 evicted $5", job["name"].Text(), job["pods"].Text(),
                                       NumberAt(job["arrival_seconds"]), NumberAt(job["wait_seconds"]),
                                       NumberAt(job["end_seconds"]), job["evictions"].Text()));
    }
    return lines;
  }

  using Lines = std::vector<std::string>;
  const std::unique_ptr<sandbox::Workspace> workspace = Must(sandbox::Workspace::Create());
  const std::string checkpoint = sandbox::SourcePath("conf/checkpoint.conf");
};

}  // namespace

TEST_CASE_METHOD(Simulator, "the example loses far less work under the checkpoint conf") {
  const Lines arguments = {"-f",
                           sandbox::SourcePath("deploy/examples/simulation.yaml"),
                           "--scheduler-conf",
                           sandbox::SourcePath("conf/cooldown.conf"),
                           "--scheduler-conf",
                           checkpoint};
  const Json json = Runs(arguments);
  const std::vector<JsonView> runs = json.view().Items();
  REQUIRE(runs.size() == 2);
  CHECK(NumberAt(runs[1]["lost_hours"]["nvidia.com/gpu"]) <
        NumberAt(runs[0]["lost_hours"]["nvidia.com/gpu"]) / 2);
  const std::string table = Call(arguments).output;
  CHECK_THAT(table, Contains("cooldown.conf   checkpoint.conf") && Contains("8 of 8"));
  CHECK_THAT(Must(ReadSmallFile(sandbox::SourcePath("docs/reference/cli.md"))), Contains(table));
}

TEST_CASE_METHOD(Simulator,
                 "under sla a large job starts within its waiting time and one small job's run time") {
  const std::string jobs = Must(ReadSmallFile(sandbox::SourcePath("deploy/examples/starvation/jobs.yaml")));
  const std::string docs = Must(ReadSmallFile(sandbox::SourcePath("docs/internals/benchmarks.md")));
  // Returns the large job's wait, and looks for the run's line in the docs.
  const auto run = [&](const char* conf, const std::string& manifests) {
    const Json runs = Runs({"-f", "-", "--scheduler-conf", sandbox::SourcePath(conf)}, manifests);
    const JsonView result = runs.view().Items().at(0);
    const auto all = result["jobs"].Items();
    const auto large =
        std::ranges::find(all, "default/large", [](JsonView job) { return job["name"].Text(); });
    const double minutes = NumberAt((*large)["wait_seconds"]) / 60;
    CHECK_THAT(docs, Contains(absl::StrFormat("| %.0f min | %.1f min | %.1f%% |", minutes,
                                              NumberAt(result["wait_seconds"]["mean"]) / 60,
                                              100 * NumberAt(result["utilisation"]["nvidia.com/gpu"]))));
    return minutes;
  };
  CHECK(run("conf/default.conf", jobs) > 7 * 60);
  CHECK(run("conf/sla.conf", jobs) <= 30 + 20);
  CHECK(run("conf/sla.conf", absl::StrReplaceAll(jobs, {{"activeDeadlineSeconds", "#"}})) <= 30 + 20);
}

TEST_CASE_METHOD(Simulator, "the example plugin is asked from a simulation, which ends even if it is dead") {
  ExamplePlugin plugin(*workspace);
  const std::string conf = Must(workspace->Write("conf", plugin.Conf("remote.timeout: 1m")));
  const std::string jobs = Must(ReadSmallFile(sandbox::SourcePath("deploy/examples/plugin/jobs.yaml")));
  CHECK(Jobs(jobs, conf) ==
        Lines{"default/a-third x1 0+3600..7200 evicted 0", "default/first x1 0+0..3600 evicted 0",
              "default/second x1 0+0..4800 evicted 1", "default/urgent x1 600+0..1200 evicted 0"});
  plugin.Kill();
  CHECK(Jobs(kNode + Object("Pod", Meta("p"), Spec("1")), conf) == Lines{"default/p x1 0+-1..-1 evicted 0"});
}

TEST_CASE_METHOD(Simulator, "waits, lost work and utilisation add up") {
  const std::string manifests = absl::StrCat(
      kNode, kHigh, Object("Pod", Meta("train", "~run-time: 2h, ~checkpoint-interval: 1h"), Spec("4")),
      Object("Pod", Meta("urgent", "~arrival: 90m, ~run-time: 30m"), Spec("2", "priorityClassName: high")),
      Object("Pod", Meta("next", "~arrival: 2h30m, ~run-time: 1h"), Spec("4")));
  const Json runs = Runs({"-f", "-", "--scheduler-conf", checkpoint}, manifests);
  const JsonView run = runs.view().Items().at(0);
  CHECK(NumberAt(run["length_seconds"]) == 4 * 3600);
  CHECK(NumberAt(run["evictions"]) == 1);
  CHECK(NumberAt(run["lost_hours"]["cpu"]) == 2);
  CHECK(NumberAt(run["utilisation"]["cpu"]) == 15.0 / 16);
  CHECK(run["wait_seconds"].Dump() == R"({"max":1800.0,"mean":600.0,"p95":1800.0})");
  CHECK(NumberAt(run["wait_seconds_by_priority"]["9"]["max"]) == 0);
  CHECK(NumberAt(Runs({"-f", "-", "--until=1h"}, manifests).view().Items().at(0)["length_seconds"]) == 3600);
}

// The test API server is too old to store these fields.
TEST_CASE_METHOD(Simulator, "a pod goes only to a node that declares the features it needs") {
  const bool restarts = GENERATE(true, false);
  const std::string pod =
      Object("Pod", Meta("p", "~run-time: 1h"),
             restarts ? "spec: {containers: [{restartPolicyRules: [{action: RestartAllContainers}]}]}"
                      : Spec("1", "hostNetwork: true, hostUsers: false"));
  CHECK(Jobs(kNode + pod) == Lines{"default/p x1 0+-1..-1 evicted 0"});
  const std::string declaring =
      Object("Node", Meta("n2"),
             absl::Substitute(
                 "status: {capacity: {cpu: 4}, declaredFeatures: [$0]}",
                 restarts ? "RestartAllContainersOnContainerExits" : "UserNamespacesHostNetworkSupport"));
  CHECK(Jobs(kNode + declaring + pod) == Lines{"default/p x1 0+0..3600 evicted 0"});
}

TEST_CASE_METHOD(Simulator, "a simulation follows a namespace's queue, and warns of a queue's mistakes") {
  const std::string manifests =
      kNode + Object("Queue", Meta("team"), "spec: {capability: {cpu: 1}, deserved: {cpu: 1}}") +
      Object("Namespace", Meta("default", "scheduling.volcano.sh/queue-name: team"), "spec: {}") +
      Object("Pod", Meta("p"), Spec("2"));
  CHECK_THAT(Call({"-f", "-"}, manifests).output,
             Contains("Queue \"team\"") && Contains("Queue team: spec.deserved has no effect"));
}

TEST_CASE_METHOD(Simulator, "each kind makes the pods and the gang that its controller would") {
  const std::string hour = "~run-time: 1h";
  const std::string pods = "template: {" + Spec("2") + "}";
  CHECK(
      Jobs(absl::StrCat(kNode, Object("Deployment", Meta("a", hour), "spec: {replicas: 4, " + pods + "}"))) ==
      Lines{"default/a x4 0+0..7200 evicted 0"});
  CHECK(Jobs(kNode + Object("StatefulSet", Meta("a", "scheduling.volcano.sh/group-min-member: '3'"),
                            "spec: {replicas: 3, podManagementPolicy: Parallel, " + pods + "}")) ==
        Lines{"default/a x3 0+-1..-1 evicted 0"});
  CHECK(Jobs(kNode + Object("StatefulSet", Meta("a", hour + ", scheduling.volcano.sh/group-min-member: '3'"),
                            "spec: {replicas: 3, " + pods + "}")) ==
        Lines{"default/a x3 0+0..5400 evicted 0"});
  CHECK(Jobs(kNode + Object("Deployment", Meta("a", hour + ", scheduling.volcano.sh/group-min-member: '3'"),
                            "spec: {replicas: 2, " + pods + "}")) ==
        Lines{"default/a x2 0+0..3600 evicted 0"});
  CHECK(Jobs(kNode + Object("Job", Meta("a", hour),
                            "apiVersion: batch/v1, spec: {parallelism: 2, completions: 6, " + pods + "}")) ==
        Lines{"default/a x2 0+0..10800 evicted 0"});
  CHECK(Jobs(kNode + Object("Job", Meta("a", hour + ", ~copies: 2, ~arrival-interval: 1m"),
                            absl::Substitute("apiVersion: batch.volcano.sh/v1alpha1, spec: {tasks: "
                                             "[{replicas: 1, $0}, {replicas: 1, $0}]}",
                                             pods))) ==
        Lines{"default/a-0 x2 0+0..3600 evicted 0", "default/a-1 x2 60+3540..7200 evicted 0"});
  CHECK(Jobs(absl::StrCat(
            Object("Pod", Meta("p", "scheduling.k8s.io/group-name: g, ~copies: 2, " + hour), Spec("500m")),
            Object("PodGroup", Meta("g", "~arrival: 1m"), "spec: {minMember: 2, queue: q}"),
            Object("Queue", Meta("q"), "spec: {weight: 2}"), kNode)) ==
        Lines{"default/g x2 60+0..3660 evicted 0"});
}

TEST_CASE_METHOD(Simulator, "a pod's constraints mean what they do on a cluster") {
  const auto [spec, started] = GENERATE(table<std::string, int>(
      {{"", 2},
       {"nodeSelector: {zone: b}", 0},
       {"tolerations: [{key: special, operator: Exists}]", 3},
       {"initContainers: [{resources: {requests: {cpu: 3}}}]", 1},
       {"overhead: {cpu: 1}", 1},
       {"hostNetwork: true, initContainers: [{restartPolicy: Always, ports: [{containerPort: 80}]}]", 1},
       {"affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "
        "[{matchExpressions: [{key: zone, operator: NotIn, values: [a]}]}]}}}",
        0},
       {"affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
        "kubernetes.io/hostname, labelSelector: {}}]}}",
        1},
       {"topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchExpressions: "
        "[{key: app, operator: DoesNotExist}]}}]",
        1},
       {"volumes: [{persistentVolumeClaim: {claimName: data}}]", 2},
       {"schedulingGates: [{name: later}]", 0}}));
  CAPTURE(spec);
  const Json runs = Runs(
      {"-f", "-"},
      absl::StrCat(
          kNode,
          Object("Node", Meta("n2"),
                 "spec: {taints: [{key: special, effect: NoSchedule}]}, status: {allocatable: {cpu: 4}}"),
          Object("Pod", Meta("p", "~copies: 3"), Spec("2", spec))));
  CHECK(NumberAt(runs.view().Items().at(0)["started"]) == started);
}

TEST_CASE_METHOD(Simulator, "pods have the labels that their controller gives them") {
  const auto apart = [](const std::string& selector) {
    return "template: {" +
           Spec("1",
                "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{"
                "topologyKey: zone, " +
                    selector + "}]}}") +
           "}";
  };
  const auto job = [](const std::string& api_version, const std::string& spec) {
    return kNode +
           Object("Job", Meta("a", "~run-time: 1h"), "apiVersion: " + api_version + ", spec: {" + spec + "}");
  };
  // Only one of the two pods runs at a time.
  CHECK(Jobs(job("batch/v1", "parallelism: 2, " + apart("labelSelector: {matchLabels: {job-name: a}}"))) ==
        Lines{"default/a x2 0+0..7200 evicted 0"});
  // No two pods have the same index.
  CHECK(Jobs(job("batch.volcano.sh/v1alpha1",
                 "tasks: [{replicas: 2, " +
                     apart("labelSelector: {}, matchLabelKeys: [volcano.sh/task-index]") + "}]")) ==
        Lines{"default/a x2 0+0..3600 evicted 0"});
}

TEST_CASE_METHOD(Simulator, "a task that depends on another runs from the start") {
  const std::string task = "replicas: 1, template: {" + Spec("1") + "}";
  CHECK(Jobs(kNode + Object("Job", "apiVersion: batch.volcano.sh/v1alpha1, " + Meta("a", "~run-time: 1h"),
                            absl::Substitute("spec: {tasks: [{name: a, $0}, {dependsOn: {name: [a]}, $0}]}",
                                             task))) == Lines{"default/a x2 0+0..3600 evicted 0"});
}

TEST_CASE_METHOD(Simulator, "a budget's status is worked out from its spec") {
  const auto [limit, evictions] = GENERATE(
      table<std::string, int>({{"minAvailable: 4", 0}, {"minAvailable: 60%", 1}, {"maxUnavailable: 2", 2}}));
  const Json runs = Runs(
      {"-f", "-", "--scheduler-conf", checkpoint},
      absl::StrCat(kNode, kHigh,
                   Object("Deployment", Meta("serve"),
                          "spec: {replicas: 4, template: {metadata: {labels: {app: s}}, " + Spec("1") + "}}"),
                   Object("PodDisruptionBudget", Meta("b"),
                          "spec: {selector: {matchLabels: {app: s}}, " + limit + "}"),
                   Object("Pod", Meta("urgent", "~copies: 3, ~arrival: 1m, ~arrival-interval: 1m"),
                          Spec("1", "priorityClassName: high"))));
  CHECK(NumberAt(runs.view().Items().at(0)["evictions"]) == evictions);
}

TEST_CASE_METHOD(Simulator, "a dump of a cluster goes on where it was, and its pods count once") {
  const std::string pod =
      R"({kind: Pod, metadata: {name: $0, ownerReferences: [{uid: rs}], annotations: {basalt.sh/last-checkpoint-time: "2024-05-01T$1:00:00Z"}},
      $2, status: {phase: $3, containerStatuses: [{state: {running: {startedAt: "2024-05-01T01:00:00Z"}}}]}},)";
  const std::string spec = Spec("2", "nodeName: n1");
  CHECK(Jobs(absl::StrCat(
            kNode, kHigh, "{kind: List, items: [", absl::Substitute(pod, "fresh", "09", spec, "Running"),
            absl::Substitute(pod, "stale", "02", spec, "Running"),
            absl::Substitute(pod, "done", "02", spec, "Succeeded"),
            "{kind: ReplicaSet, metadata: {name: r, uid: rs, ownerReferences: [{uid: d}]}}, {kind: "
            "Deployment, metadata: {name: d, uid: d}}]}\n---\n",
            Object("Pod", Meta("urgent", "~arrival: 1m"), Spec("2", "priorityClassName: high")))) ==
        Lines{"default/fresh x1 0+0..-1 evicted 1", "default/stale x1 0+0..-1 evicted 0",
              "default/urgent x1 60+0..-1 evicted 0"});
}

TEST_CASE_METHOD(Simulator, "a pod that owns another runs too") {
  CHECK(
      Jobs(absl::StrCat(kNode, "{kind: Pod, metadata: {name: driver, uid: d}, ", Spec("1"), "}\n---\n",
                        "{kind: Pod, metadata: {name: executor, ownerReferences: [{kind: Pod, name: driver, "
                        "uid: d}]}, ",
                        Spec("1"), "}\n"))
          .size() == 2);
}

TEST_CASE_METHOD(Simulator, "a folder's YAML and JSON are read, as editors save them") {
  std::filesystem::create_directories(workspace->folder() / "all/deeper");
  Must(workspace->Write("all/notes.txt", "{"));
  Must(workspace->Write("all/deeper/nodes.json",
                        "\xEF\xBB\xBF{\r\n\t\"kind\": \"List\", \"items\": [{\"kind\": \"Node\", "
                        "\"metadata\": {\"name\": \"n\"}, \"status\": {\"capacity\": {\"cpu\": 1.5}}}]}"));
  Must(workspace->Write(
      "all/pods.yml",
      absl::StrCat("\xEF\xBB\xBF# Pods\r\n---\r\n---\r\nkind: List\r\nitems:\r\n- &a {kind: Pod, ", Meta("a"),
                   ", ", Spec("1"), "}\r\n- {<<: *a, ", Meta("b"), "}\r\n- {kind: Service, ", Meta("s"),
                   "}\r\n---\r\n", Object("Pod", Meta("c"), Spec("1", "schedulerName: other")))));
  const Result result = Call({"-f", workspace->folder() / "all", "--jobs"});
  CHECK(result.code == 0);
  CHECK_THAT(result.output, Contains("0 of 2") && Contains("Lost pod time") &&
                                Contains("Still waiting at the end") && Contains("  default/b: ") &&
                                Contains("Service s is left out") &&
                                Contains("Pod c is left out: it is for the scheduler \"other\""));
}

TEST_CASE_METHOD(Simulator, "accents, and each spelling of true, are read as Kubernetes reads them") {
  const std::string yes = GENERATE("true", "True", "yes", "on");
  CHECK(Jobs(absl::StrCat(
            "# Nœuds\n", kNode,
            Object("Node", Meta("n2", "note: café"),
                   "spec: {unschedulable: " + yes + "}, status: {capacity: {cpu: 4}}"),
            Object("Pod", Meta("p", "~copies: '2', ~run-time: ' 1m ', équipe: Zoë"), Spec("'4'")))) ==
        Lines{"default/p-0 x1 0+0..60 evicted 0", "default/p-1 x1 0+60..120 evicted 0"});
}

TEST_CASE_METHOD(Simulator, "a mistake is named with its file, object, field and cause") {
  const auto [manifest, message] = GENERATE(table<std::string, std::string>(
      {{Object("Pod", Meta("p"), Spec("lots")),
        R"(standard input:3: Pod p: spec.containers[0].resources.limits.cpu: "lots" is not a quantity)"},
       {Object("Pod", Meta("p"), Spec("-1")), "cpu: must not be negative"},
       {Object("Pod", Meta("p", "~run-time: 60"), Spec("1")),
        R"(Pod p: metadata.annotations["simulate.basalt.sh/run-time"]: "60")"},
       {Object("Pod", Meta("p", "~checkpoint-interval: 0s"), Spec("1")), "must be positive"},
       {Object("Pod", Meta("p", "~runtime: 1h"), Spec("1")), "is none of arrival, run-time"},
       {Object("Pod", Meta("p", "~copies: -1"), Spec("1")), "must be a whole number from 0"},
       {Object("Pod", Meta("p", "volcano.sh/preemptable: true"), Spec("1")), "put it in quotes"},
       {Object("Pod", Meta("p", "scheduling.k8s.io/group-name: g"), Spec("1")),
        R"(there is no PodGroup "default/g")"},
       {Object("Pod", Meta("p"), Spec("1", "priorityClassName: top")),
        "spec.priorityClassName: there is no PriorityClass"},
       {Object("Pod", Meta("p"), Spec("1", "nodeName: n9")), "spec.nodeName: there is no Node"},
       {Object("Pod", Meta("p"), Spec("1", "tolerations: {key: a}")), "spec.tolerations: must be a list"},
       {Object("Deployment", Meta("d"), "spec: {}"),
        "Deployment d: spec.template.spec.containers: is missing"},
       {VolcanoJob("replicas: '2'"), "Job j: spec.tasks[0].replicas: must be a whole number, without quotes"},
       {VolcanoJob("replicas: 2", "minSuccess: '2',"), "spec.minSuccess: must be a whole number, without"},
       {Object("Deployment", Meta("d"), "spec: {replicas: 100001}"),
        "must be a whole number from 0 to 100000"},
       {Object("Queue", Meta("q"), "spec: {capability: {cpu: all}}"), "Queue q: spec.capability"},
       {Object("Node", Meta("n2"), "spec: {}"), "Node n2: status.allocatable: is missing"},
       {kNode, "Node n1: it is also defined at standard input:1"},
       {"metadata: {name: x}", "standard input:3: kind: is missing"},
       {"just words", "must be a mapping"},
       {"kind: Pod\nkind: Pod", "standard input:4: not valid YAML or JSON: the key kind comes twice"},
       {"a: [", "not valid YAML"},
       {",", "standard input:3: not valid YAML"},
       {Object("Node", Meta("n", "~copies: 100000"), "status: {capacity: {}}"), "more than 100000 nodes"},
       {"a: &a [*a]", "repeats itself too much"},
       {"", "no pod or job"}}));
  const Result result = Call({"-f", "-"}, kNode + manifest);
  CHECK(result.code == 1);
  CHECK_THAT(result.output, Contains(message));
}

TEST_CASE_METHOD(Simulator, "a bad path, conf or flag ends it before any run") {
  const std::string manifests = kNode + Object("Pod", Meta("p"), Spec("1"));
  const std::string absent = workspace->folder() / "absent/x";
  CHECK_THAT(Call({"-f", absent}).output, Contains("cannot read " + absent));
  CHECK_THAT(Call({"-f", "-", "--report", absent}, manifests).output,
             Contains("cannot write " + absent) && !Contains("Evictions"));
  CHECK_THAT(
      Call({"-f", "-", "--scheduler-conf", Must(workspace->Write("bad.conf", "actions: alocate"))}, manifests)
          .output,
      Contains("bad.conf: line 1"));
  CHECK(Call({"-f", "-", "--until=soon"}).code == 2);
  CHECK(Call({}).code == 2);
}

TEST_CASE_METHOD(Simulator,
                 "input that never ends, or that multiplies itself, is refused in bounded memory") {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 12; ++level) {
    absl::SubstituteAndAppend(&bomb, "a$0: &a$0 [*a$1, *a$1, *a$1, *a$1, *a$1, *a$1, *a$1, *a$1]\n", level,
                              level - 1);
  }
  const std::string flow_bomb = absl::StrReplaceAll(bomb, {{"\n", ", "}});
  const std::string deep = std::string(1'000'000, '[') + std::string(1'000'000, ']');
  const auto [arguments, input, message] = GENERATE_COPY(table<std::string, std::string, std::string>({
      {"simulate -f /dev/zero", "", "larger than 512 MiB"},
      {"simulate -f $1", bomb, "repeats itself too much"},
      {"simulate -f $1", deep, "not valid YAML"},
      {"simulate -f $1", std::string(65 << 20, '#'), "larger than 64 MiB"},
      {"simulate -f $1", kNode + VolcanoJob("replicas: 2000000000"), "from 0 to 100000"},
      {"conf check $1",
       "actions: allocate\ntiers: [{plugins: [{name: gang, arguments: {" + flow_bomb + "}}]}]", "too many"},
      {"conf check /dev/zero", "", "above 16 MiB"},
      {"conf check $1", ",", "not valid YAML"},
      {"queue list --kubeconfig $1", bomb, "repeats itself too much"},
      {"queue list --kubeconfig $1", deep, "nests"},
  }));
  CAPTURE(arguments);
  // A sanitizer reserves terabytes of addresses.
  const std::string cap = BASALT_SANITIZED ? "" : "ulimit -v 3000000 && ulimit -t 60 && ";
  const absl::Status outcome = workspace
                                   ->Run({"sh", "-c", cap + "exec \"$0\" " + arguments,
                                          BuiltProgram("basalt"), Must(workspace->Write("input", input))},
                                         absl::Minutes(4))
                                   .status();
  CHECK_THAT(std::string(outcome.message()), Contains(message));
}

TEST_CASE_METHOD(Simulator, "a name in the report is data, never markup") {
  const std::string name = "</script><!--<img src=x>DATA_GOES_HERE";
  const std::string file = workspace->folder() / "out.html";
  REQUIRE(Call({"-f", "-", "--report", file},
               kNode + Object("Pod", Meta("'" + name + "'", "~run-time: 1m"), Spec("1")))
              .code == 0);
  const std::string page = Must(ReadSmallFile(file));
  CHECK_THAT(page, !Contains("<img") && !Contains("<!--") && !Contains("://"));
  const size_t start = page.find("{\"nodes\"");
  const Json data = Json::Parse(page.substr(start, page.find("</script>") - start));
  CHECK(data.view()["runs"].Items().at(0)["intervals"].Dump() ==
        "[[0,\"" + name + "\",\"n1\",0.0,60.0,0.0,null]]");
}

TEST_CASE_METHOD(Simulator, "a drain costs a job that saves on request only its saves and its restart") {
  const auto run = [this](const std::string& outage, const std::string& annotations) {
    const std::string nodes =
        Object("Node", Meta("n0", outage + ", ~downtime: 1h"), "status: {capacity: {cpu: 1}}") +
        Object("Node", Meta("spare", "~copies: 2"), "status: {capacity: {cpu: 1}}");
    const std::string job = Object("Job",
                                   "apiVersion: batch.volcano.sh/v1alpha1, " +
                                       Meta("j", "~run-time: 2h, ~restart-time: 5m, " + annotations),
                                   "spec: {policies: [{event: PodEvicted, action: RestartJob}], tasks: "
                                   "[{name: w, replicas: 2, template: {" +
                                       Spec("1") + "}}]}");
    return Json(Runs({"-f", "-", "--scheduler-conf", checkpoint}, nodes + job).view().Items().at(0));
  };
  const auto minutes = [](const Json& result) { return NumberAt(result.view()["length_seconds"]) / 60; };
  const std::string saves = "~save-time: 1m, basalt.sh/checkpoint-grace: 2m";
  CHECK(minutes(run("~drain-at: 1h", "")) == 120 + 60 + 5);
  CHECK(minutes(run("~drain-at: 1h", saves)) == 120 + 1 + 5);
  CHECK(minutes(run("~drain-at: 1h, ~drain-notice: 10m", saves)) == 120 + 2 + 5);

  // One pod holds its dead node for 5 minutes, and the other's is kept idle for it.
  const Json failed = run("~fail-at: 1h", saves);
  CHECK(minutes(failed) == 120 + 60 + 5 + 5);
  CHECK(NumberAt(failed.view()["goodput"]["cpu"]) == Approx(120.0 / 190).margin(1e-5));
  CHECK_THAT(Call({"-f", "-"}, Object("Node", Meta("n", "~fail-at: '1h,soon'"), "status: {}")).output,
             Contains("fail-at") && Contains("soon"));
}

TEST_CASE_METHOD(Simulator, "work from before the start can be lost, but is no utilisation") {
  const auto running = [](const std::string& name, const std::string& since) {
    return Object("Pod", Meta(name, "~run-time: 1h"),
                  Spec("2", "nodeName: n1") +
                      ", status: {phase: Running, containerStatuses: [{state: {running: {startedAt: '" +
                      since + "'}}}]}");
  };
  const Json runs = Runs(
      {"-f", "-"}, kNode + running("old", "2030-01-01T00:00:00Z") + running("new", "2030-01-01T05:00:00Z"));
  CHECK(NumberAt(runs.view().Items().at(0)["utilisation"]["cpu"]) == 1);
}

}  // namespace basalt::harness
