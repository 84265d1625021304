#pragma once

#include "scheduler/session/conf/profile.h"

namespace basalt {

// Within a queue; between queues; or because the victims' gang lacks its minimum and cannot get it.
enum class EvictionCause : uint8_t { kPreempt, kReclaim, kSplitGang };

// The plugins' answers about victims, for one cause of eviction, with the rules that hold whatever the conf.
class EvictionRules {
 public:
  EvictionRules(const Hooks& hooks, EvictionCause cause, const SessionView& view);

  EvictionCause cause() const { return cause_; }

  // The vetoes, for a assigned victim. Of several, the one that lasts longest is returned.
  Verdict MayEvict(const Job& preemptor, const Task& victim) const;
  bool KeepsGangs() const { return cause_ == EvictionCause::kSplitGang || !hooks_.gang_rules.empty(); }
  bool MayGoWhole(const Job& job) const;
  // With no plugin to say, the seconds that it has run.
  double Cost(const Task& victim) const;
  // Zero if it goes unasked.
  absl::Duration TimeToSave(const Task& victim) const;

 private:
  const EvictionHooks& hooks_;
  EvictionCause cause_;
  SessionView view_;
};

}  // namespace basalt
