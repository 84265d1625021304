#include "test/demo/story.h"

#include <unistd.h>

#include <set>
#include <stdexcept>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "scheduler/base/file.h"
#include "scheduler/base/text.h"
#include "scheduler/model/checkpoint.h"
#include "test/harness/await.h"
#include "test/harness/harness.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::harness {
namespace {

constexpr int kRacks = 4;
constexpr int kNodesInRack = 4;

constexpr absl::string_view kTeam = R"(---
{apiVersion: v1, kind: Namespace, metadata: {name: $0}}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: $0}, spec: {deserved: {nvidia.com/gpu: 32}}}
)";

constexpr absl::string_view kTraining = R"(---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {namespace: $0, name: $1, annotations: {basalt.sh/checkpoint-grace: 1m, basalt.sh/max-run-time: 12h}}
spec:
  queue: $0
  priorityClassName: $4
  networkTopology: {mode: hard, highestTierAllowed: 1}
  tasks:
    - name: worker
      replicas: $2
      template:
        metadata: {annotations: {sandbox.basalt.sh/stop-takes: 1s, sandbox.basalt.sh/run-for: $5}}
        spec:
          restartPolicy: Never
          containers: [{name: main, image: none, resources: {limits: {nvidia.com/gpu: $3}}}]
)";

// A gang that stays within one rack.
struct Training {
  kube::ObjectKey name;  // Its namespace and its queue are named after its team.
  int pods = kNodesInRack;
  int gpus = 8;
  std::string priority = "low";
  std::string runs_for = "1000h";
};

