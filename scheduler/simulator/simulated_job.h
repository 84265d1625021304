#pragma once

#include <string>
#include <vector>

#include "scheduler/cache/cache.h"
#include "scheduler/cache/local_executor.h"
#include "scheduler/simulator/outcome.h"
#include "scheduler/simulator/progress_model.h"

namespace basalt::simulator {

// One workload from its arrival on. It acts as the workload's controller, its kubelets and its containers.
class SimulatedJob {
 public:
  struct Context {
    Cache& cache;
    Outcome& outcome;
    absl::Time start;
    absl::Time now;
    bool record_intervals = false;
  };

  // Which workload and pod a UID stands for.
  struct PodId {
    static PodId Of(absl::string_view uid);
    size_t workload = 0;
    size_t pod = 0;
  };

  SimulatedJob(Context& context, const Workload& workload, size_t index);

  // Catches up with the clock. Call it before the four that follow.
  void Advance();
  void Bind(size_t index, LocalExecutor::PodEdit edit);
  void Annotate(size_t index, LocalExecutor::PodEdit edit);
  void Evict(const std::vector<size_t>& pods, const std::string& why);
  void Signal(bool asked);
  // Adds up its use and its lost work, for a simulation that ends before the job does.
  void Conclude();

  bool finished() const { return finished_; }
  // When something happens that the scheduler may act on, and when it next makes a checkpoint.
  absl::Time next_event() const;
  absl::Time next_checkpoint() const { return finished_ ? kNever : progress_.next_checkpoint(); }

 private:
  struct Pod {
    PodInfo info;
    Resources charged;  // When it last ran.
    absl::Time bound_at = kNever;
    absl::Duration time_bound;  // In its earlier run intervals.
    absl::Duration lost;
    std::string why_evicted;
  };

  void Create(size_t index, PodInfo info);
  void EndInterval(Pod& pod, RunInterval::Ending ending);
  void Report(absl::Time saved_at);
  void AddUpUsage(RunInterval::Ending ending);
  JobOutcome& outcome() { return context_.outcome.jobs[index_]; }

  Context& context_;
  const Workload& workload_;
  const size_t index_;
  ProgressModel progress_;
  std::vector<Pod> pods_;
  absl::Time next_deletion_ = kNever;  // The earliest of the pods' deadlines.
  int created_ = 0;
  bool asked_ = false;
  bool finished_ = false;
};

}  // namespace basalt::simulator
