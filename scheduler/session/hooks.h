#pragma once

// What a plugin can answer. It inherits the hooks that it needs, and the conf's switch named on each turns
// it off. Hooks run on the session's thread, perhaps many times, and never block.
//
// A plugin lives as long as its conf. It may keep caches, and counts as a `ClusterObserver`, but its
// answers must follow from the cluster's state and the session's time alone.

#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "scheduler/model/cluster.h"
#include "scheduler/model/refusal.h"

namespace basalt {

struct Answer;
struct Question;
class NodeTable;

// A plugin's view of the session that is running, assumed moves included.
struct SessionView {
  const Cluster& cluster;
  absl::Time now;
  uint64_t serial = 0;  // Counts the sessions from 1, so it can key a cache.
};

// Orders: less goes first, and the first plugin that sees a difference decides.

class QueueOrder {  // enableQueueOrder
 public:
  virtual ~QueueOrder() = default;
  virtual std::weak_ordering CompareQueues(const SessionView& session, const Queue& a,
                                           const Queue& b) const = 0;
  // Whether serving one queue can change the order of others, as in a tree.
  virtual bool IsHierarchical() const { return false; }
};

class JobOrder {  // enableJobOrder
 public:
  virtual ~JobOrder() = default;
  virtual std::weak_ordering CompareJobs(const SessionView& session, const Job& a, const Job& b) const = 0;
};

// Between jobs that no order tells apart, the one that has been in line longer goes first. That is since its
// PodGroup was created, unless a plugin names a later time.
class Seniority {  // enableJobOrder
 public:
  virtual ~Seniority() = default;
  virtual absl::Time InLineSince(const Job& job) const = 0;
};

// Both tasks are of one job. Waiting tasks are sorted once, before any of them is placed. Victims are
// taken in the reverse order when nothing else tells them apart.
class TaskOrder {  // enableTaskOrder
 public:
  virtual ~TaskOrder() = default;
  virtual std::weak_ordering CompareTasks(const SessionView& session, const Task& a, const Task& b) const = 0;
};

// Admission and quota.

// What the configured actions could take from other jobs on behalf of one.
struct Preemptible {
  Resources within_minimum;  // Running, and within its jobs' `minResources`.
  Resources elastic;         // Running, beyond them.
  Resources inqueue;         // Admitted, and not running yet.
};

// Says whether a job with `minResources` may leave Pending. The first tier with a rule that judges the job
// decides, and one refusal in it is final.
class AdmissionRule {  // enableJobEnqueued
 public:
  virtual ~AdmissionRule() = default;
  virtual Refusal Admit(const SessionView& session, const Job& job, const Preemptible& preemptible) const = 0;
  virtual bool Judges(const SessionView& /*session*/, const Job& /*job*/) const { return true; }
  // What can lift its refusals, besides changes to quota, room, nodes and victims.
  virtual ClusterEvents AlsoHelps() const { return 0; }
};

// The settings of a Queue that have no effect without a plugin.
enum class QueueSetting : uint8_t { kWeight, kPriority, kDeserved, kGuarantee, kNodeGroups, kHierarchy };

class QueueCheck {
 public:
  virtual ~QueueCheck() = default;
  // Stops a queue whose settings the plugin cannot work with. Its jobs wait, and say why. Empty for a sound
  // queue. Asked for every job that a session looks at.
  virtual std::string FaultOf(const Queue& /*queue*/) const { return ""; }
  // A queue with a setting that no plugin reads gets a Warning.
  virtual bool Reads(QueueSetting /*setting*/) const { return false; }
  // Each mistake becomes a Warning too. Asked when the queue or the conf changes.
  virtual void CheckQueue(const Cluster& /*cluster*/, const Queue& /*queue*/,
                          std::vector<std::string>& /*mistakes*/) const {}
};

// Divides the cluster between queues. With several rules the smallest answer holds, and the queue's
// `capability` holds even with none.
class ShareRule {  // enabledAllocatable
 public:
  virtual ~ShareRule() = default;
  // What the queue may use before others are served.
  virtual Amount Deserved(const SessionView& session, const Queue& queue,
                          const ResourceName& resource) const = 0;
  // What its share would be if it wanted all that it can get.
  virtual Amount UncappedDeserved(const SessionView& session, const Queue& queue,
                                  const ResourceName& resource) const = 0;
  // What it may use when no other queue wants the room.
  virtual Amount RealCapability(const SessionView& session, const Queue& queue,
                                const ResourceName& resource) const = 0;
  // What it may use beside what the others use now, and leave idle guarantees whole, if the cluster had
  // `size` of the resource. `kUnlimited` while no such guarantee stands in its way.
  virtual Amount Unreserved(const SessionView& /*session*/, const Queue& /*queue*/,
                            const ResourceName& /*resource*/, Amount /*size*/) const {
    return kUnlimited;
  }
  // For a job that the queue's limit keeps waiting: a sentence on the cause, if that lies with other queues.
  virtual std::string ExplainLimit(const SessionView& /*session*/, const Queue& /*queue*/,
                                   const ResourceName& /*resource*/) const {
    return "";
  }
  // Whether queues are linked by `spec.parent`. The capability and ceiling of every ancestor then hold too.
  virtual bool NeedsTree() const { return false; }
};

// A shortcut, for a plugin with hooks that see a waiting job. It promises to treat alike all jobs that have
// the same `JobSignature`, and to order them by nothing but `Seniority`. Then only the first of such
// equivalent jobs is tried when room frees. If one such plugin of the conf does not promise this, every job
// is tried for itself.
class TwinRule {
 public:
  virtual ~TwinRule() = default;
  // True for a job that the promise does not cover.
  virtual bool SetsApart(const Job& /*job*/) const { return false; }
};

// Gangs.

// Says whether a job's minimum must be placed at once. Otherwise its pods are placed one by one.
class GangRule {  // enableJobReady
 public:
  virtual ~GangRule() = default;
  virtual bool PlacesTogether(const Job& job) const = 0;
};

// Says whether `preempt` serves the job. The first tier with a rule decides, and all in it must agree.
class StarvationRule {  // enableJobStarving
 public:
  virtual ~StarvationRule() = default;
  virtual bool Starves(const SessionView& session, const Job& job) const = 0;
};

// Says when a job has waited too long. `allocate` then holds nodes for it as they drain. The first rule
// decides.
class WaitLimit {  // enableJobPipelined
 public:
  struct Terms {
    int most_reservations = 0;
    absl::Duration drain_timeout;  // After this, other nodes are chosen.
  };

