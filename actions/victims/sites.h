#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "actions/victims/pool.h"

namespace basalt {

// What `requests` asks for beyond the node's room, once the leaving tasks have gone.
Resources LackOn(const Node& node, const Resources& requests);

// The nodes where evicting could make room for one shape, ranked by an estimate of the price. The members of
// a gang share it, so the cluster is surveyed once for all of them.
class Sites {
 public:
  Sites(const Session& session, const VictimPool& pool, const Shape& shape);

  // For a node on which room has been freed or taken.
  void Reconsider(Node& node);

  // The node with the lowest true price, which `evaluate` gives if the node can be cleared at all. Nodes are
  // evaluated in the order of their estimates, until none can beat the best or enough have been cleared.
  Node* FindCheapest(const Task& task, absl::FunctionRef<std::optional<Price>(Node&)> evaluate);

 private:
  struct Site {
    bool operator<(const Site& other) const;

    Price price;
    Node* node = nullptr;
    uint32_t edition = 0;  // Only a node's latest counts.
  };

  std::optional<Price> Estimate(const Node& node) const;
  void Push(const Site& site);
  Site Pop();

  const Session& session_;
  const VictimPool& pool_;
  const Shape& shape_;
  std::vector<Site> heap_;
  std::vector<uint32_t> editions_;  // By node index.
};

}  // namespace basalt
