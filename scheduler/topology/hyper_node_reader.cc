#include "scheduler/topology/hyper_node_reader.h"

#include <algorithm>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "re2/re2.h"
#include "scheduler/base/text.h"

namespace basalt::topology {
namespace {

// The present nodes by the value of a label, listed when that label is first asked for.
class NodesByLabel {
 public:
  explicit NodesByLabel(const Cluster& cluster) : cluster_(cluster) {}

  const std::vector<const Node*>& With(const Symbol& key, const Symbol& value) {
    const auto [entry, is_new] = by_key_.try_emplace(key);
    for (size_t index = 0; is_new && index < cluster_.nodes().size(); ++index) {
      const Node& node = *cluster_.nodes()[index];
      if (const Symbol* own = node.info.labels.Find(key)) entry->second[*own].push_back(&node);
    }
    return entry->second[value];
  }

 private:
  const Cluster& cluster_;
  absl::flat_hash_map<Symbol, absl::flat_hash_map<Symbol, std::vector<const Node*>>> by_key_;
};

std::string MemberFault(size_t index, absl::string_view why) {
  return absl::StrCat("spec.members[", index, "]: ", why);
}

// Links HyperNodes to their parents and nodes to their HyperNodes. What two of them claim goes to the first.
class Linker {
 public:
  Linker(const Cluster& cluster, HyperNodeReader::Result& result)
      : cluster_(cluster), draft_(result.draft), findings_(result.findings) {
    draft_.entry_of_node.assign(cluster.nodes().size(), -1);
  }

  // The lowest tiers come first.
  void Add(const HyperNodeInfo& info, const std::string& fault) {
    entry_by_name_[info.name] = static_cast<int32_t>(draft_.entries.size());
    draft_.entries.push_back({info.name, info.tier_name, info.tier});
    findings_[info.name].fault = fault;
  }

  void LinkChildren(const HyperNodeInfo& info) {
    for (size_t index = 0; index < info.members.size(); ++index) {
      if (!info.members[index].is_hyper_node) continue;
      if (const std::string why = LinkChild(info, info.members[index].name); !why.empty())
        Note(info, MemberFault(index, why));
    }
  }

  void LinkNodes(const HyperNodeInfo& info, const absl::btree_set<uint32_t>& nodes) {
    const int32_t entry = entry_by_name_.at(info.name);
    const Node* contested = nullptr;
    for (const uint32_t index : nodes) {
      int32_t& own = draft_.entry_of_node[index];
      if (own < 0) {
        own = entry;
        for (int32_t above = entry; above >= 0; above = draft_.entries[above].parent)
          ++findings_[draft_.entries[above].name].nodes;
        continue;
      }
      int32_t above = own;
      while (above >= 0 && above != entry) above = draft_.entries[above].parent;
      const Node& node = *cluster_.nodes()[index];
      if (above < 0 && (contested == nullptr || node.name() < contested->name())) contested = &node;
    }
    if (contested == nullptr) return;
    Note(info,
         absl::StrCat("spec.members: node ", Quote(contested->name().view()), " is in HyperNode ",
                      Quote(draft_.entries[draft_.entry_of_node[contested->index]].name.view()), " already"));
  }

 private:
  // Tiers must fall on the way down, so there can be no loop.
  std::string LinkChild(const HyperNodeInfo& parent, const Symbol& name) {
    constexpr int32_t kDeepest = 32;
    if (name.empty()) return "a HyperNode can be selected only by exactMatch";
    const std::string named = "HyperNode " + Quote(name.view());
    const auto found = entry_by_name_.find(name);
    if (found == entry_by_name_.end()) return named + " does not exist";
    TreeDraft::Entry& child = draft_.entries[found->second];
    const int32_t own = entry_by_name_.at(parent.name);
    if (child.tier >= parent.tier)
      return absl::StrCat(named, " has tier ", child.tier, ", which is not below ", parent.tier);
    if (child.parent >= 0 && child.parent != own)
      return absl::StrCat(named, " is in ", Quote(draft_.entries[child.parent].name.view()), " already");
    const int32_t height = heights_[found->second] + 1;
    if (height >= kDeepest)
      return absl::StrCat(named, " would make the tree deeper than ", kDeepest, " levels");
    heights_[own] = std::max(heights_[own], height);
    child.parent = own;
    return "";
  }

  void Note(const HyperNodeInfo& info, std::string fault) {
    if (std::string& first = findings_[info.name].fault; first.empty()) first = std::move(fault);
  }

