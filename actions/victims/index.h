#pragma once

#include <optional>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "actions/victims/cost.h"
#include "actions/victims/policy.h"

namespace basalt {

// A job, and a cost that no victim set with one of its tasks can be below.
struct RankedJob {
  bool operator<(const RankedJob& other) const;

  VictimCost cheapest;
  const Node* first_node =
      nullptr;  // Of its nodes, by name. Nodes that cost the same are taken in that order.
  Job* job = nullptr;
  std::optional<VictimCost> whole;  // If it may be evicted whole.
};

// What the searches of one action share, since it does not depend on the preemptor: the possible victims in
// the order of their costs, their totals, and the budget. It is filled group by group as searches ask, and
// follows their evictions. It cannot outlive the action, because costs and vetoes change with the time.
//
// It may list more victims than a search can take, and never fewer.
class VictimIndex {
 public:
  explicit VictimIndex(Session& session) : session_(session), budget_(session.tuning().search_budget) {}

  Session& session() const { return session_; }

  void Spend(int64_t steps) { budget_ -= steps; }
  bool exhausted() const { return budget_ <= 0; }

  // Gets the policy's groups ready for a search, unless they have too few tasks to be worth it. Vetoes cost
  // more to ask than costs, so they are indexed only once a search has failed or several are made.
  void Prepare(const VictimPolicy& policy, bool with_vetoes);
  // Call it for each job whose tasks have moved, before the next `Prepare`.
  void NoteChange(Job& job);

  // The rest is about the policy of the last `Prepare`, and needs `in_use`.
  bool in_use() const { return in_use_; }

  // Sorted.
  const std::vector<RankedJob>& Ranked(const VictimPolicy& policy, const VictimGroup& group) const;
  // Whether evicting some job whole could free resources for more than one such task.
  bool AnyWholeFitsTwice(const VictimPolicy& policy, const Resources& requests) const;
  bool AnyAssumed(const VictimPolicy& policy) const;

  // A resource of which the free resources and the victims have less than is needed.
  std::optional<ResourceName> Lacks(const VictimPolicy& policy, const Resources& needed) const;
  // The earliest time at which the free resources and the victims could add up to `needed`; perhaps `kNever`.
  absl::Time EnoughAt(const VictimPolicy& policy, const Resources& needed) const;
  bool AnyVictim(const VictimPolicy& policy) const;
  // Adds the vetoes that hold for every preemptor.
  void AddProtections(const VictimPolicy& policy, PreemptionFailure& failure) const;

 private:
  // Resources that can be taken from some time on.
  struct Delayed {
    absl::Time until;
    Resources requests;
    const Job* job = nullptr;
  };
  struct Survey {
    std::optional<RankedJob> now;
    std::optional<RankedJob> later;  // Once the vetoes that end by themselves have ended.
    Resources evictable;
    std::vector<Delayed> delayed;
    std::vector<std::pair<Verdict, int>> protections;
    int32_t assumed = 0;
  };
  struct Group {
    bool with_vetoes = false;
    absl::flat_hash_map<const Job*, Survey> surveys;
    std::vector<RankedJob> now;
    std::vector<RankedJob> later;
    std::vector<Delayed> delayed;  // The first to end comes first.
    Tally evictable;
    Resources largest_whole;
    PreemptionFailure protections;
    int32_t assumed = 0;
  };

  Survey SurveyJob(const VictimPolicy& policy, Job& job, bool with_vetoes);
  static void Count(Group& group, const Survey& survey, int sign);
  void Build(const VictimPolicy& policy, const VictimGroup& source, Group& group);
  void Update(const VictimPolicy& policy, Job& job, bool is_member, Group& group);
  void CountFree();
  const Group& GroupOf(const VictimGroup& group) const { return groups_.at(group.jobs); }

  Session& session_;
  int64_t budget_;
  int searches_ = 0;
  bool in_use_ = false;
  std::vector<Job*> changed_;
  // The jobs with a pod that owns some of this job's. Their costs include those pods.
  absl::flat_hash_map<const Job*, absl::flat_hash_set<Job*>> owners_;

  uint64_t nodes_version_ = 0;
  std::vector<Resources> free_on_;  // By node index.
  Tally free_;
  absl::node_hash_map<const absl::flat_hash_set<Job*>*, Group> groups_;
};

// Counts `pods` more under the verdict's reason, and notes when the first such veto ends.
void AddProtection(PreemptionFailure& failure, const Verdict& verdict, int pods);

inline bool IsDevice(const ResourceName& name) {
  return name != ResourceName::Cpu() && name != ResourceName::Memory() && name != ResourceName::Pods();
}

inline constexpr const char* kNeededByGang = "needed by a gang that may not go whole";

}  // namespace basalt
