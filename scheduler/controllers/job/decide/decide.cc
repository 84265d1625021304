#include "scheduler/controllers/job/decide/decide.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/controllers/job/api/keys.h"
#include "scheduler/controllers/job/api/template_check.h"
#include "scheduler/controllers/job/decide/cleanup.h"
#include "scheduler/controllers/job/decide/disruptions.h"
#include "scheduler/controllers/job/decide/policies.h"
#include "scheduler/controllers/job/decide/progress.h"
#include "scheduler/controllers/job/decide/run_time.h"
#include "scheduler/controllers/job/decide/template_edit.h"
#include "scheduler/controllers/job/decide/unreachable.h"
#include "scheduler/controllers/job/redeploy/driver.h"
#include "scheduler/controllers/job/redeploy/machine.h"
#include "scheduler/controllers/job/redeploy/slots.h"
#include "scheduler/kube/errors.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/model/slots_to_keep.h"

namespace basalt::jobs {
namespace {

// Time to correct a template that no pod can be made of, before the Job gives back its quota.
constexpr absl::Duration kPatienceWithInvalid = absl::Minutes(3);
constexpr absl::string_view kNotAdmitted = "PodGroupPending";

class JobSync {
 public:
  JobSync(const Observed& observed, absl::Time now) : observed_(observed), now_(now) {}

  Changes Run() && {
    Open();
    RecordCheckpoints();
    disruptions_.RecordLosses();
    ReviewUnreachablePods(observed_, now_, changes_);
    const std::vector<ObservedEvent> observed_events = UpdateExpectations(observed_, now_, expectations());
    Recount();  // A Job that ends now keeps this tally.
    if (job_.meta.deleting) {
      Depart();
      disruptions_.RememberNodes();
      return std::move(changes_);
    }
    if (IsActive(status_.phase)) {
      if (const std::optional<KubeEvent> why = FollowRunTime(observed_, changes_))
        Stop(Phase::kAborting, Phase::kAborted, *why);
    }
    // Pods that a faulty spec restarted could not be made again.
    if (IsActive(status_.phase) && job_.fault.empty() && !Redeploy(observed_events) &&
        !expectations().awaited_save)
      ApplyPolicies(observed_events);
    if (observed_.command) Obey(*observed_.command);
    Recount();
    TryFirstPods();
    Advance();
    Explain();
    if (IsActive(status_.phase)) {
      Work();
    } else {
      CleanUp(observed_, now_, changes_);
    }
    SetFinalizer(SavesBeforeDeletion());
    disruptions_.RememberNodes();
    return std::move(changes_);
  }

 private:
  Expectations& expectations() { return *status_.expectations; }

  void Open() {
    if (!status_.expectations) status_.expectations = InitialExpectations(observed_);
    if (!IsFinished(status_.phase)) expectations().unchecked = UncheckedTemplates(job_, observed_.status);
    if (status_.phase == Phase::kNew) status_.Enter(Phase::kPending, now_);
    status_.min_available = job_.min_available;
    OpenRedeploy(observed_, now_, changes_);
    for (const std::string& warning : job_.warnings)
      changes_.persistent_events.push_back({"PluginError", warning, true});
    if (IsActive(status_.phase) && job_.fault.empty()) WarnOfTemplates();
    if (!observed_.has_route && job_.HasPlugin("checkpoint") && IsActive(status_.phase)) {
      changes_.persistent_events.emplace_back(
          "PluginError",
          "spec.plugins.checkpoint: Basalt runs without --workload-url, so the pods cannot report", true);
    }
  }

  // Whether a dry run, which is of the spec as it is written, says anything of the pods that are to be made.
  bool SpecIsInForce() const {
    return !job_.redeploy || job_.redeploy->in_force == job_.redeploy->wanted.hash;
  }

