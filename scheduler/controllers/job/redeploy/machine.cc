#include "scheduler/controllers/job/redeploy/machine.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/controllers/job/api/template_check.h"
#include "scheduler/controllers/job/decide/progress.h"
#include "scheduler/controllers/job/redeploy/driver.h"
#include "scheduler/kube/errors.h"

namespace basalt::jobs {
namespace {

using Is = Progress::Is;

// Time for a PriorityClass, a claim or a larger quota that was applied together with the edit to show.
constexpr absl::Duration kPatienceWithRefusal = absl::Seconds(3);

std::string Describe(const Checkpoint& state) {
  // Whole, because an event may be the only record of it.
  if (!state.path.empty()) return absl::StrCat("\"", absl::CEscape(state.path), "\"");
  return state == Checkpoint() ? "no state" : "the checkpoint of " + basalt::FormatTime(state.time);
}

std::string WithCause(absl::string_view what, absl::string_view cause) {
  return absl::StrCat(what, cause.empty() ? "" : ": ", cause);
}

// Whether the task that was asked to stop has ended well. Other tasks may end of themselves.
bool HasStopped(const JobSpec& job, const JobStatus& status) {
  if (!job.redeploy || !status.redeploy || !status.redeploy->stop_asked_at) return false;
  const std::optional<Driver::RestEndpoint> endpoint = job.redeploy->driver->FindRestEndpoint(job);
  const auto task = endpoint ? status.tasks.find(endpoint->task) : status.tasks.end();
  return task != status.tasks.end() && task->second.succeeded > 0;
}

class Machine {
 public:
  Machine(const Observed& observed, absl::Time now, Changes& changes)
      : observed_(observed), now_(now), changes_(changes) {}

  std::optional<KubeEvent> Step(const std::vector<ObservedEvent>& observed_events) && {
    state_.has_run |= status_.pods.running + status_.pods.ended() > 0;
    switch (state_.phase) {
      case DeployPhase::kRunning:
      case DeployPhase::kDeployFailed:
        Rest();
        break;
      case DeployPhase::kSavepointing:
        AwaitSavepoint();
        break;
      case DeployPhase::kRecovering:
        Recover();
        break;
      case DeployPhase::kSubmitting:
        AwaitNewVersion(observed_events);
        break;
      case DeployPhase::kRollingBack:
        AwaitOldVersion(observed_events);
        break;
    }
    return std::move(replace_);
  }

  bool SaveBeforeDeletion() {
    if (state_.phase != DeployPhase::kSavepointing) {
      // In the later phases the Job has saved already, or has just failed to.
      if (state_.under_way()) return true;
      AskToSave("the Job is being deleted");
      return false;
    }
    const Progress savepoint = Savepoint();
    if (savepoint.is == Is::kPending) return false;
    changes_.persistent_events.push_back(
        savepoint.is == Is::kDone
            ? KubeEvent{"SavepointTaken", "saved before its deletion: " + Describe(status_.checkpoint)}
            : KubeEvent{"SavepointFailed", WithCause("it is deleted without a savepoint", savepoint.why),
                        true});
    return true;
  }

 private:
  void Enter(DeployPhase phase, KubeEvent why) {
    if (state_.replacing()) state_.settled_at = WholeSeconds(now_);
    state_.phase = phase;
    state_.since = WholeSeconds(now_);
    state_.message = phase == DeployPhase::kRunning ? "" : why.message;
    state_.known.clear();
    changes_.events.push_back(std::move(why));
  }

  void Replace(DeployPhase phase, KubeEvent why) {
    replace_ = {why.reason, why.message};
    state_.stop_asked_at.reset();
    state_.savepoint_lost = false;
    Enter(phase, std::move(why));
  }

  // A mistake may lie outside the hash, and correcting it must count as a change.
  std::string Attempt() const {
    return options_.wanted_fault.empty() ? wanted_ : Fingerprint(wanted_ + options_.wanted_fault);
  }

  // What a check refused may be put right by any edit, such as one of `replicas`, and trying costs nothing.
  std::string RefusedAttempt() const { return Fingerprint(absl::StrCat(wanted_, "@", job_.meta.generation)); }

  bool OutcomeIsUnknown() const { return state_.savepoint_lost || HasStopped(job_, status_); }

  // Flink deletes a job's checkpoints, though not its savepoints, when it stops in good order.
  bool CheckpointIsDeleted() const {
    return HasStopped(job_, status_) && absl::StrContains(status_.checkpoint.path, "/chk-");
  }

  void Fail(const std::string& why) {
    state_.attempt = Attempt();
    Enter(DeployPhase::kDeployFailed, {"DeployFailed", why + "; the last good version stays", true});
  }

