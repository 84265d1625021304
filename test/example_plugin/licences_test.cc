// The tutorial's plugin, in a program that has nothing else added.
#include <catch2/catch.hpp>
#include <csignal>

#include "absl/strings/match.h"
#include "scheduler/base/file.h"
#include "scheduler/base/text.h"
#include "scheduler/kube/requests.h"
#include "test/harness/await.h"
#include "test/harness/harness.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::harness {
namespace {

constexpr const char* kProgram = "basalt-with-licences";

std::string Example(const std::string& file) {
  return sandbox::SourcePath("deploy/examples/licences/" + file);
}

// When each job first starts, in seconds and sorted.
std::vector<double> SimulatedWaits(sandbox::Workspace& workspace, const std::vector<std::string>& files) {
  std::vector<std::string> command = {BuiltProgram(kProgram), "simulate", "--output=json",
                                      "--scheduler-conf=" + Example("scheduler.conf")};
  for (const std::string& file : files) command.insert(command.end(), {"-f", file});
  const std::string output = Must(workspace.Run(command, absl::Minutes(1)));
  const Json report = Json::Parse(output.substr(output.rfind("{\"runs\"")));
  std::vector<double> waits;
  for (const JsonView job : report.view()["runs"].Items().at(0)["jobs"].Items())
    waits.push_back(job["wait_seconds"] ? std::stod(job["wait_seconds"].Text()) : -1);
  std::ranges::sort(waits);
  return waits;
}

}  // namespace

TEST_CASE("in the simulator the third job waits for a lease to end") {
  const auto workspace = Must(sandbox::Workspace::Create());
  CHECK(SimulatedWaits(*workspace, {Example("jobs.yaml"), Example("licences.yaml")}) ==
        std::vector<double>{0, 0, 600});
}

TEST_CASE("in the daemon seats follow the ConfigMap, and their leases outlive a crash") {
  Harness harness;
  harness.InstallPermissions();
  sandbox::ControlPlane& plane = harness.sandbox().control_plane();
  Must(plane.Kubectl({"apply", "--filename", Example("licences.yaml")}));
  const std::string conf = Must(ReadSmallFile(Example("scheduler.conf")));
  harness.SetConf(conf);
  harness.AddNodes(1, 8);
  harness.UseProgram(kProgram);
  harness.StartBasalt();
  const Journal& journal = harness.journal();
  const auto submit = [&](const std::string& name) {
    harness.Do(CreatePod({.name = name, .annotations = {{"example.com/licence", "matlab"}}}));
  };
  const auto await_seat = [&](const std::string& name) {
    journal.Await(Step::kBound, name);
    return journal.Pod(name).view()["metadata"]["annotations"]["example.com/licence-seat"].Text();
  };
  const auto stored_leases = [&] {
    const Json root = harness.Do(kube::Get(kube::kQueues, {"", "root"}));
    return root.view()["metadata"]["annotations"]["example.com/licence-leases"].Text();
  };

  submit("a");
  CHECK(await_seat("a") == "matlab/0");
  submit("b");
  CHECK(await_seat("b") == "matlab/1");
  submit("c");
  journal.AwaitPendingMessage("c", "1 node(s) had no free licence");
  Await("both leases are stored", [&] { return absl::StrContains(stored_leases(), "matlab/1="); });

  // Only the stored lease keeps the new process from handing out a's seat.
  harness.StopBasalt(SIGKILL);
  Must(plane.Kubectl({"delete", "pod", "a"}));
  Must(plane.Kubectl({"delete", "lease", "volcano", "--namespace=volcano-system"}));
  harness.StartBasalt();
  harness.AwaitIdle();
  CHECK(journal.Count(Step::kBound, "c") == 0);

  // A snapshot has the ConfigMap and the leases, so `c` waits there too, until a's lease ends.
  const std::string snapshot = Must(plane.workspace().Run(
      {BuiltProgram(kProgram), "snapshot", "--kubeconfig=" + plane.kubeconfig().string(),
       "--scheduler-conf=" + Example("scheduler.conf")},
      absl::Minutes(1)));
  const double longest_wait =
      SimulatedWaits(plane.workspace(), {Must(plane.workspace().Write("snapshot.yaml", snapshot))}).back();
  CHECK(longest_wait > 0);
  CHECK(longest_wait <= 600);

  Must(plane.Kubectl({"patch", "configmap", "licences", "--namespace=volcano-system",
                      R"(--patch={"data": {"matlab": "3"}})"}));
  CHECK(await_seat("c") == "matlab/2");

  // Nothing but the end of the lease wakes this one.
  CHECK(harness.StopBasalt(SIGTERM) == 0);
  const absl::Time end = absl::FromUnixSeconds(absl::ToUnixSeconds(absl::Now()) + 5);
  Must(plane.Kubectl({"annotate", "--overwrite", "queue", "root",
                      "example.com/licence-leases=matlab/0=" + basalt::FormatTime(end)}));
  submit("d");
  harness.StartBasalt();
  CHECK(journal.Await(Step::kBound, "d").seen >= end);
  CHECK(await_seat("d") == "matlab/0");
  CHECK(harness.StopBasalt(SIGTERM) == 0);
}

}  // namespace basalt::harness
