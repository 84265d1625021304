#include "test/plugins/placement/rig.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace basalt::rig {

Resources Amounts(Amount cores, Amount gibibytes, Amount gpus) {
  return {{ResourceName::Cpu(), cores * 1000},
          {ResourceName::Memory(), gibibytes * kGiB},
          {ResourceName("nvidia.com/gpu"), gpus}};
}

Requirement Require(const char* key, Requirement::Operator op, const std::vector<const char*>& values) {
  Requirement requirement = {.key = Symbol(key), .op = op};
  for (const char* value : values) requirement.values.emplace_back(value);
  return requirement;
}

Selector Select(const char* key, const char* value) {
  return {{Require(key, Requirement::Operator::kIn, {value})}};
}

PodTerm App(const char* app, const char* topology_key) {
  return {.selector = Select("app", app),
          .namespaces = {Symbol("default")},
          .topology_key = Symbol(topology_key)};
}

Rig::Rig(const std::string& plugin, const std::vector<std::pair<std::string, std::string>>& arguments) {
  std::vector<Arguments::Entry> entries;
  for (const auto& [key, text] : arguments) entries.push_back({.key = key, .text = text});
  Arguments parsed(plugin, /*line=*/1, std::move(entries));
  plugin_ = Registry<Plugin>::All().at(plugin)(parsed);
  BASALT_CHECK(parsed.status().ok());
  std::vector<ClusterObserver*> observers = {dynamic_cast<ClusterObserver*>(plugin_.get())};
  for (const auto& part : plugin_->parts()) observers.push_back(dynamic_cast<ClusterObserver*>(part.get()));
  std::erase(observers, nullptr);
  cluster_.SetObservers(observers);
}

void Rig::PutNode(const std::string& name, NodeInfo info) {
  info.name = Symbol(name);
  info.labels.Set(Symbol(kHost), info.name);
  if (info.allocatable.empty()) info.allocatable = Amounts(8, 8);
  cluster_.PutNode(std::move(info));
}

void Rig::PutNodesInZones(const std::vector<std::string>& zones) {
  for (size_t i = 0; i < zones.size(); ++i) {
    PutNode(absl::StrFormat("n%d", i), {.labels = zones[i].empty() ? Labels() : Labels{{kZone, zones[i]}}});
  }
}

Task& Rig::AddWaiting(Pod pod) {
  const std::string name = absl::StrFormat("pod-%04d", pods_++);
  Task& task = cluster_.PutTask({.uid = name,
                                 .ns = Symbol(pod.ns),
                                 .name = name,
                                 .labels = std::move(pod.labels),
                                 .shape = Shape::Intern(std::move(pod.shape)),
                                 .group = Symbol(pod.group)});
  Move(task, TaskState::kWaiting);
  return task;
}

Task& Rig::AddOn(const std::string& node, Pod pod, TaskState state) {
  Task& task = AddWaiting(std::move(pod));
  if (state == TaskState::kBound) {
    PodInfo bound = task.pod;
    bound.node = Symbol(node);
    cluster_.PutTask(std::move(bound));
  }
  Move(task, state, node);
  return task;
}

void Rig::Move(Task& task, TaskState state, const std::string& node) {
  cluster_.Move(task, state, node.empty() ? nullptr : &cluster_.EnsureNode(Symbol(node)));
}

std::vector<const Node*> Rig::nodes() const {
  std::vector<const Node*> present;
  for (const auto& node : cluster_.nodes()) {
    if (node->present) present.push_back(node.get());
  }
  return present;
}

std::vector<std::string> Rig::Refusals(const Task& task, Horizon horizon) const {
  const std::unique_ptr<NodeTest> test = As<ClusterFilter>().PrepareFilter(session(), task, horizon);
  std::vector<std::string> texts;
  for (const Node* node : nodes()) {
    Refusal refusal = As<NodeFilter>().Filter(task.shape(), *node, horizon);
    if (!refusal && test) refusal = test->Check(*node);
    texts.push_back(refusal ? refusal.str() : "");
  }
  return texts;
}

std::string Rig::Takers(const Task& task, Horizon horizon) const {
  const std::vector<const Node*> all = nodes();
  const std::vector<std::string> refusals = Refusals(task, horizon);
  std::vector<std::string> names;
  for (size_t i = 0; i < all.size(); ++i) {
    if (refusals[i].empty()) names.push_back(all[i]->name().str());
  }
  return absl::StrJoin(names, " ");
}

std::vector<double> Rig::Scores(const Task& task) const {
  const std::vector<const Node*> all = nodes();
  std::vector<double> scores(all.size());
  if (const auto* scorer = dynamic_cast<const NodeScorer*>(plugin_.get())) {
    for (size_t i = 0; i < all.size(); ++i) scores[i] = scorer->Score(task.shape(), *all[i]);
  }
  const auto* scorer = dynamic_cast<const ClusterScorer*>(plugin_.get());
  if (scorer != nullptr && !all.empty() && scorer->Scores(session(), task)) {
    scorer->AddScores(session(), task, all, absl::MakeSpan(scores));
  }
  return scores;
}

}  // namespace basalt::rig
