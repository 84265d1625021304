#include "plugins/predicates/volumes/volumes.h"

#include <algorithm>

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

}  // namespace

Volumes::Volumes(Arguments& arguments)
    : on_{.binding = arguments.Bool("predicate.VolumeBindingEnable", true),
          .zones = arguments.Bool("predicate.VolumeZoneEnable", true),
          .limits = arguments.Bool("predicate.NodeVolumeLimitsEnable", true)},
      patience_(absl::Seconds(
          std::max<int64_t>(1, arguments.Int("volumebinding.bindTimeoutSeconds", kDefaultPatienceSeconds)))) {
  for (const char* key : {"volumebinding.weight", "volumebinding.shape"}) {
    arguments.Warn(key, "Basalt does not score nodes by their storage");
  }
}

std::unique_ptr<NodeTest> Volumes::PrepareVolumeTest(const SessionView& session, const Task& task,
                                                     Horizon horizon) const {
  if (task.pod.claims.empty()) return nullptr;
  return std::make_unique<VolumeRules>(session.cluster.storage(), ledger_, on_, task.pod, horizon);
}

bool Volumes::PrepareVolumes(const SessionView& session, const Task& task,
                             std::vector<VolumeOrder>& orders) const {
  if (!on_.binding) return true;
  const Storage& storage = session.cluster.storage();
  ledger_.SetAside(storage, task);  // Another claim may have taken its volume since it was assigned.
  bool ready = true;
  for (const ClaimInfo* claim : ClaimsOf(storage, task.pod)) {
    ready &= claim->bound;
    const bool ordered = std::ranges::count(orders, claim->key, &VolumeOrder::claim) > 0;
    if (ordered || !claim->volume.empty() || !claim->selected_node.empty()) continue;
    const VolumeInfo* volume = ledger_.VolumeOf(storage, *claim);
    if (volume == nullptr) {
      orders.push_back({claim->key, claim->uid, Symbol(), NodeToProvisionFor(ledger_.UsersOf(claim->key)),
                        claim->version});
    } else if (volume->claim.name.empty()) {
      orders.push_back({claim->key, claim->uid, volume->name, task.node->name(), volume->version});
    }
  }
  return ready;
}

bool Volumes::Scores(const SessionView& session, const Task& task) const {
  return std::ranges::any_of(task.pod.claims, [&](const ClaimUse& use) {
    const Storage::Claim* claim = session.cluster.storage().FindClaim({task.pod.ns, use.name});
    return claim != nullptr && !claim->refused_nodes.empty();
  });
}

void Volumes::AddScores(const SessionView& session, const Task& task, absl::Span<const Node* const> nodes,
                        absl::Span<double> scores) const {
  for (const ClaimUse& use : task.pod.claims) {
    const Storage::Claim* claim = session.cluster.storage().FindClaim({task.pod.ns, use.name});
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

}  // namespace basalt
