#include "scheduler/session/nodes/filter_results.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "absl/container/inlined_vector.h"

namespace basalt {
namespace {

Refusal Insufficient(const ResourceName& resource, bool eviction_helps) {
  const bool pods = resource == ResourceName::Pods();
  return {.text = pods ? "node(s) pod number exceeded" : "Insufficient",
          .resource = pods ? std::nullopt : std::optional(resource),
          .eviction_helps = eviction_helps,
          .code = ReasonCode::kInsufficient};
}

Refusal AskFilters(const Hooks& hooks, const Shape& shape, const Node& node, Horizon horizon) {
  Refusal occupied;
  for (const NodeFilter* filter : hooks.node_filters) {
    Refusal refusal = filter->Filter(shape, node, horizon);
    if (!refusal) continue;
    refusal.plugin = filter->plugin_name();
    if (!refusal.eviction_helps) return refusal;
    if (!occupied) occupied = std::move(refusal);
  }
  return occupied;
}

// A request beside the columns that it is compared with.
struct Want {
  ResourceName resource;
  Amount amount = 0;
  const Amount* allocatable = nullptr;
  const Amount* free = nullptr;
};

// In the order of `Resources::FindFirst`.
absl::InlinedVector<Want, 4> WantsOf(Resources requests, const NodeTable& table, Horizon horizon) {
  absl::InlinedVector<Want, 4> wants;
  while (const auto resource = requests.FindFirst([](const ResourceName&, Amount) { return true; })) {
    const NodeTable::Column& column = table[*resource];
    wants.push_back({*resource, requests[*resource], column.allocatable.data(), column.free(horizon).data()});
    requests.Set(*resource, 0);
  }
  return wants;
}

// Gives `code` to each row that has less than `amount`, unless it is absent or has a code below `first_code`.
// False if no row has less.
BASALT_OVER_COLUMNS bool MarkThoseShort(Amount amount, const Amount* available, int16_t code,
                                        int16_t first_code, absl::Span<int16_t> codes) {
  int16_t any = 0;
  for (size_t row = 0; row < codes.size(); ++row) {
    const auto is_short = static_cast<int16_t>(amount > available[row]);
    const int16_t old = codes[row];
    const int16_t marked = old == FilterResults::kTaken || old >= first_code ? code : old;
    codes[row] = is_short != 0 ? marked : old;
    any = static_cast<int16_t>(any | is_short);
  }
  return any != 0;
}

}  // namespace

Refusal FilterNode(const Hooks& hooks, const Shape& shape, const Node& node, Horizon horizon) {
  Refusal refusal = AskFilters(hooks, shape, node, horizon);
  if (refusal && !refusal.eviction_helps) return refusal;
  const std::optional<ResourceName> short_of = shape.requests.FindFirst(
      [&](const ResourceName& resource, Amount amount) { return amount > node.Free(resource, horizon); });
  if (!short_of) return refusal;
  const std::optional<ResourceName> too_small = shape.requests.FirstAbove(node.info.allocatable);
  return Insufficient(too_small.value_or(*short_of), !too_small);
}

void FilterResults::Set(const Node& node, const Refusal& refusal) {
  if (!refusal) {
    Replace(node.index, kTaken);
    return;
  }
  auto known = std::ranges::find(refusals_, refusal, &Counts::value_type::first);
  if (known == refusals_.end()) known = refusals_.emplace(known, refusal, 0);
  Replace(node.index, static_cast<int16_t>(known - refusals_.begin()));
}

void FilterResults::Replace(size_t row, int16_t code) {
  if (codes_[row] >= 0) --refusals_[codes_[row]].second;
  codes_[row] = code;
  if (code >= 0) ++refusals_[code].second;
}

void FilterResults::RefuseThoseTooFull(const NodeTable& table, const Resources& requests, Horizon horizon) {
  const auto wants = WantsOf(requests, table, horizon);
  // The last resource first, and being too small after being too full, so that the right reason stays.
  const auto first_code = static_cast<int16_t>(refusals_.size());
  const auto refuse = [&](const Want& want, const Amount* available, bool eviction_helps) {
    const auto code = static_cast<int16_t>(refusals_.size());
    refusals_.emplace_back(Insufficient(want.resource, eviction_helps), 0);
    return MarkThoseShort(want.amount, available, code, first_code, absl::MakeSpan(codes_));
  };
  absl::InlinedVector<const Want*, 4> scarce;
  for (const Want& want : std::views::reverse(wants)) {
    if (refuse(want, want.free, /*eviction_helps=*/true)) scarce.push_back(&want);
  }
  if (scarce.empty()) return;
  for (const Want* want : scarce) refuse(*want, want->allocatable, /*eviction_helps=*/false);
  for (auto code = static_cast<size_t>(first_code); code < refusals_.size(); ++code) {
    refusals_[code].second = static_cast<int>(std::ranges::count(codes_, static_cast<int16_t>(code)));
  }
}

FilterResults::Counts Shortages::Count(const Cluster& cluster, const NodeTable& table,
                                       const FilterResults& answers, const Resources& requests,
                                       Horizon horizon) {
  auto wants = WantsOf(requests, table, horizon);
  if (wants.size() > kMostResourceKinds) wants.resize(kMostResourceKinds);
  nodes_.resize(wants.size());
  const auto update = [&](size_t row) {
    const bool is_refused = answers.LacksResources(row);
    uint64_t lacks = 0;
    for (size_t i = 0; i < wants.size(); ++i) {
      const bool is_short = is_refused && wants[i].amount > wants[i].free[row];
      nodes_[i] += static_cast<int>(is_short) - static_cast<int>((lacks_[row] >> i) & 1U);
      lacks |= static_cast<uint64_t>(is_short) << i;
    }
    lacks_[row] = lacks;
  };
  const bool is_first = lacks_.empty();
  lacks_.resize(answers.rows());
  if (is_first) {
    for (size_t row = 0; row < lacks_.size(); ++row) update(row);
  } else {
    cluster.ForEachNodeChangedSince(version_, [&update](const Node& node) { update(node.index); });
  }
  version_ = cluster.nodes_version();

  FilterResults::Counts counts;
  for (size_t i = 0; i < wants.size(); ++i) {
    if (nodes_[i] > 0)
      counts.emplace_back(Insufficient(wants[i].resource, /*eviction_helps=*/true), nodes_[i]);
  }
  // Where as many nodes lack both, the CPUs are usually taken by the pods that have the devices.
  std::ranges::stable_sort(counts, {}, [](const auto& each) {
    const ResourceName resource = each.first.resource.value_or(ResourceName::Pods());
    return std::tuple(-each.second, !IsAccelerator(resource), !IsExtended(resource));
  });
  return counts;
}

bool Sieve::CanServe(const Hooks& hooks, const Shape& shape) {
  return std::ranges::all_of(
      hooks.node_filters, [&](const NodeFilter* filter) { return filter->JudgesByLabelsAndTaints(shape); });
}

bool Sieve::IsFor(const Shape& shape) const {
  return shape.node_selector == sample_->node_selector && shape.required_nodes == sample_->required_nodes &&
         shape.tolerations == sample_->tolerations;
}

const FilterResults& Sieve::Refresh(const Cluster& cluster, const Hooks& hooks) {
  answers_.Resize(cluster.nodes().size());
  cluster.ForEachNodeRedefinedSince(version_, [&](const Node& node) {
    if (node.present) {
      answers_.Set(node, AskFilters(hooks, *sample_, node, Horizon::kNow));
    } else {
      answers_.SetAbsent(node);
    }
  });
  version_ = cluster.nodes_version();
  return answers_;
}

}  // namespace basalt
