#include "plugins/dra/allocator.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "plugins/constraints/node_match.h"
#include "plugins/dra/shares.h"

namespace basalt::dra {
namespace {

constexpr size_t kMostResults = 32;  // In one claim.
constexpr int kMostAlternatives = 8;
constexpr const char* kFaultyPool = "node(s) had a pool of devices that is incomplete or faulty";
// A few milliseconds. Unlike a time-out, it gives the same answer on every machine.
constexpr int kMostAllocationSteps = 100'000;

struct Candidate {
  size_t pool = 0;  // Among the node's.
  size_t member = 0;
  std::vector<Millis> share;
};

// One alternative of a request, on this node.
struct Option {
  const ClaimSpec::Alternative* alternative = nullptr;
  std::vector<Candidate> candidates;  // Those that other pods leave free.
  size_t count = 0;
  size_t suitable = 0;  // Whether they are free or not.
  Refusal error;
  bool skipped_some = false;  // For their binding conditions.
};

struct Step {
  size_t claim = 0;
  const ClaimSpec::Request* request = nullptr;
  std::vector<Option> options;
};

struct Pick {
  const Step* step = nullptr;
  const Option* option = nullptr;
  const Candidate* candidate = nullptr;
};

Refusal Never(const char* text) { return Refusal::Regardless(text, ReasonCode::kDevices); }

const Device::Attribute* AttributeFor(const ClaimSpec::Constraint& constraint, const Device& device) {
  const auto found = std::ranges::find_if(device.attributes, [&constraint](const Device::Attribute& each) {
    return each.name == constraint.attribute && each.domain == constraint.domain;
  });
  return found == device.attributes.end() ? nullptr : &*found;
}

bool Covers(const ClaimSpec::Constraint& constraint, const Pick& pick) {
  return constraint.requests.empty() ||
         std::ranges::count(constraint.requests, pick.step->request->name) > 0 ||
         std::ranges::count(constraint.requests, pick.option->alternative->name) > 0;
}

void Narrow(NodeReach& reach, const Device& device, const NodeInfo& node) {
  if (!device.reach.node.empty() || device.binds_to_node) reach = {.node = node.name};
  if (!reach.node.empty() || !device.reach.terms) return;
  if (!reach.terms) reach.terms.emplace(1);
  const auto matches = [&node](const NodeTerm& term) { return MatchesNodeTerm(term, node); };
  const NodeTerm& own = *std::ranges::find_if(*device.reach.terms, matches);
  for (Selector NodeTerm::* part : {&NodeTerm::labels, &NodeTerm::fields}) {
    std::vector<Requirement>& all = (reach.terms->front().*part).requirements;
    for (const Requirement& each : (own.*part).requirements) {
      if (std::ranges::count(all, each) == 0) all.push_back(each);
    }
  }
}

class Search {
 public:
  Search(const Inventory& inventory, const Claims& claims, const NodeInfo& node,
         absl::Span<const ClaimSpec* const> specs, View view)
      : inventory_(inventory), node_(node), specs_(specs), pools_(inventory.KeptPoolsOn(node)) {
    for (const ReachedPool& reached : pools_) usage_.push_back(claims.UsageOf(reached.pool, view));
    for (size_t claim = 0; claim < specs.size(); ++claim) {
      for (const ClaimSpec::Request& request : specs[claim]->requests) {
        Step& step = steps_.emplace_back(Step{claim, &request});
        for (const ClaimSpec::Alternative& alternative : request.alternatives)
          step.options.push_back(ListCandidates(alternative));
      }
    }
  }

  // The fullest GPU first, and within it the partition that harms least.
  void Pack() {
    for (Step& step : steps_) {
      for (Option& option : step.options) {
        using Rank = std::tuple<double, size_t, int, double>;
        std::vector<std::pair<Rank, Candidate>> ranked;
        for (Candidate& each : option.candidates) {
          PoolUsage& usage = usage_[each.pool];
          const Rank rank(-usage.FullnessAround(each.member), each.pool, MemberOf(each).counter_set,
                          usage.HarmOfTaking(each.member));
          ranked.emplace_back(rank, std::move(each));
        }
        std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
        std::ranges::transform(ranked, option.candidates.begin(),
                               [](auto& entry) { return std::move(entry.second); });
      }
    }
  }

  Solution Run() {
    if (Refusal refusal = RuledOut()) return {std::move(refusal)};
    if (Serve(0)) return Result();
    if (error_) return {error_};
    return {Refusal::WhileOccupied(gave_up() ? "node(s) had too many combinations of devices to try"
                                             : "node(s) had too few free devices for the claims",
                                   ReasonCode::kDevices)};
  }

