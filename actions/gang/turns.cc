#include "actions/gang/turns.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "scheduler/session/opening.h"

namespace basalt {

void TakeTurns(Session& session, const std::vector<CycleState*>& cycles,
               absl::FunctionRef<bool(CycleState&)> turn) {
  // A heap of queues, each a heap of its jobs.
  using Line = std::vector<CycleState*>;
  const Framework& rules = session.framework();
  const auto later_job = [&rules](const CycleState* a, const CycleState* b) {
    return rules.Before(b->job, a->job);
  };
  const auto later_queue = [&rules](const Line& a, const Line& b) {
    return rules.Before(*b.front()->job.queue, *a.front()->job.queue);
  };

  std::vector<Line> lines;
  absl::flat_hash_map<const Queue*, size_t> line_of;
  for (CycleState* cycle : cycles) {
    const auto [entry, is_new] = line_of.try_emplace(cycle->job.queue, lines.size());
    if (is_new) lines.emplace_back();
    lines[entry->second].push_back(cycle);
  }
  for (Line& line : lines) std::ranges::make_heap(line, later_job);
  std::ranges::make_heap(lines, later_queue);

  const bool hierarchical = rules.QueuesAreHierarchical();
  while (!lines.empty()) {
    std::ranges::pop_heap(lines, later_queue);
    Line& line = lines.back();
    std::ranges::pop_heap(line, later_job);
    CycleState& cycle = *line.back();
    if (turn(cycle)) {
      std::ranges::push_heap(line, later_job);
    } else {
      line.pop_back();
    }
    if (CycleState* next_equivalent = AddNextEquivalent(session, cycle)) {
      line.push_back(next_equivalent);
      std::ranges::push_heap(line, later_job);
    }
    if (line.empty()) {
      lines.pop_back();
    } else {
      std::ranges::push_heap(lines, later_queue);
    }
    if (hierarchical) std::ranges::make_heap(lines, later_queue);
  }
}

}  // namespace basalt