  void WarnOfTemplates() {
    if (std::optional<KubeEvent> warning = WarnOfRestartPolicy(job_))
      changes_.persistent_events.push_back(*std::move(warning));
    WarnOfRefusedEdit(observed_, changes_);
    WarnOfRunTimeSettings(job_, changes_);
    std::string mistake = job_.ignored_fault;
    if (const DryRunResult* tried = observed_.FindDryRun(); tried != nullptr && !write_error_ &&
                                                            SpecIsInForce() && IsUnchecked(job_, status_) &&
                                                            kube::IsInvalidObject(tried->answer)) {
      mistake = std::string(tried->answer.message());
    }
    if (mistake.empty()) return;
    changes_.persistent_events.push_back(
        {"IgnoredMistake", "the Job had pods before this was checked, so it runs on: " + mistake, true});
  }

  // A mistake in one task must keep all from starting, and a Job should not queue for hours to learn of it.
  // A single task that starts at once needs no dry run, because its real pod is checked in the same way.
  void TryFirstPods() {
    const bool has_run = status_.HasBeen(Phase::kRunning) || (status_.redeploy && status_.redeploy->has_run);
    if (status_.phase != Phase::kPending || has_run || !observed_.pods.empty() || !job_.fault.empty() ||
        !SpecIsInForce() || IsUnchecked(job_, status_))
      return;
    const DryRunResult* tried = observed_.FindDryRun();
    if (tried == nullptr) {
      awaits_dry_run_ = job_.tasks.size() > 1;
      changes_.dry_run |= awaits_dry_run_ || !observed_.queue_open || Trouble().reason == kNotAdmitted;
      return;
    }
    // Any other refusal may pass, and the real pods will report it.
    const bool invalid = kube::IsInvalidObject(tried->answer);
    awaits_dry_run_ = invalid || (job_.tasks.size() > 1 && kube::IsTransient(tried->answer));
    changes_.dry_run |= awaits_dry_run_;
    if (!invalid) return;
    write_error_ = {{"FailedCreate", absl::StrCat("cannot create a pod of ", tried->answer.message()), true},
                    tried->since,
                    true};
  }

  void RecordCheckpoints() {
    std::vector<std::string> mistakes;
    Checkpoint own = Report::Of(job_, status_).Read(now_, mistakes);
    for (const std::string& mistake : mistakes)
      changes_.persistent_events.push_back({"BadCheckpoint", mistake, true});
    own.template_hash = job_.template_hash;
    own_checkpoint_ = own.time;
    if (status_.redeploy && status_.redeploy->replacing()) return;

    Checkpoint& newest = status_.checkpoint;
    // These outlast the pods that they speak of.
    const auto consider = [&](const Checkpoint& reported) {
      const absl::Time settled_at = status_.redeploy ? status_.redeploy->settled_at : absl::InfinitePast();
      if (settled_at == absl::InfinitePast() || reported.time > settled_at) newest = Newest(newest, reported);
    };
    consider(observed_.departed);
    consider(own);
    if (observed_.group) {
      const Report report{observed_.group->spec.annotations, CheckpointedAt(observed_.group->status)};
      Checkpoint of_group = report.Read(now_, mistakes = {});
      of_group.template_hash = job_.template_hash;
      consider(of_group);
    }
    for (const auto& [replica, pod] : observed_.pods) {
      if (pod.version < status_.version) {
        consider(pod.Saved(now_));
      } else {
        newest = Newest(newest, pod.Saved(now_));
      }
    }
    if (!job_.redeploy) return;
    Checkpoint of_driver = job_.redeploy->driver->Reported(observed_);
    of_driver.template_hash = job_.template_hash;
    newest = Newest(newest, of_driver);
    own_checkpoint_ = std::max(own_checkpoint_, of_driver.time);
  }

  bool IsRedeploying() const {
    return (status_.redeploy && status_.redeploy->under_way()) || HasStoppedInVain(job_, status_);
  }

  // True if a redeploy is in charge of this sync. What the pods do then triggers no policy.
  bool Redeploy(const std::vector<ObservedEvent>& observed_events) {
    if (!status_.redeploy) return false;
    const std::optional<KubeEvent> why = StepRedeploy(observed_, observed_events, now_, changes_);
    if (!why) return IsRedeploying();
    ++status_.version;
    expectations().timers.clear();
    MarkForDeletion([](const ReplicaId&) { return true; });
    Enter(Phase::kRestarting, *why);
    return true;
  }

