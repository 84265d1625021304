#include "plugins/volumes/volumes.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "plugins/volumes/volume_rules.h"
#include "plugins/volumes/volume_writes.h"

namespace basalt {
namespace {

constexpr int64_t kDefaultPatienceSeconds = 600;
// More than any other plugin gives.
constexpr double kRefusalPenalty = 1e9;

// The volume may serve one zone only, so it is made where most of its users are.
Symbol NodeToProvisionFor(absl::Span<const Task* const> users) {
  static const Symbol kZone("topology.kubernetes.io/zone");
  const auto zone_of = [](const Task* user) {
    const Symbol* zone = user->node->info.labels.Find(kZone);
    return zone != nullptr ? *zone : Symbol();
  };
  absl::flat_hash_map<Symbol, int> users_in;
  for (const Task* user : users) ++users_in[zone_of(user)];
  const auto rank = [&](const Task* user) { return std::pair(-users_in[zone_of(user)], user->node->name()); };
  return std::ranges::min(users, {}, rank)->node->name();
}

bool HasClaims(const Task* task) { return !task->pod.claims.empty(); }

class Volumes final : public Plugin,
                      public ClusterFilter,
                      public ClusterScorer,
                      public BindRule,
                      public JobHook,
                      public ClusterObserver,
                      public TwinRule {
 public:
  explicit Volumes(Arguments& arguments)
      : on_{.binding = arguments.Bool("predicate.VolumeBindingEnable", true),
            .zones = arguments.Bool("predicate.VolumeZoneEnable", true),
            .limits = arguments.Bool("predicate.NodeVolumeLimitsEnable", true)},
        patience_(absl::Seconds(std::max<int64_t>(
            1, arguments.Int("volumebinding.bindTimeoutSeconds", kDefaultPatienceSeconds)))) {
    for (const char* key : {"volumebinding.weight", "volumebinding.shape"}) {
      arguments.Warn(key, "Basalt does not score nodes by their storage");
    }
  }

  std::vector<Input> Needs() const override {
    return {{"PersistentVolumeClaim"}, {"PersistentVolume"}, {"StorageClass"}, {"CSINode"}};
  }

  std::unique_ptr<NodeTest> PrepareFilter(const SessionView& session, const Task& task,
                                          Horizon horizon) const override {
    if (!HasClaims(&task)) return nullptr;
    return std::make_unique<VolumeRules>(session.cluster.Store<Storage>(), claim_users_, on_, task.pod,
                                         horizon);
  }
  bool TreatsAlike(const Task& a, const Task& b) const override { return a.pod.claims == b.pod.claims; }
  bool DependsOnPeers(const Task& task) const override { return HasClaims(&task); }
  bool SetsApart(const Job& job) const override { return std::ranges::any_of(job.tasks, HasClaims); }

  // Steers a pod away from the nodes where its volume could not be provisioned.
  bool Scores(const SessionView& session, const Task& task) const override {
    return std::ranges::any_of(task.pod.claims, [&](const ClaimUse& use) {
      const Storage::Claim* claim = session.cluster.Store<Storage>().FindClaim({task.pod.ns, use.name});
      return claim != nullptr && !claim->refused_nodes.empty();
    });
  }

  void AddScores(const SessionView& session, const Task& task, absl::Span<const Node* const> nodes,
                 absl::Span<double> scores) const override {
    for (const ClaimUse& use : task.pod.claims) {
      const Storage::Claim* claim = session.cluster.Store<Storage>().FindClaim({task.pod.ns, use.name});
      if (claim == nullptr) continue;
      // The later the refusal the worse, so that when every node has refused they take turns.
      const std::vector<Symbol>& refused = claim->refused_nodes;
      for (size_t i = 0; i < nodes.size(); ++i) {
        const auto found = std::ranges::find(refused, nodes[i]->name());
        if (found != refused.end())
          scores[i] -= kRefusalPenalty * static_cast<double>(1 + (found - refused.begin()));
      }
    }
  }

  std::shared_ptr<const Allocation> Allocate(const SessionView& session, const Task& task,
                                             const Node& node) const override {
    if (!HasClaims(&task)) return nullptr;
    return std::make_shared<VolumeChoices>(
        claim_users_.Choose(session.cluster.Store<Storage>(), task.pod, node));
  }

  // False once a provisioner has given up on a claim since the task got its node.
  bool StillHolds(const SessionView& session, const Task& task) const override {
    const auto* choices = task.allocations.Find<VolumeChoices>();
    return choices == nullptr ||
           std::ranges::none_of(choices->list, [&](const VolumeChoices::Choice& choice) {
             const Storage::Claim* claim = session.cluster.Store<Storage>().FindClaim(choice.claim);
             return claim != nullptr && claim->refusals > choice.refusals;
           });
  }

  std::optional<PreBindWait> PreBind(Handle& handle, const Task& task,
                                     std::vector<Write>& writes) const override {
    if (!on_.binding || !HasClaims(&task)) return std::nullopt;
    const auto& storage = handle.view().cluster.Store<Storage>();
    // Another claim may have taken its volume since it was assigned.
    claim_users_.Assume(storage, claim_users_.Choose(storage, task.pod, *task.node));
    bool ready = true;
    for (const ClaimInfo* claim : ClaimsOf(storage, task.pod)) {
      ready &= claim->bound;
      if (!claim->volume.empty() || !claim->selected_node.empty()) continue;
      const absl::Span<const Task* const> users = claim_users_.UsersOf(claim->key);
      const auto is_about_claim = [claim](const Write& write) { return write.subject == RefTo(*claim); };
      if (users.size() > 1 && std::ranges::any_of(writes, is_about_claim)) continue;
      const VolumeInfo* volume = claim_users_.VolumeOf(storage, *claim);
      if (volume == nullptr) {
        writes.push_back(ProvisionVolume(*claim, NodeToProvisionFor(users)));
      } else if (volume->claim.name.empty()) {
        writes.push_back(BindVolume(*claim, *volume, task.node->name()));
      }
    }
    if (ready) return std::nullopt;
    return PreBindWait{Refusal::Regardless("its volumes are bound or provisioned", ReasonCode::kVolumes),
                       patience_, "VolumeBindingTimedOut", "Its volumes were not bound"};
  }

  // Any change to storage can give a pod a node, or take away the one that it is pipelined on.
  void OnClose(Handle& handle, const Job& job) const override {
    if (job.count(TaskState::kWaiting) + job.count(TaskState::kPipelined) > 0 && SetsApart(job))
      handle.Requeue(job, {kInputChanged});
  }

  void OnTaskAdded(const Cluster& cluster, const Task& task) override {
    claim_users_.CountTask(cluster, task, +1);
  }
  void OnTaskRemoved(const Cluster& cluster, const Task& task) override {
    claim_users_.CountTask(cluster, task, -1);
  }

 private:
  VolumeSwitches on_;
  absl::Duration patience_;
  mutable ClaimUsers claim_users_;
};

}  // namespace

std::unique_ptr<Plugin> MakeVolumes(Arguments& arguments) { return std::make_unique<Volumes>(arguments); }

}  // namespace basalt
