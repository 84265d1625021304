#pragma once

#include "test/bench/speed/bench_cluster.h"
#include "test/bench/speed/contestant.h"

namespace basalt::bench {

// The mean of one of kube-scheduler's histograms over what `work` adds to it.
absl::Duration MeanDuring(Contestant& scheduler, const std::string& histogram, const char* words,
                          absl::FunctionRef<void()> work);

// One pod at a time, so that it does not share the cores with an API server that is busy binding.
absl::Duration TimeKubePlacement(BenchCluster& cluster, Contestant& scheduler, const Gangs& gangs);

}  // namespace basalt::bench
