#include "scheduler/session/nodes/node_table.h"

#include <algorithm>

namespace basalt {
namespace {

// A double holds whole numbers up to 2^53.
constexpr Amount kLargestExactSize = Amount{1} << 46;

void Resize(NodeTable::Column& column, size_t rows) {
  for (auto* amounts : {&column.allocatable, &column.free_now, &column.free_soon}) amounts->resize(rows);
  for (auto* numbers : {&column.size, &column.used, &column.fullness, &column.padding}) numbers->resize(rows);
}

void ReadRow(const Node& node, const ResourceName& resource, NodeTable::Column& column) {
  const size_t row = node.index;
  const Amount allocatable = node.info.allocatable[resource];
  const Amount taken_soon = node.usage.Taken(resource, Horizon::kSoon);
  column.allocatable[row] = allocatable;
  column.free_now[row] = allocatable - node.usage.Taken(resource, Horizon::kNow);
  column.free_soon[row] = allocatable - taken_soon;
  column.size[row] = static_cast<double>(column.allocatable[row]);
  column.used[row] = static_cast<double>(taken_soon);
  column.fullness[row] = std::min(1.0, column.used[row] / std::max(column.size[row], 1.0));
  column.padding[row] = static_cast<double>(node.scoring_padding[resource]);
  column.exact &= column.allocatable[row] <= kLargestExactSize;
}

}  // namespace

void NodeTable::Refresh(const Cluster& cluster) {
  if (rows() < cluster.nodes().size()) {
    names_.resize(cluster.nodes().size());
    has_accelerators_.resize(rows());
    Resize(zeros_, rows());
    for (auto& [resource, column] : columns_) Resize(column, rows());
  }
  std::vector<uint32_t> renamed;
  cluster.ForEachNodeRedefinedSince(version_, [&](const Node& node) {
    AddColumnsFor(node);
    has_accelerators_[node.index] = node.has_accelerators ? 1 : 0;
    const bool is_new = node.index >= name_ranks_.size();
    if (std::exchange(names_[node.index], node.name()) != node.name() || is_new)
      renamed.push_back(node.index);
  });
  if (!renamed.empty()) RankNames(std::move(renamed));

  cluster.ForEachNodeChangedSince(version_, [this](const Node& node) {
    for (auto& [resource, column] : columns_) ReadRow(node, resource, column);
  });
  version_ = cluster.nodes_version();
}

const NodeTable::Column& NodeTable::operator[](const ResourceName& resource) const {
  const auto found = std::ranges::find(columns_, resource, &std::pair<ResourceName, Column>::first);
  return found == columns_.end() ? zeros_ : found->second;
}

void NodeTable::AddColumnsFor(const Node& node) {
  node.info.allocatable.ForEach([this](const ResourceName& resource, Amount /*amount*/) {
    if (&(*this)[resource] == &zeros_) columns_.emplace_back(resource, zeros_);
  });
}

// Only the new names are compared, so one more node costs a few passes over integers.
void NodeTable::RankNames(std::vector<uint32_t> renamed) {
  const auto name_of = [this](uint32_t row) -> const Symbol& { return names_[row]; };
  std::vector<bool> moves(rows());
  for (const uint32_t row : renamed) moves[row] = true;
  std::erase_if(rows_by_name_, [&moves](uint32_t row) { return moves[row]; });
  // The API server lists nodes by name.
  if (!std::ranges::is_sorted(renamed, {}, name_of)) std::ranges::sort(renamed, {}, name_of);

  std::vector<uint32_t> merged;
  merged.reserve(rows());
  auto rest = rows_by_name_.begin();
  for (const uint32_t row : renamed) {
    const auto place = std::ranges::lower_bound(rest, rows_by_name_.end(), names_[row], {}, name_of);
    merged.insert(merged.end(), std::exchange(rest, place), place);
    merged.push_back(row);
  }
  merged.insert(merged.end(), rest, rows_by_name_.end());
  rows_by_name_ = std::move(merged);

  name_ranks_.resize(rows());
  for (uint32_t rank = 0; rank < rows_by_name_.size(); ++rank) name_ranks_[rows_by_name_[rank]] = rank;
}

}  // namespace basalt
