#include "test/property/referee.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/model/checkpoint.h"

namespace basalt::test {
namespace {

bool HasRoom(const PodInfo& pod) { return !pod.node.empty() && pod.phase != PodPhase::kSucceeded; }
bool Runs(const PodInfo& pod) { return HasRoom(pod) && pod.deletion_deadline == kNever; }

absl::string_view Annotation(const PodInfo& pod, const char* key) {
  const Symbol* value = pod.annotations.Find(Symbol(key));
  return value == nullptr ? "" : value->view();
}

class Referee {
 public:
  Referee(const TestCluster& cluster, const Plan& plan) : cluster_(cluster), after_(cluster.pods()) {
    for (const Bind& bind : plan.binds) after_.at(bind.pod.name).node = bind.node;
    for (const EvictionBatch& batch : plan.evictions) {
      for (const Eviction& victim : batch.victims)
        after_.at(victim.pod.name).deletion_deadline = cluster.now();
    }
    for (const Bind& bind : plan.binds) JudgeBind(after_.at(bind.pod.name));
    for (const EvictionBatch& batch : plan.evictions) {
      for (const Eviction& victim : batch.victims) JudgeEviction(cluster.pod(victim.pod.name), batch);
    }
  }

  Lines fouls;

 private:
  void Require(bool holds, const PodInfo& pod, absl::string_view foul) {
    if (!holds) fouls.push_back(absl::StrCat(pod.name, ": ", foul));
  }

  const GroupSpec& SpecOf(const PodInfo& pod) const { return cluster_.group(pod.group.str()).spec; }

  template <typename Test>
  Resources Sum(Test test) const {
    Resources sum;
    for (const auto& [name, pod] : after_) {
      if (HasRoom(pod) && test(pod)) sum += pod.shape->requests;
    }
    return sum;
  }

  template <typename Test>
  int64_t CountPods(Test test) const {
    return std::ranges::count_if(after_, [&](const auto& entry) { return test(entry.second); });
  }

  bool HasMinimum(const Symbol& group) const {
    const GroupSpec& spec = cluster_.group(group.str()).spec;
    const auto members = [&](absl::string_view role) {
      return CountPods([&](const PodInfo& pod) {
        return pod.group == group && (Runs(pod) || pod.phase == PodPhase::kSucceeded) &&
               (role.empty() || Annotation(pod, "volcano.sh/task-spec") == role);
      });
    };
    int sum = 0;
    bool roles_met = true;
    for (const auto& [role, minimum] : spec.min_role_members) {
      sum += minimum;
      roles_met &= members(role.view()) >= minimum;
    }
    return members("") >= spec.min_member && (roles_met || sum > spec.min_member);
  }

  void JudgeBind(const PodInfo& pod) {
    Require(cluster_.pod(pod.name).node.empty(), pod, "bound twice");
    const NodeInfo& node = cluster_.nodes().at(pod.node.str());
    Require(!node.cordoned && node.taints.empty(), pod, "bound to a closed node");

    const Resources on_node = Sum([&](const PodInfo& other) { return other.node == pod.node; });
    const Resources in_queue =
        Sum([&](const PodInfo& other) { return SpecOf(other).queue == SpecOf(pod).queue; });
    const Limits& capability = cluster_.queues().at(SpecOf(pod).queue.str()).capability;
    // Trees are one level deep here.
    const auto parent_of = [this](const PodInfo& each) {
      return cluster_.queues().at(SpecOf(each).queue.str()).parent;
    };
    const Resources in_parent = Sum([&](const PodInfo& other) { return parent_of(other) == parent_of(pod); });
    const Limits parent_limit =
        parent_of(pod).empty() ? Limits() : cluster_.queues().at(parent_of(pod).str()).capability;
    pod.shape->requests.ForEach([&](const ResourceName& resource, Amount /*amount*/) {
      Require(in_parent[resource] <= parent_limit[resource], pod,
              "exceeds the capability of its queue's parent");
      Require(on_node[resource] <= node.allocatable[resource], pod, "overfills its node");
      Require(in_queue[resource] <= capability[resource], pod, "exceeds its queue's capability");
    });
    const auto listens = [&](const PodInfo& other) {
      return HasRoom(other) && other.node == pod.node && !other.shape->host_ports.empty();
    };
    Require(!listens(pod) || CountPods(listens) == 1, pod, "shares a host port");
    Require(HasMinimum(pod.group), pod, "bound without its gang's minimum");
  }

  void JudgeEviction(const PodInfo& pod, const EvictionBatch& batch) {
    Require(Runs(pod), pod, "evicted, but not running");
    const bool cooling = !Annotation(pod, "volcano.sh/cooldown-time").empty() &&
                         cluster_.now() < pod.started + absl::Minutes(1);
    Require(!cooling, pod, "evicted in its cooldown");

    const auto mark = [](const PodInfo& other) { return Annotation(other, "volcano.sh/preemptable"); };
    const bool job_marks = CountPods([&](const PodInfo& other) {
                             return other.group == pod.group && mark(other) == "true";
                           }) > 0;
    Require(mark(pod) == "true" || (mark(pod).empty() && !job_marks), pod, "evicted against its marks");

    const bool went_whole =
        CountPods([&](const PodInfo& other) { return other.group == pod.group && Runs(other); }) == 0;
    Require(went_whole || HasMinimum(pod.group), pod, "its gang is split");

    const absl::Time asked = RequestOn(pod);
    const bool saved = CountPods([&](const PodInfo& other) {
                         const auto time = ParseTime(Annotation(other, "basalt.sh/last-checkpoint-time"));
                         return other.group == pod.group && time.ok() && *time >= asked - absl::Seconds(5);
                       }) > 0;
    Require(asked == kNever || saved || cluster_.now() >= asked + absl::Minutes(1), pod,
            "evicted while saving");

    const std::string taker = batch.beneficiary.name.str();
    const bool same_queue = SpecOf(pod).queue == cluster_.group(taker).spec.queue;
    Require(same_queue == (batch.cause == "preempt"), pod, "evicted by the wrong action");
    Require(!same_queue || cluster_.PriorityOf(pod.group.str()) <= cluster_.PriorityOf(taker), pod,
            "evicted for a lower priority");
  }

  const TestCluster& cluster_;
  std::map<std::string, PodInfo> after_;
};

}  // namespace

Lines Fouls(const TestCluster& cluster, const Plan& plan) { return Referee(cluster, plan).fouls; }

}  // namespace basalt::test
