// Each remedy is carried out on the real API server as it is worded, and the job must then start.

#include <catch2/catch.hpp>
#include <regex>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/strings/substitute.h"
#include "scheduler/base/file.h"
#include "test/cli/fixture.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::cli_test {
namespace {

class Remedies : public Fixture {
 protected:
  Words Of(const std::string& job) {
    return Basalt({"explain", job, "-o", "json"}).json().view()["remedies"].Texts();
  }

  void CarryOut(const std::string& remedy, Manifest job) {
    INFO(remedy);
    const std::string before = job.Yaml();
    const std::string advice = remedy.substr(0, remedy.find(". That also starts"));
    for (const absl::string_view clause : absl::StrSplit(absl::StripSuffix(advice, "."), ", and "))
      CarryOutClause(std::string(clause), job);
    if (absl::StrContains(remedy, "ubmit it again")) {
      const std::string uid =
          harness.Do(kube::Get(kube::kJobs, {job.ns, job.name})).view()["metadata"]["uid"].Text();
      Ok({"job", "delete", job.name});
      // No garbage collector runs.
      Must(plane.Kubectl({"delete", "pods", "--selector=volcano.sh/job-name=" + job.name}));
      harness.Do(kube::Delete(kube::kPodGroups, {job.ns, job.name + "-" + uid}));
    }
    if (job.Yaml() != before) Apply(job.Yaml());
    AwaitStatus({job.ns, job.name}, "Running");
  }

 private:
  void CarryOutClause(const std::string& clause, Manifest& job) {
    std::smatch words;
    const auto says = [&](const char* pattern) {
      return std::regex_match(clause, words, std::regex(pattern, std::regex::icase));
    };
    if (says(R"re(raise the capability of queue "(\w+)" by (\d+) (\S+))re")) {
      const Json queue = harness.Do(kube::Get(kube::kQueues, {"", words[1]}));
      const int amount =
          std::stoi(queue.view()["spec"]["capability"][words.str(3)].Text()) + std::stoi(words[2]);
      harness.Do(
          kube::Patch(kube::kQueues, {"", words[1]}, kube::PatchType::kMerge,
                      absl::Substitute(R"({"spec": {"capability": {"$0": "$1"}}})", words.str(3), amount)));
    } else if (says(R"(add (\d+) nodes? like (\S+))")) {
      const Json model = harness.Do(kube::Get(kube::kNodes, {"", words[2]}));
      const JsonView size = model.view()["status"]["allocatable"];
      sandbox::NodeOptions node{.cpu = size["cpu"].Text()};
      if (const JsonView pool = model.view()["metadata"]["labels"]["pool"]) node.labels["pool"] = pool.Text();
      for (int i = 0; i < std::stoi(words[1]); ++i) {
        node.name = absl::StrCat("added-", i);
        Must(harness.sandbox().AddNode(node));
      }
    } else if (says(R"re(lower the guarantee of queue "(\w+)" and of "(\w+)" by 1 cpu)re")) {
      for (const int i : {1, 2})
        harness.Do(kube::Patch(kube::kQueues, {"", words[i]}, kube::PatchType::kMerge,
                               R"({"spec": {"guarantee": {"resource": {"cpu": "1"}}}})"));
    } else if (says(R"re(open queue "(\w+)" with `basalt queue open`)re")) {
      Ok({"queue", "open", words[1]});
    } else if (says("submit it again without nvidia.com/gpus, which no node has")) {
      job.resources = "cpu: 1";
    } else if (says(R"(submit it again with at most cpu (\d+) for each pod, as the largest node has)")) {
      job.resources = "cpu: " + words.str(1);
    } else if (says("bring back the nodes that are cordoned or not ready")) {
      Must(plane.Kubectl({"uncordon", "--selector=kubernetes.io/os=linux"}));
    } else if (says(R"re(submit it again with a toleration of the taint "(\w+)")re")) {
      job.pod += absl::Substitute("tolerations: [{key: $0, operator: Exists}],", words.str(1));
    } else if (says("submit it again without selecting pool=small")) {
      job.pod = "";
    } else if (says(R"(lower its minimum from \d+ to (\d+))")) {
      job.spec += "minAvailable: " + words.str(1) + ",";
    } else if (says("give it a higher priority than the other jobs of its queue")) {
      job.spec += "priorityClassName: high,";
    } else {
      FAIL("nobody could act on: " << clause);
    }
  }
};

}  // namespace

