// The console and the simulator's report, in a real browser.

#include <catch2/catch.hpp>
#include <csignal>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "scheduler/base/file.h"
#include "test/cli/browser.h"
#include "test/cli/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::cli_test {
namespace {

constexpr const char* kMarkup = "<img src=x onerror=document.title=1>";

class Console : public Fixture {
 protected:
  // Returns its link.
  std::string Serve() {
    server = InBackground({"ui", "--no-browser"});
    Await("it prints its link", [this] { return absl::StrContains(server->Output(), "#token="); });
    const std::string output = Squeezed(server->Output());
    link = output.substr(output.find("http://"));
    origin = link.substr(0, link.find("/#"));
    return link;
  }

  // Of the GPU with this index on the first node of a rack.
  std::string ColourOf(int rack, int gpu) {
    return browser
        .Evaluate(absl::Substitute(
            R"(document.querySelectorAll(".rack canvas")[$0].getContext("2d").getImageData(84 + 24 * $1 + 12, 5, 1, 1).data.join())",
            rack, gpu))
        .view()
        .Text();
  }

  std::unique_ptr<sandbox::Process> server;
  std::string link;
  std::string origin;
  Browser browser{plane.workspace()};
};

}  // namespace

TEST_CASE_METHOD(Console, "the console shows each view, follows the cluster, and outlasts the scheduler") {
  harness.SetConf(Must(ReadSmallFile(sandbox::SourcePath("conf/gpu-cluster.conf"))));
  for (const std::string rack : {"a", "b"})
    Must(harness.sandbox().AddNode(
        {.name = "node-" + rack, .gpus = 8, .labels = {{"network.topology.nvidia.com/leaf", rack}}}));
  Apply(QueueYaml("vision", "deserved: {nvidia.com/gpu: 4}") +
        QueueYaml("speech", "deserved: {nvidia.com/gpu: 12}"));
  StartBehindApiServer();
  Submit(
      {"train", 1, "nvidia.com/gpu: 8", "queue: vision,", "nodeSelector: {kubernetes.io/hostname: node-a},"});
  Submit({"serve", 1, "nvidia.com/gpu: 2", "queue: speech,"});
  browser.Open(Serve());
  browser.AwaitText("16 GPUs 10 used 6 free 6 of those, stranded");
  CHECK(browser.Evaluate("location.hash").view().Text() == "#/map");
  const std::string vision = ColourOf(0, 0);
  const std::string speech = ColourOf(1, 0);
  CHECK(std::set{vision, speech, ColourOf(1, 7)}.size() == 3);

  INFO("by keyboard alone: a job lights up, and its rack leads to its page");
  for (const char* key : {"/", "t", "r", "a"}) browser.Press(key);
  CHECK(ColourOf(0, 0) == vision);
  CHECK(ColourOf(1, 0) != speech);
  browser.Press(Browser::kTab);
  browser.Press(Browser::kEnter);
  browser.AwaitText("node-a nvidia.com/gpu Ready 8 of 8");
  while (browser.Evaluate("document.activeElement.textContent").view().Text() != "default/train")
    browser.Press(Browser::kTab);
  browser.Press(Browser::kEnter);
  browser.AwaitText("train-w-0 Running node-a 8");
  const std::string page_of_train = browser.Evaluate("location.href").view().Text();
  harness.Annotate("train-w-0", "basalt.sh/last-checkpoint-path", kMarkup);
  harness.Annotate("train-w-0", "basalt.sh/last-checkpoint-time",
                   absl::FormatTime(absl::Now(), absl::UTCTimeZone()));
  browser.AwaitText(absl::StrCat("ago, at ", kMarkup));

  browser.Open(origin + "/#/queues");
  browser.AwaitText("Used Share Borrowed");
  browser.AwaitText("vision 8 4 4 8");

  INFO("a live change");
  browser.Open(origin + "/#/evictions");
  browser.AwaitText("No recent evictions");
  Submit({"urgent", 1, "nvidia.com/gpu: 8", "queue: speech,"});
  browser.AwaitText("default/train 1 ");
  browser.AwaitText("to make room for default/urgent");
  browser.Open(origin + "/#/waiting");
  browser.AwaitText("default/train vision 1 of 1 8");
  browser.Open(page_of_train);
  browser.AwaitText("What would let it start");
  browser.AwaitText("Evicted by Basalt to make room for default/urgent");

  INFO("a Job that the scheduler never sees, and a pod whose PodGroup is named after a UID");
  Submit({"lost", 1, "cpu: 1", "queue: nowhere,"}, "QueueNotOpen");
  harness.Do(harness::CreatePod({.name = "notebook", .cpus = 64}));
  browser.Open(origin + "/#/waiting");
  browser.AwaitText(R"("nowhere" is missing or not open)");
  browser.AwaitText("default/notebook default");
  Ok({"job", "delete", "lost"});
  harness.Do(kube::Delete(kube::kPods, {"default", "notebook"}));
  harness.Do(kube::Delete(
      kube::kPodGroups, {"default", "podgroup-" + journal.Pod("notebook").view()["metadata"]["uid"].Text()}));

  INFO("a job that is named like markup");
  harness.Do(harness::CreatePod({.name = "odd", .annotations = {{"scheduling.k8s.io/group-name", kMarkup}}}));
  for (const char* view : {"/#/jobs", "/#/waiting"}) {
    browser.Open(origin + view);
    browser.AwaitText(absl::StrCat("default/", kMarkup));
    CHECK(browser.Evaluate("document.images.length").view().Int32() == 0);
  }
  CHECK(browser.TakeErrors().empty());

  const auto background = [this] {
    return browser.Evaluate("getComputedStyle(document.body).backgroundColor").view().Text();
  };
  CHECK(background() == "rgb(251, 251, 250)");
  browser.PreferDark();
  CHECK(background() == "rgb(17, 20, 23)");

  INFO("the scheduler goes away and comes back");
  Stop();
  browser.AwaitText("Trying again: cannot reach the scheduler");
  CHECK_THAT(browser.Text(), Contains("default/train"));
  harness.Do(kube::Delete(kube::kPods, {"default", "odd"}));
  StartBehindApiServer();
  browser.AwaitText("1 job waiting");
  CHECK_THAT(browser.Text(), !Contains("Trying again"));
  server->Signal(SIGINT);
  CHECK(server->Wait(absl::Minutes(2)) == 0);
  browser.AwaitText("`basalt ui` is not running any more");
}

