// A job's minimum is placed at once or not at all, and is taken away likewise: a gang gives up its elastic
// pods, or goes whole. Only the minimum preempts, and jobs that lack theirs are served first.
#include "plugins/gang/deadlocks.h"
#include "plugins/gang/repeated_evictions.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

class Gang final : public Plugin,
                   public JobOrder,
                   public GangRule,
                   public StarvationRule,

                   public TwinRule {
 public:
  explicit Gang(Arguments& arguments) : evict_whole_(arguments.Bool("gang.evictWhole", true)) {
    AddPart(MakeDeadlockBreaker(arguments.Duration("gang.deadlockTimeout", absl::Minutes(5))));
    AddPart(MakeRepeatedEvictionGuard(arguments.Duration("gang.maxProtection", absl::Hours(7 * 24))));
  }

  std::weak_ordering CompareJobs(const SessionView& /*session*/, const Job& a, const Job& b) const override {
    return (b.Missing() > 0) <=> (a.Missing() > 0);
  }

  bool PlacesTogether(const Job& /*job*/) const override { return true; }

  bool Starves(const SessionView& /*session*/, const Job& job) const override { return job.Missing() > 0; }

  bool MayGoWhole(const Job& /*job*/) const override { return evict_whole_; }

 private:
  bool evict_whole_;
};

BASALT_REGISTER_PLUGIN("gang", Gang);

}  // namespace
}  // namespace basalt
