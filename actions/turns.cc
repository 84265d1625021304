#include "actions/turns.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "scheduler/session/opening.h"

namespace basalt {

void TakeTurns(Session& session, const std::vector<Visit*>& visits, absl::FunctionRef<bool(Visit&)> turn) {
  // A heap of queues, each a heap of its jobs.
  using Line = std::vector<Visit*>;
  const Rules& rules = session.rules();
  const auto later_job = [&rules](const Visit* a, const Visit* b) { return rules.Before(b->job, a->job); };
  const auto later_queue = [&rules](const Line& a, const Line& b) {
    return rules.Before(*b.front()->job.queue, *a.front()->job.queue);
  };

  std::vector<Line> lines;
  absl::flat_hash_map<const Queue*, size_t> line_of;
  for (Visit* visit : visits) {
    const auto [entry, is_new] = line_of.try_emplace(visit->job.queue, lines.size());
    if (is_new) lines.emplace_back();
    lines[entry->second].push_back(visit);
  }
  for (Line& line : lines) std::ranges::make_heap(line, later_job);
  std::ranges::make_heap(lines, later_queue);

  const bool interlocked = rules.QueuesInterlock();
  while (!lines.empty()) {
    std::ranges::pop_heap(lines, later_queue);
    Line& line = lines.back();
    std::ranges::pop_heap(line, later_job);
    Visit& visit = *line.back();
    if (turn(visit)) {
      std::ranges::push_heap(line, later_job);
    } else {
      line.pop_back();
    }
    if (Visit* follower = CallFollower(session, visit)) {
      line.push_back(follower);
      std::ranges::push_heap(line, later_job);
    }
    if (line.empty()) {
      lines.pop_back();
    } else {
      std::ranges::push_heap(lines, later_queue);
    }
    if (interlocked) std::ranges::make_heap(lines, later_queue);
  }
}

}  // namespace basalt