  bool SavesBeforeDeletion() const {
    return status_.redeploy && job_.redeploy->save_before_deletion && IsActive(status_.phase);
  }

  void SetFinalizer(bool wanted) {
    if (wanted != HasFinalizer(job_.meta, kSavepointFinalizer)) changes_.finalizer = wanted;
  }

  // Only the finalizer keeps the Job, so nothing is made for it any more.
  void Depart() {
    if (!SavesBeforeDeletion() || !job_.fault.empty() || !observed_.group ||
        SaveBeforeDeletion(observed_, now_, changes_))
      return SetFinalizer(false);
    if (!GroupFits()) changes_.group = gang();
    job_.redeploy->driver->Follow(observed_, changes_);
  }

  void Recount() {
    CountPods(observed_.pods, status_);
    blocked_ = BlockedTasks(observed_, status_);
  }

  void ApplyPolicies(const std::vector<ObservedEvent>& observed_events) {
    const std::vector<PolicyAction> actions =
        DueActions(observed_, observed_events, now_, expectations(), changes_.wake_at);
    if (actions.empty() || disruptions_.AwaitsNewsOfNodes(actions)) return;
    const PolicyAction& first = actions.front();
    const bool of_task = first.event == Event::kTaskCompleted || first.event == Event::kTaskFailed;
    const std::string subject = first.replica.task.empty() ? "the PodGroup"
                                : of_task                  ? "task " + first.replica.task
                                                           : "pod " + first.replica.PodName(job_.name());
    const KubeEvent why{Spell(first.event),
                        absl::StrCat(Spell(first.action), " after ", Spell(first.event), " of ", subject)};
    changes_.events.push_back({"ExecuteAction", why.message});
    Execute(actions, why);
  }

  // The Command is deleted only after the status that names it is stored, so it is obeyed exactly once.
  void Obey(const Command& command) {
    changes_.delete_command = true;
    if (std::exchange(expectations().command, command.id.uid) == command.id.uid) return;
    const std::optional<Action> action = ReadWord<Action>(command.action);
    const bool suspended = status_.phase == Phase::kAborting || status_.phase == Phase::kAborted;
    const KubeEvent why{"CommandIssued", absl::StrCat(command.action, " by Command ", command.id.name)};
    if (action == Action::kResumeJob && suspended) {
      Resume(why);
    } else if (action && action <= Action::kRestartJob && IsActive(status_.phase)) {
      Execute({{.action = *action}}, why);
    } else {
      changes_.events.push_back({"CommandIgnored",
                                 absl::StrCat(Quote(command.action), " of Command ", command.id.name,
                                              " does not apply to a Job that is ", Spell(status_.phase)),
                                 true});
      return;
    }
    changes_.events.push_back(why);
  }

  void Execute(const std::vector<PolicyAction>& actions, const KubeEvent& why) {
    switch (actions.front().action) {
      case Action::kCompleteJob:
        return Stop(Phase::kCompleting, Phase::kCompleted, why);
      case Action::kTerminateJob:
        return Stop(Phase::kTerminating, Phase::kTerminated, why);
      case Action::kAbortJob:
        return Stop(Phase::kAborting, Phase::kAborted, why);
      default:
        return Restart(actions, why);
    }
  }

  // A deletion policy may keep pods, so there is no waiting for them to go.
  void Stop(Phase stopping, Phase stopped, const KubeEvent& why) {
    ++status_.version;
    expectations().timers.clear();
    Enter(HasDeletionRule(job_, stopped) ? stopped : stopping, why);
  }

