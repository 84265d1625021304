// Places best-effort pods, which need only a pod slot. Backfilling by run time is part of the plugin `sla`.
#include "actions/gang/placement.h"
#include "scheduler/session/action.h"

namespace basalt {
namespace {

class Backfill final : public Action {
 public:
  explicit Backfill(Arguments& arguments) { arguments.Accept("predicateErrorCacheEnable"); }

  void Run(Session& session) const override { PlaceJobs(session, Workload::kBestEffort); }
};

BASALT_REGISTER_ACTION("backfill", Backfill);

}  // namespace
}  // namespace basalt
