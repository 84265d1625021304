#include <algorithm>
#include <cstdlib>
#include <deque>

#include "plugins/topology/arrangements.h"

namespace basalt::topology {
namespace {

// Each attempt after the first has learnt of slots that are not there, as for an anti-affinity. A job that
// asks for nothing is soon placed anywhere instead.
constexpr int64_t kAttemptsUnasked = 4;
constexpr int64_t kFewestAttempts = 16;
constexpr int64_t kMostAttempts = 2'000;
constexpr int64_t kMostAssignments = 20'000;

class CompactArrangement final : public Arrangement {
 public:
  explicit CompactArrangement(std::unique_ptr<GangDemand> demand)
      : demand_(std::move(demand)),
        tree_(demand_->tree()),
        limits_(PreferredLimits()),
        attempts_left_(AsksForTopology(demand_->job()) ? std::clamp(kMostAssignments / std::ssize(order()),
                                                                    kFewestAttempts, kMostAttempts)
                                                       : kAttemptsUnasked) {}

  const std::vector<Task*>& order() const override { return demand_->order(); }

  bool Next() override {
    if (attempts_left_-- == 0) return false;
    region_ = ChooseRegion();
    if (region_ == kNoDomain && limits_ != demand_->HardLimits()) {
      limits_ = demand_->HardLimits();
      excluded_.clear();
      region_ = ChooseRegion();
    }
    batch_ = part_ = 0;
    leaves_.clear();
    tried_ |= region_ != kNoDomain;
    return region_ != kNoDomain;
  }

  std::optional<const NodeSet*> NodesForNext() override {
    if (leaves_.empty() && !PlanNextPart()) {
      LearnFromFailure(kNoDomain);
      return std::nullopt;
    }
    current_ = leaves_.front();
    leaves_.pop_front();
    return current_ == kRoot ? nullptr : &tree_[current_].nodes;
  }

  void OnRefused() override { LearnFromFailure(current_); }

  Shortage Conclude() override { return demand_->Conclude(tried_); }

 private:
  const Batch& batch() const { return demand_->batches()[batch_]; }
  DomainId scope() const { return tree_.WidestAround(region_, demand_->limit()); }

  Piece PieceOf(size_t index) const {
    const Batch& each = demand_->batches()[index];
    return each.kind == Batch::Kind::kSubGroups ? Piece{each.part_size(), limits_[index]} : Piece();
  }

  // For each batch of sub-groups, the lowest tier that all of them fit within.
  std::vector<int32_t> PreferredLimits() const {
    std::vector<int32_t> limits = demand_->HardLimits();
    const std::vector<DomainId> scopes = demand_->Scopes();
    for (size_t index = 0; index < limits.size(); ++index) {
      const Batch& each = demand_->batches()[index];
      for (const int32_t tier : tree_.tiers()) {
        if (each.kind != Batch::Kind::kSubGroups || tier >= limits[index]) break;
        const Capacity capacity = demand_->CapacityIn(kRoot, each.shape(), {each.part_size(), tier});
        if (std::ranges::any_of(scopes, [&](DomainId id) { return capacity[id] >= each.pieces(); }))
          limits[index] = tier;
      }
    }
    return limits;
  }

  // The domain that the whole unit is to be within. An elastic job gets one with room to grow, if it can.
  DomainId ChooseRegion() {
    std::vector<DomainId> candidates;
    if (demand_->anchor() != kNoDomain) candidates.push_back(demand_->anchor());
    for (DomainId id = kRoot; demand_->anchor() == kNoDomain && id < tree_.size(); ++id) {
      if (tree_[id].tier <= demand_->limit() && !tree_[id].is_rest) candidates.push_back(id);
    }
    for (const auto& [first, end] : excluded_)
      std::erase_if(candidates, [first = first, end = end](DomainId id) { return first <= id && id < end; });
    demand_->KeepSufficient(candidates, limits_);
    if (candidates.empty()) return kNoDomain;
    if (const std::vector<Slots>* slots = demand_->RoomToGrow()) {
      const auto room = [&](DomainId id) { return (*slots)[tree_.WidestAround(id, demand_->limit())].free; };
      const int32_t most = room(std::ranges::max(candidates, {}, room));
      std::erase_if(candidates, [&](DomainId id) { return room(id) < most; });
    }

    const Batch& first = demand_->batches().front();
    wanted_ = first.pieces();
    if (first.kind == Batch::Kind::kFollowers) return candidates.front();
    const Capacity capacity = demand_->CapacityIn(kRoot, first.shape(), PieceOf(0));
    const auto room = [&capacity](DomainId id) { return capacity[id]; };
    wanted_ = std::min(demand_->PiecesWanted(), room(std::ranges::max(candidates, {}, room)));
    std::erase_if(candidates, [&](DomainId id) { return capacity[id] < wanted_; });
    return capacity.Best(candidates, wanted_);
  }