  // All that is due at once is one restart: the loss of a node must not spend a retry for each of its pods.
  void Restart(const std::vector<PolicyAction>& actions, const KubeEvent& why) {
    const bool free =
        status_.phase == Phase::kRestarting || std::ranges::all_of(actions, &PolicyAction::retry_exempt);
    if (!free && ++status_.retry_count >= job_.max_retry) {
      disruptions_.RecordRestart(actions, expectations().known, /*spent_retry=*/true);
      return Stop(Phase::kFailed, Phase::kFailed,
                  {"RetriesExhausted", absl::StrCat("no ", why.message, ": maxRetry is ", job_.max_retry)});
    }
    const auto covered = [&](const ReplicaId& replica) {
      return std::ranges::any_of(
          actions, [&](const PolicyAction& policy_action) { return Covers(job_, policy_action, replica); });
    };
    if (actions.front().action == Action::kRestartJob) ++status_.version;
    std::erase_if(expectations().timers, [&](const PolicyAction& timer) { return covered(timer.replica); });
    if (std::ranges::any_of(
            actions, [this](const PolicyAction& policy_action) { return IsFailedEntrypoint(policy_action); }))
      ++expectations().reruns;
    ReplicaIds stopped = expectations().known;
    std::erase_if(stopped, std::not_fn(covered));
    disruptions_.RecordRestart(actions, stopped, /*spent_retry=*/!free);
    MarkForDeletion(covered);
    Enter(Phase::kRestarting, why);
  }

  bool IsFailedEntrypoint(const PolicyAction& policy_action) const {
    const TaskSpec* task = job_.FindTask(policy_action.replica.task);
    return policy_action.event == Event::kPodFailed && task != nullptr && task->decisive;
  }

  void Resume(const KubeEvent& why) {
    MarkForDeletion([this](const ReplicaId& replica) {
      return !IsObsolete(replica, expectations()) && !observed_.pods.at(replica).ended();
    });
    expectations().handled = expectations().known;
    expectations().handled.insert(expectations().succeeded.begin(), expectations().succeeded.end());
    Enter(Phase::kRestarting, why);
  }

  void MarkForDeletion(const std::function<bool(const ReplicaId&)>& chosen) {
    for (const ReplicaIds* replica_ids : {&expectations().known, &expectations().succeeded})
      std::ranges::copy_if(*replica_ids,
                           std::inserter(expectations().to_be_deleted, expectations().to_be_deleted.end()),
                           chosen);
    for (ReplicaIds* replica_ids :
         {&expectations().known, &expectations().succeeded, &expectations().handled})
      std::erase_if(*replica_ids, [this](const ReplicaId& replica) {
        return expectations().to_be_deleted.contains(replica);
      });
  }

  void Enter(Phase phase, KubeEvent why) {
    status_.Enter(phase, now_, std::move(why));
    if (IsFinished(phase) || phase == Phase::kAborted) {
      status_.running_duration = absl::FormatDuration(status_.since - job_.meta.created);
    }
  }

  void Advance() {
    const bool all_stopped =
        status_.pods.pending + status_.pods.running + status_.pods.unknown + status_.terminating == 0;
    const auto finish_stopping = [&](Phase stopped) {
      if (all_stopped) Enter(stopped, {status_.reason, status_.message});
    };
    switch (status_.phase) {
      case Phase::kPending:
      case Phase::kRunning:
        if (job_.fault.empty()) FollowPods();
        return;
      case Phase::kRestarting:
        // The phase is stored at least once, so that those who watch see the restart.
        if (observed_.status.phase == Phase::kRestarting && expectations().to_be_deleted.empty() &&
            job_.replicas() - status_.terminating >= std::min(job_.min_available, job_.replicas())) {
          Enter(Phase::kPending, {});
        }
        return;
      case Phase::kAborting:
        return finish_stopping(Phase::kAborted);
      case Phase::kCompleting:
        return finish_stopping(Phase::kCompleted);
      case Phase::kTerminating:
        return finish_stopping(Phase::kTerminated);
      default:
        return;
    }
  }

