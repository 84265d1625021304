#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "scheduler/model/labels.h"

namespace basalt {

// A job's or a sub-group's `networkTopology`: how close together its pods should be.
struct NetworkTopology {
  bool operator==(const NetworkTopology&) const = default;

  bool hard = true;
  std::optional<int32_t> tier;  // `highestTierAllowed`.
  Symbol tier_name;             // `highestTierName`.
};

struct SubGroupPolicy {
  bool operator==(const SubGroupPolicy&) const = default;

  Symbol name;
  std::optional<Selector> selector;  // With none, `keys` alone decide.
  std::vector<Symbol> keys;          // `matchLabelKeys`.
  int32_t size = 1;
  int32_t min_sub_groups = 0;
  std::optional<NetworkTopology> topology;
};

struct HyperNodeInfo {
  static constexpr int32_t kHighestTier =
      1'000'000'000;  // So that there is one above it for the whole cluster.

  // It has one of `name`, `pattern`, `selector` and `fault`.
  struct Member {
    bool operator==(const Member&) const = default;

    bool is_hyper_node = false;
    Symbol name;
    std::string pattern;
    std::optional<Selector> selector;
    std::string fault;
  };

  bool operator==(const HyperNodeInfo&) const = default;

  Symbol name;
  int32_t tier = 0;
  Symbol tier_name;
  std::vector<Member> members;
  bool from_labels = false;  // Volcano's label discovery has made it.
};

// The store of HyperNodes. One gets a new address whenever its spec changes, and only then.
class HyperNodes {
 public:
  using ByName = absl::btree_map<Symbol, std::shared_ptr<const HyperNodeInfo>>;

  const ByName& all() const { return all_; }
  uint64_t version() const { return version_; }

  void Put(const HyperNodeInfo& info) {
    std::shared_ptr<const HyperNodeInfo>& known = all_[info.name];
    if (known && *known == info) return;
    known = std::make_shared<const HyperNodeInfo>(info);
    ++version_;
  }
  void Remove(const Symbol& name) { version_ += all_.erase(name); }

 private:
  ByName all_;
  uint64_t version_ = 0;
};

}  // namespace basalt
