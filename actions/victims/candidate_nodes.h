#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "actions/victims/pool.h"

namespace basalt {

// What `requests` asks for beyond what is free on the node, once the releasing tasks have gone.
Resources ShortfallOn(const Node& node, const Resources& requests);

// The nodes where evicting could make one shape fit, ranked by an estimate of the cost. The members of a gang
// share it. With an index it looks only at the nodes of the jobs that are cheap enough to matter.
class CandidateNodes {
 public:
  CandidateNodes(VictimPool& pool, const Shape& shape, const NodeSet* within);

  // For a node on which resources have been freed or taken.
  void Reconsider(Node& node);

  // The node with the lowest true cost, which `evaluate` gives if the node can be cleared at all. Nodes are
  // evaluated in the order of their estimates, until none can beat the best or enough have been cleared.
  Node* FindCheapest(const Task& task, absl::FunctionRef<std::optional<VictimCost>(Node&)> evaluate);

 private:
  struct Entry {
    bool operator<(const Entry& other) const;

    VictimCost cost;
    Node* node = nullptr;
    uint32_t version = 0;  // Only a node's latest counts.
  };

  Node* FindAmongHeap(const Task& task, absl::FunctionRef<std::optional<VictimCost>(Node&)> evaluate);
  // Whether the heap has the cheapest node that is left, if one of those can beat `best`.
  bool HasNodeToBeat(const std::optional<Entry>& best);
  void ListJobs();
  void AddNodesOfNextJob();
  std::optional<VictimCost> Estimate(const Node& node) const;
  void Push(const Entry& entry);
  Entry Pop();

  const Session& session_;
  VictimPool& pool_;
  const Shape& shape_;
  const NodeSet* within_;  // Null for all nodes.
  std::vector<Entry> heap_;
  // Those that refused an earlier task for its affinity. They are tried again only once no other node will
  // do.
  std::vector<Entry> refused_;
  absl::flat_hash_map<const Node*, uint32_t> versions_;
  // The jobs whose nodes have yet to be added: sorted lists, in a heap by the first of each.
  std::vector<absl::Span<const RankedJob>> jobs_;
  std::vector<RankedJob> amortised_;
};

}  // namespace basalt