  virtual ~WaitLimit() = default;
  virtual absl::Time DueAt(const Job& job) const = 0;  // Perhaps `kNever`.
  virtual Terms terms() const = 0;
};

// Placement. Whether the resources fit is checked before any of these.
//
// The `Node...` hooks see only the shape and the node with the tasks on it. Their answers are kept for all
// pods of that shape until the node changes, so they cost almost nothing. The `Cluster...` hooks may look
// at anything, and are asked again for every placement.

class NodeFilter {  // enablePredicate
 public:
  virtual ~NodeFilter() = default;
  // Whatever passes at kNow must pass at kSoon, and `Regardless` refusals must not depend on the node's
  // tasks.
  virtual Refusal Filter(const Shape& shape, const Node& node, Horizon horizon) const = 0;
  // A shortcut. True promises that the answer follows from `node.info` and the shape's `node_selector`,
  // `required_nodes` and `tolerations` alone, so that shapes which agree in those can share it.
  virtual bool JudgesByLabelsAndTaints(const Shape& /*shape*/) const { return false; }
};

class NodeScorer {  // enableNodeOrder
 public:
  virtual ~NodeScorer() = default;
  // Weighted already; the scores of all plugins are added, and the highest sum wins.
  virtual double Score(const Shape& shape, const Node& node) const = 0;
  // A shortcut. Adds exactly `Score` to the row of each node that has room for the shape, and any finite
  // number to the others. False, with nothing added, if it cannot.
  virtual bool ScoreTable(const Shape& /*shape*/, const NodeTable& /*table*/,
                          absl::Span<double> /*scores*/) const {
    return false;
  }
};

// One task's test of nodes. It is valid until the next move.
class NodeTest {
 public:
  virtual ~NodeTest() = default;
  virtual Refusal Check(const Node& node) const = 0;
  // Why it refuses every node, if that lies with the pod, as in `persistentvolumeclaim "data" not found`.
  virtual std::string Fault() const { return ""; }
  // Whether a limit of the pod's queue would keep it from a new node too. Asked only when no node takes it.
  virtual bool OverQuota() const { return false; }
};

class ClusterFilter {  // enablePredicate
 public:
  virtual ~ClusterFilter() = default;
  // Null when it would pass every node, which should be quick to tell. `task` is on no node.
  virtual std::unique_ptr<NodeTest> PrepareFilter(const SessionView& session, const Task& task,
                                                  Horizon horizon) const = 0;
};

// What a scorer tells nodes apart by.
struct NodeTraits {
  std::vector<Symbol> label_keys;
  std::vector<Symbol> images;  // Whether a node has each.
  bool taints = false;
  BASALT_HASHABLE(NodeTraits, label_keys, images, taints)
};

class ClusterScorer {  // enableNodeOrder
 public:
  virtual ~ClusterScorer() = default;
  // False when it would score all nodes alike, which should be quick to tell. Placing a task that no such
  // plugin scores takes logarithmic time; any other, linear.
  virtual bool Scores(const SessionView& session, const Task& task) const = 0;
  // Adds to `scores[i]` for `nodes[i]`. The nodes are all those that take the task, and there are some.
  virtual void AddScores(const SessionView& session, const Task& task, absl::Span<const Node* const> nodes,
                         absl::Span<double> scores) const = 0;
  // A shortcut. True promises that nodes alike in the traits that it adds score alike, and that releasing out
  // all but one of them changes no score. `AddScores` may then be given one node of each kind.
  virtual bool AddTraits(const SessionView& /*session*/, const Task& /*task*/, NodeTraits& /*traits*/) const {
    return false;
  }
};

// Binds the claims that wait for a pod to be given a node. The pod is pipelined until they are bound.
class LateBinder {  // enablePredicate
 public:
  virtual ~LateBinder() = default;
  // True if the placed task's claims are all bound. Adds what the API server has yet to be told.
  virtual bool PrepareVolumes(const SessionView& session, const Task& task,
                              std::vector<VolumeOrder>& orders) const = 0;
  virtual absl::Duration Patience() const = 0;
};

// Eviction.

// Says whether a task may be taken off its node. One refusal is final, whatever its tier. It is also asked
// about `assumed()` tasks, which have not run.
class EvictionGuard {  // enablePreemptable, enableReclaimable
 public:
  virtual ~EvictionGuard() = default;
  virtual Verdict MayEvict(const SessionView& session, const Task& victim) const = 0;
};

// The same, for a veto that depends on whom the room is for. It is asked only if no other veto holds.
class ClaimGuard {  // enablePreemptable, enableReclaimable
 public:
  virtual ~ClaimGuard() = default;
  virtual Verdict MayEvictFor(const SessionView& session, const Job& preemptor, const Task& victim) const = 0;
};

// Says how a gang may be broken. With no such rule its tasks may go one by one.
class GangEvictionRule {  // enablePreemptable, enableReclaimable
 public:
  virtual ~GangEvictionRule() = default;
  // A gang always gives up its elastic pods. This says whether it may also go whole.
  virtual bool MayGoWhole(const Job& job) const = 0;
};

// A job that wants room.
struct Preemptor {
  const Job& job;
  const Task& task;             // The one that it is looking for a node for.
  const Resources& unassigned;  // What it is about to have, beyond `job.allocated`.
};

enum class Eligibility : uint8_t { kNo, kElasticOnly, kYes, kNoOpinion };

// Says who may be preempted for whom, within a queue. The first tier with an opinion decides, by its
// strictest. `victim` is still assigned; earlier victims of the same claim are not. An answer may get
// stricter as the preemptor gains and the victim's job loses, never milder.
class PreemptionRule {  // enablePreemptable
 public:
  virtual ~PreemptionRule() = default;
  virtual Eligibility MayPreempt(const SessionView& session, const Preemptor& preemptor,
                                 const Task& victim) const = 0;
};

// Room that `reclaim` would take from one queue for another.
struct ReclaimRequest {
  // What the borrowing queue, or an ancestor of it, has. Room that is only pipelined justifies no running
  // pod's eviction.
  Amount UsedBy(const Queue& queue, const ResourceName& resource) const {
    return is_pipelined ? queue.usage.Taken(resource, Horizon::kSoon) : queue.usage.used[resource];
  }