  bool gave_up() const { return steps_left_ <= 0; }
  // Whether devices that each suit their request may still not go together.
  bool may_conflict() const {
    return steps_.size() > 1 ||
           std::ranges::any_of(specs_, [](const ClaimSpec* spec) { return !spec->constraints.empty(); }) ||
           std::ranges::any_of(pools_, [](const ReachedPool& each) { return !each.pool->counters.empty(); });
  }

 private:
  const Pool::Member& MemberOf(const Candidate& each) const {
    return pools_[each.pool].pool->members[each.member];
  }
  const Device& DeviceOf(const Candidate& each) const { return *MemberOf(each).device; }
  PoolUsage::Share ShareOf(const Candidate& each) const {
    return DeviceOf(each).shareable ? &each.share : nullptr;
  }

  Option ListCandidates(const ClaimSpec::Alternative& alternative) {
    Option option{.alternative = &alternative,
                  .count = alternative.all ? 0 : static_cast<size_t>(alternative.count)};
    const DeviceClassInfo& device_class = *inventory_.FindClass(alternative.device_class)->info;
    for (size_t index = 0; index < pools_.size(); ++index) {
      const Pool& pool = *pools_[index].pool;
      if (!pool.usable && alternative.all) option.error = Never(kFaultyPool);
      if (!pool.usable) continue;
      for (const size_t member : pools_[index].members) {
        Match match = pool.Matches(inventory_.selectors(), device_class.selectors, member);
        if (match.matches) match = pool.Matches(inventory_.selectors(), alternative.selectors, member);
        if (match.matches) Consider({index, member}, option);
        if (!match.error.empty()) NoteError({index, member}, match.error, option);
      }
    }
    option.count = std::max<size_t>(option.count, 1);
    return option;
  }

  void Consider(Candidate candidate, Option& option) const {
    const ClaimSpec::Alternative& alternative = *option.alternative;
    const Device& device = DeviceOf(candidate);
    std::optional<std::vector<Millis>> share = ShareFor(alternative.capacity, device);
    if (!share) return;
    candidate.share = *std::move(share);
    const bool is_free =
        alternative.admin_access || usage_[candidate.pool].CanTake(candidate.member, ShareOf(candidate));
    // As in Kubernetes, `All` leaves out a shareable device that has too little left.
    option.count += alternative.all && (is_free || !device.shareable) ? 1 : 0;
    option.skipped_some |= device.has_binding_conditions;
    const auto is_tolerated = [&alternative](const Taint& taint) {
      return Tolerates(alternative.tolerations, taint);
    };
    if (device.has_binding_conditions || !std::ranges::all_of(device.taints, is_tolerated)) return;
    ++option.suitable;
    if (is_free) option.candidates.push_back(std::move(candidate));
  }

  // kube-scheduler stops at the first error, but it evaluates neither devices in use nor those after enough.
  void NoteError(const Candidate& at, const Symbol& error, Option& option) const {
    const bool in_use =
        usage_[at.pool].IsInUse(at.member) && !DeviceOf(at).shareable && !option.alternative->admin_access;
    if (option.error || (!option.alternative->all && (in_use || option.candidates.size() >= option.count)))
      return;
    option.error =
        Refusal::Saying(Symbol(absl::StrCat("node(s) had a device on which a selector of the request ",
                                            option.alternative->name.view(), " fails (", error.view(), ")")),
                        ReasonCode::kDevices);
  }

  // No eviction would help.
  Refusal RuledOut() const {
    for (const Step& step : steps_) {
      if (std::ranges::any_of(step.options,
                              [](const Option& each) { return each.error || each.suitable >= each.count; }))
        continue;
      if (!std::ranges::all_of(pools_, [](const ReachedPool& each) { return each.pool->usable; }))
        return Never(kFaultyPool);
      return Never(std::ranges::any_of(step.options, &Option::skipped_some)
                       ? "node(s) had only devices with binding conditions, which Basalt does not allocate"
                       : "node(s) had too few devices that match the claims");
    }
    return {};
  }

  bool Serve(size_t index) {
    if (index == steps_.size()) return true;
    const Step& step = steps_[index];
    const auto picked = static_cast<size_t>(
        std::ranges::count(picks_, step.claim, [](const Pick& pick) { return pick.step->claim; }));
    for (const Option& option : step.options) {
      if (!error_) error_ = option.error;
      if (!error_ && picked + option.count <= kMostResults && PickFrom(index, option, 0, option.count))
        return true;
    }
    return false;
  }

