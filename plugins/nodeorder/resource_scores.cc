#include "plugins/nodeorder/resource_scores.h"

#include <algorithm>
#include <cmath>

#include "absl/container/inlined_vector.h"

namespace basalt {
namespace {

using Fractions = absl::InlinedVector<double, 3>;

int64_t Percent(Amount part, Amount whole) {
  if (part <= kUnlimited / 100) return part * 100 / whole;
  return static_cast<int64_t>(absl::int128(part) * 100 / whole);
}

template <typename Score>
int64_t MeanOverCpuAndMemory(const Shape& shape, const Node& node, Score score) {
  int64_t sum = 0;
  int64_t count = 0;
  for (const ResourceName& name : {ResourceName::Cpu(), ResourceName::Memory()}) {
    const Amount size = node.info.allocatable[name];
    if (size <= 0) continue;
    const Amount others = SaturatingAdd(node.usage.Taken(name, Horizon::kSoon), node.scoring_padding[name]);
    const Amount own = SaturatingAdd(shape.requests[name], shape.scoring_padding[name]);
    sum += score(std::min(SaturatingAdd(others, own), size), size);
    ++count;
  }
  return count == 0 ? 0 : sum / count;
}

double Fraction(Amount used, Amount size) {
  return std::min(1.0, static_cast<double>(used) / static_cast<double>(size));
}

double StandardDeviation(const Fractions& fractions) {
  if (fractions.size() < 2) return 0;
  // The same number as below, but rounded as Kubernetes rounds it.
  if (fractions.size() == 2) return std::abs(fractions[0] - fractions[1]) / 2;
  const auto count = static_cast<double>(fractions.size());
  double sum = 0;
  for (const double fraction : fractions) sum += fraction;
  double squares = 0;
  for (const double fraction : fractions) squares += (fraction - sum / count) * (fraction - sum / count);
  return std::sqrt(squares / count);
}

int64_t Evenness(const Fractions& fractions) {
  return static_cast<int64_t>((1 - StandardDeviation(fractions)) * 100);
}

}  // namespace

int64_t LeastRequestedScore(const Shape& shape, const Node& node) {
  return MeanOverCpuAndMemory(shape, node,
                              [](Amount used, Amount size) { return Percent(size - used, size); });
}

int64_t MostRequestedScore(const Shape& shape, const Node& node) {
  return MeanOverCpuAndMemory(shape, node, Percent);
}

int64_t BalanceScore(const Shape& shape, const Node& node) {
  static const ResourceName kGpu("nvidia.com/gpu");

  Fractions before;
  Fractions after;
  bool asks_for_any = false;
  for (const ResourceName& name : {ResourceName::Cpu(), ResourceName::Memory(), kGpu}) {
    const Amount request = shape.requests[name];
    asks_for_any = asks_for_any || request > 0;
    const Amount size = node.info.allocatable[name];
    if (size <= 0 || (name == kGpu && request == 0)) continue;
    const Amount used = node.usage.Taken(name, Horizon::kSoon);
    before.push_back(Fraction(used, size));
    after.push_back(Fraction(SaturatingAdd(used, request), size));
  }
  return asks_for_any ? 50 + (50 + Evenness(after) - Evenness(before)) / 2 : 0;
}

}  // namespace basalt