void Expect(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

class Story {
 public:
  explicit Story(std::ostream& out) : out_(out) {}

  void Tell() {
    BuildTheCluster();
    FillIt();
    ClearARack();
    Resume();
    Expect(harness_.sandbox().kubelets().TakeOverfills().empty(), "a node was overfilled");
  }

  [[noreturn]] void Stay() {
    Submit({{"nlp", "evaluate"}, 2});
    const auto console = Must(plane().workspace().Start(CommandLine({"ui"})));
    Await("the console has printed its link",
          [&] { return absl::StrContains(console->Output(), "#token=") || !console->Running(); });
    out_ << "\n"
         << console->Output() << "\nFor kubectl and basalt, run in another shell:\n"
         << "export PATH=" << plane().kubectl_path().parent_path() << ":\"$PATH\"\n"
         << "export KUBECONFIG=" << plane().kubeconfig() << std::endl;
    while (true) pause();  // The workspace cleans up after a signal.
  }

 private:
  void BuildTheCluster() {
    for (int i = 0; i < kRacks * kNodesInRack; ++i) {
      Must(harness_.sandbox().AddNode(
          {.name = absl::StrCat("node-", i),
           .cpu = "64",
           .memory = "512Gi",
           .gpus = 8,
           .labels = {{"network.topology.nvidia.com/leaf", absl::StrCat("rack-", i / kNodesInRack)},
                      {"nvidia.com/gpu.product", "H100"}}}));
    }
    harness_.SetConf(Must(ReadSmallFile(sandbox::SourcePath("conf/gpu-cluster.conf"))));
    harness_.StartBasaltBehindApiServer();
    std::string teams;
    for (const char* team : {"nlp", "robotics", "speech", "vision"}) teams += absl::Substitute(kTeam, team);
    Must(plane().Apply(teams));
    out_ << "Basalt runs 4 racks of 32 GPUs with conf/gpu-cluster.conf. Each of four teams deserves 32 "
            "GPUs.\n";
    began_ = absl::Now();
  }

  void FillIt() {
    Heading("1. Three teams fill the cluster, and two of them borrow");
    for (const Training& job : {Training{{"vision", "pretrain"}}, Training{{"nlp", "llm"}}, Training{victim_},
                                Training{{"nlp", "sweep"}, 2}, Training{{"robotics", "policy"}, 3, 4}}) {
      Submit(job);
      Say("%s runs with %d GPUs in %s.", job.name.ToString(), job.pods * job.gpus, AwaitRunning(job));
    }
    Show({"queue", "list"});
    Show({"node", "list", "--racks"});
    absl::SleepFor(absl::Seconds(10));
    Save("step-4000");
    Say("%s reports a checkpoint. The others have saved nothing yet.", victim_.ToString());
    absl::SleepFor(absl::Seconds(2));
  }

  void ClearARack() {
    Heading("2. The fourth team's urgent gang needs a whole rack");
    const std::string cheapest = AwaitRunning({victim_});
    Submit(urgent_);
    Await("the victim is asked to save", [this] {
      return static_cast<bool>(
          PodsOf(victim_).at(0).view()["metadata"]["annotations"][kCheckpointRequestedKey]);
    });
    Say("Clearing %s loses the least work, so %s is asked to save.", cheapest, victim_.ToString());
    Show({"explain", "-n", victim_.ns, victim_.name});
    absl::SleepFor(absl::Seconds(2));
    Save("step-4017");
    Say("It has saved, and only now is it evicted.");
    Expect(AwaitRunning(urgent_) == cheapest, "the urgent gang runs in another rack");
    Say("%s runs in %s.", urgent_.name.ToString(), cheapest);
    Show({"job", "list", "-A"});
  }

  void Resume() {
    Heading("3. The victim resumes where it stopped");
    Await("the urgent gang has finished", [this] { return PhaseOf(urgent_.name) == "Completed"; });
    Say("%s has finished.", urgent_.name.ToString());
    const std::string rack = AwaitRunning({victim_});
    std::string path;
    const Json pod = PodsOf(victim_).at(0);
    for (const JsonView each : pod.view()["spec"]["containers"].Items().at(0)["env"].Items()) {
      if (each["name"].Text() == "BASALT_RESTORE_PATH") path = each["value"].Text();
    }
    Expect(absl::EndsWith(path, "step-4017"), "the victim does not resume from its last checkpoint");
    Say("%s runs in %s again, with BASALT_RESTORE_PATH=%s.", victim_.ToString(), rack, path);
    Show({"explain", "-n", victim_.ns, victim_.name});
    const Json jobs = harness_.Do(kube::List(kube::kJobs));
    const auto was_evicted = [](JsonView job) { return !job["status"]["disruptions"].Items().empty(); };
    Expect(std::ranges::count_if(jobs.view()["items"].Items(), was_evicted) == 1,
           "other jobs were evicted too");
    out_ << "\nOne job made room for the urgent gang. It saved first, and no other job was touched."
         << std::endl;
  }

  void Submit(const Training& job) {
    Must(plane().Apply(absl::Substitute(kTraining, job.name.ns, job.name.name, job.pods, job.gpus,
                                        job.priority, job.runs_for)));
  }

  // As the job's own pods would.
  void Save(const std::string& step) {
    const Json annotations =
        Json::Object({{kCheckpointTimeKey, absl::FormatTime(absl::Now(), absl::UTCTimeZone())},
                      {kCheckpointPathKey, "s3://runs/finetune/" + step}});
    harness_.Do(
        kube::Patch(kube::kPods, {victim_.ns, victim_.name + "-worker-0"}, kube::PatchType::kMerge,
                    Json::Object({{"metadata", Json::Object({{"annotations", annotations}})}}).Dump()));
  }

  std::vector<Json> PodsOf(const kube::ObjectKey& job) {
    kube::Request list = kube::List(kube::kPods, job.ns);
    kube::AddQuery(list, "labelSelector", "volcano.sh/job-name=" + job.name);
    const Json answer = harness_.Do(list);
    std::vector<Json> pods;
    for (const JsonView pod : answer.view()["items"].Items()) pods.emplace_back(pod);
    return pods;
  }

  std::string PhaseOf(const kube::ObjectKey& job) {
    return harness_.Do(kube::Get(kube::kJobs, job)).view()["status"]["state"]["phase"].Text();
  }

  // Returns its rack.
  std::string AwaitRunning(const Training& job) {
    std::vector<Json> pods;
    Await(job.name.ToString() + " runs", [&] {
      pods = PodsOf(job.name);
      const auto runs = [](const Json& pod) { return pod.view()["status"]["phase"].Text() == "Running"; };
      return std::ranges::count_if(pods, runs) == job.pods && PhaseOf(job.name) == "Running";
    });
    std::set<std::string> racks;
    for (const Json& pod : pods) {
      const Json node = harness_.Do(kube::Get(kube::kNodes, {"", pod.view()["spec"]["nodeName"].Text()}));
      racks.insert(node.view()["metadata"]["labels"]["network.topology.nvidia.com/leaf"].Text());
    }
    Expect(racks.size() == 1, "a gang spans racks");
    return *racks.begin();
  }

  std::vector<std::string> CommandLine(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"env", "-u", "BASALT_ADDRESS", BuiltProgram("basalt"),
                                         "--kubeconfig=" + plane().kubeconfig().string()});
    return arguments;
  }

  void Show(const std::vector<std::string>& arguments) {
    out_ << "\n          $ basalt " << absl::StrJoin(arguments, " ") << "\n";
    const std::string output = Must(plane().workspace().Run(CommandLine(arguments), absl::Minutes(2)));
    for (const absl::string_view line : absl::StrSplit(output, '\n'))
      out_ << (line.empty() ? "" : "          ") << line << std::endl;
  }

  void Heading(const char* text) { out_ << "\n" << text << std::endl; }

  template <typename... Args>
  void Say(const absl::FormatSpec<Args...>& format, const Args&... args) {
    out_ << absl::StreamFormat("%6.1f s  ", absl::ToDoubleSeconds(absl::Now() - began_))
         << absl::StreamFormat(format, args...) << std::endl;
  }

  sandbox::ControlPlane& plane() { return harness_.sandbox().control_plane(); }

  const kube::ObjectKey victim_{"vision", "finetune"};
  const Training urgent_{.name = {"speech", "urgent"}, .priority = "high", .runs_for = "8s"};
  std::ostream& out_;
  Harness harness_;
  absl::Time began_;
};

}  // namespace

void TellStory(bool stays, std::ostream& out) {
  out << "Starting etcd, kube-apiserver and simulated kubelets on loopback..." << std::endl;
  Story story(out);
  story.Tell();
  if (stays) story.Stay();
}

}  // namespace basalt::harness
