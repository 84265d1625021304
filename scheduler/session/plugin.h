#pragma once

// All that a plugin's file includes:
//
//   class Cooldown final : public Plugin, public EvictionGuard {
//    public:
//     explicit Cooldown(Arguments& arguments);  // Optional.
//     Verdict MayEvict(const SessionView& session, const Task& victim) const override;
//   };
//   BASALT_REGISTER_PLUGIN("cdp", Cooldown);

#include "scheduler/session/arguments.h"
#include "scheduler/session/hooks.h"
#include "scheduler/session/registry.h"

namespace basalt {

// A plugin's hooks are found from its other base classes.
class Plugin {
 public:
  virtual ~Plugin() = default;
};

}  // namespace basalt

#define BASALT_REGISTER_PLUGIN(name, Type) \
  [[maybe_unused]] const bool k##Type##Registered = ::basalt::Registry<::basalt::Plugin>::Add<Type>(name)
