#include "plugins/nodeorder/table_scores.h"

#include <cmath>

namespace basalt {
namespace {

ResourceName Gpus() {
  static const ResourceName kGpus("nvidia.com/gpu");
  return kGpus;
}

// By value, since the library's take references, which keeps a loop from being vectorised.
double Lesser(double a, double b) { return a < b ? a : b; }
double Greater(double a, double b) { return a > b ? a : b; }
double Whole(double percent) { return static_cast<int32_t>(percent); }

// One resource's columns, beside what the pod asks of it.
struct Lane {
  Lane(const Shape& shape, const NodeTable& table, const ResourceName& resource)
      : size(table[resource].size.data()),
        used(table[resource].used.data()),
        fullness(table[resource].fullness.data()),
        padding(table[resource].padding.data()),
        request(static_cast<double>(shape.requests[resource])),
        own_padding(static_cast<double>(shape.scoring_padding[resource])) {}

  // Zero on a node that has none of the resource.
  template <bool kOfFree>
  double Percent(size_t row) const {
    const double taken = Lesser(used[row] + padding[row] + request + own_padding, size[row]);
    return Whole((kOfFree ? size[row] - taken : taken) * 100 / Greater(size[row], 1));
  }
  double Fraction(size_t row, bool with_pod) const {
    return with_pod ? Lesser(1, (used[row] + request) / Greater(size[row], 1)) : fullness[row];
  }

  const double* size;
  const double* used;
  const double* fullness;
  const double* padding;
  double request;
  double own_padding;
};

template <bool kOfFree>
BASALT_OVER_COLUMNS void AddMeans(const Lane cpu, const Lane memory, double weight, double* __restrict sums,
                                  size_t rows) {
  for (size_t row = 0; row < rows; ++row) {
    const double sum = cpu.Percent<kOfFree>(row) + memory.Percent<kOfFree>(row);
    sums[row] += weight * Whole(sum * (Lesser(cpu.size[row], memory.size[row]) > 0 ? 0.5 : 1));
  }
}

// Over those of cpu and memory that the node has, and the GPUs if the pod asks for any.
template <bool kWithGpus>
[[gnu::always_inline]] inline double EvennessOf(const Lane& cpu, const Lane& memory, const Lane& gpus,
                                                size_t row, bool with_pod) {
  const double a = cpu.Fraction(row, with_pod);
  const double b = memory.Fraction(row, with_pod);
  // 1 or 0. With a condition instead, GCC moves the loads under it and leaves the loop scalar.
  const double has_both = Greater(0, Lesser(1, Lesser(cpu.size[row], memory.size[row])));
  double deviation = has_both * std::abs(a - b) / 2;
  if constexpr (kWithGpus) {
    const double c = gpus.Fraction(row, with_pod);
    const double mean = (a + b + c) / 3;
    const double of_three =
        std::sqrt(((a - mean) * (a - mean) + (b - mean) * (b - mean) + (c - mean) * (c - mean)) / 3);
    const double of_two = std::abs((cpu.size[row] > 0 ? a : b) - c) / 2;
    const double of_fewer = Greater(cpu.size[row], memory.size[row]) > 0 ? of_two : 0;
    deviation = has_both > 0 ? of_three : of_fewer;
  }
  return Whole((1 - deviation) * 100);
}

template <bool kWithGpus>
BASALT_OVER_COLUMNS void AddBalances(const Lane cpu, const Lane memory, const Lane gpus, double weight,
                                     double* __restrict sums, size_t rows) {
  for (size_t row = 0; row < rows; ++row) {
    const double gain = EvennessOf<kWithGpus>(cpu, memory, gpus, row, /*with_pod=*/true) -
                        EvennessOf<kWithGpus>(cpu, memory, gpus, row, /*with_pod=*/false);
    sums[row] += weight * (50 + Whole((50 + gain) / 2));
  }
}

}  // namespace

bool CanScoreLoads(const NodeTable& table) {
  return table[ResourceName::Cpu()].exact && table[ResourceName::Memory()].exact && table[Gpus()].exact;
}

void AddLeastRequestedScores(const Shape& shape, const NodeTable& table, double weight,
                             absl::Span<double> sums) {
  AddMeans<true>({shape, table, ResourceName::Cpu()}, {shape, table, ResourceName::Memory()}, weight,
                 sums.data(), sums.size());
}

void AddMostRequestedScores(const Shape& shape, const NodeTable& table, double weight,
                            absl::Span<double> sums) {
  AddMeans<false>({shape, table, ResourceName::Cpu()}, {shape, table, ResourceName::Memory()}, weight,
                  sums.data(), sums.size());
}

void AddBalanceScores(const Shape& shape, const NodeTable& table, double weight, absl::Span<double> sums) {
  const Lane cpu(shape, table, ResourceName::Cpu());
  const Lane memory(shape, table, ResourceName::Memory());
  const Lane gpus(shape, table, Gpus());
  if (gpus.request > 0) {
    AddBalances<true>(cpu, memory, gpus, weight, sums.data(), sums.size());
  } else if (cpu.request > 0 || memory.request > 0) {
    AddBalances<false>(cpu, memory, gpus, weight, sums.data(), sums.size());
  }
}

}  // namespace basalt
