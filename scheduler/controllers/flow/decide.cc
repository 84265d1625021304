#include "scheduler/controllers/flow/decide.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/controllers/flow/patch.h"
#include "scheduler/controllers/job/api/template_check.h"

namespace basalt::flow {
namespace {

using jobs::Phase;

// A Job that restarts for ever must not fill the status.
constexpr size_t kMostPeriods = 16;
// Time for a JobTemplate that is applied together with its JobFlow to show.
constexpr absl::Duration kPatienceWithTemplate = absl::Seconds(2);

void EnterPhase(StepStatus& step, Phase phase, absl::Time since) {
  if (step.phase == phase) return;
  step.phase = phase;
  step.end = jobs::IsFinished(phase) || phase == Phase::kAborted ? since : absl::InfinitePast();
  if (!step.history.empty()) step.history.back().end = since;
  step.history.push_back({phase, since});
  if (step.history.size() > kMostPeriods) step.history.erase(step.history.begin());
}

// Nothing if the Job has none of the tasks that the probes name.
std::optional<bool> Probe(const std::vector<TaskProbe>& probes, const StepJob& job) {
  std::optional<bool> passed;
  for (const TaskProbe& probe : probes) {
    const auto replicas = job.replicas.find(probe.task);
    if (replicas == job.replicas.end()) continue;
    const auto found = job.tasks.find(probe.task);
    const jobs::PodCounts pods = found == job.tasks.end() ? jobs::PodCounts() : found->second;
    const int64_t reached = int64_t{pods.succeeded} + (probe.succeeded ? 0 : pods.running);
    passed = passed.value_or(true) && reached >= replicas->second;
  }
  return passed;
}

class FlowDecision {
 public:
  FlowDecision(const Observed& observed, absl::Time now) : observed_(observed), now_(now) {}

  Changes Make() && {
    RecordJobs();
    status_.phase = NextPhase();
    std::optional<jobs::KubeEvent> trouble;
    if (status_.phase == FlowPhase::kFailed) {
      trouble = WhyFailed();
    } else if (status_.phase != FlowPhase::kSucceed) {
      trouble = StartSteps();
    } else if (flow_.deletes_jobs) {
      DeleteJobs();
    }
    Report(trouble.value_or(jobs::KubeEvent()));
    return std::move(changes_);
  }

 private:
  // An outcome is recorded once and for all, so it outlasts the Job and any other that takes its name.
  void RecordJobs() {
    for (const Step& step : flow_.steps) {
      if (observed_.jobs.contains(step.job)) status_.jobs.try_emplace(step.job);
    }
    for (auto& [name, step] : status_.jobs) {
      if (jobs::IsFinished(step.phase)) continue;
      const auto found = observed_.jobs.find(name);
      if (found != observed_.jobs.end()) {
        const StepJob& job = found->second;
        EnterPhase(step, job.phase, job.since);
        step.start = job.created;
        step.restarts = job.restarts;
        step.running_duration = job.running_duration;
        step.tasks = job.tasks;
        if (!job.deleted || jobs::IsFinished(job.phase)) continue;
      }
      EnterPhase(step, Phase::kTerminated, absl::FromUnixSeconds(absl::ToUnixSeconds(now_)));
      step.tasks.clear();
      deleted_early_ = name;
    }
  }

  // The name of a Job in one of these phases, or empty.
  std::string JobIn(std::initializer_list<Phase> phases) const {
    for (const auto& [name, step] : status_.jobs) {
      if (std::ranges::count(phases, step.phase) > 0) return name;
    }
    return "";
  }

  FlowPhase NextPhase() const {
    if (before_.phase == FlowPhase::kSucceed) return FlowPhase::kSucceed;
    if (!JobIn({Phase::kFailed, Phase::kTerminated, Phase::kAborted}).empty()) return FlowPhase::kFailed;
    const auto has_started = [this](const Step& step) { return status_.jobs.contains(step.job); };
    const auto has_completed = [](const auto& job) { return job.second.phase == Phase::kCompleted; };
    if (flow_.fault.empty() && std::ranges::all_of(flow_.steps, has_started) &&
        std::ranges::all_of(status_.jobs, has_completed)) {
      return FlowPhase::kSucceed;
    }
    const bool has_run = before_.phase >= FlowPhase::kRunning ||
                         !JobIn({Phase::kRunning, Phase::kCompleting, Phase::kCompleted}).empty();
    return has_run ? FlowPhase::kRunning : FlowPhase::kPending;
  }

  jobs::KubeEvent WhyFailed() const {
    // The first cause stays, whatever becomes of the other Jobs.
    if (before_.reason == "JobFailed" || before_.reason == "JobDeleted")
      return {before_.reason, before_.message, true};
    if (!deleted_early_.empty())
      return {"JobDeleted", absl::StrCat("Job ", Quote(deleted_early_), " was deleted before it finished"),
              true};
    if (const std::string job = JobIn({Phase::kFailed, Phase::kTerminated}); !job.empty())
      return {"JobFailed", absl::StrCat("Job ", Quote(job), " is ", Spell(status_.jobs.at(job).phase)), true};
    return {"JobAborted",
            absl::StrCat("Job ", Quote(JobIn({Phase::kAborted})), " is Aborted; resume it to go on"), true};
  }