TEST_CASE_METHOD(Console, "the console gives nothing without its token, and no more than its user may see") {
  harness.AddNodes(1, 4);
  StartBehindApiServer();
  Submit({"mine"});
  Submit({.name = "secret", .ns = "other"});
  kubeconfig = Tenant("default", "viewer", R"({apiGroups: [""], resources: [pods], verbs: [list]})");
  Serve();
  const auto call = [this](const std::string& method, const std::string& token) {
    return Must(kube::Client::Connect({.server = origin, .token = token}))
        ->Call({.method = method, .target = "/api/overview"});
  };
  const std::string token = link.substr(link.find('=') + 1);
  CHECK(absl::IsUnauthenticated(call("GET", "").status()));
  CHECK(absl::IsUnauthenticated(call("GET", std::string(token.size(), '0')).status()));
  CHECK_FALSE(call("POST", token).ok());
  CHECK_THAT(Must(call("GET", token)), Contains("mine") && !Contains("secret") && !Contains("node-0"));

  browser.Open(origin + "/#/jobs");
  browser.AwaitText("open the link that `basalt ui` has printed");
  browser.Open(link);
  browser.AwaitText("you may not list them");
  browser.Open(origin + "/#/jobs");
  browser.AwaitText("default/mine");
}

TEST_CASE_METHOD(Console, "the simulator's report opens with each queue's own figures") {
  const auto job = [](const std::string& name, const std::string& queue) {
    return absl::Substitute(R"({apiVersion: batch.volcano.sh/v1alpha1, kind: Job,
      metadata: {name: $0, annotations: {simulate.basalt.sh/run-time: 1h}}, spec: {queue: $1, tasks: [{name: w, replicas: 1,
      template: {spec: {containers: [{name: w, image: none, resources: {limits: {nvidia.com/gpu: 4}}}]}}}]}}
---
)",
                            name, queue);
  };
  const std::string manifests =
      "---\n{apiVersion: v1, kind: Node, metadata: {name: n0}, status: {capacity: {nvidia.com/gpu: "
      "8}}}\n---\n" +
      QueueYaml("big", "weight: 1") + QueueYaml("tiny", "weight: 1") + job("a", "big") + job("b", "big") +
      job("c", "tiny");
  const std::string report = plane.workspace().folder() / "report.html";
  CHECK_THAT(Squeezed(Ok({"simulate", "-f", Write("day.yaml", manifests), "--report", report})),
             Contains("Wait, mean in queue big 0s Wait, mean in queue tiny 1h"));
  browser.Open("file://" + report);
  browser.AwaitText("big 2 0 0s 0s 0s 8 0 0 tiny 1 0 1h 1h 1h 4 0 0 GPUs in use");
  browser.AwaitText("Time 1h 8 GPUs 4 used");
  CHECK(
      browser.Evaluate(R"(document.querySelectorAll(".chart canvas, .rack canvas").length)").view().Int32() ==
      3);
  CHECK(browser.Evaluate(R"(document.querySelectorAll(".interval").length)").view().Int32() == 6);
  CHECK(browser.TakeErrors().empty());
}

}  // namespace basalt::cli_test
