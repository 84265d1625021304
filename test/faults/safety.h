#pragma once

#include <map>
#include <set>
#include <string>

#include "test/faults/network.h"
#include "test/faults/pending_violations.h"
#include "test/faults/store_view.h"

namespace basalt::faults {

// What the histories have held, to show that the rules were put to the test.
struct Counts {
  int64_t binds = 0;
  int64_t evictions = 0;
  int64_t moves = 0;  // Among the evictions.
  int64_t allocations = 0;
  int64_t releases = 0;  // Of claims whose pods Basalt did not bind after all.
  int64_t ticks = 0;
  int64_t crashes = 0;
};

// Judges each of Basalt's writes as the API server makes it, and throws a `Violation`.
class Safety {
 public:
  Safety(const Timeline& timeline, const Network& network, const StoreView& store_view,
         PendingViolations& pending_violations, Counts& counts);

  // Whether something other than Basalt may have left the gang short of members.
  bool WasDisrupted(const std::string& gang) const { return disrupted_.contains(gang); }
  // Whether the pod has been chosen as a victim, even if it was spared.
  bool WasVictim(const std::string& uid) const { return victims_.contains(uid); }
  // Of the pods of this gang that succeeded, whether one was removed.
  bool WasCollected(const std::string& gang) const { return collected_.contains(gang); }

 private:
  // A reservation, as it was first stored with some victim.
  struct StoredReservation {
    Version group;
    std::vector<Version> members;
    absl::Duration sent;
  };

  void OnChange(const Change& change);
  void RecordDisruptions(const Change& change);
  void RecordEnds(const Change& change);
  void RecordForeign(const Stored& pod);
  void JudgeNominations(const Stored& pod) const;
  void RecordReservation(const Version& group);
  void JudgePod(const Stored& before, const Version& after);
  void JudgeBind(const Stored& pod);
  void JudgeEviction(const Stored& pod);
  void JudgeVetoes(const Stored& victim, const StoredReservation& first_stored) const;
  void JudgePlan(const Stored& victim, const StoredReservation& first_stored) const;

  const Timeline& timeline_;
  const Network& network_;
  const StoreView& store_view_;
  PendingViolations& pending_violations_;
  Counts& counts_;

  std::map<std::string, absl::Duration> bound_at_;  // By UID.
  std::map<std::pair<std::string, std::string>, StoredReservation>
      reservations_;               // By the victim's UID and the preemptor.
  std::set<std::string> victims_;  // The UIDs of all victims so far.
  // Another scheduler's pods that existed before Basalt started, so a late watch cannot have hidden them. By
  // UID, with the node that each was nominated to.
  std::map<std::string, std::string> old_foreign_;
  std::set<std::string> bound_foreign_;  // Those of them that were bound by then.
  std::set<std::string> succeeded_;      // The pods of Jobs, by `RunOf`.
  // By preemptor. Its victims are evicted together, so all are judged by the plan in force at the first
  // eviction.
  std::map<std::string, std::set<std::string>> justified_;
  std::set<std::string> ticks_;
  std::set<std::string> disrupted_;
  std::set<std::string> collected_;
};

}  // namespace basalt::faults
