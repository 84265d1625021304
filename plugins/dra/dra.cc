// Devices are counted as resources, which is quick and never too strict, and is what rankings, racks, shares
// and the search for victims go by. The filter then finds real devices on the node that they have picked.
#include "plugins/dra/dra.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "plugins/dra/accounting.h"
#include "plugins/dra/needs.h"
#include "plugins/dra/protocol.h"
#include "plugins/dra/shared_claims.h"

namespace basalt {
namespace dra {
namespace {

// As in kube-scheduler.
constexpr double kBestAlternativeScore = 200;
constexpr const char* kNeededKinds[] = {"DeviceClass", "ResourceClaim", "ResourceSlice"};

class DeviceTest final : public NodeTest {
 public:
  DeviceTest(Needs needs, std::string fault, Horizon horizon, bool refuses_shape)
      : needs_(std::move(needs)),
        fault_(std::move(fault)),
        horizon_(horizon),
        refuses_shape_(refuses_shape) {}

  Refusal Check(const Node& node) const override {
    Refusal refusal = fault_.empty()
                          ? needs_.Check(node, horizon_)
                          : Refusal::Regardless("node(s) could not be checked", ReasonCode::kDevices);
    refused_ = refusal ? &node : nullptr;
    return refusal;
  }
  std::string Fault() const override { return fault_; }
  bool RefusesShape(const Node& node) const override { return refuses_shape_ && refused_ == &node; }

 private:
  const Needs needs_;
  const std::string fault_;
  const Horizon horizon_;
  const bool refuses_shape_;
  mutable const Node* refused_ = nullptr;
};

class Dra final : public Plugin,
                  public ResourceRule,
                  public ClusterObserver,
                  public ClusterFilter,
                  public ClusterScorer,
                  public BindRule,
                  public DomainSource,
                  public JobHook,
                  public TwinRule {
 public:
  std::vector<Input> Needs() const override {
    return {{"DeviceClass"}, {"ResourceClaim"}, {"ResourceClaimTemplate"}, {"ResourceSlice"}};
  }

  void Refresh(const Cluster& cluster, Stores& stores, absl::Time now, Outdated& outdated) override {
    const bool first = !std::exchange(has_read_, true);
    inventory_.Refresh(stores, first, outdated);
    claims_.Refresh(cluster, stores, now, first, outdated);
    accounting_.Refresh(cluster, outdated);
    const auto* kind =
        std::ranges::find_if(kNeededKinds, [&stores](const char* each) { return !stores.IsReadable(each); });
    const char* unreadable = kind == std::end(kNeededKinds) ? nullptr : *kind;
    outdated.everything |= std::exchange(unreadable_, unreadable) != unreadable;
  }

  void OnPod(const Task& task, int sign) override { claims_.CountPod(task, sign); }
  void OnTaskAdded(const Cluster& /*cluster*/, const Task& task) override { claims_.CountHolder(task, +1); }
  void OnTaskRemoved(const Cluster& /*cluster*/, const Task& task) override { claims_.CountHolder(task, -1); }
  void OnNodeRemoved(const Cluster& /*cluster*/, const Node& node) override {
    inventory_.ForgetNode(node.name());
  }

  bool Concerns(const PodInfo& pod) const override {
    return !pod.resource_claims.empty() || AsksForBackedResources(inventory_, pod);
  }
  void DeriveShape(const PodInfo& pod, Shape& shape) const override { accounting_.DeriveShape(pod, shape); }
  void DeriveNode(NodeInfo& node) const override {
    if (unreadable_ == nullptr) accounting_.DeriveNode(node);
  }
  void AddCharge(const Task& task, const Node& node, Resources& charge) const override {
    accounting_.AddCharge(task, node, charge);
  }

  std::unique_ptr<NodeTest> PrepareFilter(const SessionView& /*session*/, const Task& task,
                                          Horizon horizon) const override {
    if (!Concerns(task.pod)) return nullptr;
    dra::Needs needs = NeedsOf(task);
    std::string fault = needs.fault();
    if (unreadable_ != nullptr && !task.pod.resource_claims.empty())
      fault = absl::StrCat("Basalt may not list and watch the kind ", unreadable_, " of resource.k8s.io");
    const bool refuses_shape = needs.follow_from_shape() && !inventory_.has_roaming_pools();
    return std::make_unique<DeviceTest>(std::move(needs), std::move(fault), horizon, refuses_shape);
  }
  bool JudgesByShape(const Task& task) const override {
    return !Concerns(task.pod) || NeedsOf(task).follow_from_shape();
  }
  bool TreatsAlike(const Task& a, const Task& b) const override {
    return JudgesByShape(a) && JudgesByShape(b);
  }
  bool DependsOnPeers(const Task& /*task*/) const override { return false; }
  bool SetsApart(const Job& job) const override {
    return !std::ranges::all_of(job.tasks, [this](const Task* task) { return JudgesByShape(*task); });
  }

  std::vector<DomainOffer> OfferDomains(const SessionView& session,
                                        absl::Span<Task* const> tasks) const override {
    return OfferPlacesForSharedClaims(session.cluster, inventory_, claims_, tasks);
  }

  bool Scores(const SessionView& /*session*/, const Task& task) const override {
    return !task.pod.resource_claims.empty() && NeedsOf(task).have_alternatives();
  }
  void AddScores(const SessionView& /*session*/, const Task& task, absl::Span<const Node* const> nodes,
                 absl::Span<double> scores) const override {
    const dra::Needs needs = NeedsOf(task);
    std::vector<int> own;
    for (const Node* node : nodes) own.push_back(needs.Score(*node));
    const auto [least, most] = std::ranges::minmax(own);
    for (size_t i = 0; least != most && i < own.size(); ++i)
      scores[i] += kBestAlternativeScore * (own[i] - least) / (most - least);
  }

  std::shared_ptr<const Allocation> Allocate(const SessionView& /*session*/, const Task& task,
                                             const Node& node) const override {
    return Concerns(task.pod) ? std::make_shared<DeviceChoice>(NeedsOf(task).Choose(node)) : nullptr;
  }

  std::optional<PreBindWait> PreBind(Handle& handle, const Task& task,
                                     std::vector<Write>& writes) const override {
    if (!Concerns(task.pod) || PrepareClaims(handle, inventory_, claims_, task, writes)) return std::nullopt;
    return PreBindWait{.reason = Refusal::Regardless("its devices are allocated", ReasonCode::kDevices),
                       .timeout_reason = "DeviceAllocationTimedOut",
                       .timeout_message = "Its devices were not allocated"};
  }
  // It was pipelined before the pod needed any.
  bool StillHolds(const SessionView& /*session*/, const Task& task) const override {
    return !Concerns(task.pod) || task.allocations.Find<DeviceChoice>() != nullptr;
  }

  void OnClose(Handle& handle, const Job& job) const override { ReleaseUnusedClaims(handle, claims_, job); }

 private:
  dra::Needs NeedsOf(const Task& task) const { return {inventory_, claims_, task.pod}; }

  Inventory inventory_;
  mutable Claims claims_;
  Accounting accounting_{inventory_, claims_};
  bool has_read_ = false;
  const char* unreadable_ = nullptr;
};

}  // namespace
}  // namespace dra

std::unique_ptr<Plugin> MakeDra(Arguments& arguments) {
  arguments.Accept("predicate.DynamicResourceAllocationEnable");
  arguments.Accept("dynamicresources.filterTimeoutSeconds");
  return std::make_unique<dra::Dra>();
}

}  // namespace basalt
