#pragma once

// What a plugin can answer. It inherits the hooks that it needs, and the conf's switch named on each turns
// it off. Hooks run on the session's thread, perhaps many times, and never block.
//
// A plugin lives as long as its conf. It may keep caches, and counts as a `ClusterObserver`, but its answers
// must follow from the cluster's state and the session's time alone. What must outlive it belongs in a
// `StateKey`.

#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "scheduler/model/cluster.h"
#include "scheduler/model/plugin_state.h"
#include "scheduler/model/refusal.h"
#include "scheduler/session/nodes/node_set.h"
#include "scheduler/session/plan.h"

namespace basalt {

struct Answer;
struct Question;
class Arrangement;
class GangUnit;
class Handle;
class NodeFinder;
class NodeTable;
class Session;

// A plugin's view of the session that is running, assumed moves included.
struct SessionView {
  const Cluster& cluster;
  absl::Time now;
  uint64_t serial = 0;  // Counts the sessions from 1, so it can key a cache.
};

class Hook {
 public:
  virtual ~Hook() = default;

  // The name of the plugin, which the framework puts into its refusals.
  const char* plugin_name() const { return plugin_name_; }
  void set_plugin_name(const char* name) { plugin_name_ = name; }

 private:
  const char* plugin_name_ = nullptr;
};

// Orders: less goes first, and the first plugin that sees a difference decides.

class QueueOrder : public Hook {  // enableQueueOrder
 public:
  virtual std::weak_ordering CompareQueues(const SessionView& session, const Queue& a,
                                           const Queue& b) const = 0;
  // Whether serving one queue can change the order of others, as in a tree.
  virtual bool IsHierarchical() const { return false; }
  // A shortcut for such an order. True promises that its tree is that of `Queue::parent`, so that serving a
  // queue changes nothing among the queues below one that is not its ancestor.
  virtual bool FollowsParents() const { return false; }
  // For `explain`: the figure that gives the queue its place, as a sentence. Empty if it is obvious.
  virtual std::string ExplainQueueOrder(const SessionView& /*session*/, const Queue& /*queue*/) const {
    return "";
  }
};

class JobOrder : public Hook {  // enableJobOrder
 public:
  virtual std::weak_ordering CompareJobs(const SessionView& session, const Job& a, const Job& b) const = 0;
  // Between jobs that no order tells apart, the one that has been queued longer goes first. The latest answer
  // holds.
  virtual absl::Time QueuedSince(const Job& job) const { return job.group->created; }
  // As `QueueOrder::ExplainQueueOrder`.
  virtual std::string ExplainJobOrder(const SessionView& /*session*/, const Job& /*job*/) const { return ""; }
};

// Both tasks are of one job. Waiting tasks are sorted once, before any of them is placed. Victims are
// taken in the reverse order when nothing else tells them apart.
class TaskOrder : public Hook {  // enableTaskOrder
 public:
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
class AdmissionRule : public Hook {  // enableJobEnqueued
 public:
  virtual Refusal Admit(const SessionView& session, const Job& job, const Preemptible& preemptible) const = 0;
  virtual bool Judges(const SessionView& /*session*/, const Job& /*job*/) const { return true; }
};

// The settings of a Queue that have no effect without a plugin.
enum class QueueSetting : uint8_t { kWeight, kPriority, kDeserved, kGuarantee, kNodeGroups, kHierarchy };

class QueueCheck : public Hook {
 public:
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
class ShareRule : public Hook {  // enabledAllocatable
 public:
  // What the queue may use before others are served.
  virtual Amount Deserved(const SessionView& session, const Queue& queue,
                          const ResourceName& resource) const = 0;
  // What its share would be if it wanted all that it can get.
  virtual Amount UncappedDeserved(const SessionView& session, const Queue& queue,
                                  const ResourceName& resource) const = 0;
  // What it may use when no other queue wants the resources.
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
  // Whether queues are linked by `spec.parent`. The capability and `RealCapability` of every ancestor then
  // hold too.
  virtual bool NeedsTree() const { return false; }
};

// A shortcut, for a plugin with hooks that see a waiting job. It promises to treat alike all jobs that have
// the same `JobSignature`, and to order them by nothing but `QueuedSince`. Then only the first of such
// equivalent jobs is tried when resources come free. If one such plugin of the conf does not promise this,
// every job is tried.
class TwinRule : public Hook {
 public:
  // True for a job that the promise does not cover.
  virtual bool SetsApart(const Job& /*job*/) const { return false; }
};

// Gangs.

// Makes jobs gangs. With no such rule their pods are placed and evicted one by one.
class GangRule : public Hook {
 public:
  // Whether the job's minimum must be placed at once. The switch is enableJobReady.
  virtual bool PlacesTogether(const Job& job) const = 0;
  // A gang always gives up its elastic pods. This says whether it may also be evicted whole. The switches are
  // enablePreemptable and enableReclaimable.
  virtual bool MayGoWhole(const Job& /*job*/) const { return true; }
};

// Some of a gang's tasks belong within one of these domains.
struct DomainOffer {
  std::vector<const Task*> tasks;
  std::vector<NodeSet> domains;  // Of present nodes. The best comes first.
};

// Over how many of the narrowest domains a job runs.
struct DomainSpan {
  int32_t domains = 0;
  int32_t fewest = 0;  // That would hold it if the cluster were empty.
};

// Offers sets of nodes, such as zones or racks, to try a gang in. A filter that keeps a gang together needs
// this, or the node of the first task would decide the domain for all. The domains are tried when the gang
// does not fit otherwise, and compared by cost when it has to evict.
class DomainSource : public Hook {  // enablePredicate
 public:
  // `tasks` are about to be placed. The job's other tasks may have nodes already.
  virtual std::vector<DomainOffer> OfferDomains(const SessionView& session,
                                                absl::Span<Task* const> tasks) const = 0;

