// Tells the master its workers' hosts, for `mpiexec --host $MPI_HOST`.
#include "absl/strings/str_join.h"
#include "scheduler/base/text.h"
#include "scheduler/controllers/job/plugins/plugin.h"

namespace basalt::jobs {
namespace {

class Mpi final : public JobPlugin {
 public:
  explicit Mpi(Flags& flags)
      : master_(flags.Text("master", "master")),
        worker_(flags.Text("worker", "worker")),
        port_(flags.Port("port", 22)) {}

  absl::Status Amend(JobSpec& job) const override {
    OfferHead(job, master_);
    return job.FindTask(master_) != nullptr
               ? absl::OkStatus()
               : absl::InvalidArgumentError("there is no task " + Quote(master_));
  }

  void MutatePod(const JobSpec& job, PodDraft& pod) const override {
    constexpr auto kAll = PodDraft::Into::kInitContainersToo;
    if (pod.task.name == master_) {
      const TaskSpec* workers = job.FindTask(worker_);
      if (workers == nullptr) return;
      pod.AddVariable(kAll, "MPI_HOST", absl::StrJoin(HostsOf(job, *workers), ","));
    }
    pod.AddPort(kAll, "mpijob-port", port_);
  }

 private:
  const std::string master_;
  const std::string worker_;
  const int32_t port_;
};

}  // namespace

std::unique_ptr<JobPlugin> MakeMpiPlugin(Flags& flags) { return std::make_unique<Mpi>(flags); }

}  // namespace basalt::jobs
