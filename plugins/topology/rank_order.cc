#include "plugins/topology/rank_order.h"

#include <algorithm>

#include "plugins/topology/parts.h"

namespace basalt::topology {
namespace {

// A volume or a label may tie a task to its node. Then all stay.
void Reassign(Session& session, const Tree& tree, const std::vector<Task*>& ranked) {
  std::vector<Node*> nodes(ranked.size());
  std::ranges::transform(ranked, nodes.begin(), &Task::node);
  const auto place = [&tree](const Node* node) { return std::pair(tree.LeafOf(*node), node->name().view()); };
  if (std::ranges::is_sorted(nodes, {}, place)) return;
  std::ranges::sort(nodes, {}, place);

  Transaction transaction(session);
  for (Task* task : ranked) session.Unassign(*task);
  for (size_t index = 0; index < ranked.size(); ++index) {
    if (session.CheckNode(*ranked[index], *nodes[index], Horizon::kSoon)) return;
    session.Move(*ranked[index], TaskState::kPipelined, nodes[index]);
  }
  transaction.Commit();
}

}  // namespace

void PutInRankOrder(Session& session, const Tree& tree, const std::vector<Task*>& tasks) {
  for (Part& part : SplitIntoParts(tasks, session.cluster().capacity())) {
    // One that asks for a little more, such as a master, may not fit in another's place.
    std::erase_if(part.tasks, [&part](const Task* task) { return task->requests() != part.shape->requests; });
    Reassign(session, tree, part.tasks);
  }
}

}  // namespace basalt::topology