  // For a plugin that decides where within its domains each task goes; see `gang/arrangement.h`. The first
  // that gives one is followed. It is asked about a single task only if `Arranges` says so.
  virtual std::unique_ptr<Arrangement> Arrange(Session& session, const GangUnit& unit,
                                               NodeFinder& finder) const;
  virtual bool Arranges(const SessionView& /*session*/, const Task& /*task*/) const { return false; }
  // The tasks have just got their nodes by cost. It may have those that are pipelined swap nodes.
  virtual void Reorder(Session& /*session*/, absl::Span<Task* const> /*tasks*/) const {}

  // For reports. Nothing unless the job runs on several nodes, and their domains are known.
  virtual std::optional<DomainSpan> SpanOf(const Cluster& /*cluster*/, const Job& /*job*/) const {
    return std::nullopt;
  }
  // For reports. The name of the narrowest domain around the node, such as its rack. Empty if none is known.
  virtual Symbol DomainOf(const Cluster& /*cluster*/, const Node& /*node*/) const { return {}; }
};

// Says whether `preempt` serves the job. The first tier with a rule decides, and all in it must agree.
class StarvationRule : public Hook {  // enableJobStarving
 public:
  virtual bool Starves(const SessionView& session, const Job& job) const = 0;
};

// A job's way through a session. `handle.h` lists what a plugin can do there.
class JobHook : public Hook {
 public:
  enum class Stage : uint8_t { kAdmission, kPlacement };

