// Jobs that wait alike, of which only the first is tried again.
#include "absl/strings/str_cat.h"
#include "scheduler/session/plugin.h"
#include "test/scenario/scenario.h"

namespace basalt::test {
namespace {

std::set<std::string> jobs_looked_at;

class Onlooker final : public Plugin, public GangRule, public TwinRule {
 public:
  bool PlacesTogether(const Job& job) const override {
    jobs_looked_at.insert(job.key.name.str());
    return false;
  }
};
BASALT_REGISTER_PLUGIN("onlooker", Onlooker);

// `n1` is full, and the jobs `w10` to `w59` wait for it.
struct Crowd {
  explicit Crowd(const std::function<void(MakeJob&, int)>& edit = [](MakeJob&, int) {}) {
    cluster.Add(MakeNode("n1", "1").Label("host", "n1"));
    cluster.Add(MakeJob("first").On("n1"));
    for (int index = 10; index < 60; ++index) {
      MakeJob job(absl::StrCat("w", index));
      edit(job, index);
      cluster.Add(job);
    }
    cluster.Run();
    jobs_looked_at.clear();
  }

  TestCluster cluster{ShippedConf("cooldown", "name: priority", "name: onlooker\n  - name: priority")};
};

}  // namespace

TEST_CASE("room for one of many twins has one more tried, and no other") {
  Crowd crowd;
  crowd.cluster.RemoveJob("first");
  CHECK(crowd.cluster.Run() == Lines{"bind w10-0 n1"});
  CHECK(jobs_looked_at == std::set<std::string>{"w10", "w11"});
  CHECK_THAT(crowd.cluster.WhyPending("w59"), Contains("w59-0: 1 Insufficient cpu"));
}

TEST_CASE("the next twin takes the turn of one that goes after room has freed") {
  Crowd crowd;
  crowd.cluster.RemoveJob("first");
  crowd.cluster.RemoveJob("w10");
  CHECK(crowd.cluster.Run() == Lines{"bind w11-0 n1"});
}

TEST_CASE("a twin that is refused for its labels does not hold back the next") {
  Crowd crowd([](MakeJob& job, int index) { job.Label("kind", index < 13 ? "noisy" : "quiet"); });
  crowd.cluster.Add(MakeJob("picky").Requests("memory=1Gi").On("n1").EditShape([](Shape& shape) {
    const Selector noisy{{{.key = Symbol("kind"), .values = {Symbol("noisy")}}}};
    shape.anti_affinity.required = {
        {.selector = noisy, .namespaces = {Symbol("default")}, .topology_key = Symbol("host")}};
  }));
  crowd.cluster.RemoveJob("first");
  CHECK(crowd.cluster.Run() == Lines{"bind w13-0 n1"});
}

TEST_CASE("every twin is told when the reason changes") {
  Crowd crowd;
  crowd.cluster.Add(MakeNode("n2", "1").Tainted());
  CHECK(crowd.cluster.Run().empty());
  CHECK_THAT(crowd.cluster.WhyPending("w59"), Contains("taint"));
}

}  // namespace basalt::test
