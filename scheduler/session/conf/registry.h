#pragma once

#include <concepts>
#include <map>
#include <memory>
#include <string>

#include "scheduler/base/check.h"
#include "scheduler/session/conf/arguments.h"

namespace basalt {

// The plugins, or the actions, that are linked into this program. It is filled before `main` starts and
// only read afterwards.
template <typename Base, bool kBuiltIn = false>
class Registry {
 public:
  using Factory = std::unique_ptr<Base> (*)(Arguments&);
  using Factories = std::map<std::string, Factory>;

  static const Factories& All() { return Table(); }

  template <typename Type>
  static bool Add(const char* name) noexcept {
    const Factory factory = [](Arguments& arguments) -> std::unique_ptr<Base> {
      if constexpr (std::constructible_from<Type, Arguments&>) {
        return std::make_unique<Type>(arguments);
      } else {
        return std::make_unique<Type>();
      }
    };
    const bool name_is_new = Table().emplace(name, factory).second;
    BASALT_CHECK(name_is_new);
    return true;
  }

  // Names of Volcano's that a conf may list, and that are skipped with a warning. True for a plugin that
  // would veto evictions, so that nothing may be evicted without it.
  static std::map<std::string, bool>& Unsupported() {
    static std::map<std::string, bool> names;
    return names;
  }

 private:
  static Factories& Table() {
    static Factories factories;
    return factories;
  }
};

}  // namespace basalt
