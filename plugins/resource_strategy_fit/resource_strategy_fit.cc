// Packs some resources and spreads others: GPUs onto few nodes, say, and CPUs over many.
#include "absl/strings/str_cat.h"
#include "plugins/resource_strategy_fit/scarce_resources.h"
#include "plugins/resource_strategy_fit/strategies.h"

namespace basalt {
namespace {

class ResourceStrategyFit final : public Plugin,
                                  public NodeScorer,
                                  public ClusterScorer,
                                  public SettingsCheck {
 public:
  explicit ResourceStrategyFit(Arguments& arguments)
      : weight_(static_cast<double>(arguments.Int("resourceStrategyFitWeight", 10))),
        strategies_(Strategies::Read(arguments.Map("resources"))) {
    if (auto part = MakeScarceResourceAvoidance(arguments.Map("sra"))) AddPart(std::move(part));
    if (auto part = MakeProportionalReserve(arguments.Map("proportional"))) AddPart(std::move(part));
  }

  double Score(const Shape& shape, const Node& node) const override {
    return weight_ * strategies_.Score(shape, node);
  }

  bool Scores(const SessionView& /*session*/, const Task& task) const override {
    return Strategies::AreSetBy(task.pod);
  }

  // Annotations are no part of a shape, so the score that is kept for the shape is taken out again.
  void AddScores(const SessionView& /*session*/, const Task& task, absl::Span<const Node* const> nodes,
                 absl::Span<double> scores) const override {
    const absl::StatusOr<Strategies> own = Strategies::Of(task.pod);
    if (!own.ok()) return;
    for (size_t i = 0; i < nodes.size(); ++i)
      scores[i] += weight_ * own->Score(task.shape(), *nodes[i]) - Score(task.shape(), *nodes[i]);
  }

  void CheckPod(const PodInfo& pod, std::vector<std::string>& mistakes) const override {
    if (!Strategies::AreSetBy(pod)) return;
    const absl::Status status = Strategies::Of(pod).status();
    if (!status.ok())
      mistakes.push_back(absl::StrCat(status.message(), "; the scheduler's strategies are used"));
  }

 private:
  const double weight_;
  const Strategies strategies_;
};

BASALT_REGISTER_PLUGIN("resource-strategy-fit", ResourceStrategyFit);

}  // namespace
}  // namespace basalt
