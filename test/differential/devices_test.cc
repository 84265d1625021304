// Basalt's allocation of devices against the real kube-scheduler's. `--rng-seed N` plays other clusters.
#include <catch2/catch.hpp>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "plugins/dra/claims.h"
#include "scheduler/cache/cache.h"
#include "scheduler/codec/cluster_objects.h"
#include "scheduler/codec/inputs.h"
#include "scheduler/codec/pod.h"
#include "scheduler/kube/requests.h"
#include "scheduler/session/nodes/node_chooser.h"
#include "scheduler/session/scheduler.h"
#include "test/differential/random_cluster.h"
#include "test/differential/random_devices.h"
#include "test/differential/reference.h"
#include "test/harness/await.h"

namespace basalt::differential {
namespace {

using harness::Must;

std::vector<Grant> GrantsOf(const dra::DeviceChoice& choice) {
  std::vector<Grant> grants;
  for (const auto& claim : choice.claims) {
    for (const ClaimAllocation::Result& each : claim.allocation->results) {
      const int gibibytes =
          each.consumed.empty() ? 0 : static_cast<int>(each.consumed.front().second / 1000 >> 30);
      grants.push_back({claim.name.second.str(), each.request.str(), each.pool.name.str(), each.device.str(),
                        gibibytes, each.admin_access});
    }
  }
  return grants;
}

class DeviceComparison : Reference {
 public:
  DeviceComparison() : Reference({.install_crds = false, .newer_dra = true}) {
    Create(
        kube::kNamespaces, "",
        Json::Parse(
            R"({"metadata": {"name": "devices", "labels": {"resource.kubernetes.io/admin-access": "true"}}})"));
    for (const Json& each : RandomDevices::Classes()) Create(kube::kDeviceClasses, "", each);
    for (int index = 0; index < RandomDevices::kNodes; ++index) {
      const std::string name = RandomDevices::NodeName(index);
      Create(
          kube::kNodes, "",
          Json::Parse(absl::StrFormat(
              R"({"metadata": {"name": "%s", "labels": {"zone": "%s"}}, "status": {"allocatable": {"pods": "9"}}})",
              name, RandomDevices::ZoneOf(name))));
    }
  }

  void Play(uint32_t seed) {
    CAPTURE(seed);
    const RandomDevices cluster = RandomDevices::FromSeed(seed);
    for (const Json& slice : cluster.Slices()) Create(kube::kSlices, "", slice);
    for (const Grant& grant : cluster.taken) Take(grant);
    for (size_t index = 0; index < cluster.probes.size(); ++index)
      AddProbe(absl::StrCat(index), cluster.probes[index]);
    Compare(cluster, AskReference());
    DeleteAll(kube::kPods, RandomDevices::kNamespace);
    DeleteAll(kube::kResourceClaims, RandomDevices::kNamespace);
    DeleteAll(kube::kSlices, "");
  }

  std::map<std::string, int> outcomes;

 private:
  void Create(const kube::Resource& resource, absl::string_view ns, const Json& object) {
    Must(client().Call(kube::Create(resource, ns, object.Dump())));
  }

  void Take(const Grant& grant) {
    Create(kube::kResourceClaims, RandomDevices::kNamespace,
           RandomDevices::Manifest({grant.claim, {{{.name = grant.request, .type = "any"}}}}));
    Json result = Json::Object({{"request", grant.request},
                                {"driver", "d.example.com"},
                                {"pool", grant.pool},
                                {"device", grant.device}});
    if (grant.gibibytes > 0)
      result.Set("shareID", "00000000-0000-4000-8000-000000000000")
          .Set("consumedCapacity", Json::Object({{"memory", absl::StrCat(grant.gibibytes, "Gi")}}));
    Must(client().Call(kube::PatchStatus(
        kube::kResourceClaims, {RandomDevices::kNamespace, grant.claim}, kube::PatchType::kMerge,
        absl::StrFormat(R"({"status": {"allocation": {"devices": {"results": [%s]}}}})", result.Dump()))));
  }

