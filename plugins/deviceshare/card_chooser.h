#pragma once

#include <string>
#include <vector>

#include "plugins/deviceshare/cards.h"
#include "plugins/deviceshare/resource_names.h"
#include "scheduler/model/refusal.h"

namespace basalt::vgpu {

enum class Policy : uint8_t { kNone, kBinpack, kSpread };

struct Options {
  ResourceNames names;
  Policy policy = Policy::kNone;
  std::vector<Selector> exclusive_rules;  // Two pods that match one of these never share a card.
};

// Picks cards for one task, which is on no node.
class CardChooser {
 public:
  struct Outcome {
    Refusal refusal;
    std::vector<CardShare> shares;
    double score = 0;
  };

  CardChooser(const Options& options, const Task& task);

  // Why no node will do. Empty for a sound pod.
  std::string Fault() const;
  Outcome ChooseOn(const Node& node, Horizon horizon) const;

 private:
  struct Load {
    const Card* card = nullptr;
    int64_t users = 0;
    Amount memory = 0;
    Amount cores = 0;
    bool is_barred = false;  // By a pod on it that this one must not share with.
  };

  bool Wishes(const Card& card) const;
  bool Shuns(const Task& other) const;
  void AddLoad(const Node& node, Horizon horizon, std::vector<Load>& loads) const;
  bool Serve(const ContainerRequests& container, std::vector<Load>& loads, Outcome& outcome) const;
  bool ServeAll(std::vector<Load> loads, Outcome& outcome) const;

  const Options& options_;
  const Task& task_;
  std::vector<std::string> models_;
  std::vector<std::string> not_models_;
  std::vector<std::string> uuids_;
  std::vector<std::string> not_uuids_;
  bool spreads_group_ = false;
};

}  // namespace basalt::vgpu
