// Shares GPUs between pods, with Volcano's vGPU device plugin in its mode `hami-core`.
//
// The kubelet does not tell the device plugin which pod it is starting, so the plugin guesses among those
// that wait for cards on its node. Basalt therefore binds such pods to one node one after another, and needs
// no node lock.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "plugins/deviceshare/card_chooser.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace vgpu {
namespace {

constexpr absl::Duration kLongestAllocation = absl::Minutes(1);

// Since when the device plugin has had a pod to serve on the node, or `kNever`.
absl::Time BusySince(const Node& node, absl::Time now, const Task* except) {
  absl::Time since = kNever;
  for (const Task* task : node.tasks) {
    const bool is_sent =
        task->state == TaskState::kBinding && (!task->retry || task->retry->retry_at == kNever);
    if (is_sent && task != except && !SharesOf(*task).empty()) since = std::min(since, now);
    if (AwaitsDevicePlugin(*task)) since = std::min({since, now, task->bound_at});
  }
  return since;
}

class CardTest final : public NodeTest {
 public:
  CardTest(CardChooser chooser, std::string fault, absl::Time now, Horizon horizon)
      : chooser_(std::move(chooser)), fault_(std::move(fault)), now_(now), horizon_(horizon) {}

  Refusal Check(const Node& node) const override {
    if (!fault_.empty()) return Refusal::Regardless("node(s) could not be checked", ReasonCode::kDevices);
    if (BusySince(node, now_, nullptr) + kLongestAllocation <= now_)
      return {.text = "node(s) had a pod that their device plugin has not served for a minute",
              .code = ReasonCode::kDevices,
              .lifted_by = {kAnnotated | kVictimsChanged}};
    return chooser_.ChooseOn(node, horizon_).refusal;
  }
  std::string Fault() const override { return fault_; }

