#include "scheduler/topology/tree.h"

#include <algorithm>

namespace basalt::topology {
namespace {

// Numbers the entries depth first. The last entry stands for the root.
class Numbering {
 public:
  Numbering(const TreeDraft& draft, const Cluster& cluster)
      : entries_(draft.entries), branches_(entries_.size() + 1) {
    TreeDraft::Entry root;
    for (const TreeDraft::Entry& entry : entries_) root.tier = std::max(root.tier, entry.tier + 1);
    entries_.push_back(root);
    for (const auto& node : cluster.nodes()) {
      if (!node->present) continue;
      size_t index = IndexOf(draft.entry_of_node[node->index]);
      branches_[index].has_own_nodes = true;
      for (; index != IndexOf(-1) && !std::exchange(branches_[index].listed, true);
           index = IndexOf(entries_[index].parent))
        branches_[IndexOf(entries_[index].parent)].children.push_back(index);
    }
    if (!branches_.back().children.empty()) Add(IndexOf(-1), kNoDomain);
  }

  DomainId LeafOf(int32_t entry) const { return branches_[IndexOf(entry)].leaf; }

  std::vector<Domain> domains;

 private:
  struct Branch {
    std::vector<size_t> children;
    bool listed = false;
    bool has_own_nodes = false;
    DomainId leaf = kNoDomain;  // Of those nodes.
  };

  size_t IndexOf(int32_t entry) const { return entry < 0 ? branches_.size() - 1 : entry; }

  DomainId Append(const TreeDraft::Entry& entry, DomainId parent) {
    const auto id = static_cast<DomainId>(domains.size());
    domains.push_back({.name = entry.name,
                       .tier_name = entry.tier_name,
                       .tier = entry.tier,
                       .parent = parent,
                       .end = id + 1});
    if (parent != kNoDomain) domains[parent].children.push_back(id);
    return id;
  }

  void Add(size_t index, DomainId parent) {
    Branch& branch = branches_[index];
    const DomainId id = branch.leaf = Append(entries_[index], parent);
    std::ranges::sort(branch.children, {},
                      [this](size_t child) { return std::tie(entries_[child].name, entries_[child].tier); });
    for (const size_t child : branch.children) Add(child, id);
    if (branch.has_own_nodes && !branch.children.empty()) {
      branch.leaf = Append(entries_[index], id);
      domains.back().is_rest = true;
    }
    domains[id].end = static_cast<DomainId>(domains.size());
  }

  std::vector<TreeDraft::Entry> entries_;
  std::vector<Branch> branches_;
};

}  // namespace

Tree::Tree(const TreeDraft& draft, const Cluster& cluster) {
  Numbering numbering(draft, cluster);
  domains_ = std::move(numbering.domains);
  if (empty()) return;

  leaf_of_.assign(cluster.nodes().size(), kNoDomain);
  for (const auto& node : cluster.nodes()) {
    if (!node->present) continue;
    leaf_of_[node->index] = numbering.LeafOf(draft.entry_of_node[node->index]);
    for (DomainId id = leaf_of_[node->index]; id != kNoDomain; id = domains_[id].parent)
      domains_[id].nodes.Add(*node);
  }
  for (const Domain& domain : domains_) {
    tiers_.push_back(domain.tier);
    if (domain.is_leaf()) highest_leaf_tier_ = std::max(highest_leaf_tier_, domain.tier);
    if (domain.tier_name.empty()) continue;
    int32_t& tier = tiers_by_name_.try_emplace(domain.tier_name, domain.tier).first->second;
    tier = std::min(tier, domain.tier);
  }
  std::ranges::sort(tiers_);
  tiers_.erase(std::ranges::unique(tiers_).begin(), tiers_.end());
}

DomainId Tree::CommonAncestor(DomainId a, DomainId b) const {
  while (!Contains(a, b)) a = domains_[a].parent;
  return a;
}

DomainId Tree::WidestAround(DomainId id, int32_t limit) const {
  if (id == kNoDomain || domains_[id].tier > limit) return kNoDomain;
  while (id != kRoot && domains_[domains_[id].parent].tier <= limit) id = domains_[id].parent;
  return id;
}

std::vector<DomainId> Tree::WidestIn(DomainId scope, int32_t limit) const {
  std::vector<DomainId> widest;
  for (DomainId id = scope; id < domains_[scope].end;) {
    const bool within = domains_[id].tier <= limit;
    if (within) widest.push_back(id);
    id = within ? domains_[id].end : id + 1;
  }
  return widest;
}

}  // namespace basalt::topology
