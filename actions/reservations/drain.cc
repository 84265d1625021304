#include "actions/reservations/drain.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "absl/container/node_hash_map.h"
#include "actions/gang_fill.h"
#include "actions/victims/lots.h"
#include "actions/victims/sites.h"
#include "scheduler/session/holds.h"

namespace basalt {
namespace {

// A pod that is in the job's way and will end by itself.
struct Resident {
  Task* task = nullptr;
  absl::Time since;
  absl::Time end;  // `kNever` if it declares none.
};

std::vector<Resident> ResidentsOf(const Node& node, const Job& job, absl::Time now) {
  std::vector<Resident> residents;
  for (Task* task : node.tasks) {
    if (task->presence() != Presence::kStaying || task->state == TaskState::kStuck || task->job == &job)
      continue;
    const absl::Time since = std::min(task->bound_at, now);
    const absl::Time end = std::max(since + task->pod.run_limit, now);
    if (task->job != nullptr || end != kNever) residents.push_back({task, since, end});
  }
  // Of pods with no declared end, the oldest is the likeliest to be a service.
  std::ranges::sort(residents, [](const Resident& a, const Resident& b) {
    return std::tie(a.end, b.since, a.task->pod.name, a.task->pod.uid) <
           std::tie(b.end, a.since, b.task->pod.name, b.task->pod.uid);
  });
  return residents;
}

// How a node would drain for one pod. Less is better.
struct Outlook {
  bool operator<(const Outlook& other) const {
    return std::tie(waits_for_lasting, ready, lack, node->name()) <
           std::tie(other.waits_for_lasting, other.ready, other.lack, other.node->name());
  }

  bool waits_for_lasting = false;
  absl::Time ready;
  double lack = 0;
  Node* node = nullptr;
};

// Seats tasks in a trial in which the residents that they wait for are leaving.
class DrainTrial {
 public:
  DrainTrial(Session& session, const Job& job, absl::Duration lasting)
      : session_(session), job_(job), lasting_(lasting) {}

  Seating Seat(Task& task) {
    Node* node = session_.ChooseNode(task, Horizon::kSoon).node;
    if (node == nullptr) node = DrainBest(task);
    if (node == nullptr) return Seating::kRefusedInContext;
    session_.Move(task, TaskState::kHeld, node);
    return Seating::kSeated;
  }

 private:
  Node* DrainBest(const Task& task) {
    const auto [entry, is_new] = outlooks_.try_emplace(&task.shape());
    std::set<Outlook>& outlooks = entry->second;
    if (is_new) {
      for (const auto& node : session_.cluster().nodes()) {
        if (const std::optional<Outlook> outlook = Survey(task, *node)) outlooks.insert(*outlook);
      }
    }
    while (!outlooks.empty()) {
      const Outlook known = outlooks.extract(outlooks.begin()).value();
      // Earlier members may have been seated there since.
      const std::optional<Outlook> current = Survey(task, *known.node);
      if (!current) continue;
      if (known < *current) {
        outlooks.insert(*current);
      } else if (Drain(task, *known.node)) {
        outlooks.insert(known);
        return known.node;
      }
    }
    return nullptr;
  }

  std::optional<Outlook> Survey(const Task& task, Node& node) const {
    // Overbooking a node would make two holders wait for each other.
    const auto held_for_other = [this](const Task* each) {
      return each->state == TaskState::kHeld && each->job != &job_;
    };
    if (!session_.CheckNode(task, node, Horizon::kSoon).eviction_helps ||
        std::ranges::any_of(node.tasks, held_for_other)) {
      return std::nullopt;
    }
    Resources lack = LackOn(node, task.requests());
    Outlook outlook{.ready = session_.now(), .lack = lack.DominantShare(task.requests()), .node = &node};
    for (const Resident& resident : ResidentsOf(node, job_, session_.now())) {
      if (!Relieves(resident.task->requests(), lack)) continue;
      lack = lack.Excess(resident.task->requests());
      outlook.ready = resident.end;
      outlook.waits_for_lasting |= resident.end == kNever && resident.since + lasting_ <= session_.now();
    }
    return lack.empty() ? std::optional(outlook) : std::nullopt;
  }

