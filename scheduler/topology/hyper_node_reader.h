#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "scheduler/topology/tree.h"

namespace basalt::topology {

// Matches the HyperNodes' selectors with the nodes, and again only for what has changed.
//
// A faulty member is left out and nothing else is, so every domain is still a part of what its HyperNode
// says.
class HyperNodeReader {
 public:
  struct Finding {
    bool operator==(const Finding&) const = default;

    int32_t nodes = 0;  // Those of the HyperNodes below it too.
    std::string fault;  // Of the first member that has one.
  };

  struct Result {
    TreeDraft draft;
    absl::btree_map<Symbol, Finding> findings;
  };

  HyperNodeReader();
  ~HyperNodeReader();

  // Returns whether `Read` may now give another result.
  bool Refresh(const Cluster& cluster);
  Result Read(const Cluster& cluster, bool with_those_from_labels = true) const;

 private:
  class Matcher;

  absl::btree_map<Symbol, std::unique_ptr<Matcher>> matchers_;
  std::vector<bool> present_;  // By node index.
  uint64_t store_version_ = 0;
  uint64_t nodes_version_ = 0;
};

}  // namespace basalt::topology