  const Queue& preemptor;
  const Resources& gain;  // What the preemptor is about to have, beyond what it has.
  const Queue& borrower;
  const Resources& loss;   // What the victims ask for. Empty, to ask whether any could go.
  const Resources& freed;  // The part of that which the preemptor lacks.
  bool is_pipelined = false;
};

// Says what `reclaim` may take. All rules must agree, and with none it takes nothing. A rule must not allow a
// loan and then its reverse.
class ReclaimRule {  // enableReclaimable, and for a `ShareRule` enabledAllocatable too
 public:
  virtual ~ReclaimRule() = default;
  // Whether pods that ask for `wanted` may reclaim at all. They must also stay within the queue's share.
  virtual bool MayClaim(const SessionView& /*session*/, const Queue& /*queue*/,
                        const Resources& /*wanted*/) const {
    return true;
  }
  virtual bool MayReclaim(const SessionView& session, const ReclaimRequest& reclaim) const = 0;
};

// Costs an eviction. Among victims of one priority the cheapest go first, and then the latest to start.
class EvictionCost {  // enablePreemptable, enableReclaimable
 public:
  virtual ~EvictionCost() = default;
  virtual double Cost(const SessionView& session, const Task& victim) const = 0;  // Not negative.
};

// Says how long to wait for a victim's job to save its state. The longest answer holds, and with zero the job
// is not asked.
class SaveRule {  // enablePreemptable, enableReclaimable
 public:
  virtual ~SaveRule() = default;
  virtual absl::Duration TimeToSave(const Task& victim) const = 0;
};

// Outside answers.

// Has questions for another program. They leave after the session, and each answer comes back as an event.
// Its other hooks answer from what has come.
class ExternalCaller {
 public:
  struct Progress {
    bool pending = false;  // The job is not served until an answer comes.
    std::string fault;     // Why the last call failed, if it did.
    absl::Time look_again = kNever;
  };

  virtual ~ExternalCaller() = default;
  // Notes what must be asked for a job that is about to be served, with these waiting and pipelined tasks.
  virtual Progress Prepare(const SessionView& session, const Job& job, absl::Span<Task* const> tasks) = 0;
  // Called after every session.
  virtual void TakeQuestions(const SessionView& session, std::vector<Question>& questions) = 0;
  // It must ignore a question that is not its own. Returns what waiting jobs should hear of.
  virtual ClusterEvents OnAnswer(const Question& question, const Answer& answer, absl::Time now) = 0;
};

// Input.

// Finds mistakes in the settings that a plugin reads. Each message becomes a Warning event on the object,
// once, so it names the key, the cause and what is done instead.
class SettingsCheck {
 public:
  virtual ~SettingsCheck() = default;
  virtual void CheckPod(const PodInfo& /*pod*/, std::vector<std::string>& /*mistakes*/) const {}
  virtual void CheckGroup(const GroupSpec& /*group*/, std::vector<std::string>& /*mistakes*/) const {}
};

}  // namespace basalt
