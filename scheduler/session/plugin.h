#pragma once

// All that a plugin's file includes:
//
//   class Cooldown final : public Plugin, public EvictionGuard {
//    public:
//     explicit Cooldown(Arguments& arguments);  // Optional.
//     Verdict MayEvict(const SessionView& session, const Task& victim) const override;
//   };
//   BASALT_REGISTER_PLUGIN("cdp", Cooldown);

#include <memory>
#include <vector>

#include "scheduler/session/conf/arguments.h"
#include "scheduler/session/conf/registry.h"
#include "scheduler/session/handle.h"
#include "scheduler/session/hooks.h"

namespace basalt {

// A plugin's hooks are found from its other base classes.
class Plugin {
 public:
  virtual ~Plugin() = default;

  // The objects that it reads from `Cluster::Store`. No session runs until they have been read.
  virtual std::vector<Input> Needs() const { return {}; }

  // True for a part whose hooks are on whatever the switches in its plugin's entry say.
  virtual bool IgnoresSwitches() const { return false; }

  // Their hooks count as the plugin's own.
  const std::vector<std::unique_ptr<Plugin>>& parts() const { return parts_; }

 protected:
  // For hooks that it has only with some arguments.
  void AddPart(std::unique_ptr<Plugin> part) { parts_.push_back(std::move(part)); }

 private:
  std::vector<std::unique_ptr<Plugin>> parts_;
};

}  // namespace basalt

// For a rule that holds under every conf. It comes before the plugins that a conf names. If a plugin of the
// same name is among those, that takes its place and must keep the rule.
#define BASALT_REGISTER_BUILT_IN_PLUGIN(name, Type) \
  [[maybe_unused]] const bool k##Type##Registered = \
      ::basalt::Registry<::basalt::Plugin, true>::Add<Type>(name)

#define BASALT_REGISTER_PLUGIN(name, Type) \
  [[maybe_unused]] const bool k##Type##Registered = ::basalt::Registry<::basalt::Plugin>::Add<Type>(name)
