#include "plugins/dra/pool.h"

#include <algorithm>
#include <map>

namespace basalt::dra {
namespace {

constexpr size_t kMostKeptExpressions = 64;

double PartOf(Millis part, Millis whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

// The index of each counter, by its set and its name.
using CounterIndices = std::map<std::pair<Symbol, Symbol>, size_t>;

bool LinkCounters(const CounterIndices& indices, Pool::Member& member) {
  for (const Device::Counters& counters : member.device->consumes) {
    for (const auto& [name, amount] : counters.amounts) {
      const auto found = indices.find({counters.set, name});
      if (found == indices.end()) return false;
      member.consumes.emplace_back(found->second, amount);
      if (member.counter_set < 0)
        member.counter_set = static_cast<int>(indices.lower_bound({counters.set, {}})->second);
    }
  }
  return true;
}

}  // namespace

std::shared_ptr<Pool> Pool::Of(const std::vector<std::shared_ptr<const SliceInfo>>& slices) {
  auto pool = std::make_shared<Pool>();
  const SliceInfo& newest =
      *std::ranges::max(slices, {}, [](const auto& slice) { return slice->generation; });
  pool->id = newest.pool;
  std::ranges::copy_if(slices, std::back_inserter(pool->slices_),
                       [&newest](const auto& slice) { return slice->generation == newest.generation; });
  pool->usable = std::ssize(pool->slices_) == newest.slice_count;
  CounterIndices counters;
  for (const auto& slice : pool->slices_) {
    for (const Device::Counters& set : slice->counter_sets) {
      for (const auto& [name, amount] : set.amounts) {
        pool->usable &= counters.try_emplace({set.set, name}, pool->counters.size()).second;
        pool->counters.push_back(amount);
      }
    }
    for (const Device& device : slice->devices) {
      pool->usable &= pool->indices_.try_emplace(device.name, pool->members.size()).second;
      pool->members.push_back({&device});
    }
  }
  for (Member& member : pool->members) pool->usable &= LinkCounters(counters, member);
  return pool;
}

Match Pool::Matches(Selectors& selectors, const std::vector<Symbol>& expressions, size_t member) const {
  for (const Symbol& expression : expressions) {
    if (matches_.size() >= kMostKeptExpressions && !matches_.contains(expression)) matches_.clear();
    std::optional<Match>& match = matches_.try_emplace(expression, members.size()).first->second[member];
    if (!match) match = selectors.Test(expression, id.driver, *members[member].device);
    if (!match->matches) return *match;
  }
  return {.matches = true};
}

std::optional<size_t> Pool::IndexOf(const Symbol& device) const {
  const auto found = indices_.find(device);
  return found == indices_.end() ? std::nullopt : std::optional(found->second);
}

bool PoolUsage::CanTake(size_t member, Share share) const {
  const Use& use = uses_[member];
  const Pool::Member& own = pool_->members[member];
  if (use.whole > 0 || (use.users > 0 && share == nullptr)) return false;
  for (size_t i = 0; share != nullptr && i < share->size(); ++i) {
    if ((use.consumed.empty() ? 0 : use.consumed[i]) + (*share)[i] > own.device->capacities[i].value)
      return false;
  }
  // The shares of a device consume its counters once.
  return use.users > 0 || std::ranges::all_of(own.consumes, [this](const auto& each) {
           return each.second <= counters_left_[each.first];
         });
}

void PoolUsage::Count(size_t member, Share share, int sign) {
  Use& use = uses_[member];
  if (use.users == (sign > 0 ? 0 : 1)) {
    for (const auto& [counter, amount] : pool_->members[member].consumes)
      counters_left_[counter] -= sign * amount;
  }
  use.users += sign;
  if (share == nullptr) {
    use.whole += sign;
    return;
  }
  use.consumed.resize(share->size());
  for (size_t i = 0; i < share->size(); ++i) use.consumed[i] += sign * (*share)[i];
}

bool PoolUsage::Add(const ClaimAllocation& allocation) {
  bool fits = true;
  for (const ClaimAllocation::Result& result : allocation.results) {
    const std::optional<size_t> member =
        result.pool == pool_->id && !result.admin_access ? pool_->IndexOf(result.device) : std::nullopt;
    if (!member) continue;
    const Device& device = *pool_->members[*member].device;
    std::vector<Millis> amounts;
    for (const Device::Capacity& capacity :
         result.is_share ? device.capacities : std::vector<Device::Capacity>()) {
      const auto consumed =
          std::ranges::find(result.consumed, capacity.key, &NamedQuantities::value_type::first);
      amounts.push_back(consumed == result.consumed.end() ? 0 : consumed->second);
    }
    const Share share = result.is_share && device.shareable ? &amounts : nullptr;
    fits &= CanTake(*member, share);
    Count(*member, share, +1);
  }
  return fits;
}

double PoolUsage::FullnessAround(size_t member) const {
  const Pool::Member& own = pool_->members[member];
  double fullness = 0;
  for (const auto& [counter, amount] : own.consumes) {
    fullness = std::max(fullness,
                        PartOf(pool_->counters[counter] - counters_left_[counter], pool_->counters[counter]));
  }
  for (size_t i = 0; i < uses_[member].consumed.size(); ++i)
    fullness = std::max(fullness, PartOf(uses_[member].consumed[i], own.device->capacities[i].value));
  return fullness;
}

double PoolUsage::HarmOfTaking(size_t member) {
  const int counter_set = pool_->members[member].counter_set;
  if (counter_set < 0) return 0;
  const auto worth_of_free = [&] {
    double worth = 0;
    for (size_t other = 0; other < uses_.size(); ++other) {
      if (pool_->members[other].counter_set != counter_set || !CanTake(other, nullptr)) continue;
      double size = 0;
      for (const auto& [counter, amount] : pool_->members[other].consumes)
        size += PartOf(amount, pool_->counters[counter]);
      worth += size * size;
    }
    return worth;
  };
  const double before = worth_of_free();
  Count(member, nullptr, +1);
  const double after = worth_of_free();
  Count(member, nullptr, -1);
  return before - after;
}

}  // namespace basalt::dra
