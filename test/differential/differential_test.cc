// Basalt's filters against the real kube-scheduler's, on one API server. `--rng-seed N` plays other clusters.
//
// kube-scheduler shows an extender the nodes that pass its filters. The one here notes them and refuses them
// all, so no probe is bound and all are judged against the same state.
#include <algorithm>
#include <catch2/catch.hpp>
#include <future>
#include <iostream>
#include <map>
#include <mutex>
#include <set>

#include "absl/strings/str_cat.h"
#include "scheduler/cache/cache.h"
#include "scheduler/codec/cluster_objects.h"
#include "scheduler/codec/pod.h"
#include "scheduler/codec/storage.h"
#include "scheduler/kube/watch/watcher.h"
#include "scheduler/model/storage.h"
#include "scheduler/server/http_server.h"
#include "scheduler/session/nodes/node_chooser.h"
#include "test/differential/random_cluster.h"
#include "test/harness/await.h"
#include "test/sandbox/control_plane/control_plane.h"
#include "test/sandbox/control_plane/ports.h"

namespace basalt::differential {
namespace {

using harness::Must;
using Pairs = std::set<std::pair<std::string, std::string>>;  // Of a probe and a node that takes it.

class Comparison {
 public:
  Comparison() {
    for (const kube::Request& request : RandomCluster::Namespaces()) Must(client_->Call(request));
  }

  void Play(uint32_t seed) {
    for (const kube::Request& request : RandomCluster::FromSeed(seed).requests) Must(client_->Call(request));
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
  // A new kube-scheduler reads everything before it starts, so it sees the whole cluster.
  Pairs AskReference() {
    std::mutex mutex;
    Pairs passed;
    const std::string address = absl::StrCat("127.0.0.1:", Must(sandbox::FreeLoopbackPorts(1)).front());
    const auto extender = Must(HttpServer::Start(
        {.address = address}, [&](const HttpServer::Request& request, const HttpServer::Respond& respond) {
          const Json call = Json::Parse(request.body);
          const std::lock_guard lock(mutex);
          for (const JsonView node : call.view()["NodeNames"].Items())
            passed.emplace(call.view()["Pod"]["metadata"]["name"].Text(), node.Text());
          respond({.body = R"({"NodeNames": []})", .content_type = "application/json"});
        }));
    const auto scheduler = Must(control_plane_->StartScheduler(
        kReferenceScheduler, /*metrics_port=*/0,
        absl::StrCat("extenders: [{urlPrefix: 'http://", address,
                     "', filterVerb: filter, nodeCacheCapable: true, httpTimeout: 2m}]")));
    harness::Await("kube-scheduler has tried every probe", [&] {
      if (!scheduler->Running()) throw std::runtime_error(scheduler->Output());
      kube::Request list = kube::List(kube::kPods);
      kube::AddQuery(list, "fieldSelector", absl::StrCat("spec.schedulerName=", kReferenceScheduler));
      const Json probes = Json::Parse(Must(client_->Call(list)));
      return std::ranges::all_of(probes.view()["items"].Items(),
                                 [](JsonView pod) { return !pod["status"]["conditions"].Items().empty(); });
    });
    const std::lock_guard lock(mutex);
    return passed;
  }

  void Read(const kube::Resource& resource, const std::function<void(absl::string_view)>& put) {
    std::promise<void> listed;
    std::once_flag once;
    const kube::Watcher watcher(*client_, {.resource = resource},
                                {.on_object = [&](const kube::WireObject& object) { put(object.protobuf); },
                                 .on_sync =
                                     [&](const absl::Status& sync) {
                                       if (sync.ok()) std::call_once(once, [&] { listed.set_value(); });
                                     }});
    listed.get_future().wait();
  }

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
          Json::Parse(Must(client_->Call(kube::Get(kube::kPods, {probe.pod.ns.str(), probe.pod.name}))));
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

  void DeleteAll(const kube::Resource& resource, absl::string_view ns) {
    kube::Request request = kube::List(resource, ns);
    request.method = "DELETE";
    kube::AddQuery(request, "gracePeriodSeconds", "0");
    Must(client_->Call(request));
  }

  const std::unique_ptr<sandbox::ControlPlane> control_plane_ =
      Must(sandbox::ControlPlane::Start({.install_crds = false}));
  const std::unique_ptr<kube::Client> client_ =
      Must(kube::Client::Connect(Must(kube::LoadKubeconfig({control_plane_->kubeconfig()}))));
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
