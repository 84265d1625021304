#include "test/bench/speed/kube_timing.h"

namespace basalt::bench {

absl::Duration MeanDuring(Contestant& scheduler, const std::string& histogram, const char* words,
                          absl::FunctionRef<void()> work) {
  const double seconds = scheduler.Metric(histogram + "_sum", words);
  const double count = scheduler.Metric(histogram + "_count", words);
  work();
  const double more = scheduler.Metric(histogram + "_count", words) - count;
  if (more == 0) throw std::runtime_error("kube-scheduler added nothing to " + histogram);
  return absl::Seconds((scheduler.Metric(histogram + "_sum", words) - seconds) / more);
}

absl::Duration TimeKubePlacement(BenchCluster& cluster, Contestant& scheduler, const Gangs& gangs) {
  const absl::Duration mean =
      MeanDuring(scheduler, "scheduler_scheduling_algorithm_duration_seconds", "", [&] {
        for (const Gang& gang : gangs) {
          for (int index = 0; index < gang.size; ++index) cluster.PlaceOne(gang, index);
        }
      });
  cluster.CheckNoOverfill(gangs);
  cluster.Withdraw(gangs);
  return mean;
}

}  // namespace basalt::bench