  bool Drain(const Task& task, Node& node) {
    Transaction transaction(session_);
    for (const Resident& resident : ResidentsOf(node, job_, session_.now())) {
      const Resources lack = LackOn(node, task.requests());
      if (!lack.empty() && !Relieves(resident.task->requests(), lack)) continue;
      session_.Move(*resident.task, TaskState::kLeaving, &node);
      if (session_.CheckNode(task, node, Horizon::kSoon)) continue;
      transaction.Commit();
      return true;
    }
    return false;
  }

  Session& session_;
  const Job& job_;
  const absl::Duration lasting_;
  absl::node_hash_map<const Shape*, std::set<Outlook>> outlooks_;
};

// A queue that is too full drains too, but for one holder at a time.
bool QueuesCanDrain(const Session& session, const Job& job, const Resources& more) {
  for (const Queue* queue = job.queue; queue != nullptr; queue = queue->parent) {
    const auto too_much = [&](const ResourceName& resource, Amount amount) {
      const bool alone = queue->usage.arriving[resource] == 0;
      const Amount kept = alone ? job.allocated[resource] : queue->usage.Taken(resource, Horizon::kSoon);
      return SaturatingAdd(kept, amount) > session.rules().Ceiling(*queue, resource);
    };
    if (more.FindFirst(too_much)) return false;
  }
  // So does the room that idle guarantees leave.
  return !more.FindFirst([&](const ResourceName& resource, Amount amount) {
    return session.cluster().usage().arriving[resource] > 0 &&
           SaturatingAdd(job.queue->usage.Taken(resource, Horizon::kSoon), amount) >
               session.rules().Unreserved(*job.queue, resource);
  });
}

// A pod that declares no end may end at any moment.
std::optional<absl::Time> DrainedAt(const Node& node, const Job& job, absl::Time now) {
  Resources lack = (node.usage.staying.total() + node.usage.arriving.total())
                       .Excess(node.info.allocatable)
                       .Min(node.usage.arriving.total());
  std::vector<Resident> residents = ResidentsOf(node, job, now);
  std::ranges::rotate(residents, std::ranges::find(residents, kNever, &Resident::end));
  absl::Time drained = now;
  for (const Resident& resident : residents) {
    if (!Relieves(resident.task->requests(), lack)) continue;
    lack = lack.Excess(resident.task->requests());
    if (resident.end != kNever) drained = resident.end;
  }
  return lack.empty() ? std::optional(drained) : std::nullopt;
}

bool IsRefusedRegardless(Session& session, Task& task) {
  const Node& node = *task.node;
  const Transaction trial(session);
  session.Unseat(task);
  const Refusal refusal = session.CheckNode(task, node, Horizon::kSoon);
  return refusal && !refusal.eviction_helps;
}

}  // namespace

bool SeatOnDrainingNodes(Session& session, Visit& visit, absl::Duration lasting) {
  const Job& job = visit.job;
  std::vector<Session::Seat> seats;
  const bool found = TryOrders(session, job, session.TasksOf(visit), [&](const std::vector<Task*>& order) {
    const Transaction undo(session);
    DrainTrial trial(session, job, lasting);
    if (!FillMinimum(job, order, [&trial](Task& task) { return trial.Seat(task); })) return false;
    for (Task* task : HeldTasks(session, job)) seats.push_back(Session::Seat::Of(*task));
    return true;
  });
  Resources more;
  for (const Session::Seat& seat : seats) more += seat.task->requests();
  if (!found || !QueuesCanDrain(session, job, more)) return false;
  for (const Session::Seat& seat : seats) session.Move(*seat.task, TaskState::kHeld, seat.node);
  return true;
}

std::optional<absl::Time> NeededAt(Session& session, const Job& job) {
  for (const Queue* queue = job.queue; queue != nullptr; queue = queue->parent) {
    const auto too_much = [&](const ResourceName& name, Amount amount) {
      return amount > session.rules().Ceiling(*queue, name);
    };
    if (job.allocated.total().FindFirst(too_much)) return std::nullopt;
  }
  absl::Time needed = session.now();
  absl::flat_hash_set<const Node*> seen;
  for (Task* task : HeldTasks(session, job)) {
    if (IsRefusedRegardless(session, *task)) return std::nullopt;
    if (!seen.insert(task->node).second) continue;
    const std::optional<absl::Time> drained = DrainedAt(*task->node, job, session.now());
    if (!drained) return std::nullopt;
    needed = std::max(needed, *drained);
  }
  return needed;
}

}  // namespace basalt
