#pragma once

#include <memory>

#include "scheduler/base/json.h"
#include "scheduler/cache/cache.h"
#include "scheduler/session/scheduler.h"
#include "test/bench/speed/contestant.h"
#include "test/bench/speed/workload.h"

namespace basalt::bench {

// Basalt's cache and sessions on the guide's conf, in process, with a workload put straight into them.
class InProcessScheduler {
 public:
  explicit InProcessScheduler(const std::vector<Machine>& machines,
                              const std::filesystem::path& conf = GuideConf());

  void AddQueue(QueueInfo queue) { cache_.PutQueue(std::move(queue)); }

  // Of a kind that plugins read. Claims are then allocated without writes.
  void AddInput(const Json& object);
  void Add(const Gangs& gangs);
  void Remove(const Gangs& gangs);
  void RemovePod(const Gang& gang, int index);

  // Runs one session, and adds its time to `deciding`.
  Plan Decide();
  // Tells the cache of the binds, as a watch would.
  void Confirm(const Plan& plan);
  // Decides and confirms until nothing more happens. Returns how many pods were bound.
  size_t RunUntilIdle();

  bool Runs(const Gang& gang) const;
  // Throws if a node is overfilled.
  void CheckNoOverfill() const;

  absl::Duration deciding;
  absl::Time now = absl::FromUnixSeconds(1'800'000'000);

 private:
  Cache cache_;
  Scheduler scheduler_{cache_.cluster(), {}};
  int gangs_ = 0;
};

}  // namespace basalt::bench
