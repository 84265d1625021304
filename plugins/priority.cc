// Serves higher priorities first, and lets a job preempt those of a lower one. Within a job, a task may take
// the resources of an elastic task of lower priority. Between equal jobs it has no opinion.
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

class Priority final : public Plugin,
                       public JobOrder,
                       public TaskOrder,
                       public StarvationRule,
                       public PreemptionRule,
                       public TwinRule {
 public:
  std::weak_ordering CompareJobs(const SessionView& /*session*/, const Job& a, const Job& b) const override {
    return b.priority <=> a.priority;
  }

  std::weak_ordering CompareTasks(const SessionView& /*session*/, const Task& a,
                                  const Task& b) const override {
    return b.pod.priority <=> a.pod.priority;
  }

  bool Starves(const SessionView& /*session*/, const Job& job) const override {
    return job.count(TaskState::kWaiting) > 0;
  }

  Eligibility MayPreempt(const SessionView& /*session*/, const Preemptor& preemptor,
                         const Task& victim) const override {
    if (victim.job == &preemptor.job) {
      return victim.pod.priority < preemptor.task.pod.priority ? Eligibility::kElasticOnly : Eligibility::kNo;
    }
    if (victim.job->priority == preemptor.job.priority) return Eligibility::kNoOpinion;
    return victim.job->priority < preemptor.job.priority ? Eligibility::kYes : Eligibility::kNo;
  }
};

BASALT_REGISTER_PLUGIN("priority", Priority);

}  // namespace
}  // namespace basalt
