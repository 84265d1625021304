#pragma once

#include <map>
#include <set>
#include <string>

#include "test/faults/ledger.h"
#include "test/faults/network.h"
#include "test/faults/suspicions.h"

namespace basalt::faults {

// What the histories have held, to show that the rules were put to the test.
struct Counts {
  int64_t binds = 0;
  int64_t evictions = 0;
  int64_t ticks = 0;
  int64_t crashes = 0;
};

// Judges each of Basalt's writes as the API server makes it, and throws a `Violation`.
class Safety {
 public:
  Safety(const Timeline& timeline, const Network& network, const Ledger& ledger, Suspicions& suspicions,
         Counts& counts);

  // Whether something other than Basalt may have left the gang short of members.
  bool WasWounded(const std::string& gang) const { return wounded_.contains(gang); }
  // Whether the pod has been chosen as a victim, even if it was spared.
  bool WasVictim(const std::string& uid) const { return doomed_.contains(uid); }
  // Of the pods of this gang that succeeded, whether one was removed.
  bool WasCollected(const std::string& gang) const { return collected_.contains(gang); }

 private:
  // A hold, as it was first stored with some victim.
  struct Promise {
    Version group;
    std::vector<Version> members;
    absl::Duration sent;
  };

  void OnChange(const Change& change);
  void NoteWounds(const Change& change);
  void NoteEnds(const Change& change);
  void NoteForeign(const Stored& pod);
  void JudgeNominations(const Stored& pod) const;
  void NoteHold(const Version& group);
  void JudgePod(const Stored& before, const Version& after);
  void JudgeBind(const Stored& pod);
  void JudgeEviction(const Stored& pod);
  void JudgeVetoes(const Stored& victim, const Promise& promise) const;
  void JudgePlan(const Stored& victim, const Promise& promise) const;

  const Timeline& timeline_;
  const Network& network_;
  const Ledger& ledger_;
  Suspicions& suspicions_;
  Counts& counts_;

  std::map<std::string, absl::Duration> bound_at_;                   // By UID.
  std::map<std::pair<std::string, std::string>, Promise> promises_;  // By the victim's UID and the holder.
  std::set<std::string> doomed_;                                     // The UIDs of all victims so far.
  // Another scheduler's pods that were there before Basalt, so that no late watch is an excuse. By UID, with
  // the node that each was nominated to.
  std::map<std::string, std::string> old_foreign_;
  std::set<std::string> bound_foreign_;  // Those of them that were bound by then.
  std::set<std::string> succeeded_;      // The pods of Jobs, by `RunOf`.
  // By holder. Victims go together, so they are judged by the plan that stood when the first of them went.
  std::map<std::string, std::set<std::string>> justified_;
  std::set<std::string> ticks_;
  std::set<std::string> wounded_;
  std::set<std::string> collected_;
};

}  // namespace basalt::faults