TEST_CASE_METHOD(Remedies,
                 "beside idle nodes, each remedy lets the job start, and the first needs no hardware") {
  const size_t chosen = GENERATE(0, 1, 2, 3);
  harness.AddNodes(3, 2);
  Must(harness.sandbox().AddNode({.name = "small", .cpu = "4", .labels = {{"pool", "small"}}}));
  Start();
  const std::string in_pool = "nodeSelector: {pool: small},";
  Submit({"filler", 1, "cpu: 2", "", in_pool});
  const Manifest job{"job", 2, "cpu: 2", "", in_pool};
  Submit(job, "Insufficient");
  const Words remedies = Of("job");
  REQUIRE(remedies == Words{"Submit it again without selecting pool=small.", "Add 1 node like small.",
                            "Lower its minimum from 2 to 1.",
                            "Give it a higher priority than the other jobs of its queue."});
  CarryOut(remedies[chosen], job);
}

TEST_CASE_METHOD(Remedies, "a remedy covers all that is in the way") {
  harness.AddNodes(1, 2);
  Apply(QueueYaml("small", "capability: {cpu: 1}"));
  Start();
  const Manifest job{"job", 2, "cpu: 2", "queue: small,"};
  Submit(job, "does not admit");
  const Words remedies = Of("job");
  REQUIRE(remedies ==
          Words{R"(Raise the capability of queue "small" by 3 cpu, and add 1 node like node-0.)"});
  CarryOut(remedies[0], job);
}

TEST_CASE_METHOD(Remedies, "a remedy allows for the jobs that are ahead in line") {
  harness.AddNodes(1, 2);
  Start();
  Submit({"filler", 1, "cpu: 2"});
  for (const char* name : {"a", "b"}) Submit({name, 1, "cpu: 2"}, "unschedulable");
  const Manifest job{"job", 1, "cpu: 2"};
  Submit(job, "unschedulable");
  const Words remedies = Of("job");
  REQUIRE(remedies == Words{"Give it a higher priority than the other jobs of its queue.",
                            "Add 3 nodes like node-0. That also starts 2 other jobs."});
  CarryOut(remedies[GENERATE(0, 1)], job);
}

TEST_CASE_METHOD(Remedies, "a pod that no node could take is told what the nodes have") {
  const bool is_misspelt = GENERATE(false, true);
  harness.AddNodes(2, 2);
  Start();
  const Manifest job{"job", 1, is_misspelt ? "cpu: 1, nvidia.com/gpus: 1" : "cpu: 3"};
  Submit(job, "unschedulable");
  const Words remedies = Of("job");
  REQUIRE(remedies.at(0) ==
          (is_misspelt ? "Submit it again without nvidia.com/gpus, which no node has."
                       : "Submit it again with at most cpu 2 for each pod, as the largest node has."));
  CarryOut(remedies[0], job);
}

TEST_CASE_METHOD(Remedies, "in a tree, a remedy names every queue that must change") {
  harness.SetConf(Must(ReadSmallFile(sandbox::SourcePath("conf/gpu-cluster.conf"))));
  harness.AddNodes(1, 4);
  Apply(QueueYaml("product", "guarantee: {resource: {cpu: 2}}") +
        QueueYaml("search", "parent: product, guarantee: {resource: {cpu: 2}}"));
  Start();
  const Manifest job{"job", 3, "cpu: 1"};
  Submit(job, "unschedulable");
  REQUIRE(Of("job").at(0) == R"(Lower the guarantee of queue "search" and of "product" by 1 cpu.)");
  CarryOut(Of("job")[0], job);

  Submit({"above", 1, "cpu: 1", "queue: product,"}, "faulty");
  CHECK(Of("above") == Words{R"(Use a queue below it: "search".)"});
  Ok({"queue", "close", "product"});
  Await("its child is closed too", [this] {
    return harness.Do(kube::Get(kube::kQueues, {"", "search"})).view()["status"]["state"].Text() != "Open";
  });
  const Manifest late{"late", 1, "cpu: 1", "queue: search,"};
  Submit(late, "QueueNotOpen");
  REQUIRE(Of("late") == Words{R"(Open queue "product" with `basalt queue open`.)"});
  CarryOut(Of("late")[0], late);
}

TEST_CASE_METHOD(Remedies, "idle nodes that are tainted or cordoned are the first remedy") {
  const bool tainted = GENERATE(false, true);
  harness.AddNodes(2, 2);
  Must(plane.Kubectl(tainted ? Words{"taint", "node", "node-1", "team=x:NoSchedule"}
                             : Words{"cordon", "node-1"}));
  Start();
  Submit({"filler", 1, "cpu: 2"});
  const Manifest job{"job", 1, "cpu: 2"};
  Submit(job, "unschedulable");
  const Words remedies = Of("job");
  REQUIRE(remedies.at(0) == (tainted ? R"(Submit it again with a toleration of the taint "team".)"
                                     : "Bring back the nodes that are cordoned or not ready."));
  CarryOut(remedies[0], job);
}

}  // namespace basalt::cli_test
