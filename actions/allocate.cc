// Places the pods that ask for resources, gang by gang.

#include "actions/gang/placement.h"
#include "scheduler/session/action.h"

namespace basalt {
namespace {

class Allocate final : public Action {
 public:
  explicit Allocate(Arguments& arguments) { arguments.Accept("predicateErrorCacheEnable"); }

  void Run(Session& session) const override { PlaceJobs(session, Workload::kWithRequests); }
};

BASALT_REGISTER_ACTION("allocate", Allocate);

}  // namespace
}  // namespace basalt
