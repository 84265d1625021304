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
  // What the rest of the scheduler may assume of a conf that has this action.
  struct Traits {
    bool admits = false;  // Without such an action every job is admitted at once.
    bool drains = false;  // It makes and reviews reservations of the kind kDrain, which end without it.
    std::optional<EvictionCause> evicts;  // Victims that wait for this cause are reprieved without it.
    bool keeps_gangs =
        false;  // A `GangRule` holds for the cause that it evicts for, whatever its switch says.
    // For a plugin's action: it runs right after the conf's action of this name, and only then. Otherwise it
    // runs after them all.
    const char* after = nullptr;
  };
  using OnProtected = absl::FunctionRef<void(const Task& victim, const Verdict& veto)>;

  virtual ~Action() = default;
  virtual Traits traits() const { return {}; }
  virtual void Run(Session& session) const = 0;

  // Adds what it could take from others for `job`, so that a full cluster does not keep the job Pending.
  virtual void AddPreemptible(const Session& /*session*/, const Job& /*job*/, Preemptible& /*total*/) const {}
  // A shortcut for an action that evicts or drains. False promises that its search would fail for the job,
  // none of whose pods has had a node. It is asked for every such job after every event, so it must be quick.
  virtual bool MayFindVictims(const Session& /*session*/, const Job& /*job*/) const {
    return traits().evicts.has_value();
  }

  // For `explain`: reports each task of these jobs that its search for victims would not take.
  virtual void JudgeVictims(const Session& /*session*/, const Preemptor& /*preemptor*/,
                            absl::Span<Job* const> /*jobs*/, OnProtected /*report*/) const {}
};

}  // namespace basalt

#define BASALT_REGISTER_ACTION(name, Type) \
  [[maybe_unused]] const bool k##Type##Registered = ::basalt::Registry<::basalt::Action>::Add<Type>(name)
