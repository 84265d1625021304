// What `explain` and `what-if` say about racks and reservations.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "test/cli/fixture.h"

namespace basalt::cli_test {
namespace {

constexpr const char* kWholeNode = "nvidia.com/gpu: 8";

std::string On(const std::string& node) {
  return absl::StrCat("nodeSelector: {kubernetes.io/hostname: ", node, "},");
}

// The racks a and b of two nodes each.
class RacksFixture : public Fixture {
 protected:
  RacksFixture() {
    for (const std::string name : {"a0", "a1", "b0", "b1"})
      Must(harness.sandbox().AddNode(
          {.name = name, .gpus = 8, .labels = {{"nvidia.com/gpu.clique", name.substr(0, 1)}}}));
  }

  Json Forecast(const Manifest& job) {
    return Json(Basalt({"what-if", "-f", Write("job.yaml", job.Yaml()), "-o", "json"})
                    .json()
                    .view()["forecasts"]
                    .Items()
                    .at(0));
  }
};

}  // namespace

TEST_CASE_METHOD(RacksFixture, "explain says how close a gang came to a rack, and when a wait for one ends") {
  for (const char* name : {"x0", "x1", "x2", "x3", "x4"})
    Must(harness.sandbox().AddNode({.name = name, .gpus = 8}));  // In no rack.
  Start();
  for (const std::string node : {"a0", "b0"}) Submit({"on-" + node, 1, kWholeNode, "", On(node)});
  Submit({"pair", 2, kWholeNode, "networkTopology: {},"}, "has room for 1 of 2 pods");
  CHECK_THAT(Squeezed(Ok({"explain", "pair"})),
             Contains("in one network domain") && Contains("higher priority"));
  Submit({"three", 3, kWholeNode, "networkTopology: {},"}, "Even when empty");
  CHECK_THAT(Squeezed(Ok({"explain", "three"})),
             Contains("Allow a higher tier") && !Contains("higher priority") && !Contains("Free or add"));
  const Json patient = Forecast(
      {"patient", 2, kWholeNode, "networkTopology: {mode: soft},", "", "basalt.sh/topology-wait: 10m"});
  CHECK(patient.view()["outcome"].Text() == "STARTS_LATER");
}

TEST_CASE_METHOD(RacksFixture, "what-if names a move, and explain a reservation that is in the way") {
  harness.SetConf(absl::StrReplaceAll(harness.cooldown_conf(), {{"allocate,", "allocate, consolidate,"}}) +
                  "- plugins: [{name: sla, arguments: {sla-waiting-time: 1s}}]\n");
  Start();
  for (const std::string node : {"a0", "a1", "b0"})
    Submit({"on-" + node, 1, "nvidia.com/gpu: 4", "", On(node), "volcano.sh/preemptable: 'false'"});
  Submit({"small", 1, "nvidia.com/gpu: 5", "", "nodeSelector: {nvidia.com/gpu.clique: b},"});
  Must(harness.sandbox().AddNode({.name = "b2", .gpus = 5, .labels = {{"nvidia.com/gpu.clique", "b"}}}));
  harness.AwaitIdle();
  const Json large = Forecast({"large", 1, kWholeNode});
  CHECK(large.view()["victims"].Items().at(0)["cause"].Text() == "consolidate");

  Submit({"overdue", 1, kWholeNode, "", On("a0")}, "nodes are reserved for it");
  CHECK_THAT(Squeezed(Ok({"explain", "overdue"})), Contains("default/on-a0 1"));
  Submit({"late", 1, "nvidia.com/gpu: 1", "", On("a0")}, "Insufficient");
  CHECK_THAT(Squeezed(Ok({"explain", "late"})),
             Contains("1 node ruled out: Insufficient nvidia.com/gpu, since what is idle is reserved"));
}

}  // namespace basalt::cli_test