  void FollowPods() {
    // A timer may yet restart what has failed.
    if (const std::optional<Outcome> outcome = Judge(job_, status_, blocked_);
        outcome && !IsRedeploying() &&
        (outcome->phase == Phase::kCompleted || !expectations().awaited_save) &&
        (outcome->phase == Phase::kCompleted || expectations().timers.empty())) {
      return Stop(outcome->phase, outcome->phase, outcome->why);
    }
    const int32_t minimum = WorkingGang(job_, blocked_, observed_.priority).min_member;
    const int32_t started = status_.pods.running + status_.pods.ended();
    if (status_.phase == Phase::kRunning) {
      // Pods that were evicted are not made again until the queue admits the Job again.
      const bool awaits_admission =
          observed_.group && !IsAdmitted() && status_.pods.running == 0 && started < minimum;
      if (awaits_admission || status_.pods.pending > job_.replicas() - minimum) Enter(Phase::kPending, {});
    } else if (started >= minimum && (started > 0 || IsAdmitted())) {
      Enter(Phase::kRunning, {});
    } else if (write_error_ && write_error_->invalid && !IsRedeploying()) {
      const absl::Time limit = write_error_->since + kPatienceWithInvalid;
      if (now_ >= limit) return Stop(Phase::kTerminating, Phase::kTerminated, write_error_->event);
      changes_.wake_at = std::min(changes_.wake_at, limit);
    }
  }

  bool IsAdmitted() const {
    return observed_.group &&
           observed_.group->status.phase.value_or(GroupPhase::kPending) != GroupPhase::kPending;
  }

  // What keeps the Job from going on. Empty if nothing does.
  KubeEvent Trouble() const {
    if (!job_.fault.empty()) return {"InvalidSpec", job_.fault, true};
    if (write_error_) return write_error_->event;
    if (!status_.unreachable_pods.empty()) return DescribeUnreachablePods(status_);
    if (status_.expectations->awaited_save)
      return {"AwaitingSave",
              "a pod is being taken away, and the others have been asked to save before they stop"};
    if (!observed_.queue_open && job_.names_namespace_queue()) {
      return {"QueueNotOpen",
              absl::StrCat("spec.queue: ", Quote(job_.queue),
                           " is a NamespaceQueue, which Basalt does not serve"),
              true};
    }
    if (!observed_.group && !observed_.queue_open) {
      return {"QueueNotOpen", absl::StrCat("spec.queue: ", Quote(job_.queue), " is missing or not open"),
              true};
    }
    if (!observed_.group) return {};
    // While its pods are still being made, the scheduler would only say that.
    const bool pods_wait =
        status_.pods.pending > 0 && std::ssize(observed_.pods) >= observed_.group->spec.min_member;
    for (const GroupCondition& condition : observed_.group->status.conditions) {
      if (!condition.status || condition.type != "Unschedulable") continue;
      if (!IsAdmitted()) return {std::string(kNotAdmitted), condition.message, true};
      if (pods_wait) return {condition.type, condition.message};  // The pods have the events.
    }
    return {};
  }

  void ExplainRestart() {
    const KubeEvent stuck = DescribeUnreachablePods(status_);
    if (stuck.reason.empty() && status_.reason != kNodeUnreachableReason) return;
    status_.reason = stuck.reason;
    status_.message = stuck.message;
  }

  void Explain() {
    if (status_.phase != Phase::kPending && status_.phase != Phase::kRunning) {
      // The status says why it is in this phase.
      if (write_error_) changes_.persistent_events.push_back(write_error_->event);
      if (status_.phase == Phase::kRestarting) ExplainRestart();
      return;
    }
    const KubeEvent trouble = Trouble();
    // The scheduler's words change with every figure in them.
    const bool news = trouble.reason != status_.reason ||
                      (trouble.message != status_.message && trouble.reason != kNotAdmitted);
    if (news && trouble.warning && trouble.reason != kNodeUnreachableReason)
      changes_.events.push_back(trouble);
    status_.reason = trouble.reason;
    status_.message = trouble.message;
  }

