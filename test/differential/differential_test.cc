// Basalt's filters against the real kube-scheduler's, on one API server. `--rng-seed N` plays other clusters.
#include <algorithm>
#include <catch2/catch.hpp>
#include <iostream>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "scheduler/cache/cache.h"
#include "scheduler/codec/cluster_objects.h"
#include "scheduler/codec/pod.h"
#include "scheduler/codec/storage.h"
#include "scheduler/kube/watch/watcher.h"
#include "scheduler/model/storage.h"
#include "scheduler/session/nodes/node_chooser.h"
#include "test/differential/random_cluster.h"
#include "test/differential/reference.h"
#include "test/harness/await.h"

namespace basalt::differential {
namespace {

using harness::Must;

class Comparison : Reference {
 public:
  Comparison() : Reference({.install_crds = false}) {
    for (const kube::Request& request : RandomCluster::Namespaces()) Must(client().Call(request));
  }

  void Play(uint32_t seed) {
    for (const kube::Request& request : RandomCluster::FromSeed(seed).requests) Must(client().Call(request));
    const Pairs expected = AskReference();
    Cache cache;
    const std::vector<std::string> probes = Load(cache);
    REQUIRE(probes.size() == RandomCluster::kProbes);
    Compare(cache.cluster(), probes, expected);
    for (const char* ns : {"red", "green", "blue"}) DeleteAll(kube::kPods, ns);
    DeleteAll(kube::kNodes, "");
  }

  // How many pairs had each outcome.
  const std::map<std::string, int>& outcomes() const { return outcomes_; }

 private:
  // As the daemon would. Returns the probes' UIDs.
  std::vector<std::string> Load(Cache& cache) {
    using Bytes = absl::string_view;
    std::vector<std::string> probes;
    codec::PodDecoder pods({kReferenceScheduler});
    Read(kube::kNamespaces, [&](Bytes each) { cache.PutNamespace(codec::DecodeNamespace(each).value()); });
    Read(kube::kNodes, [&](Bytes each) { cache.PutNode(codec::DecodeNode(each).value()); });
    Read(kube::kClaims,
         [&](Bytes each) { cache.ChangeStores().Edit<Storage>().Put(codec::DecodeClaim(each).value()); });
    Read(kube::kVolumes,
         [&](Bytes each) { cache.ChangeStores().Edit<Storage>().Put(codec::DecodeVolume(each).value()); });
    Read(kube::kStorageClasses, [&](Bytes each) {
      cache.ChangeStores().Edit<Storage>().Put(codec::DecodeStorageClass(each).value());
    });
    Read(kube::kCsiNodes,
         [&](Bytes each) { cache.ChangeStores().Edit<Storage>().Put(codec::DecodeCsiNode(each).value()); });
    Read(kube::kPods, [&](Bytes each) {
      PodInfo pod = pods.Decode(each).value().info;
      if (pod.node.empty()) probes.push_back(pod.uid);
      cache.PutPod(std::move(pod));
    });
    return probes;
  }

  void Compare(Cluster& cluster, const std::vector<std::string>& probes, const Pairs& expected) {
    const auto policy = Must(Profile::Load("{actions: allocate, tiers: [{plugins: [{name: predicates}]}]}"));
    cluster.SetObservers(policy->hooks().observers);
    NodeChooser chooser(policy->hooks());
    const SessionView view{cluster, absl::Now()};
    for (const std::string& uid : probes) {
      const Task& probe = *cluster.FindTask(uid);
      const Json pod =
          Json::Parse(Must(client().Call(kube::Get(kube::kPods, {probe.pod.ns.str(), probe.pod.name}))));
      INFO(probe.pod.ns << "/" << probe.pod.name << " " << pod.view()["metadata"]["labels"].Dump() << " "
                        << pod.view()["spec"].Dump());
      INFO("kube-scheduler: " << pod.view()["status"]["conditions"].Dump());
      bool any_passes = false;
      for (const auto& node : cluster.nodes()) {
        const Refusal refusal = chooser.Check(view, probe, *node, Horizon::kNow);
        const std::string outcome = refusal ? refusal.str() : "passed";
        const bool passes = expected.contains({probe.pod.name, node->name().str()});
        INFO("Basalt on " << node->name() << ": " << outcome);
        CHECK(!refusal == passes);
        any_passes |= passes;
        ++outcomes_[outcome];
      }
      // Placing goes through the kept rankings instead.
      const Node* chosen = chooser.Choose(view, probe, Horizon::kNow).node;
      CHECK((chosen == nullptr ? !any_passes : expected.contains({probe.pod.name, chosen->name().str()})));
    }
    cluster.SetObservers({});
  }

  std::map<std::string, int> outcomes_;
};

void CompareClusters(int count) {
  Comparison comparison;
  for (int i = 0; i < count; ++i) comparison.Play((Catch::rngSeed() * count) + i);
  for (const auto& [outcome, pairs] : comparison.outcomes()) std::cout << pairs << "\t" << outcome << "\n";
  // Agreeing is easy if nearly everything is refused, or for one reason.
  CHECK(comparison.outcomes().at("passed") > count * RandomCluster::kNodes * RandomCluster::kProbes / 10);
  CHECK(comparison.outcomes().size() > 10);
}

}  // namespace

TEST_CASE("Basalt and kube-scheduler agree on 600 pairs of a pod and a node") { CompareClusters(2); }
TEST_CASE("and on 12,000", "[.][long]") { CompareClusters(40); }

}  // namespace basalt::differential