  // Before the actions, for a job whose group or pods have changed. An object that is not `checked` is a new
  // version.
  virtual void OnOpen(Handle& /*handle*/, const Job& /*job*/) const {}
  // Stops a job for good, so that it claims no share and no place in line. A sentence without its full stop,
  // or empty.
  virtual std::string FaultOf(const SessionView& /*session*/, const Job& /*job*/) const { return ""; }
  // Keeps the job from a turn, so that it is neither placed nor preempts. The text is a sentence without its
  // full stop.
  virtual Refusal Gate(const SessionView& /*session*/, const Job& /*job*/, Stage /*stage*/) const {
    return {};
  }
  // Keeps the job from evicting. It is still placed in free resources. The text completes "Eviction: ...",
  // and is a string literal.
  virtual Refusal GateEviction(const SessionView& /*session*/, const Job& /*job*/) const { return {}; }
  // After the actions, for each job that the session has looked at or changed.
  virtual void OnClose(Handle& /*handle*/, const Job& /*job*/) const {}
};

// Placement. Whether the resources fit is checked before any of these.
//
// The `Node...` hooks see only the shape and the node with the tasks on it. Their answers are kept for all
// pods of that shape until the node changes, so they cost almost nothing. The `Cluster...` hooks may look
// at anything, and are asked again for every placement.

class NodeFilter : public Hook {  // enablePredicate
 public:
  // Whatever passes at kNow must pass at kSoon, and `Regardless` refusals must not depend on the node's
  // tasks.
  virtual Refusal Filter(const Shape& shape, const Node& node, Horizon horizon) const = 0;
  // A shortcut. True promises that the answer follows from `node.info` and the shape's `node_selector`,
  // `required_nodes` and `tolerations` alone, so that shapes which agree in those can share it.
  virtual bool JudgesByLabelsAndTaints(const Shape& /*shape*/) const { return false; }
};

class NodeScorer : public Hook {  // enableNodeOrder
 public:
  // Weighted already; the scores of all plugins are added, and the highest sum wins.
  virtual double Score(const Shape& shape, const Node& node) const = 0;
  // A shortcut. Adds exactly `Score` to the row of each node that the shape's requests fit, and any finite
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
  // Why it refuses every node, if that lies with the pod, such as an object that it needs and that is
  // missing.
  virtual std::string Fault() const { return ""; }
  // Set if it refuses every node for a reason that is not theirs. No other reason is then given.
  virtual Refusal RefusalOfAll() const { return {}; }
  // Whether a limit of the pod's queue would keep it from a new node too. Asked only when no node takes it.
  virtual bool OverQuota() const { return false; }
  // A shortcut. True promises that the node is refused for every task of this shape, until the node changes
  // or some task is removed from a node.
  virtual bool RefusesShape(const Node& /*node*/) const { return false; }
};

// For a refusal that has nothing to do with the node. Autoscalers then add none for the pod.
class RefuseAllNodes final : public NodeTest {
 public:
  explicit RefuseAllNodes(Refusal refusal) : refusal_(std::move(refusal)) {
    refusal_.code = ReasonCode::kPluginLimit;
  }
  Refusal RefusalOfAll() const override { return refusal_; }
  Refusal Check(const Node& /*node*/) const override { return refusal_; }

