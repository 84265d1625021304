// Keeps a job's roles together or apart, as its annotations wish. It orders and scores, and never refuses.
//
// Tasks are sorted into buckets that had best share a node. A node scores one point for each member of the
// task's bucket that is on it or would still fit on it, and loses one for each task there whose role repels
// this one. The points are scaled so that the job's largest bucket is worth 100 x `task-topology.weight`.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "plugins/constraints/aging_map.h"
#include "plugins/task_topology/buckets.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

// What the task asks for, then that plus one waiting member of its bucket after another.
std::vector<Resources> GrowingRequests(const Task& task, const Bucket& bucket) {
  std::vector<Resources> sums = {task.requests()};
  for (const Task* member : bucket.members) {
    if (member != &task && member->state == TaskState::kWaiting)
      sums.push_back(sums.back() + member->requests());
  }
  return sums;
}

int64_t HowManyFit(const std::vector<Resources>& growing_requests, const Node& node) {
  const auto fits = [&](const Resources& requests) {
    return !requests.FindFirst(
        [&](const ResourceName& name, Amount amount) { return amount > node.Free(name, Horizon::kSoon); });
  };
  return std::ranges::partition_point(growing_requests, fits) - growing_requests.begin();
}

absl::flat_hash_map<const Node*, int64_t> FriendsLessFoes(const Task& task, const Buckets& buckets) {
  absl::flat_hash_map<const Node*, int64_t> points;
  for (const Task* member : buckets.Of(task)->members) {
    if (member->assigned()) ++points[member->node];
  }
  for (const Task* other : task.job->tasks) {
    if (other->assigned() && buckets.relations().Repel(task.role, other->role)) --points[other->node];
  }
  return points;
}

class TaskTopology final : public Plugin, public TaskOrder, public ClusterScorer, public SettingsCheck {
 public:
  explicit TaskTopology(Arguments& arguments)
      : weight_(static_cast<double>(arguments.Int("task-topology.weight", 1))) {}

  std::weak_ordering CompareTasks(const SessionView& /*session*/, const Task& a,
                                  const Task& b) const override {
    const Buckets* buckets = BucketsOf(*a.job);
    if (buckets == nullptr) return std::weak_ordering::equivalent;
    const Bucket* of_a = buckets->Of(a);
    const Bucket* of_b = buckets->Of(b);
    if (of_a == nullptr || of_b == nullptr) return (of_a == nullptr) <=> (of_b == nullptr);
    if (of_a->unbound != of_b->unbound) return of_b->unbound <=> of_a->unbound;
    if (of_a != of_b) return of_a <=> of_b;
    return buckets->relations().Compare(a.role, b.role);
  }

  bool Scores(const SessionView& /*session*/, const Task& task) const override {
    const Buckets* buckets = BucketsOf(*task.job);
    return weight_ != 0 && buckets != nullptr && buckets->Of(task) != nullptr;
  }

  void AddScores(const SessionView& session, const Task& task, absl::Span<const Node* const> nodes,
                 absl::Span<double> scores) const override {
    if (!Scores(session, task)) return;
    const Buckets& buckets = *BucketsOf(*task.job);
    const std::vector<Resources> requests = GrowingRequests(task, *buckets.Of(task));
    const auto assigned = FriendsLessFoes(task, buckets);
    const double point = 100 * weight_ / static_cast<double>(buckets.largest());
    for (size_t i = 0; i < nodes.size(); ++i) {
      const auto found = assigned.find(nodes[i]);
      const int64_t points = HowManyFit(requests, *nodes[i]) + (found == assigned.end() ? 0 : found->second);
      scores[i] += point * static_cast<double>(points);
    }
  }

  void CheckGroup(const GroupSpec& group, std::vector<std::string>& mistakes) const override {
    const absl::Status status = RoleRelations::Parse(group.annotations).status();
    if (!status.ok())
      mistakes.push_back(absl::StrCat(status.message(), ", so the job's task topology is ignored"));
  }

 private:
  struct Sorted {
    uint64_t revision = 0;
    Buckets buckets;
  };

  // Null for a job with no topology. Valid until the next call.
  const Buckets* BucketsOf(const Job& job) const {
    if (!job.group || !RoleRelations::AreDeclared(job.spec().annotations)) return nullptr;
    const auto sort = [&] { return Sorted{job.revision, Buckets(job)}; };
    Sorted& sorted = jobs_.Use(job.key, sort);
    if (sorted.revision != job.revision) sorted = sort();
    return &sorted.buckets;
  }

  const double weight_;
  mutable AgingMap<JobKey, Sorted> jobs_;
};

BASALT_REGISTER_PLUGIN("task-topology", TaskTopology);

}  // namespace
}  // namespace basalt