  bool PickFrom(size_t index, const Option& option, size_t first, size_t left) {
    if (left == 0) return Serve(index + 1);
    for (size_t next = first; next + left <= option.candidates.size() && !error_ && --steps_left_ > 0;
         ++next) {
      const Pick pick{&steps_[index], &option, &option.candidates[next]};
      if (!IsAllowed(pick)) continue;
      picks_.push_back(pick);
      Count(pick, +1);
      if (PickFrom(index, option, next + 1, left - 1)) return true;
      Count(pick, -1);
      picks_.pop_back();
    }
    return false;
  }

  void Count(const Pick& pick, int sign) {
    const Candidate& each = *pick.candidate;
    if (!pick.option->alternative->admin_access) usage_[each.pool].Count(each.member, ShareOf(each), sign);
  }

  bool IsAllowed(const Pick& pick) const {
    const Candidate& each = *pick.candidate;
    const bool is_admin = pick.option->alternative->admin_access;
    if (!is_admin && !usage_[each.pool].CanTake(each.member, ShareOf(each))) return false;
    const auto repeats = [&](const Pick& other) {
      return other.candidate->pool == each.pool && other.candidate->member == each.member &&
             other.step->claim == pick.step->claim;
    };
    if (!DeviceOf(each).shareable && std::ranges::any_of(picks_, repeats)) return false;
    return std::ranges::all_of(specs_[pick.step->claim]->constraints,
                               [&](const auto& constraint) { return Keeps(constraint, pick); });
  }

  bool Keeps(const ClaimSpec::Constraint& constraint, const Pick& pick) const {
    if (!Covers(constraint, pick)) return true;
    const Device::Attribute* own = AttributeFor(constraint, DeviceOf(*pick.candidate));
    return own != nullptr && std::ranges::all_of(picks_, [&](const Pick& other) {
             if (other.step->claim != pick.step->claim || !Covers(constraint, other)) return true;
             const Device::Attribute& theirs = *AttributeFor(constraint, DeviceOf(*other.candidate));
             return (theirs.type == own->type && theirs.text == own->text) != constraint.distinct;
           });
  }

  Solution Result() const {
    Solution solution;
    std::vector<ClaimAllocation> allocations(specs_.size());
    const Step* last = nullptr;
    for (const auto& [step, option, candidate] : picks_) {
      const Device& device = DeviceOf(*candidate);
      ClaimAllocation::Result result{option->alternative->name, pools_[candidate->pool].pool->id, device.name,
                                     option->alternative->admin_access, device.shareable};
      for (size_t i = 0; device.shareable && i < device.capacities.size(); ++i)
        result.consumed.emplace_back(device.capacities[i].key, candidate->share[i]);
      allocations[step->claim].results.push_back(std::move(result));
      Narrow(allocations[step->claim].reach, device, node_);
      if (std::exchange(last, step) != step && step->options.size() > 1)
        solution.score += kMostAlternatives - static_cast<int>(option - step->options.data());
    }
    for (ClaimAllocation& each : allocations)
      solution.allocations.push_back(std::make_shared<const ClaimAllocation>(std::move(each)));
    return solution;
  }

  const Inventory& inventory_;
  const NodeInfo& node_;
  const absl::Span<const ClaimSpec* const> specs_;
  const std::vector<ReachedPool>& pools_;
  std::vector<PoolUsage> usage_;
  std::vector<Step> steps_;
  std::vector<Pick> picks_;
  Refusal error_;
  int steps_left_ = kMostAllocationSteps;
};

}  // namespace

Solution Allocate(const Inventory& inventory, const Claims& claims, const NodeInfo& node,
                  absl::Span<const ClaimSpec* const> specs, View view, Preference preference) {
  Search search(inventory, claims, node, specs, view);
  if (preference == Preference::kPacked) search.Pack();
  Solution solution = search.Run();
  // The filter has passed the node in the plain order.
  if (solution.refusal && preference == Preference::kPacked)
    return Search(inventory, claims, node, specs, view).Run();
  if (!solution.refusal || !solution.refusal.eviction_helps || search.gave_up() || !search.may_conflict())
    return solution;
  Search when_free(inventory, claims, node, specs, View::kNone);
  if (when_free.Run().refusal.eviction_helps && !when_free.gave_up())
    return {
        Never("node(s) had no devices that meet the claims' constraints and counters together, even if all "
              "were free")};
  return solution;
}

}  // namespace basalt::dra