  const Cluster& cluster_;
  TreeDraft& draft_;
  absl::btree_map<Symbol, HyperNodeReader::Finding>& findings_;
  absl::flat_hash_map<Symbol, int32_t> entry_by_name_;
  absl::flat_hash_map<int32_t, int32_t> heights_;
};

}  // namespace

// The nodes that one version of a HyperNode selects.
class HyperNodeReader::Matcher {
 public:
  Matcher(std::shared_ptr<const HyperNodeInfo> info, const Cluster& cluster, NodesByLabel& by_label)
      : info_(std::move(info)) {
    bool needs_scan = false;
    for (size_t index = 0; index < info_->members.size(); ++index) {
      const HyperNodeInfo::Member& member = info_->members[index];
      const std::string why =
          member.pattern.empty() || member.is_hyper_node ? member.fault : Compile(member.pattern);
      if (!why.empty() && fault_.empty()) fault_ = MemberFault(index, why);
      if (why.empty() && !member.is_hyper_node) needs_scan |= !LookUp(member, cluster, by_label);
    }
    for (size_t index = 0; needs_scan && index < cluster.nodes().size(); ++index)
      Update(*cluster.nodes()[index]);
  }

  const std::shared_ptr<const HyperNodeInfo>& info() const { return info_; }
  const std::string& fault() const { return fault_; }
  const absl::btree_set<uint32_t>& nodes() const { return nodes_; }

  // Returns whether the node has come or gone.
  bool Update(const Node& node) {
    const auto selects = [&node](const HyperNodeInfo::Member& member) {
      return !member.is_hyper_node &&
             (member.name == node.name() || (member.selector && member.selector->Matches(node.info.labels)));
    };
    const auto matches = [&node](const auto& pattern) {
      return RE2::PartialMatch({node.name().view().data(), node.name().view().size()}, *pattern);
    };
    const bool is_member = node.present && (std::ranges::any_of(info_->members, selects) ||
                                            std::ranges::any_of(patterns_, matches));
    return is_member ? nodes_.insert(node.index).second : nodes_.erase(node.index) > 0;
  }

 private:
  std::string Compile(const std::string& text) {
    auto pattern = std::make_unique<RE2>(text, RE2::Quiet);
    if (!pattern->ok())
      return absl::StrCat("the pattern ", Quote(text), " does not compile: ", Quote(pattern->error()));
    patterns_.push_back(std::move(pattern));
    return "";
  }

  // False if the member's nodes can be found only by looking at all.
  bool LookUp(const HyperNodeInfo::Member& member, const Cluster& cluster, NodesByLabel& by_label) {
    if (!member.name.empty()) {
      if (const Node* node = cluster.FindNode(member.name); node != nullptr && node->present)
        nodes_.insert(node->index);
      return true;
    }
    if (!member.selector) return false;
    const std::vector<Requirement>& all = member.selector->requirements;
    const auto requirement = std::ranges::find(all, Requirement::Operator::kIn, &Requirement::op);
    if (requirement == all.end()) return false;
    for (const Symbol& value : requirement->values) {
      for (const Node* node : by_label.With(requirement->key, value)) Update(*node);
    }
    return true;
  }

  const std::shared_ptr<const HyperNodeInfo> info_;
  std::vector<std::unique_ptr<RE2>> patterns_;
  absl::btree_set<uint32_t> nodes_;
  std::string fault_;
};

HyperNodeReader::HyperNodeReader() = default;
HyperNodeReader::~HyperNodeReader() = default;

bool HyperNodeReader::Refresh(const Cluster& cluster) {
  bool changed = false;
  present_.resize(cluster.nodes().size());
  cluster.ForEachNodeRedefinedSince(std::exchange(nodes_version_, cluster.nodes_version()),
                                    [&](const Node& node) {
                                      changed |= !matchers_.empty() && present_[node.index] != node.present;
                                      present_[node.index] = node.present;
                                      for (const auto& [name, matcher] : matchers_)
                                        changed |= matcher->Update(node);
                                    });

  const auto& store = cluster.Store<HyperNodes>();
  if (std::exchange(store_version_, store.version()) == store.version()) return changed;
  absl::erase_if(matchers_, [&store](const auto& entry) { return !store.all().contains(entry.first); });
  NodesByLabel by_label(cluster);
  for (const auto& [name, info] : store.all()) {
    std::unique_ptr<Matcher>& matcher = matchers_[name];
    if (!matcher || matcher->info() != info) matcher = std::make_unique<Matcher>(info, cluster, by_label);
  }
  return true;
}

HyperNodeReader::Result HyperNodeReader::Read(const Cluster& cluster, bool with_those_from_labels) const {
  std::vector<const Matcher*> in_order;
  for (const auto& [name, matcher] : matchers_) {
    if (with_those_from_labels || !matcher->info()->from_labels) in_order.push_back(matcher.get());
  }
  std::ranges::stable_sort(in_order, {}, [](const Matcher* matcher) { return matcher->info()->tier; });

  Result result;
  Linker linker(cluster, result);
  for (const Matcher* matcher : in_order) linker.Add(*matcher->info(), matcher->fault());
  for (const Matcher* matcher : in_order) linker.LinkChildren(*matcher->info());
  for (const Matcher* matcher : in_order) linker.LinkNodes(*matcher->info(), matcher->nodes());
  return result;
}

}  // namespace basalt::topology
