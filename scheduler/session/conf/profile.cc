#include "scheduler/session/conf/profile.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "scheduler/base/spelling.h"
#include "scheduler/base/text.h"
#include "scheduler/session/action.h"
#include "scheduler/session/conf/conf.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

// An error unless the name is registered, or known to be unsupported.
template <typename Base>
absl::Status CheckName(const Conf::Item& item, absl::string_view kind) {
  std::vector<std::string> valid;
  for (const auto& [name, factory] : Registry<Base>::All()) valid.push_back(name);
  for (const auto& [name, vetoes] : Registry<Base>::Unsupported()) valid.push_back(name);
  if (std::ranges::count(valid, item.name) > 0) return absl::OkStatus();
  return absl::InvalidArgumentError(AtLine(
      item.line, absl::StrCat("unknown ", kind, " ", Quote(item.name), SuggestName(item.name, valid))));
}

// A plugin or a part of one, with a name that lives as long as the process.
struct NamedPlugin {
  Plugin& plugin;
  const char* name;
};

template <typename Kind>
void Collect(NamedPlugin named, bool on, std::vector<Kind*>& hooks) {
  auto* hook = dynamic_cast<std::remove_const_t<Kind>*>(&named.plugin);
  if (!on || hook == nullptr) return;
  if constexpr (std::derived_from<Kind, Hook>) hook->set_plugin_name(named.name);
  hooks.push_back(hook);
}

void Collect(NamedPlugin named, bool on, EvictionHooks& hooks) {
  Collect(named, on, hooks.guards);
  Collect(named, on, hooks.gang_rules);
  Collect(named, on, hooks.costs);
  Collect(named, on, hooks.pre_evicts);
}

template <typename... Kind>
bool HasAnyOf(Plugin& plugin) {
  return (... || (dynamic_cast<Kind*>(&plugin) != nullptr));
}