 private:
  const CardChooser chooser_;
  const std::string fault_;
  const absl::Time now_;
  const Horizon horizon_;
};

class SharedGpus final : public Plugin,
                         public ResourceRule,
                         public ClusterFilter,
                         public ClusterScorer,
                         public BindRule,
                         public TwinRule {
 public:
  SharedGpus(Options options, double weight, Input config)
      : options_(std::move(options)), weight_(weight), config_(std::move(config)) {}

  std::vector<Input> Needs() const override { return {config_}; }

  void Refresh(const Cluster& cluster, Stores& /*stores*/, absl::Time /*now*/, Outdated& outdated) override {
    static const Symbol kKey("device-config.yaml");
    const ConfigMapInfo* map = cluster.Store<ConfigMaps>().Find(config_ns_, config_name_);
    const Symbol* found = map != nullptr ? map->data.Find(kKey) : nullptr;
    const Symbol text = found != nullptr ? *found : Symbol();
    if (std::exchange(config_text_, text) == text) return;
    const absl::StatusOr<ResourceNames> names = ResourceNames::Parse(text.view());
    config_fault_ = names.ok() ? ""
                               : absl::StrCat(kKey.view(), " of the ConfigMap ", config_.ns, "/",
                                              config_.name, " cannot be read: ", names.status().message());
    if (names.ok()) options_.names = *names;
    outdated.everything = true;
  }

  bool Concerns(const PodInfo& pod) const override {
    return options_.names.AsksForCards(pod.stated_requests());
  }

  void DeriveShape(const PodInfo& pod, Shape& shape) const override {
    for (const ResourceName& each : {options_.names.number, options_.names.memory})
      shape.possible_charges.Set(each, 1);
    if (shape.unsupported.view() != kNeedsSharedGpu) return;
    const bool claims_are_checked = pod.resource_claims.empty() || !shape.claims_digest.empty();
    shape.unsupported = claims_are_checked ? Symbol() : Symbol(kNeedsResourceClaim);
  }

  // The device plugin does not list the percentage, and a job's `minResources` may name it.
  void DeriveNode(NodeInfo& node) const override {
    const Resources whole_card = {{options_.names.percentage, 100}};
    node.allocatable = node.allocatable.Max(whole_card.Times(node.allocatable[options_.names.number]));
  }

  // Requests are for each card, and leave the memory of a whole card out.
  void AddCharge(const Task& task, const Node& node, Resources& charge) const override {
    Resources used;
    for (const CardShare& share : task.node != nullptr ? SharesOf(task) : Choose(task, node).shares)
      used += {{options_.names.number, 1},
               {options_.names.memory, share.memory},
               {options_.names.cores, share.cores}};
    charge = charge.Max(used);
  }

  std::unique_ptr<NodeTest> PrepareFilter(const SessionView& session, const Task& task,
                                          Horizon horizon) const override {
    if (!Concerns(task.pod)) return nullptr;
    const CardChooser chooser(options_, task);
    return std::make_unique<CardTest>(chooser, config_fault_.empty() ? chooser.Fault() : config_fault_,
                                      session.now, horizon);
  }
  bool TreatsAlike(const Task& a, const Task& b) const override {
    return !Concerns(a.pod) || (options_.exclusive_rules.empty() && a.annotations() == b.annotations());
  }
  bool DependsOnPeers(const Task& /*task*/) const override { return false; }
  bool SetsApart(const Job& job) const override {
    return std::ranges::any_of(job.tasks, [this](const Task* task) { return Concerns(task->pod); });
  }

  bool Scores(const SessionView& /*session*/, const Task& task) const override {
    return weight_ != 0 && options_.policy != Policy::kNone && Concerns(task.pod);
  }
  void AddScores(const SessionView& /*session*/, const Task& task, absl::Span<const Node* const> nodes,
                 absl::Span<double> scores) const override {
    const CardChooser chooser(options_, task);
    for (size_t i = 0; i < nodes.size(); ++i)
      scores[i] += weight_ * chooser.ChooseOn(*nodes[i], Horizon::kNow).score;
  }

  std::shared_ptr<const Allocation> Allocate(const SessionView& /*session*/, const Task& task,
                                             const Node& node) const override {
    if (!Concerns(task.pod)) return nullptr;
    auto choice = std::make_shared<CardChoice>();
    choice->shares = Choose(task, node).shares;
    return choice;
  }
  bool StillHolds(const SessionView& /*session*/, const Task& task) const override {
    return !Concerns(task.pod) || task.allocations.Find<CardChoice>() != nullptr;
  }
  absl::Time NodeBusySince(const SessionView& session, const Task& task) const override {
    if (SharesOf(task).empty() || session.cluster.stores().is_local()) return kNever;
    return BusySince(*task.node, session.now, &task);
  }
  void AnnotateBind(const SessionView& session, const Task& task, Labels& annotations) const override {
    AnnotateForDevicePlugin(task, session.now, annotations);
  }

 private:
  CardChooser::Outcome Choose(const Task& task, const Node& node) const {
    const CardChooser chooser(options_, task);
    const CardChooser::Outcome now = chooser.ChooseOn(node, Horizon::kNow);
    return now.refusal ? chooser.ChooseOn(node, Horizon::kSoon) : now;
  }

  Options options_;
  const double weight_;
  const Input config_;
  const Symbol config_ns_{config_.ns};
  const Symbol config_name_{config_.name};
  Symbol config_text_;
  std::string config_fault_;
};

class DeviceShare final : public Plugin {
 public:
  explicit DeviceShare(Arguments& arguments) {
    Options options{.policy = static_cast<Policy>(
                        arguments.Choice("deviceshare.SchedulePolicy", {"", "binpack", "spread"}))};
    for (const auto& labels : arguments.MapList("deviceshare.GPUExclusiveRules")) {
      Selector rule;
      for (const auto& [key, value] : labels)
        rule.requirements.push_back({.key = Symbol(key), .values = {Symbol(value)}});
      if (!labels.empty()) options.exclusive_rules.push_back(std::move(rule));
    }
    const double weight = arguments.Number("deviceshare.ScheduleWeight", 0);
    Input config{"ConfigMap", arguments.String("deviceshare.KnownGeometriesCMNamespace", "kube-system"),
                 arguments.String("deviceshare.KnownGeometriesCMName", "volcano-vgpu-device-config")};
    if (arguments.Bool("deviceshare.VGPUEnable", false))
      AddPart(std::make_unique<SharedGpus>(std::move(options), weight, std::move(config)));
    arguments.Accept("deviceshare.NodeLockEnable");
    for (const char* key : {"deviceshare.GPUSharingEnable", "deviceshare.GPUNumberEnable",
                            "deviceshare.AscendHAMiVNPUEnable", "deviceshare.AscendMindClusterVNPUEnable"}) {
      if (arguments.Bool(key, false))
        arguments.Warn(key, "Basalt lacks this mode, so pods that ask for it wait");
    }
  }
};

BASALT_REGISTER_PLUGIN("deviceshare", DeviceShare);

}  // namespace
}  // namespace vgpu
}  // namespace basalt
