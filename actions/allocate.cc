// Places the pods that ask for resources, gang by gang, and holds nodes for the jobs that have waited too
// long.
#include "actions/gang/placement.h"
#include "actions/reservations/reservations.h"
#include "scheduler/session/action.h"

namespace basalt {
namespace {

class Allocate final : public Action {
 public:
  explicit Allocate(Arguments& arguments) { arguments.Accept("predicateErrorCacheEnable"); }

  void Run(Session& session) const override {
    PlaceJobs(session, Workload::kWithRequests);
    ServeOverdueJobs(session);
  }
};

BASALT_REGISTER_ACTION("allocate", Allocate);

}  // namespace
}  // namespace basalt