  Peers PeersOf(const Task& next, const std::vector<Task*>& others) const {
    constexpr int64_t kOtherRole = int64_t{1} << 33;
    Peers peers;
    const int64_t rank = RankOf(next);
    for (size_t index = 0; demand_->job().at_work() && index < others.size(); ++index) {
      const Task& other = *others[index];
      // A launcher on some node without GPUs says nothing about where the job is.
      if (!TiesJob(other) || (other.pod.shape != next.pod.shape && !other.node->has_accelerators &&
                              HasAccelerators(next.requests())))
        continue;
      const int64_t distance = std::abs(RankOf(other) - rank) + (other.role == next.role ? 0 : kOtherRole);
      for (DomainId id = tree_.LeafOf(*other.node); id != kNoDomain; id = tree_[id].parent) {
        const auto [known, is_new] = peers.try_emplace(id, distance);
        if (!is_new && known->second <= distance) break;
        known->second = distance;
      }
    }
    return peers;
  }

  // One domain for each of the `needed` pieces, chosen so that `wanted` would fit. Empty if they do not fit.
  std::deque<DomainId> Spread(DomainId within, Piece piece, int32_t needed, int32_t wanted,
                              const Peers& peers) const {
    const Capacity capacity = demand_->CapacityIn(within, batch().shape(), piece);
    std::deque<DomainId> domains;
    if (const DomainId narrowest = capacity.Narrowest(wanted, peers); narrowest != kNoDomain) {
      for (const Share& share : capacity.Divide(narrowest, wanted, peers))
        domains.insert(domains.end(), share.pieces, share.domain);
      domains.resize(needed);
    }
    return domains;
  }

  // It goes by the counts as they are now, with the earlier parts on their nodes.
  bool PlanNextPart() {
    if (part_ == batch().parts.size()) {
      ++batch_;
      part_ = 0;
    }
    const Part& part = batch().parts[part_++];
    const Task& first = *part.tasks.front();
    const int32_t pods = batch().part_size();
    const int32_t wanted = batch_ == 0 ? wanted_ : batch().pieces();
    switch (batch().kind) {
      case Batch::Kind::kHelpers:
        leaves_.assign(pods, scope());
        break;
      case Batch::Kind::kPods:
        leaves_ = Spread(region_, {}, pods, wanted, PeersOf(first, demand_->job().tasks));
        break;
      case Batch::Kind::kFollowers:
        leaves_ = Spread(demand_->ScopeOfFollowers(batch(), scope()), {}, pods, pods,
                         PeersOf(first, part.sub_group->tasks));
        break;
      case Batch::Kind::kSubGroups:
        if (part_ == 1)
          sub_group_domains_ = Spread(region_, PieceOf(batch_), batch().pieces(), wanted,
                                      PeersOf(first, demand_->job().tasks));
        if (!sub_group_domains_.empty()) leaves_ = Spread(sub_group_domains_[part_ - 1], {}, pods, pods, {});
        break;
    }
    return !leaves_.empty();
  }

  // Whether that makes the leaf's count smaller.
  bool NoteDeficit(const std::shared_ptr<const Shape>& shape, DomainId leaf, int32_t taken) {
    const int32_t deficit = demand_->SlotsOf(shape)[leaf].free + taken;
    int32_t& known = demand_->DeficitsOf(*shape)[leaf];
    return std::exchange(known, std::max(known, deficit)) < deficit;
  }

  // A sub-group's first pods are no use where the rest cannot join them.
  bool BlameFirstPart(const SubGroup& sub_group) {
    for (const Batch& each : demand_->batches()) {
      const auto part = std::ranges::find(each.parts, &sub_group, &Part::sub_group);
      if (each.kind != Batch::Kind::kSubGroups || part == each.parts.end()) continue;
      const DomainId leaf = tree_.LeafOf(*part->tasks.front()->node);
      const auto is_there = [&](const Task* task) { return tree_.LeafOf(*task->node) == leaf; };
      return NoteDeficit(part->shape, leaf,
                         static_cast<int32_t>(std::ranges::count_if(part->tasks, is_there)));
    }
    return false;
  }

  // Makes sure that the next attempt differs.
  void LearnFromFailure(DomainId refused_in) {
    if (batch().kind == Batch::Kind::kHelpers) return excluded_.push_back({scope(), tree_[scope()].end});
    if (refused_in != kNoDomain && NoteDeficit(batch().shape(), refused_in, 0)) return;
    if (batch().kind == Batch::Kind::kFollowers && BlameFirstPart(*batch().parts.front().sub_group)) return;
    excluded_.emplace_back(region_, region_ + 1);
  }

  const std::unique_ptr<GangDemand> demand_;
  const Tree& tree_;
  std::vector<int32_t> limits_;  // By batch. The preferred ones, until those have failed.
  int64_t attempts_left_;
  bool tried_ = false;
  std::vector<std::pair<DomainId, DomainId>> excluded_;  // Ranges of regions.

  // Of the attempt that is under way.
  DomainId region_ = kNoDomain;
  int32_t wanted_ = 0;  // Pieces of the first batch.
  size_t batch_ = 0;
  size_t part_ = 0;  // The next of that batch.
  std::deque<DomainId> sub_group_domains_;
  std::deque<DomainId> leaves_;  // For the tasks that are left of the part.
  DomainId current_ = kNoDomain;
};

}  // namespace

std::unique_ptr<Arrangement> ArrangeCompactly(std::unique_ptr<GangDemand> demand) {
  return std::make_unique<CompactArrangement>(std::move(demand));
}

}  // namespace basalt::topology