  void Refuse(const std::string& why) {
    Fail(why);
    state_.attempt = RefusedAttempt();
  }

  // Whether the wanted version could run. The pods that exist are left alone until this is done.
  Progress CheckVersion() {
    Progress restore = driver_.ConfirmRestore(observed_, status_);
    if (restore.is != Is::kDone) return restore;
    const DryRunResult* tried = observed_.FindDryRun();
    if (tried != nullptr && tried->answer.ok() && tried->fit_error.empty()) return Progress::DoneIf(true);
    if (tried != nullptr && kube::IsTransient(tried->answer)) {
      changes_.persistent_events.push_back(
          {"RedeployHeld", absl::StrCat("the edit waits for the dry run of ", tried->answer.message()),
           true});
    } else if (tried != nullptr &&
               (kube::IsInvalidObject(tried->answer) || TimeIsUp(tried->since + kPatienceWithRefusal))) {
      return Progress::Failed(tried->answer.ok()
                                  ? "the new version cannot be placed: " + tried->fit_error
                                  : absl::StrCat("cannot create a pod of ", tried->answer.message()));
    }
    changes_.dry_run = true;
    return {};
  }

  // False while the check goes on, and if it has refused the version.
  bool PassesCheck() {
    const Progress check = CheckVersion();
    if (check.is == Is::kFailed) Refuse(check.why);
    return check.is == Is::kDone;
  }

  bool TimeIsUp(absl::Time deadline) {
    if (now_ < deadline) changes_.wake_at = std::min(changes_.wake_at, deadline);
    return now_ >= deadline;
  }

  void Rest() {
    if (HasStoppedInVain(job_, status_)) return Revive();
    if (wanted_ == state_.last_good.hash) {
      state_.last_good = options_.wanted;  // It may have been scaled.
      state_.attempt.clear();
      if (state_.phase == DeployPhase::kDeployFailed)
        Enter(DeployPhase::kRunning, {"Redeployed", "the spec is the running version again"});
    } else if (options_.force_rollback) {
      changes_.persistent_events.push_back(
          {"RedeployHeld", "the edit waits for spec.redeploy.forceRollback to be cleared", true});
    } else if (Attempt() != state_.attempt && RefusedAttempt() != state_.attempt) {
      Begin();
    }
  }

  void Revive() {
    if (observed_.flink_busy) return;  // Where it saved may be on its way.
    const std::string what = "it stopped for a redeploy that was given up";
    if (options_.savepoint_disabled) {
      status_.checkpoint = {};
    } else if (CheckpointIsDeleted() || status_.checkpoint.path.empty() ||
               state_.stop_asked_at.value_or(now_) - status_.checkpoint.time > options_.oldest_checkpoint) {
      // `fallbackWithoutState` is for a savepoint that failed. This one may well exist.
      state_.savepoint_lost = true;
      changes_.persistent_events.push_back(
          {"SavepointLost",
           what + ", and waits for its savepoint to be reported on the Job; its log has the path", true});
      return;
    }
    Replace(DeployPhase::kRollingBack,
            {"RollingBack", what + ", and starts again from " + Describe(status_.checkpoint), true});
  }

  void Begin() {
    if (!options_.wanted_fault.empty()) return Fail(options_.wanted_fault);
    if (!state_.has_run) {
      state_.last_good = options_.wanted;
      Replace(DeployPhase::kRunning, {"Redeployed", "no pod had started, so there was nothing to save"});
      return;
    }
    if (!PassesCheck()) return;
    if (options_.savepoint_disabled) {
      status_.checkpoint = {};
      Submit("SavepointDisabled");
    } else {
      AskToSave("the spec has changed");
    }
  }

  void AskToSave(const std::string& why) {
    Enter(DeployPhase::kSavepointing, {"Savepointing", "asked to save, because " + why});
    state_.known = Fingerprint(status_.checkpoint);
  }

  Progress Savepoint() {
    Progress savepoint = driver_.Savepoint(observed_, status_);
    if (savepoint.is != Is::kPending || !TimeIsUp(state_.since + options_.savepoint_timeout))
      return savepoint;
    return Progress::Failed(WithCause("no answer within savepointTimeoutSeconds", savepoint.why));
  }

  // Up to now the old pods are untouched, so a change of mind costs nothing.
  bool CallOff() {
    if (options_.force_rollback) {
      Fail("forceRollback is set");
    } else if (!options_.wanted_fault.empty()) {
      Fail(options_.wanted_fault);
    } else if (wanted_ == state_.last_good.hash) {
      Enter(DeployPhase::kRunning, {"Redeployed", "the spec is the running version again"});
    }
    return !state_.under_way();
  }