 private:
  Refusal refusal_;
};

class ClusterFilter : public Hook {  // enablePredicate
 public:
  // Null when it would pass every node, which should be quick to tell. `task` is on no node.
  virtual std::unique_ptr<NodeTest> PrepareFilter(const SessionView& session, const Task& task,
                                                  Horizon horizon) const = 0;
  // A shortcut. True promises the same answers for both tasks, which have one job and one shape.
  virtual bool TreatsAlike(const Task& /*a*/, const Task& /*b*/) const { return false; }
  // A shortcut. False promises that placing others of its job makes no node acceptable to the task.
  virtual bool DependsOnPeers(const Task& /*task*/) const { return true; }
  // A shortcut. True promises the same answers for all tasks of this shape and queue for which it is true.
  virtual bool JudgesByShape(const Task& /*task*/) const { return false; }
};

// What a scorer tells nodes apart by.
struct NodeTraits {
  std::vector<Symbol> label_keys;
  std::vector<Symbol> images;  // Whether a node has each.
  bool taints = false;
  // Each is a kind of its own. One may be listed twice.
  std::vector<const Node*> singled_out;
};

class ClusterScorer : public Hook {  // enableNodeOrder
 public:
  // False when it would score all nodes alike, which should be quick to tell. Placing a task that no such
  // plugin scores takes logarithmic time; any other, linear.
  virtual bool Scores(const SessionView& session, const Task& task) const = 0;
  // Adds to `scores[i]` for `nodes[i]`. The nodes are all those that take the task, and there are some.
  virtual void AddScores(const SessionView& session, const Task& task, absl::Span<const Node* const> nodes,
                         absl::Span<double> scores) const = 0;
  // A shortcut. True promises that nodes alike in the traits that it adds score alike, and that leaving out
  // all but one of them changes no score. `AddScores` may then be given one node of each kind.
  virtual bool AddTraits(const SessionView& /*session*/, const Task& /*task*/, NodeTraits& /*traits*/) const {
    return false;
  }
};

// Why a task that has a node cannot be bound yet.
struct PreBindWait {
  Refusal reason;  // Completes "the job waits while ...". Its `lifted_by` says when to ask again.
  // After this the job gives up its nodes and backs off, with a Warning event.
  absl::Duration timeout = absl::Minutes(10);
  const char* timeout_reason = "PreBindTimedOut";
  const char* timeout_message = "Its pods were not ready to be bound";  // "... in time" is added.
};

// From the choice of a node to the bind, like kube-scheduler's Reserve and PreBind.
class BindRule : public Hook {  // enablePredicate
 public:
  // Chooses something for a task that is about to be assigned to the node, or nothing. It must change no
  // state: the choice goes into `Task::allocations`, where a `ClusterObserver` can count it, and is undone
  // with the move.
  virtual std::shared_ptr<const Allocation> Allocate(const SessionView& /*session*/, const Task& /*task*/,
                                                     const Node& /*node*/) const {
    return nullptr;
  }
  // False if the allocations of a pipelined task have become useless. Its job is then placed anew.
  virtual bool StillHolds(const SessionView& /*session*/, const Task& /*task*/) const { return true; }

  // Asked as a session ends, for each task that it would bind. While the answer is set, the task and its gang
  // keep their nodes as a reservation, and `writes` are sent, again every few seconds for as long as they are
  // given.
  virtual std::optional<PreBindWait> PreBind(Handle& /*handle*/, const Task& /*task*/,
                                             std::vector<Write>& /*writes*/) const {
    return std::nullopt;
  }
  // For a pod that had writes made for it and will not be bound on that node. These are sent once. A restart
  // forgets such pods, and so does the removal of the whole job.
  virtual void Undo(const SessionView& /*session*/, const PreparedBind& /*bind*/,
                    std::vector<Write>& /*writes*/) const {}

  // Holds back the bind of a task whose gang is being bound, while its node is busy with another pod. The
  // answer is since when, or `kNever` to let it go. It is asked again and again, and after a minute the bind
  // counts as refused.
  virtual absl::Time NodeBusySince(const SessionView& /*session*/, const Task& /*task*/) const {
    return kNever;
  }