  // Gives the first thing that keeps a step from starting, apart from its targets.
  std::optional<jobs::KubeEvent> StartSteps() {
    if (!flow_.fault.empty()) return jobs::KubeEvent{"InvalidSpec", flow_.fault, true};
    if (!flow_.warnings.empty())
      changes_.persistent_events.push_back({"UnsupportedProbe", flow_.warnings.front(), true});
    std::optional<jobs::KubeEvent> first;
    for (const Step& step : flow_.steps) {
      if (status_.jobs.contains(step.job)) continue;
      const std::optional<jobs::KubeEvent> failure = Start(step);
      if (failure && !first) first = About(step, *failure);
    }
    return first;
  }

  std::optional<jobs::KubeEvent> Start(const Step& step) {
    const JobTemplate* job_template = observed_.find_template(step.name);
    if (job_template == nullptr) {
      if (Waits(flow_.meta.created + kPatienceWithTemplate)) return std::nullopt;
      return jobs::KubeEvent{"TemplateNotFound", "there is no JobTemplate of that name", true};
    }
    if (!std::ranges::all_of(step.targets, [&](const std::string& target) { return IsMet(step, target); }))
      return std::nullopt;

    std::optional<jobs::KubeEvent> failure;
    if (const auto write_error = observed_.write_errors.find(step.job);
        write_error != observed_.write_errors.end()) {
      if (!write_error->second.event.reason.empty()) failure = write_error->second.event;
      if (Waits(write_error->second.retry_at)) return failure;
    }
    NewJob job{step.job, JobManifest(flow_, step, *job_template), job_template->meta.id,
               job_template->meta.generation};
    const jobs::JobSpec spec = jobs::DecodeJob(job.manifest.view());
    if (!spec.fault.empty()) return jobs::KubeEvent{"InvalidJobTemplate", spec.fault, true};
    if (const auto warning = jobs::WarnOfRestartPolicy(spec)) job.warnings.push_back(About(step, *warning));
    if (IgnoresQueueOf(job_template->spec.view(), step.patch.view())) {
      job.warnings.push_back(About(step, {"IgnoredPatch",
                                          "patch.jobSpec.queue: Volcano fills in default, so the template's "
                                          "queue stays; write \"\" for the default queue",
                                          true}));
    }
    changes_.create_jobs.push_back(std::move(job));
    return failure;
  }

  bool IsMet(const Step& step, const std::string& target) const {
    const auto recorded = status_.jobs.find(flow_.JobName(target));
    if (recorded == status_.jobs.end()) return false;
    if (recorded->second.phase != Phase::kRunning) return recorded->second.phase == Phase::kCompleted;
    return Probe(step.probes, observed_.jobs.at(recorded->first)).value_or(false);
  }

  bool Waits(absl::Time until) {
    if (now_ < until) changes_.wake_at = std::min(changes_.wake_at, until);
    return now_ < until;
  }

  static jobs::KubeEvent About(const Step& step, jobs::KubeEvent event) {
    event.message = absl::StrCat("step ", Quote(step.name), ": ", event.message);
    return event;
  }

  void DeleteJobs() {
    for (const auto& [name, job] : observed_.jobs) {
      if (job.deleted) continue;
      const auto write_error = observed_.write_errors.find(name);
      if (write_error != observed_.write_errors.end() && !write_error->second.event.reason.empty())
        changes_.persistent_events.push_back(write_error->second.event);
      if (write_error == observed_.write_errors.end() || !Waits(write_error->second.retry_at))
        changes_.delete_jobs.push_back(job.id);
    }
  }

  void Report(const jobs::KubeEvent& trouble) {
    status_.reason = trouble.reason;
    status_.message = trouble.message;
    if (!trouble.reason.empty() && trouble.message != before_.message) changes_.events.push_back(trouble);
    if (status_.phase == FlowPhase::kSucceed && before_.phase != FlowPhase::kSucceed)
      changes_.events.push_back({"Succeed", "all steps have completed"});
  }

  const Observed& observed_;
  const absl::Time now_;
  const FlowSpec& flow_ = observed_.flow;
  const FlowStatus& before_ = observed_.status;
  Changes changes_{.status = before_};
  FlowStatus& status_ = changes_.status;
  std::string deleted_early_;  // A Job that this decision finds gone without an outcome.
};

}  // namespace

StepJob StepJob::Of(const jobs::JobSpec& job, const jobs::JobStatus& status) {
  const bool is_new = status.phase == Phase::kNew;
  StepJob step{.id = job.meta.id,
               .created = job.meta.created,
               .phase = is_new ? Phase::kPending : status.phase,
               .since = std::max(status.since, job.meta.created),
               .restarts = status.retry_count,
               .running_duration = status.running_duration,
               .tasks = status.tasks,
               .deleted = job.meta.deleting};
  for (const jobs::TaskSpec& task : job.tasks) step.replicas[task.name] = task.replicas;
  return step;
}

Changes Decide(const Observed& observed, absl::Time now) { return FlowDecision(observed, now).Make(); }

bool AwaitsOutcome(const Observed& observed, const std::string& job) {
  const auto recorded = observed.status.jobs.find(job);
  if (recorded != observed.status.jobs.end()) return !jobs::IsFinished(recorded->second.phase);
  return std::ranges::count(observed.flow.steps, job, &Step::job) > 0;
}

}  // namespace basalt::flow
