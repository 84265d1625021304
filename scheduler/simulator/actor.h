#pragma once

#include <string>
#include <vector>

#include "scheduler/cache/cache.h"
#include "scheduler/simulator/outcome.h"
#include "scheduler/simulator/program.h"

namespace basalt::simulator {

// Plays one workload from its arrival on: its controller, its kubelets and its program.
class Actor {
 public:
  struct Stage {
    Cache& cache;
    Outcome& outcome;
    absl::Time start;
    absl::Time now;
    bool record_stays = false;
  };

  // Which workload and pod a UID stands for.
  struct Role {
    static Role Of(absl::string_view uid);
    size_t workload = 0;
    size_t pod = 0;
  };

  Actor(Stage& stage, const Workload& workload, size_t index);

  // Catches up with the clock. Call it before the three that follow.
  void Advance();
  void Bind(size_t index, const Symbol& node);
  void Evict(const std::vector<size_t>& pods, const std::string& why);
  void Signal(bool asked);
  // Closes its accounts, for a simulation that ends first.
  void Conclude();

  bool finished() const { return finished_; }
  // When something happens that the scheduler may act on, and when it next makes a checkpoint.
  absl::Time next_event() const;
  absl::Time next_checkpoint() const { return finished_ ? kNever : program_.next_checkpoint(); }

 private:
  struct Pod {
    PodInfo info;
    absl::Time bound_at = kNever;
    absl::Duration held;  // In its earlier stays.
    absl::Duration lost;
    std::string why_evicted;
  };

  void Create(size_t index, PodInfo info);
  void Leave(Pod& pod, Stay::Ending ending);
  void Report(absl::Time saved_at);
  void CloseAccounts(Stay::Ending ending);
  JobOutcome& outcome() { return stage_.outcome.jobs[index_]; }

  Stage& stage_;
  const Workload& workload_;
  const size_t index_;
  Program program_;
  std::vector<Pod> pods_;
  int created_ = 0;
  bool asked_ = false;
  bool finished_ = false;
};

}  // namespace basalt::simulator