  void AwaitSavepoint() {
    if (CallOff()) return;
    const Progress savepoint = Savepoint();
    state_.savepoint_lost = savepoint.outcome_unknown;
    // The spec may have been edited again.
    if (!PassesCheck()) return;
    if (savepoint.is == Is::kDone) Submit("SavepointTaken");
    if (savepoint.is == Is::kFailed)
      Enter(DeployPhase::kRecovering,
            {"SavepointFailed", WithCause("the savepoint failed", savepoint.why), true});
  }

  void Recover() {
    if (CallOff() || !PassesCheck() || !driver_.KnowsLatest(observed_, status_)) return;
    const absl::Time saved = status_.checkpoint.time;
    const bool young = now_ - saved <= options_.oldest_checkpoint;
    const bool pathless = OutcomeIsUnknown() && status_.checkpoint.path.empty();
    if (young && !CheckpointIsDeleted() && !pathless) return Submit("RestoringCheckpoint");
    const std::string why =
        absl::StrCat(state_.message, ", and ",
                     saved == absl::InfinitePast() || pathless
                         ? "there is no checkpoint"
                         : absl::StrCat("the checkpoint of ", basalt::FormatTime(saved),
                                        young ? " was deleted when the job stopped"
                                              : " is older than maxCheckpointRestoreAgeSeconds"));
    if (!options_.fallback_without_state || OutcomeIsUnknown()) return Fail(why);
    status_.checkpoint = {};
    state_.attempt = wanted_;
    Replace(DeployPhase::kSubmitting,
            {"RestoringWithoutState", why + "; the new version starts with no state", true});
  }

  void Submit(const char* reason) {
    state_.attempt = wanted_;
    Replace(DeployPhase::kSubmitting,
            {reason, "the new version starts from " + Describe(status_.checkpoint)});
  }

  bool MinimumIsReady() const {
    TaskCounts ready = ReadyPods(observed_.pods, *status_.expectations);
    const bool minimums_count = job_.task_minimums_count();
    int32_t total = 0;
    for (const TaskSpec& task : job_.tasks) {
      if (minimums_count && ready[task.name] < task.min_available) return false;
      if (!task.decisive) total += ready[task.name];
    }
    return total >= std::max(job_.min_available, std::min(job_.replicas(), 1));
  }

  Progress Start(const std::vector<ObservedEvent>& observed_events) {
    // The API server will never make a pod of it, so there is nothing to wait for.
    if (const auto& write_error = observed_.write_error;
        write_error && write_error->invalid && write_error->event.reason == "FailedCreate")
      return Progress::Failed(write_error->event.message);
    for (const ObservedEvent& observed_event : observed_events) {
      if (observed_event.event != Event::kPodFailed && observed_event.event != Event::kTaskFailed) continue;
      const std::string pod = observed_event.replica.PodName(job_.name());
      if (observed_event.retry_exempt) {
        replace_ = {"PodEvicted", absl::StrCat("pod ", pod, " failed after an eviction")};
        return {};
      }
      if (observed_event.event == Event::kTaskFailed)
        return Progress::Failed("pod " + pod + " keeps restarting");
      return Progress::Failed(absl::StrCat(
          "pod ", pod, " failed",
          observed_event.exit_code == 0 ? "" : absl::StrCat(" with exit code ", observed_event.exit_code)));
    }
    Progress start =
        MinimumIsReady() ? driver_.Start(observed_, status_) : Progress{.why = "too few pods are ready"};
    absl::Time bound = kNever;
    for (const ReplicaId& replica : status_.expectations->known)
      bound = std::min(bound, observed_.pods.at(replica).bound);
    if (start.is != Is::kPending) return start;
    if (bound == kNever) return AwaitNode();
    if (!TimeIsUp(bound + options_.start_timeout)) return start;
    return Progress::Failed(WithCause("it did not start within startTimeoutSeconds", start.why));
  }

  // The time counts from when the earlier pods had made way, which is when the Job left Restarting.
  Progress AwaitNode() {
    if (status_.phase == Phase::kRestarting ||
        !TimeIsUp(std::max(state_.since, status_.since) + options_.start_timeout))
      return {};
    return Progress::Failed(WithCause("no pod got a node within startTimeoutSeconds", status_.message));
  }

  void AwaitNewVersion(const std::vector<ObservedEvent>& observed_events) {
    if (options_.force_rollback) return RollBack("forceRollback is set");
    if (!options_.wanted_fault.empty()) {
      state_.attempt = Attempt();
      return RollBack(options_.wanted_fault);
    }
    if (wanted_ != state_.attempt) return Resubmit();
    const Progress start = Start(observed_events);
    if (start.is == Is::kFailed) return RollBack(WithCause("the new version failed", start.why));
    if (start.is == Is::kPending) return;
    state_.last_good = options_.wanted;
    state_.attempt.clear();
    Enter(DeployPhase::kRunning, {"Redeployed", "the new version runs"});
  }

