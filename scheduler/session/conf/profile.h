#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/session/hooks.h"

namespace basalt {

class Action;
class Plugin;

// The hooks of one kind that are switched on, by tier. Tiers without one are left out.
template <typename Hook>
using Tiers = std::vector<std::vector<const Hook*>>;

// Each cause of eviction has a switch of its own.
struct EvictionHooks {
  std::vector<const EvictionGuard*> guards;
  std::vector<const ClaimGuard*> claim_guards;
  std::vector<const GangEvictionRule*> gang_rules;
  std::vector<const EvictionCost*> costs;
  std::vector<const SaveRule*> save_rules;
};

// The hooks that are switched on, in the conf's order.
struct Hooks {
  std::vector<const QueueOrder*> queue_orders;
  std::vector<const JobOrder*> job_orders;
  std::vector<const Seniority*> seniorities;
  std::vector<const TaskOrder*> task_orders;
  Tiers<AdmissionRule> admission_rules;
  std::vector<const ShareRule*> share_rules;
  std::vector<const QueueCheck*> queue_checks;
  std::vector<const WaitLimit*> wait_limits;
  std::vector<const GangRule*> gang_rules;
  Tiers<StarvationRule> starvation_rules;
  std::vector<const NodeFilter*> node_filters;
  std::vector<const NodeScorer*> node_scorers;
  std::vector<const ClusterFilter*> cluster_filters;
  std::vector<const ClusterScorer*> cluster_scorers;
  std::vector<const LateBinder*> late_binders;
  EvictionHooks preempt;
  EvictionHooks reclaim;
  EvictionHooks split_gangs;  // Either switch turns these on.
  std::vector<const ReclaimRule*> reclaim_rules;
  Tiers<PreemptionRule> preemption_rules;
  std::vector<const SettingsCheck*> settings_checks;
  std::vector<ClusterObserver*> observers;
  std::vector<ExternalCaller*> external_callers;
  std::vector<const TwinRule*> twin_rules;
  std::vector<const Action*> actions;  // The plugins' own, which run after the conf's.
  bool may_tell_twins_apart = false;   // Some plugin sees waiting jobs and is no `TwinRule`.
};

// A scheduler conf made ready to run: its actions and its plugins. It may be loaded on any thread, and
// then serves one `Scheduler`.
class Profile {
 public:
  struct Step {
    std::string name;
    std::unique_ptr<Action> action;
  };

  // The error of a refused conf starts with its line, and offers the nearest valid name for an unknown one.
  static absl::StatusOr<std::unique_ptr<Profile>> Load(absl::string_view conf);

  // The text of the conf that is used when there is no other. It never preempts.
  static absl::string_view BuiltInConf();

  ~Profile();

  // What was accepted but does not work as written, each starting with its line.
  const std::vector<std::string>& warnings() const { return warnings_; }

  const std::vector<Step>& steps() const { return steps_; }
  const Hooks& hooks() const { return hooks_; }
  bool HasAction(absl::string_view name) const;
  bool Preempts() const { return HasAction("preempt") || HasAction("gangpreempt"); }
  bool Reclaims() const { return HasAction("reclaim") || HasAction("gangreclaim"); }
  bool HasPlugin(absl::string_view name) const;
  // False when the conf names a plugin that would veto evictions and that Basalt lacks.
  bool may_evict() const { return may_evict_; }

 private:
  class Loader;
  Profile();

  std::vector<Step> steps_;
  std::vector<std::unique_ptr<Plugin>> plugins_;
  std::vector<std::string> plugin_names_;
  Hooks hooks_;
  std::vector<std::string> warnings_;
  bool may_evict_ = true;
};

}  // namespace basalt