  const Gang& gang() {
    if (!gang_) {
      gang_ = WorkingGang(job_, blocked_, observed_.priority, CollectedPods(expectations()));
      gang_->inelastic = IsInelastic(job_);
      gang_->on_pod_loss = ResponseToPodLoss(job_);
      gang_->saved = own_checkpoint_;
      gang_->may_restart = MayRestart(job_);
      if (IsRedeploying()) gang_->slots_to_keep = SlotsAnnotation(observed_);
      if (IsRedeploying() && status_.redeploy->phase == DeployPhase::kSavepointing)
        gang_->asked_at = status_.redeploy->since;
    }
    return *gang_;
  }

  bool GroupFits() { return IsUpToDate(observed_.group_body, job_, gang(), observed_.group_write); }

  // True if the PodGroup must be written before pods are deleted or created. The reservation must be stored
  // before any pod frees its node, and the request to save must end before a new pod could get it.
  bool GroupLagsRedeploy() {
    return IsRedeploying() && job_.fault.empty() && observed_.group &&
           (!KeepsSlots(observed_.group->spec) || RequestOn(observed_.group->spec) != gang().asked_at);
  }

  // Plugin objects and claims, then the PodGroup, then the pods once the queue has admitted it.
  void Work() {
    if (status_.redeploy && job_.fault.empty()) job_.redeploy->driver->Follow(observed_, changes_);
    if (GroupLagsRedeploy()) {
      changes_.group = gang();
      return;
    }
    for (const auto& [replica, pod] : observed_.pods) {
      if (!pod.terminating && IsObsolete(replica, expectations())) changes_.delete_pods.push_back(replica);
    }
    changes_.had_time_to_save = disruptions_.HadTimeToSave();
    if (!job_.fault.empty() || status_.phase == Phase::kRestarting || awaits_dry_run_) return;
    const bool resources_exist = RequestOwnedResources();
    if (observed_.group ? !GroupFits() : resources_exist && observed_.queue_open) changes_.group = gang();
    // Under a minimum that is about to rise, new pods would be bound without their gang.
    if (!resources_exist || !IsAdmitted() || IsBelow(observed_.group->spec, gang())) return;
    // A pod that was made now would start without the state that may have been saved.
    if (expectations().awaited_save || (status_.redeploy && status_.redeploy->savepoint_lost)) return;
    ListMissingPods();
    // Only to warn of what the API server drops from them.
    changes_.dry_run |= !changes_.create_pods.empty() && IsUnchecked(job_, status_) && SpecIsInForce() &&
                        observed_.FindDryRun() == nullptr;
  }

  void ListMissingPods() {
    for (const TaskSpec& task : job_.tasks) {
      if (blocked_.contains(task.name)) continue;
      for (ReplicaId replica{task.name, 0}; replica.index < task.replicas; ++replica.index) {
        if (!observed_.pods.contains(replica) && !expectations().to_be_deleted.contains(replica) &&
            !expectations().succeeded.contains(replica))
          changes_.create_pods.push_back(replica);
      }
    }
  }

  // They are listed in the status before they are made, so that a cleanup after a crash finds them.
  bool RequestOwnedResources() {
    for (const auto& [name, plugin] : job_.plugins)
      status_.resources[absl::StrCat(kPluginResource, name)] = name;
    for (const Volume& volume : job_.volumes) {
      if (!volume.claim_name.empty())
        status_.resources[absl::StrCat(kClaimResource, volume.claim_name)] = volume.claim_name;
    }
    if (status_.resources.empty() || observed_.resource_state == ResourceState::kCreated) return true;
    changes_.resource_state = ResourceState::kCreated;
    return false;
  }

  const Observed& observed_;
  const JobSpec& job_ = observed_.job;
  const absl::Time now_;
  Changes changes_{.status = observed_.status};
  JobStatus& status_ = changes_.status;

  Disruptions disruptions_{observed_, now_, changes_};
  std::optional<WriteError> write_error_ = observed_.write_error;
  bool awaits_dry_run_ = false;  // Nothing is made for the Job until its pods have passed.
  absl::Time own_checkpoint_;
  std::set<std::string> blocked_;
  std::optional<Gang> gang_;
};

}  // namespace

Changes Decide(const Observed& observed, absl::Time now) { return JobSync(observed, now).Run(); }

}  // namespace basalt::jobs
