// Annotates each pod with its rank, for Ascend's collective library: masters first, then workers. A rank in
// the template stays.
#include "absl/strings/str_cat.h"
#include "scheduler/controllers/job/plugins/plugin.h"

namespace basalt::jobs {
namespace {

class HcclRank final : public JobPlugin {
 public:
  explicit HcclRank(Flags& flags)
      : master_(flags.Text("master", "master")), worker_(flags.Text("worker", "worker")) {}

  void MutatePod(const JobSpec& job, PodDraft& pod) const override {
    const std::string key = "hccl/rankIndex";
    if (const auto own = pod.annotations.find(key); own != pod.annotations.end() && !own->second.empty())
      return;
    if (const std::string rank = RankOf(job, pod); !rank.empty()) pod.annotations[key] = rank;
  }

 private:
  std::string RankOf(const JobSpec& job, const PodDraft& pod) const {
    for (const Json& container : pod.containers) {
      for (const JsonView variable : container.view()["env"].Items()) {
        if (variable["name"].Text() == "RANK" && !variable["value"].Text().empty())
          return variable["value"].Text();
      }
    }
    if (pod.task.name == master_) return absl::StrCat(pod.index);
    const TaskSpec* master = job.FindTask(master_);
    return pod.task.name == worker_ ? absl::StrCat(pod.index + (master == nullptr ? 0 : master->replicas))
                                    : "";
  }

  const std::string master_;
  const std::string worker_;
};

}  // namespace

std::unique_ptr<JobPlugin> MakeHcclRankPlugin(Flags& flags) { return std::make_unique<HcclRank>(flags); }

}  // namespace basalt::jobs