  void Resubmit() {
    const Progress check = wanted_ == state_.last_good.hash ? Progress::DoneIf(true) : CheckVersion();
    if (check.is == Is::kDone) Submit("Resubmitting");
    if (check.is != Is::kFailed) return;
    state_.attempt = RefusedAttempt();
    RollBack(check.why);
  }

  void RollBack(const std::string& why) {
    Replace(DeployPhase::kRollingBack,
            {"RollingBack",
             absl::StrCat(why, "; the last good version starts from ", Describe(status_.checkpoint)), true});
  }

  void AwaitOldVersion(const std::vector<ObservedEvent>& observed_events) {
    const std::string why = state_.message;
    // Were this to wait for the old version, one that no longer fits anywhere could not be replaced.
    if (wanted_ != state_.attempt && wanted_ != state_.last_good.hash && !options_.force_rollback &&
        options_.wanted_fault.empty() && RefusedAttempt() != state_.attempt && CheckVersion().is == Is::kDone)
      return Submit("Resubmitting");
    const Progress start = Start(observed_events);
    if (start.is == Is::kPending) return;
    Enter(DeployPhase::kDeployFailed,
          start.is == Is::kDone ? KubeEvent{"RolledBack", why, true}
                                : KubeEvent{"RollbackFailed", absl::StrCat(why, ", but ", start.why), true});
  }

  const Observed& observed_;
  const absl::Time now_;
  Changes& changes_;
  const JobSpec& job_ = observed_.job;
  const RedeployOptions& options_ = *job_.redeploy;
  const Driver& driver_ = *options_.driver;
  const std::string& wanted_ = options_.wanted.hash;
  JobStatus& status_ = changes_.status;
  RedeployState& state_ = *status_.redeploy;
  std::optional<KubeEvent> replace_;
};

bool HasOutdatedPods(const Observed& observed) {
  return std::ranges::any_of(observed.pods, [&observed](const auto& entry) {
    const JobPod& pod = entry.second;
    return pod.live() && !pod.template_hash.empty() && pod.template_hash != observed.job.template_hash;
  });
}

void SelectRevision(JobSpec& job, const RedeployState& state) {
  const Revision& wanted = job.redeploy->wanted;
  const bool submitting = state.phase == DeployPhase::kSubmitting && job.redeploy->wanted_fault.empty();
  const Revision& revision = submitting || wanted.hash == state.last_good.hash ? wanted : state.last_good;
  if (revision.hash == job.redeploy->in_force) return;
  JobSpec revised = DecodeJobAs(*job.redeploy, revision);
  revised.meta = std::move(job.meta);
  job = std::move(revised);
}

}  // namespace

void OpenRedeploy(const Observed& observed, absl::Time now, Changes& changes) {
  const JobSpec& job = observed.job;
  JobStatus& status = changes.status;
  if (!job.redeploy) {
    status.redeploy.reset();
    if (!IsActive(status.phase) || !HasOutdatedPods(observed)) return;
    changes.persistent_events.push_back(
        {"TemplateChanged",
         "the edited template reaches only later pods; spec.redeploy would replace those that run", true});
  } else if (!status.redeploy && job.fault.empty()) {
    status.redeploy = RedeployState{.since = WholeSeconds(now), .last_good = job.redeploy->wanted};
    // It was added along with an edit. The earlier templates are gone, but the state is not.
    if (HasOutdatedPods(observed)) status.redeploy->last_good.hash = "unknown";
    if (observed.pods.empty() && status.checkpoint == Checkpoint())
      status.checkpoint.path = job.redeploy->first_path;
    status.redeploy->has_run = status.version > 0 || status.checkpoint.time != absl::InfinitePast();
  }
}

std::optional<KubeEvent> StepRedeploy(const Observed& observed,
                                      const std::vector<ObservedEvent>& observed_events, absl::Time now,
                                      Changes& changes) {
  return Machine(observed, now, changes).Step(observed_events);
}

bool SaveBeforeDeletion(const Observed& observed, absl::Time now, Changes& changes) {
  return Machine(observed, now, changes).SaveBeforeDeletion();
}

void ApplyRevisionInForce(JobSpec& job, const JobStatus& status) {
  if (job.redeploy && status.redeploy) SelectRevision(job, *status.redeploy);
  IgnoreFaultOfUncheckedTemplates(job, status);
}

bool HasStoppedInVain(const JobSpec& job, const JobStatus& status) {
  return status.redeploy && !status.redeploy->under_way() &&
         (status.redeploy->savepoint_lost || HasStopped(job, status));
}

}  // namespace basalt::jobs
