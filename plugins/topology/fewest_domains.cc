#include "plugins/topology/fewest_domains.h"

#include <algorithm>
#include <map>

namespace basalt::topology {
namespace {

// Pairs of covers that one search may try.
constexpr int64_t kMostSteps = 20'000;

// By their pieces, from none on. Of two covers, the one that holds more also spans more.
using Covers = std::map<int32_t, Cover>;

class CoverSearch {
 public:
  CoverSearch(const Capacity& capacity, int32_t pieces, size_t levels)
      : capacity_(capacity), pieces_(pieces), none_{.spans = Spans(levels)} {}

  bool gave_up() const { return steps_ > kMostSteps; }

  // Of the children of `id`, which are on `level`.
  Covers Below(DomainId id, size_t level) {
    Covers covers = {{0, none_}};
    for (const DomainId child : capacity_.tree()[id].children) {
      if (gave_up()) break;
      if (capacity_[child] > 0) covers = Combine(covers, Of(child, level));
    }
    return covers;
  }

 private:
  // Those that use the domain.
  Covers Of(DomainId id, size_t level) {
    if (capacity_.IsFinal(id)) {
      Cover whole{none_.spans, capacity_[id], {id}};
      std::fill(whole.spans.begin() + level, whole.spans.end(), 1);
      return {{whole.pieces, whole}};
    }
    if (level + 1 == none_.spans.size()) return {};
    Covers covers = Below(id, level + 1);
    covers.erase(0);
    for (auto& [pieces, cover] : covers) cover.spans[level] = 1;
    return covers;
  }

  Covers Combine(const Covers& earlier, const Covers& added) {
    Covers covers = earlier;
    steps_ += std::ssize(earlier) * (1 + std::ssize(added));
    for (const auto& [have, first] : earlier) {
      for (const auto& [more, second] : added) {
        Cover both{first.spans, std::min(pieces_, have + more), {}};
        std::ranges::transform(both.spans, second.spans, both.spans.begin(), std::plus());
        auto next = covers.lower_bound(both.pieces);
        if (next != covers.end() && next->second.spans <= both.spans) continue;
        while (std::prev(next)->second.spans >= both.spans) covers.erase(std::prev(next));
        both.domains = first.domains;
        both.domains.insert(both.domains.end(), second.domains.begin(), second.domains.end());
        const int32_t pieces = both.pieces;
        covers[pieces] = std::move(both);
      }
    }
    return covers;
  }

  const Capacity& capacity_;
  const int32_t pieces_;
  const Cover none_;
  int64_t steps_ = 0;
};

}  // namespace

std::optional<Cover> FewestDomains(const Capacity& capacity, DomainId id, int32_t pieces, size_t levels) {
  CoverSearch search(capacity, pieces, levels);
  Covers covers = search.Below(id, 0);
  if (search.gave_up() || !covers.contains(pieces)) return std::nullopt;
  return std::move(covers.at(pieces));
}

}  // namespace basalt::topology
