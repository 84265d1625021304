// Sets TF_CONFIG: the whole cluster, and the pod's place in it.
#include "absl/strings/str_cat.h"
#include "scheduler/controllers/job/plugins/plugin.h"

namespace basalt::jobs {
namespace {

class Tensorflow final : public JobPlugin {
 public:
  explicit Tensorflow(Flags& flags) : port_(flags.Port("port", 2222)) {
    for (const char* role : {"ps", "worker", "chief", "evaluator"}) tasks_[role] = flags.Text(role, role);
  }

  absl::Status Amend(JobSpec& job) const override {
    OfferHead(job, tasks_.at("chief"));
    return absl::OkStatus();
  }

  void MutatePod(const JobSpec& job, PodDraft& pod) const override {
    if (job.tasks.size() == 1 && job.replicas() == 1) return;
    Json cluster = Json::Object();
    std::string type = pod.task.name;
    for (const auto& [role, name] : tasks_) {
      const TaskSpec* task = job.FindTask(name);
      if (task == nullptr) continue;
      if (task == &pod.task) type = role;
      for (int32_t index = 0; index < task->replicas; ++index) {
        cluster.AppendTo(role, absl::StrCat(HostOf(job, *task, index), ":", port_));
      }
    }
    const Json config =
        Json::Object({{"cluster", cluster}, {"task", Json::Object({{"type", type}, {"index", pod.index}})}});
    pod.AddVariable(PodDraft::Into::kContainers, "TF_CONFIG", config.Dump());
  }

 private:
  const int32_t port_;
  StringMap tasks_;  // By role.
};

}  // namespace

std::unique_ptr<JobPlugin> MakeTensorflowPlugin(Flags& flags) { return std::make_unique<Tensorflow>(flags); }

}  // namespace basalt::jobs
