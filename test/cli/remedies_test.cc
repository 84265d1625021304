// Each remedy is carried out on the real API server as it is worded, and the job must then start.

#include <catch2/catch.hpp>
#include <regex>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "test/cli/fixture.h"

namespace basalt::cli_test {
namespace {

class Remedies : public Fixture {
 protected:
  Words Of(const std::string& job) {
    return Basalt({"explain", job, "-o", "json"}).json().view()["remedies"].Texts();
  }

  // `job` is submitted again if a clause changes it.
  void CarryOut(const std::string& remedy, Manifest job) {
    INFO(remedy);
    const std::string before = job.Yaml();
    for (const absl::string_view clause : absl::StrSplit(remedy.substr(0, remedy.size() - 1), ", and "))
      CarryOutClause(std::string(clause), job);
    if (job.Yaml() != before) {
      Ok({"job", "delete", job.name});
      job.name += "-edited";
      Submit(job);
    }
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
    } else if (says("bring back the nodes that are cordoned or not ready")) {
      Must(plane.Kubectl({"uncordon", "--selector=kubernetes.io/os=linux"}));
    } else if (says(R"re(have its pods tolerate the taint "(\w+)")re")) {
      job.pod += absl::Substitute("tolerations: [{key: $0, operator: Exists}],", words.str(1));
    } else if (says("let its pods run on nodes without pool=small")) {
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
  REQUIRE(remedies == Words{"Let its pods run on nodes without pool=small.", "Add 1 node like small.",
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
  REQUIRE(remedies.at(0) == "Add 3 nodes like node-0.");
  CarryOut(remedies[0], job);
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
  REQUIRE(remedies.at(0) == (tainted ? R"(Have its pods tolerate the taint "team".)"
                                     : "Bring back the nodes that are cordoned or not ready."));
  CarryOut(remedies[0], job);
}

}  // namespace basalt::cli_test
