#include <catch2/catch.hpp>

#include "absl/strings/str_cat.h"
#include "plugins/constraints/pod_counter.h"
#include "test/plugins/placement/churn.h"
#include "test/plugins/placement/plain_rules.h"

namespace basalt::rig {
namespace {

// Enough for the kept counts to be swept several times.
constexpr int kSteps = 2000;

TEST_CASE("kept counts filter as the plain computation does", "[predicates][seeded]") {
  const uint32_t seed = GENERATE(range(1U, 6U));
  Rig rig("predicates",
          {{"predicate.NodeAffinityEnable", "false"}, {"predicate.TaintTolerationEnable", "false"}});
  Churn churn(rig, seed, {});
  int allowed = 0;
  int refused = 0;
  for (int step = 0; step < kSteps; ++step) {
    churn.Step();
    const Task& probe = churn.Probe();
    const Horizon horizon = step % 2 == 0 ? Horizon::kNow : Horizon::kSoon;
    std::vector<bool> kept;
    for (const std::string& refusal : rig.Refusals(probe, horizon)) kept.push_back(refusal.empty());
    std::vector<bool> plain;
    for (const Node* node : rig.nodes()) {
      plain.push_back(PlainlyAllowed(rig.cluster(), probe.pod, *node, horizon));
      ++(plain.back() ? allowed : refused);
    }
    CAPTURE(seed, step);
    REQUIRE(kept == plain);
  }
  CHECK(std::min(allowed, refused) > kSteps);
}

TEST_CASE("kept counts score as the plain computation does", "[nodeorder][seeded]") {
  const uint32_t seed = GENERATE(range(1U, 6U));
  Rig rig(
      "nodeorder",
      {{"leastrequested.weight", "0"}, {"podaffinity.weight", "1000"}, {"podtopologyspread.weight", "1"}});
  Churn churn(rig, seed, {});
  for (int step = 0; step < kSteps; ++step) {
    churn.Step();
    const Task& probe = churn.Probe();
    const std::vector<const Node*> nodes = rig.nodes();
    if (nodes.empty()) continue;
    const std::vector<double> affinity = PlainAffinityScores(rig.cluster(), probe.pod, nodes);
    std::vector<double> plain = PlainSpreadScores(rig.cluster(), probe.pod, nodes);
    for (size_t i = 0; i < nodes.size(); ++i) plain[i] += 1000 * affinity[i];
    CAPTURE(seed, step);
    REQUIRE(rig.Scores(probe) == plain);
  }
}

TEST_CASE("counts that are no longer asked for are forgotten", "[predicates]") {
  const Cluster cluster;
  PodCounter census;
  const PodQuery regular = PodQuery::Of(App("regular", kZone));
  const auto first_answer = census.Count(cluster, regular);
  for (int job = 0; job < 10'000; ++job) {
    census.Count(cluster, PodQuery::Of(App(absl::StrCat("job-", job).c_str(), kZone)));
    census.Count(cluster, regular);
  }
  CHECK(census.kept_queries() < 1000);
  CHECK(census.Count(cluster, regular) == first_answer);
}

}  // namespace
}  // namespace basalt::rig
