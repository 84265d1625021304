#include "scheduler/session/conf/profile.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/base/spelling.h"
#include "scheduler/base/text.h"
#include "scheduler/session/action.h"
#include "scheduler/session/conf/conf.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

using Names = std::vector<std::string>;

// Volcano's names. One that is not registered here is accepted with a warning.
Names VolcanoActions() { return {"shuffle"}; }
Names VolcanoPlugins() {
  return {"deviceshare",
          "fairshare",
          "group-topology-affinity",
          "network-topology-aware",
          "numa-aware",
          "rescheduling",
          "tdm",
          "usage"};
}

bool WouldVetoEvictions(const Conf::Item& plugin) {
  return plugin.name == "tdm" && plugin.IsOn("Preemptable");
}

// An error unless the name is registered or one of `lacking`.
template <typename Base>
absl::Status CheckName(const Conf::Item& item, absl::string_view kind, const Names& lacking) {
  Names valid;
  for (const auto& [name, factory] : Registry<Base>::All()) valid.push_back(name);
  valid.insert(valid.end(), lacking.begin(), lacking.end());
  if (std::ranges::count(valid, item.name) > 0) return absl::OkStatus();
  return absl::InvalidArgumentError(AtLine(
      item.line, absl::StrCat("unknown ", kind, " ", Quote(item.name), SuggestName(item.name, valid))));
}

template <typename Hook>
void Collect(Plugin& plugin, bool on, std::vector<Hook*>& hooks) {
  auto* hook = dynamic_cast<Hook*>(&plugin);
  if (on && hook != nullptr) hooks.push_back(hook);
}

void Collect(Plugin& plugin, bool on, EvictionHooks& hooks) {
  Collect(plugin, on, hooks.guards);
  Collect(plugin, on, hooks.claim_guards);
  Collect(plugin, on, hooks.gang_rules);
  Collect(plugin, on, hooks.costs);
  Collect(plugin, on, hooks.save_rules);
}

template <typename... Hook>
bool HasAnyOf(Plugin& plugin) {
  return (... || (dynamic_cast<Hook*>(&plugin) != nullptr));
}

// Filters see waiting pods too, but the session finds out for itself whether they tell equivalent jobs apart.
bool SeesWaitingJobs(Plugin& plugin) {
  return HasAnyOf<JobOrder, Seniority, AdmissionRule, GangRule, StarvationRule, WaitLimit, ClaimGuard,
                  PreemptionRule, ExternalCaller>(plugin);
}

}  // namespace

class Profile::Loader {
 public:
  explicit Loader(Profile& profile) : profile_(profile) {}

  absl::Status Load(const Conf& conf) {
    profile_.warnings_ = conf.warnings;
    for (const Conf::Item& action : conf.actions)
      BASALT_RETURN_IF_ERROR(AddAction(action, conf.configurations));
    for (const Conf::Item& entry : conf.configurations) {
      const absl::Status known = CheckName<Action>(entry, "action", VolcanoActions());
      if (!known.ok())
        profile_.warnings_.push_back(absl::StrCat(known.message(), "; its arguments are ignored"));
    }
    for (const std::vector<Conf::Item>& tier : conf.tiers) {
      ForEachTiered([](auto& tiers) { tiers.emplace_back(); });
      for (const Conf::Item& plugin : tier) BASALT_RETURN_IF_ERROR(AddPlugin(plugin));
    }
    ForEachTiered([](auto& tiers) { std::erase_if(tiers, [](const auto& tier) { return tier.empty(); }); });
    return absl::OkStatus();
  }

 private:
  template <typename Visit>
  void ForEachTiered(Visit visit) {
    visit(profile_.hooks_.admission_rules);
    visit(profile_.hooks_.starvation_rules);
    visit(profile_.hooks_.preemption_rules);
  }

  // Null, with a warning, for what Volcano has and Basalt lacks.
  template <typename Base>
  absl::StatusOr<std::unique_ptr<Base>> Build(const Conf::Item& item, absl::string_view kind,
                                              const Names& lacking) {
    BASALT_RETURN_IF_ERROR(CheckName<Base>(item, kind, lacking));
    const std::string owner = absl::StrCat(kind, " ", Quote(item.name));
    const auto factory = Registry<Base>::All().find(item.name);
    if (factory == Registry<Base>::All().end()) {
      Warn(item, absl::StrCat("Basalt lacks Volcano's ", owner, ", so it is skipped"));
      return nullptr;
    }
    Arguments arguments(owner, item.line, item.arguments, item.switches);
    std::unique_ptr<Base> built = factory->second(arguments);
    BASALT_RETURN_IF_ERROR(arguments.status());
    for (std::string& warning : arguments.Warnings()) profile_.warnings_.push_back(std::move(warning));
    return built;
  }

