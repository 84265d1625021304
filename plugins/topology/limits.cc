#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "plugins/topology/hooks.h"
#include "plugins/topology/waiting.h"
#include "scheduler/base/text.h"

namespace basalt::topology {
namespace {

const Annotation kMode("volcano.sh/network-topology-mode");
const Annotation kOnPodLoss("basalt.sh/on-pod-loss");

class WithinDomains final : public NodeTest {
 public:
  // An anchor may be `kNoDomain`.
  WithinDomains(const Tree& tree, int32_t limit, DomainId of_job, DomainId of_sub_group)
      : tree_(tree), limit_(limit), anchors_{of_job, of_sub_group} {}

  Refusal Check(const Node& node) const override {
    const DomainId leaf = tree_.LeafOf(node);
    if (leaf == kNoDomain || tree_[leaf].tier > limit_)
      return Refusal::Regardless("node(s) were in no network domain of the tier that the job allows",
                                 ReasonCode::kTopology);
    const auto excludes = [&](DomainId anchor) {
      return anchor != kNoDomain && !tree_.Contains(anchor, leaf);
    };
    return std::ranges::any_of(anchors_, excludes)
               ? Refusal::Regardless("node(s) were outside the network domain that its pods must share",
                                     ReasonCode::kTopology)
               : Refusal();
  }

 private:
  const Tree& tree_;
  const int32_t limit_;
  const std::array<DomainId, 2> anchors_;
};

class Stranded final : public NodeTest {
 public:
  Refusal Check(const Node& /*node*/) const override {
    return Refusal::Regardless("node(s) shared no network domain with its other pods", ReasonCode::kTopology);
  }
  std::string Fault() const override {
    return "the pods that it must join are in no network domain of the tier that the job allows";
  }
};

void CheckWord(const Labels& annotations, const Symbol& key, std::array<absl::string_view, 2> words,
               absl::string_view instead, std::vector<std::string>& mistakes) {
  const Symbol* text = annotations.Find(key);
  const auto matches = [text](absl::string_view word) { return absl::EqualsIgnoreCase(text->view(), word); };
  if (text == nullptr || text->empty() || std::ranges::any_of(words, matches)) return;
  mistakes.push_back(absl::StrCat(key.view(), ": ", Quote(text->view()), " is not ", words[0], " or ",
                                  words[1], "; it counts as ", instead));
}

void CheckWait(const Labels& annotations, std::vector<std::string>& mistakes) {
  const Symbol* text = annotations.Find(kTopologyWait.key());
  if (text == nullptr) return;
  if (const absl::StatusOr<absl::Duration> wait = ParseDuration(text->view()); !wait.ok())
    mistakes.push_back(absl::StrCat(kTopologyWait.key().view(), ": ", wait.status().message(),
                                    "; the job does not wait for its tier"));
}

class TierLimits final : public Plugin,
                         public ClusterFilter,
                         public JobHook,
                         public TwinRule,
                         public SettingsCheck {
 public:
  explicit TierLimits(Context& context) : context_(context) {}

  bool IgnoresSwitches() const override { return true; }

  std::unique_ptr<NodeTest> PrepareFilter(const SessionView& session, const Task& task,
                                          Horizon /*horizon*/) const override {
    if (task.job == nullptr || !task.job->group) return nullptr;
    const Job& job = *task.job;
    if (!IsHard(job.spec().topology) &&
        (task.sub_group == nullptr || !IsHard(task.sub_group->policy->topology)))
      return nullptr;
    const Tree& tree = context_.TreeOf(session);
    if (context_.IsStranded(task)) return std::make_unique<Stranded>();
    const auto anchor = [&](const SubGroup* sub_group, int32_t limit) {
      return limit == kAnyTier || limit < 0 ? kNoDomain : context_.AnchorOf(job, sub_group, limit);
    };
    const int32_t job_limit = HardLimitOf(tree, job.spec().topology);
    const int32_t own_limit = HardLimitOf(tree, task.sub_group);
    const DomainId of_job = anchor(nullptr, job_limit);
    const DomainId of_sub_group = anchor(task.sub_group, own_limit);
    const int32_t limit = std::min(job_limit, own_limit);
    if (of_job == kNoDomain && of_sub_group == kNoDomain && limit >= tree.highest_leaf_tier()) return nullptr;
    return std::make_unique<WithinDomains>(tree, limit, of_job, of_sub_group);
  }

  bool TreatsAlike(const Task& a, const Task& b) const override {
    const auto matters = [](const SubGroup* each) {
      return each != nullptr && (each->policy->size > 1 || each->policy->topology);
    };
    return a.sub_group == b.sub_group || (!matters(a.sub_group) && !matters(b.sub_group));
  }
  bool DependsOnPeers(const Task& /*task*/) const override { return false; }

  Refusal Gate(const SessionView& session, const Job& job, Stage /*stage*/) const override {
    if (!AsksForTopology(job)) return {};
    std::string why = WhyUnknown(session, job.spec().topology, "Its networkTopology");
    for (const SubGroupPolicy& policy : job.spec().sub_group_policies) {
      if (why.empty() && IsHard(policy.topology))
        why = WhyUnknown(session, policy.topology,
                         "The networkTopology of subGroupPolicy " + Quote(policy.name.view()));
    }
    return why.empty() ? Refusal() : Refusal::Saying(Symbol(why), ReasonCode::kTopology);
  }

  void OnClose(Handle& handle, const Job& job) const override {
    if (!AsksForTopology(job)) return;
    const absl::Time widens = job.count(TaskState::kWaiting) + job.count(TaskState::kPipelined) > 0
                                  ? WaitsForTierUntil(job)
                                  : kNever;
    handle.Requeue(job, {kInputChanged, widens > handle.view().now ? widens : kNever});
  }

  bool SetsApart(const Job& job) const override { return HasTopologyWait(job); }

  void CheckPod(const PodInfo& pod, std::vector<std::string>& mistakes) const override {
    CheckWait(pod.annotations, mistakes);
    CheckWord(pod.annotations, kMode.key(), {"hard", "soft"}, "hard", mistakes);
  }
  void CheckGroup(const GroupSpec& group, std::vector<std::string>& mistakes) const override {
    CheckWait(group.annotations, mistakes);
    CheckWord(group.annotations, kOnPodLoss.key(), {"restart", "end"}, "end", mistakes);
  }

 private:
  // Empty unless it is hard, and no domain could meet it.
  std::string WhyUnknown(const SessionView& session, const std::optional<NetworkTopology>& topology,
                         const std::string& subject) const {
    const Tree& tree = context_.TreeOf(session);
    if (!IsHard(topology) || TierOf(tree, *topology)) return "";

    if (tree.empty()) {
      const std::string& fault = context_.network().fault();
      return absl::StrCat(
          subject, " is a hard requirement, and no network topology is known: ",
          fault.empty() ? "no HyperNode has nodes, and no node has the labels of a level" : fault);
    }
    if (topology->tier)
      return absl::StrCat(subject, " allows tier ", *topology->tier, " at most, and the lowest is ",
                          tree.tiers().front());
    const auto format = [](std::string* out, const auto& entry) { *out += Quote(entry.first.view()); };
    return absl::StrCat(subject, " names the tier ", Quote(topology->tier_name.view()), ", and ",
                        tree.tiers_by_name().empty()
                            ? "no tier has a name"
                            : "the tiers are " + absl::StrJoin(tree.tiers_by_name(), ", ", format));
  }

  Context& context_;
};

}  // namespace

std::unique_ptr<Plugin> MakeLimits(Context& context) { return std::make_unique<TierLimits>(context); }

}  // namespace basalt::topology