  // Annotations that the pod gets together with its node, so before any of its containers starts.
  virtual void AnnotateBind(const SessionView& /*session*/, const Task& /*task*/,
                            Labels& /*annotations*/) const {}
};

// Eviction.

// Says whether a task may be taken off its node. One refusal is final, whatever its tier. It is also asked
// about `assumed()` tasks, which have not run.
class EvictionGuard : public Hook {  // enablePreemptable, enableReclaimable
 public:
  virtual Verdict MayEvict(const SessionView& /*session*/, const Task& /*victim*/) const {
    return Verdict::Allow();
  }
  // For a veto that depends on whom the victim would be evicted for. It is asked only if no other veto holds.
  virtual Verdict MayEvictFor(const SessionView& /*session*/, const Job& /*preemptor*/,
                              const Task& /*victim*/) const {
    return Verdict::Allow();
  }
  // For the cheapest victims that a search has found, which are releasing. The preemptor's tasks are
  // pipelined in their place. A denial's reason completes "Eviction: ...".
  virtual Verdict MayEvictAll(const SessionView& /*session*/, const Job& /*preemptor*/,
                              absl::Span<const Task* const> /*victims*/) const {
    return Verdict::Allow();
  }
};

// Makes some evictions a last resort. Victims that exceed a limit are chosen only where no others will do,
// whatever their priority. The smallest answer holds.
class DisruptionLimit : public Hook {
 public:
  // How many pods like this assigned one may still go, itself included. Not negative.
  virtual int32_t DisruptionsAllowed(const SessionView& session, const Task& victim) const = 0;
};

// A job that looks for victims.
struct Preemptor {
  const Job& job;
  const Task& task;             // The one that it is looking for a node for.
  const Resources& unassigned;  // What it is about to have, beyond `job.allocated`.
};

enum class Eligibility : uint8_t { kNo, kElasticOnly, kYes, kNoOpinion };

// Says who may be preempted for whom, within a queue. The first tier with an opinion decides, by its
// strictest. `victim` is still assigned; earlier victims of the same preemptor are not. An answer may get
// stricter as the preemptor gains and the victim's job loses, never milder.
class PreemptionRule : public Hook {  // enablePreemptable
 public:
  virtual Eligibility MayPreempt(const SessionView& session, const Preemptor& preemptor,
                                 const Task& victim) const = 0;
};

// Resources that `reclaim` would take from one queue for another.
struct ReclaimRequest {
  // What the borrowing queue, or an ancestor of it, has. Pipelined tasks justify no running pod's eviction.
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
// request and then its reverse.
class ReclaimRule : public Hook {  // enableReclaimable, and for a `ShareRule` enabledAllocatable too
 public:
  // Whether pods that ask for `wanted` may reclaim at all. They must also stay within the queue's share.
  virtual bool MayClaim(const SessionView& /*session*/, const Queue& /*queue*/,
                        const Resources& /*wanted*/) const {
    return true;
  }
  virtual bool MayReclaim(const SessionView& session, const ReclaimRequest& reclaim) const = 0;
};

// Costs an eviction. Among victims of one priority the cheapest go first, and then the latest to start.
class EvictionCost : public Hook {  // enablePreemptable, enableReclaimable
 public:
  virtual double Cost(const SessionView& session, const Task& victim) const = 0;  // Not negative.
};

// Gives a victim's job time before its pods are deleted. Until then they run on, and can be reprieved.
class PreEvict : public Hook {  // enablePreemptable, enableReclaimable
 public:
  // For a victim that runs. The longest answer holds, and with zero the job gets no notice.
  virtual absl::Duration GracePeriod(const Task& /*victim*/) const { return absl::ZeroDuration(); }
  // The job is being given the notice. It is `Job::notice` from then on, also after a restart.
  virtual void OnNotice(Handle& /*handle*/, const Job& /*preemptor*/, const Job& /*job*/,
                        EvictionNotice& /*notice*/) const {}
  // True ends the notice before its deadline.
  virtual bool IsReady(const Job& /*job*/, const EvictionNotice& /*notice*/) const { return false; }
};

// Outside answers.

// Has questions for another program. They leave after the session, and each answer comes back as an event.
// Its other hooks answer from what has come.
class ExternalCaller : public Hook {
 public:
  struct Progress {
    bool pending = false;  // The job is not served until an answer comes.
    std::string fault;     // Why the last call failed, if it did.
    absl::Time look_again = kNever;
  };

  // Notes what must be asked for a job that is about to be served, with these waiting and pipelined tasks.
  virtual Progress Prepare(const SessionView& session, const Job& job, absl::Span<Task* const> tasks) = 0;
  // Called after every session.
  virtual void TakeQuestions(const SessionView& session, std::vector<Question>& questions) = 0;
  // It must ignore a question that is not its own. Returns what waiting jobs should hear of.
  virtual ClusterEvents OnAnswer(const Question& question, const Answer& answer, absl::Time now) = 0;
};

// Input.

// Finds mistakes in the settings that a plugin reads; for those of queues there is `QueueCheck`. Each message
// becomes a Warning event on the object, once, so it names the key, the cause and what is done instead.
class SettingsCheck : public Hook {
 public:
  virtual void CheckPod(const PodInfo& /*pod*/, std::vector<std::string>& /*mistakes*/) const {}
  virtual void CheckGroup(const GroupSpec& /*group*/, std::vector<std::string>& /*mistakes*/) const {}
};

}  // namespace basalt