  absl::Status AddAction(Conf::Item item, const std::vector<Conf::Item>& configurations) {
    const auto configuration = std::ranges::find(configurations, item.name, &Conf::Item::name);
    if (configuration != configurations.end()) item.arguments = configuration->arguments;
    absl::StatusOr<std::unique_ptr<Action>> action = Build<Action>(item, "action", VolcanoActions());
    if (!action.ok()) return action.status();
    if (*action) profile_.steps_.push_back({item.name, *std::move(action)});
    return absl::OkStatus();
  }

  absl::Status AddPlugin(const Conf::Item& item) {
    absl::StatusOr<std::unique_ptr<Plugin>> plugin = Build<Plugin>(item, "plugin", VolcanoPlugins());
    if (!plugin.ok()) return plugin.status();
    if (*plugin) {
      CollectHooks(**plugin, item);
      profile_.plugins_.push_back(*std::move(plugin));
      profile_.plugin_names_.push_back(item.name);
      if (item.IsOn("NamespaceOrder", false))
        Warn(item, "Basalt lacks \"enableNamespaceOrder\", so it is ignored");
    } else if (WouldVetoEvictions(item)) {
      profile_.may_evict_ = false;
      Warn(item,
           absl::StrCat("plugin ", Quote(item.name), " would veto some evictions, so all evictions are off"));
    }
    return absl::OkStatus();
  }

  void CollectHooks(Plugin& plugin, const Conf::Item& item) {
    Hooks& hooks = profile_.hooks_;
    Collect(plugin, item.IsOn("QueueOrder"), hooks.queue_orders);
    Collect(plugin, item.IsOn("JobOrder"), hooks.job_orders);
    Collect(plugin, item.IsOn("JobOrder"), hooks.seniorities);
    Collect(plugin, item.IsOn("TaskOrder"), hooks.task_orders);
    Collect(plugin, item.IsOn("JobEnqueued"), hooks.admission_rules.back());
    Collect(plugin, item.IsOn("Allocatable"), hooks.share_rules);
    Collect(plugin, item.IsOn("JobReady"), hooks.gang_rules);
    Collect(plugin, item.IsOn("JobStarving"), hooks.starvation_rules.back());
    Collect(plugin, item.IsOn("Predicate"), hooks.node_filters);
    Collect(plugin, item.IsOn("Predicate"), hooks.cluster_filters);
    Collect(plugin, item.IsOn("Predicate"), hooks.late_binders);
    Collect(plugin, item.IsOn("NodeOrder"), hooks.node_scorers);
    Collect(plugin, item.IsOn("NodeOrder"), hooks.cluster_scorers);
    Collect(plugin, item.IsOn("Preemptable"), hooks.preempt);
    Collect(plugin, item.IsOn("Reclaimable"), hooks.reclaim);
    Collect(plugin, item.IsOn("Preemptable") || item.IsOn("Reclaimable"), hooks.split_gangs);
    // Reclaiming by shares that do not bind the preemptor could go back and forth.
    const bool shares_are_off = dynamic_cast<ShareRule*>(&plugin) != nullptr && !item.IsOn("Allocatable");
    Collect(plugin, item.IsOn("Reclaimable") && !shares_are_off, hooks.reclaim_rules);
    Collect(plugin, item.IsOn("JobPipelined"), hooks.wait_limits);
    Collect(plugin, true, hooks.queue_checks);
    Collect(plugin, item.IsOn("Preemptable"), hooks.preemption_rules.back());
    Collect(plugin, true, hooks.settings_checks);
    Collect(plugin, true, hooks.observers);
    Collect(plugin, true, hooks.external_callers);
    Collect(plugin, true, hooks.twin_rules);
    Collect(plugin, true, hooks.actions);
    hooks.may_tell_twins_apart |= SeesWaitingJobs(plugin) && !HasAnyOf<TwinRule>(plugin);
    for (const std::unique_ptr<Plugin>& part : plugin.parts()) CollectHooks(*part, item);
  }

  void Warn(const Conf::Item& item, absl::string_view message) {
    profile_.warnings_.push_back(AtLine(item.line, message));
  }

  Profile& profile_;
};

Profile::Profile() = default;
Profile::~Profile() = default;

absl::StatusOr<std::unique_ptr<Profile>> Profile::Load(absl::string_view conf) {
  const absl::StatusOr<Conf> parsed = Conf::Parse(conf);
  if (!parsed.ok()) return parsed.status();
  std::unique_ptr<Profile> profile(new Profile());
  BASALT_RETURN_IF_ERROR(Loader(*profile).Load(*parsed));
  return profile;
}

absl::string_view Profile::BuiltInConf() {
  return
#include "built_in_conf.inc"
      ;
}

bool Profile::HasPlugin(absl::string_view name) const {
  return std::ranges::any_of(plugin_names_, [name](absl::string_view each) { return each == name; });
}

bool Profile::HasAction(absl::string_view name) const {
  return std::ranges::any_of(steps_, [name](const Step& step) { return step.name == name; });
}

}  // namespace basalt
