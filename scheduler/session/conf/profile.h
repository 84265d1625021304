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
  size_t built_in_guards = 0;  // They come first.
  std::vector<const GangRule*> gang_rules;
  std::vector<const EvictionCost*> costs;
  std::vector<const PreEvict*> pre_evicts;
};

// The hooks that are switched on, in the conf's order.
struct Hooks {
  std::vector<const QueueOrder*> queue_orders;
  std::vector<const JobOrder*> job_orders;

  std::vector<const TaskOrder*> task_orders;
  Tiers<AdmissionRule> admission_rules;
  std::vector<const ShareRule*> share_rules;
  std::vector<const QueueCheck*> queue_checks;
  std::vector<const JobHook*> job_hooks;
  std::vector<const GangRule*> gang_rules;
  Tiers<StarvationRule> starvation_rules;
  std::vector<const NodeFilter*> node_filters;
  std::vector<const NodeScorer*> node_scorers;
  std::vector<const ClusterFilter*> cluster_filters;
  std::vector<const ClusterScorer*> cluster_scorers;
  std::vector<const DomainSource*> domain_sources;
  std::vector<const BindRule*> bind_rules;
  EvictionHooks preempt;
  EvictionHooks reclaim;
  EvictionHooks split_gangs;  // And for moves. Either switch turns these on.
  std::vector<const DisruptionLimit*> disruption_limits;
  std::vector<const ReclaimRule*> reclaim_rules;
  Tiers<PreemptionRule> preemption_rules;
  std::vector<const SettingsCheck*> settings_checks;
  std::vector<ClusterObserver*> observers;
  std::vector<ResourceRule*> resource_rules;
  std::vector<ExternalCaller*> external_callers;
  std::vector<const TwinRule*> twin_rules;
  std::vector<const Action*> actions;  // The plugins' own, which run after the conf's.
  // Some plugin sees waiting jobs and is no `TwinRule`. It is also set by the first veto that depends on the
  // preemptor.
  mutable bool may_tell_jobs_apart = false;
};

// A scheduler conf made ready to run: its actions and its plugins. It may be loaded on any thread, and
// then serves one `Scheduler`.
class Profile {
 public:
  struct Step {
    std::string name;
    std::unique_ptr<Action> action;
    std::vector<const Action*> followers;  // Those of plugins that run right after it.
  };

  // The error of a refused conf starts with its line, and offers the nearest valid name for an unknown one.
  static absl::StatusOr<std::unique_ptr<Profile>> Load(absl::string_view conf);

  // The text of the conf that is used when there is no other. It never preempts.
  static absl::string_view BuiltInConf();

  ~Profile();

  // What was accepted but does not work as written, each starting with its line.
  const std::vector<std::string>& warnings() const { return warnings_; }

  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<const Action*>& all_actions() const { return all_actions_; }  // Those of plugins too.
  const Hooks& hooks() const { return hooks_; }
  const std::vector<Input>& inputs() const { return inputs_; }  // Sorted, and each once.
  bool Reads(absl::string_view kind) const;

  // Whether some action has that trait.
  bool admits() const { return admits_; }
  bool drains() const { return drains_; }
  const Action* FindEvictor(EvictionCause cause) const;  // The first, or null.

  // False when the conf names a plugin that would veto evictions and that Basalt lacks.
  bool may_evict() const { return may_evict_; }

 private:
  class Loader;
  Profile();

  std::vector<Step> steps_;
  std::vector<std::unique_ptr<Plugin>> plugins_;
  std::vector<Input> inputs_;
  std::vector<const Action*> all_actions_;
  bool admits_ = false;
  bool drains_ = false;
  Hooks hooks_;
  std::vector<std::string> warnings_;
  bool may_evict_ = true;
};

}  // namespace basalt