// Filters see waiting pods too, but the session finds out for itself whether they tell equivalent jobs apart.
bool SeesWaitingJobs(Plugin& plugin) {
  return HasAnyOf<JobOrder, AdmissionRule, GangRule, StarvationRule, JobHook, PreemptionRule, ExternalCaller>(
      plugin);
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
      const absl::Status known = CheckName<Action>(entry, "action");
      if (!known.ok())
        profile_.warnings_.push_back(absl::StrCat(known.message(), "; its arguments are ignored"));
    }
    AddBuiltInPlugins(conf);
    for (const std::vector<Conf::Item>& tier : conf.tiers) {
      ForEachTiered([](auto& tiers) { tiers.emplace_back(); });
      for (const Conf::Item& plugin : tier) BASALT_RETURN_IF_ERROR(AddPlugin(plugin));
    }
    ForEachTiered([](auto& tiers) { std::erase_if(tiers, [](const auto& tier) { return tier.empty(); }); });
    OrderActions();
    std::ranges::sort(profile_.inputs_);
    profile_.inputs_.erase(std::ranges::unique(profile_.inputs_).begin(), profile_.inputs_.end());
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
  absl::StatusOr<std::unique_ptr<Base>> Build(const Conf::Item& item, absl::string_view kind) {
    BASALT_RETURN_IF_ERROR(CheckName<Base>(item, kind));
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
    absl::StatusOr<std::unique_ptr<Action>> action = Build<Action>(item, "action");
    if (!action.ok()) return action.status();
    if (*action) profile_.steps_.push_back({item.name, *std::move(action)});
    return absl::OkStatus();
  }

  absl::Status AddPlugin(const Conf::Item& item) {
    absl::StatusOr<std::unique_ptr<Plugin>> plugin = Build<Plugin>(item, "plugin");
    if (!plugin.ok()) return plugin.status();
    if (*plugin) {
      CollectHooks({**plugin, Registry<Plugin>::All().find(item.name)->first.c_str()},
                   WithForcedSwitches(**plugin, item));
      profile_.plugins_.push_back(*std::move(plugin));
      if (item.IsOn("NamespaceOrder", false))
        Warn(item, "Basalt lacks \"enableNamespaceOrder\", so it is ignored");
    } else if (Registry<Plugin>::Unsupported().at(item.name) && item.IsOn("Preemptable")) {
      profile_.may_evict_ = false;
      Warn(item,
           absl::StrCat("plugin ", Quote(item.name), " would veto some evictions, so all evictions are off"));
    }
    return absl::OkStatus();
  }

  void AddBuiltInPlugins(const Conf& conf) {
    ForEachTiered([](auto& tiers) { tiers.emplace_back(); });
    for (const auto& [name, factory] : Registry<Plugin, true>::All()) {
      if (std::ranges::count(conf.tiers | std::views::join, name, &Conf::Item::name) > 0) continue;
      Arguments none;
      CollectHooks({*profile_.plugins_.emplace_back(factory(none)), name.c_str()}, {.name = name});
    }
    Hooks& hooks = profile_.hooks_;
    for (EvictionHooks* each : {&hooks.preempt, &hooks.reclaim, &hooks.split_gangs})
      each->built_in_guards = each->guards.size();
  }

  void OrderActions() {
    std::vector<const Action*>& own = profile_.hooks_.actions;
    std::vector<const Action*>& all = profile_.all_actions_;
    for (Step& step : profile_.steps_) {
      std::ranges::copy_if(own, std::back_inserter(step.followers), [&step](const Action* action) {
        return action->traits().after != nullptr && step.name == action->traits().after;
      });
      all.push_back(step.action.get());
      all.insert(all.end(), step.followers.begin(), step.followers.end());
    }
    std::erase_if(own, [](const Action* action) { return action->traits().after != nullptr; });
    all.insert(all.end(), own.begin(), own.end());
    for (const Action* action : all) {
      profile_.admits_ |= action->traits().admits;
      profile_.drains_ |= action->traits().drains;
    }
  }

  // The conf's entry for a plugin, with the switches on that an action does not let it turn off.
  Conf::Item WithForcedSwitches(Plugin& plugin, Conf::Item item) const {
    if (!HasAnyOf<GangRule>(plugin)) return item;
    for (const Step& step : profile_.steps_) {
      const Action::Traits traits = step.action->traits();
      if (traits.keeps_gangs)
        item.switches[traits.evicts == EvictionCause::kPreempt ? "Preemptable" : "Reclaimable"] = true;
    }
    return item;
  }

  void CollectHooks(NamedPlugin named, const Conf::Item& item) {
    Plugin& plugin = named.plugin;
    std::ranges::move(plugin.Needs(), std::back_inserter(profile_.inputs_));
    Hooks& hooks = profile_.hooks_;
    Collect(named, item.IsOn("QueueOrder"), hooks.queue_orders);
    Collect(named, item.IsOn("JobOrder"), hooks.job_orders);
    Collect(named, item.IsOn("TaskOrder"), hooks.task_orders);
    Collect(named, item.IsOn("JobEnqueued"), hooks.admission_rules.back());
    Collect(named, item.IsOn("Allocatable"), hooks.share_rules);
    Collect(named, item.IsOn("JobReady"), hooks.gang_rules);
    Collect(named, item.IsOn("JobStarving"), hooks.starvation_rules.back());
    Collect(named, item.IsOn("Predicate"), hooks.node_filters);
    Collect(named, item.IsOn("Predicate"), hooks.cluster_filters);
    Collect(named, item.IsOn("Predicate"), hooks.domain_sources);
    Collect(named, item.IsOn("Predicate"), hooks.bind_rules);
    Collect(named, item.IsOn("Predicate"), hooks.resource_rules);
    Collect(named, true, hooks.job_hooks);
    Collect(named, item.IsOn("NodeOrder"), hooks.node_scorers);
    Collect(named, item.IsOn("NodeOrder"), hooks.cluster_scorers);
    Collect(named, item.IsOn("Preemptable"), hooks.preempt);
    Collect(named, item.IsOn("Reclaimable"), hooks.reclaim);
    Collect(named, item.IsOn("Preemptable") || item.IsOn("Reclaimable"), hooks.split_gangs);
    Collect(named, true, hooks.disruption_limits);
    // Reclaiming by shares that do not bind the preemptor could go back and forth.
    const bool shares_are_off = dynamic_cast<ShareRule*>(&plugin) != nullptr && !item.IsOn("Allocatable");
    Collect(named, item.IsOn("Reclaimable") && !shares_are_off, hooks.reclaim_rules);
    Collect(named, true, hooks.queue_checks);
    Collect(named, item.IsOn("Preemptable"), hooks.preemption_rules.back());
    Collect(named, true, hooks.settings_checks);
    Collect(named, true, hooks.observers);
    Collect(named, true, hooks.external_callers);
    Collect(named, true, hooks.twin_rules);
    Collect(named, true, hooks.actions);
    hooks.may_tell_jobs_apart |= SeesWaitingJobs(plugin) && !HasAnyOf<TwinRule>(plugin);
    for (const std::unique_ptr<Plugin>& part : plugin.parts())
      CollectHooks({*part, named.name}, part->IgnoresSwitches() ? Conf::Item{.name = item.name} : item);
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

bool Profile::Reads(absl::string_view kind) const {
  return std::ranges::any_of(inputs_, [kind](const Input& input) { return input.kind == kind; });
}

const Action* Profile::FindEvictor(EvictionCause cause) const {
  const auto found = std::ranges::find_if(
      all_actions_, [cause](const Action* action) { return action->traits().evicts == cause; });
  return found == all_actions_.end() ? nullptr : *found;
}

}  // namespace basalt
