#include "scheduler/session/nodes/ranking.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace basalt {
namespace {

// Asking one node costs about as much as this many rows of a table.
constexpr uint64_t kRowsForOneNode = 8;

BASALT_OVER_COLUMNS double HighestOf(absl::Span<const double> scores, double floor) {
  // In several lanes, so that no comparison waits for the last.
  std::array<double, 8> lanes{};
  lanes.fill(floor);
  size_t next = 0;
  for (; next + lanes.size() <= scores.size(); next += lanes.size()) {
    for (size_t lane = 0; lane < lanes.size(); ++lane)
      lanes[lane] = scores[next + lane] > lanes[lane] ? scores[next + lane] : lanes[lane];
  }
  double highest = std::ranges::max(lanes);
  for (; next < scores.size(); ++next) highest = std::max(highest, scores[next]);
  return highest;
}

BASALT_OVER_COLUMNS uint32_t LeastRankWith(double score, absl::Span<const double> scores,
                                           const uint32_t* ranks) {
  uint32_t least = std::numeric_limits<uint32_t>::max();
  for (size_t index = 0; index < scores.size(); ++index) {
    // With no branch: the rank of any other score becomes all ones.
    least = std::min(least, ranks[index] | (0U - static_cast<uint32_t>(scores[index] != score)));
  }
  return least;
}

}  // namespace

void NodeRanking::Refresh(const Cluster& cluster, const Hooks& hooks,
                          absl::FunctionRef<const FilterResults*()> sift) {
  const uint64_t changes = cluster.nodes_version() - version_;
  if (winners_.empty() || table_.rows() > blocks() * kBlockSize) {
    Rebuild(cluster, hooks, sift());
  } else if (const FilterResults* sifted = changes * kRowsForOneNode > table_.rows() ? sift() : nullptr) {
    Rebuild(cluster, hooks, sifted);
  } else {
    answers_.Resize(table_.rows());
    scores_.resize(table_.rows(), kNoScore);
    cluster.ForEachNodeChangedSince(version_, [&](const Node& node) {
      Ask(node, hooks);
      Replay(node.index);
    });
  }
  version_ = cluster.nodes_version();
}

void NodeRanking::Replay(size_t row) {
  const size_t block = row / kBlockSize;
  for (size_t match = blocks() + block; match > 0; match /= 2) {
    const Winner before = winners_[match];
    if (match >= blocks()) {
      ScanBlock(block);
    } else {
      Play(match);
    }
    // Where another node wins as it did, the matches above have the players that they had.
    const Winner& after = winners_[match];
    if (after.row == before.row && after.score == before.score && std::cmp_not_equal(after.row, row)) break;
  }
}

void NodeRanking::SetAside(size_t row) {
  set_aside_.push_back(row);
  scores_[row] = kNoScore;
  Replay(row);
}

void NodeRanking::TakeBack(const Cluster& cluster, const Hooks& hooks) {
  for (const size_t row : std::exchange(set_aside_, {})) {
    Ask(*cluster.nodes()[row], hooks);
    Replay(row);
  }
}

void NodeRanking::Rebuild(const Cluster& cluster, const Hooks& hooks, const FilterResults* sifted) {
  if (sifted != nullptr) {
    answers_ = *sifted;
    answers_.RefuseThoseTooFull(table_, shape_->requests, horizon_);
    ScoreAll(cluster, hooks);
  } else {
    answers_.Resize(table_.rows());
    scores_.resize(table_.rows());
    for (const auto& node : cluster.nodes()) Ask(*node, hooks);
  }
  winners_.resize(2 * std::bit_ceil((table_.rows() + kBlockSize - 1) / kBlockSize));
  for (size_t block = 0; block < blocks(); ++block) ScanBlock(block);
  for (size_t match = blocks() - 1; match > 0; --match) Play(match);
}

void NodeRanking::ScoreAll(const Cluster& cluster, const Hooks& hooks) {
  const size_t rows = table_.rows();
  scores_.resize(rows);
  size_t takers = 0;
  for (size_t row = 0; row < rows; ++row) {
    scores_[row] = answers_.Takes(row) ? 0 : kNoScore;
    takers += answers_.Takes(row) ? 1 : 0;
  }
  if (takers == 0) return;
  for (const NodeScorer* scorer : hooks.node_scorers) {
    if (takers * kRowsForOneNode >= rows && scorer->ScoreTable(*shape_, table_, absl::MakeSpan(scores_)))
      continue;
    for (size_t row = 0; row < rows; ++row) {
      if (answers_.Takes(row)) scores_[row] += scorer->Score(*shape_, *cluster.nodes()[row]);
    }
  }
}

void NodeRanking::Ask(const Node& node, const Hooks& hooks) {
  if (node.present) {
    answers_.Set(node, FilterNode(hooks, *shape_, node, horizon_));
  } else {
    answers_.SetAbsent(node);
  }
  double& score = scores_[node.index] = kNoScore;
  if (!answers_.Takes(node.index)) return;
  score = 0;
  for (const NodeScorer* scorer : hooks.node_scorers) score += scorer->Score(*shape_, node);
}

bool NodeRanking::Beats(const Winner& a, const Winner& b) const {
  if (a.score != b.score) return a.score > b.score;
  return a.row != kNobody && table_.NamedBefore(a.row, b.row);
}

void NodeRanking::ScanBlock(size_t block) {
  const size_t begin = std::min(block * kBlockSize, scores_.size());
  const auto scores = absl::MakeConstSpan(scores_).subspan(begin, kBlockSize);
  Winner winner{HighestOf(scores, kNoScore)};
  if (winner.score != kNoScore) {
    const uint32_t rank = LeastRankWith(winner.score, scores, &table_.name_ranks()[begin]);
    winner.row = static_cast<int32_t>(table_.RowRanked(rank));
  }
  winners_[blocks() + block] = winner;
}

void NodeRanking::Play(size_t match) {
  const Winner& left = winners_[2 * match];
  const Winner& right = winners_[(2 * match) + 1];
  winners_[match] = Beats(left, right) ? left : right;
}

std::optional<size_t> NodeRanking::FindBest(Accept accept) const {
  Winner best;
  Search(1, accept, best);
  return best.row == kNobody ? std::nullopt : std::optional<size_t>(best.row);
}

// Follows the winner down first, so that if it is accepted nothing else is looked at.
void NodeRanking::Search(size_t match, Accept accept, Winner& best) const {
  const Winner& winner = winners_[match];
  if (!Beats(winner, best)) return;
  if (match < blocks()) {
    const size_t first = winners_[2 * match].row == winner.row ? 2 * match : (2 * match) + 1;
    Search(first, accept, best);
    Search(first ^ 1U, accept, best);
  } else if (accept(winner.row)) {
    best = winner;
  } else {
    const size_t begin = (match - blocks()) * kBlockSize;
    for (size_t row = begin; row < std::min(begin + kBlockSize, scores_.size()); ++row) {
      const Winner other{scores_[row], static_cast<int32_t>(row)};
      if (other.score != kNoScore && other.row != winner.row && Beats(other, best) && accept(row))
        best = other;
    }
  }
}

}  // namespace basalt
