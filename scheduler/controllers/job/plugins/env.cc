// Tells each pod its index.
#include "absl/strings/str_cat.h"
#include "scheduler/controllers/job/plugins/plugin.h"

namespace basalt::jobs {
namespace {

class Env final : public JobPlugin {
 public:
  void MutatePod(const JobSpec& /*job*/, PodDraft& pod) const override {
    for (const char* name : {"VK_TASK_INDEX", "VC_TASK_INDEX"}) {
      pod.AddVariable(PodDraft::Into::kInitContainersToo, name, absl::StrCat(pod.index));
    }
  }
};

}  // namespace

std::unique_ptr<JobPlugin> MakeEnvPlugin(Flags& /*flags*/) { return std::make_unique<Env>(); }

}  // namespace basalt::jobs
