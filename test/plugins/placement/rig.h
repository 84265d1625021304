#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/session/plugin.h"

namespace basalt::rig {

inline constexpr Amount kGiB = Amount{1} << 30;
inline constexpr const char* kZone = "topology.kubernetes.io/zone";
inline constexpr const char* kHost = "kubernetes.io/hostname";

Resources Amounts(Amount cores, Amount gibibytes = 0, Amount gpus = 0);
Requirement Require(const char* key, Requirement::Operator op, const std::vector<const char*>& values = {});
Selector Select(const char* key, const char* value);
// The pods labelled `app` in the default namespace.
PodTerm App(const char* app, const char* topology_key);

struct Pod {
  Labels labels;
  Shape shape;
  const char* ns = "default";
  const char* group = "";
};

// One plugin on a bare cluster, for asking its placement hooks about every node. Answers are in the order in
// which the nodes were added.
class Rig {
 public:
  explicit Rig(const std::string& plugin,
               const std::vector<std::pair<std::string, std::string>>& arguments = {});

  // It has its hostname label, and 8 cores and 8 GiB unless `info` gives a size.
  void PutNode(const std::string& name, NodeInfo info = {});
  // One node for each entry, named n0, n1 and so on. An empty entry gives a node in no zone.
  void PutNodesInZones(const std::vector<std::string>& zones);

  Task& AddWaiting(Pod pod);
  Task& AddOn(const std::string& node, Pod pod, TaskState state = TaskState::kBound);
  void Move(Task& task, TaskState state, const std::string& node = "");

  // The refusal of each node, or an empty text.
  std::vector<std::string> Refusals(const Task& task, Horizon horizon = Horizon::kNow) const;
  // The names of the nodes that take the task, joined by spaces.
  std::string Takers(const Task& task, Horizon horizon = Horizon::kNow) const;
  std::vector<double> Scores(const Task& task) const;

  template <typename Hook>
  const Hook& As() const {
    // `predicates` has its rules about other pods in its second part.
    const auto* own = dynamic_cast<const Hook*>(plugin_.get());
    return own != nullptr ? *own : dynamic_cast<const Hook&>(*plugin_->parts().at(1));
  }
  std::vector<const Node*> nodes() const;
  Cluster& cluster() { return cluster_; }
  SessionView session() const { return {cluster_, absl::UnixEpoch()}; }

 private:
  std::unique_ptr<Plugin> plugin_;
  Cluster cluster_;
  int pods_ = 0;
};

}  // namespace basalt::rig