  void AddProbe(const std::string& name, const std::vector<RandomClaim>& claims) {
    Json spec = Json::Parse(R"({"containers": [{"name": "main", "image": "x"}]})")
                    .Set("schedulerName", kReferenceScheduler);
    for (const RandomClaim& claim : claims) {
      Create(kube::kResourceClaims, RandomDevices::kNamespace, RandomDevices::Manifest(claim));
      spec.AppendTo("resourceClaims",
                    Json::Object({{"name", claim.name}, {"resourceClaimName", claim.name}}));
    }
    Create(kube::kPods, RandomDevices::kNamespace,
           Json::Object({{"metadata", Json::Object({{"name", name}})}, {"spec", spec}}));
  }

  void Compare(const RandomDevices& devices, const Pairs& expected) {
    using Bytes = absl::string_view;
    Cache cache;
    std::vector<std::string> probes;
    codec::PodDecoder pods({kReferenceScheduler});
    Read(kube::kNodes, [&](Bytes each) { cache.PutNode(codec::DecodeNode(each).value()); });
    for (const kube::Resource& kind : {kube::kDeviceClasses, kube::kSlices, kube::kResourceClaims})
      Read(kind,
           [&](Bytes each) { codec::FindInputKind(kind.kind)->decode(each).value()(cache.ChangeStores()); });
    Read(kube::kPods, [&](Bytes each) {
      probes.push_back(pods.Decode(each).value().info.uid);
      cache.PutPod(pods.Decode(each).value().info);
    });
    REQUIRE(probes.size() == RandomDevices::kProbes);
    Scheduler scheduler(cache.cluster(), {});
    scheduler.SetProfile(
        Must(Profile::Load("{actions: allocate, tiers: [{plugins: [{name: predicates}]}]}")));
    for (const std::string& uid : probes)
      CompareProbe(devices, expected, scheduler.profile().hooks(), cache.cluster(),
                   *cache.cluster().FindTask(uid));
  }

  void CompareProbe(const RandomDevices& devices, const Pairs& expected, const Hooks& hooks,
                    const Cluster& cluster, const Task& probe) {
    const std::vector<RandomClaim>& claims = devices.probes[std::stoi(probe.pod.name)];
    const SessionView view{cluster, absl::Now()};
    const Json pod =
        Json::Parse(Must(client().Call(kube::Get(kube::kPods, {probe.pod.ns.str(), probe.pod.name}))));
    INFO("claims: " << probe.shape().claims_digest
                    << "\nkube-scheduler: " << pod.view()["status"]["conditions"].Dump());
    for (const auto& node : cluster.nodes()) {
      const Refusal refusal = NodeChooser(hooks).Check(view, probe, *node, Horizon::kNow);
      const std::string outcome = refusal ? refusal.str() : "passed";
      INFO("Basalt on " << node->name() << ": " << outcome);
      INFO("devices: " << devices.Describe(node->name().str()));
      // kube-scheduler 1.34 lets two devices with the same value pass as distinct, so only the judge can
      // tell.
      const bool has_distinct =
          std::ranges::count(claims, RandomClaim::Numa::kDistinct, &RandomClaim::numa) > 0;
      const bool passes_there = expected.contains({probe.pod.name, node->name().str()});
      if (refusal && passes_there && has_distinct) {
        ++outcomes["refused only here, for distinctAttribute"];
        continue;
      }
      CHECK(!refusal == passes_there);
      ++outcomes[outcome];
      if (refusal) continue;
      Allocations allocations;
      for (const BindRule* rule : hooks.bind_rules) allocations.Add(rule->Allocate(view, probe, *node));
      CHECK(devices.Judge(claims, node->name().str(), GrantsOf(*allocations.Find<dra::DeviceChoice>())) ==
            "");
    }
  }
};

void CompareDevices(int count) {
  DeviceComparison comparison;
  for (int i = 0; i < count; ++i) comparison.Play((Catch::rngSeed() * count) + i);
  for (const auto& [outcome, pairs] : comparison.outcomes) std::cout << pairs << "\t" << outcome << "\n";
  CHECK(comparison.outcomes.at("passed") > count * RandomDevices::kNodes * RandomDevices::kProbes / 10);
  CHECK(comparison.outcomes.size() > 2);
}

}  // namespace

TEST_CASE("Basalt and kube-scheduler agree on the devices for 500 pairs of a pod and a node") {
  CompareDevices(2);
}

TEST_CASE("and on the devices for 10,000", "[.][long]") { CompareDevices(40); }

}  // namespace basalt::differential
