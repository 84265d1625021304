// Admits jobs until what is promised to them reaches the free resources plus a margin, so that pods are ready
// when resources come free but do not pile up. With a factor of 1.2, a full cluster of 100 CPUs admits 20
// more.
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

class Overcommit final : public Plugin, public AdmissionRule, public TwinRule {
 public:
  explicit Overcommit(Arguments& arguments) : factor_(arguments.Number(kFactorKey, kDefaultFactor)) {
    if (factor_ >= 1) return;
    arguments.Warn(kFactorKey, "a factor below 1 is not allowed, so 1.2 is used");
    factor_ = kDefaultFactor;
  }

  Refusal Admit(const SessionView& session, const Job& job, const Preemptible& preemptible) const override {
    const Cluster& cluster = session.cluster;
    const Resources claimed =
        (cluster.usage().used.total() + cluster.usage().pipelined.total() + cluster.demand().inqueue.total())
            .Excess(preemptible.within_minimum + preemptible.elastic + preemptible.inqueue);
    const auto is_short = [&](const ResourceName& resource, Amount amount) {
      return static_cast<double>(SaturatingAdd(claimed[resource], amount)) >
             static_cast<double>(cluster.capacity()[resource]) * factor_;
    };
    const auto overused = job.spec().min_resources->FindFirst(is_short);
    if (!overused) return {};
    return {.text = "resource in cluster is overused: overused",
            .resource = overused,
            .all_short = AllShort(*job.spec().min_resources, cluster.capacity(), is_short),
            .nodes_help = true,
            .code = ReasonCode::kInsufficient};
  }

 private:
  static constexpr const char* kFactorKey = "overcommit-factor";
  static constexpr double kDefaultFactor = 1.2;

  double factor_;
};

BASALT_REGISTER_PLUGIN("overcommit", Overcommit);

}  // namespace
}  // namespace basalt
