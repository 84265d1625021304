#pragma once

// All that an action's file needs:
//
//   class Enqueue final : public Action {
//    public:
//     explicit Enqueue(Arguments& arguments);  // Optional.
//     void Run(Session& session) const override;
//   };
//   BASALT_REGISTER_ACTION("enqueue", Enqueue);

#include "scheduler/session/conf/arguments.h"
#include "scheduler/session/conf/registry.h"
#include "scheduler/session/session.h"

namespace basalt {

// One step of a session. It moves tasks through transactions, and tells the session why a job still waits.
class Action {
 public:
  virtual ~Action() = default;
  virtual void Run(Session& session) const = 0;

  // Adds what it could take from others for `job`, so that a full cluster does not keep the job Pending.
  virtual void AddPreemptible(const Session& /*session*/, const Job& /*job*/, Preemptible& /*total*/) const {}
};

}  // namespace basalt

#define BASALT_REGISTER_ACTION(name, Type) \
  [[maybe_unused]] const bool k##Type##Registered = ::basalt::Registry<::basalt::Action>::Add<Type>(name)
