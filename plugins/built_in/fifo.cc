#include <algorithm>

#include "absl/container/btree_set.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

// In a queue whose `dequeueStrategy` is `fifo`, a job starts only after all those before it, by priority and
// then by age. It is admitted only after the one just before it.

// A job that could never start, or that its owner holds back, must not block a whole queue.
bool TakesTurn(const Job& job, const Resources& capacity) {
  if (job.queue == nullptr || !job.queue->info.fifo || job.started || job.expects_no_pods()) return false;
  const bool has_minimum =
      job.MissingWithoutPipelined() == 0 && job.members() > job.count(TaskState::kPipelined);
  const bool scaled_to_zero = job.tasks.empty() && job.persisted.had_minimum;
  if (has_minimum || scaled_to_zero || job.infeasible || job.count(TaskState::kGated) > 0) return false;
  const auto too_much = [&](const ResourceName& name, Amount amount) {
    return amount > std::min(capacity[name], job.queue->info.capability[name]);
  };
  return !job.spec().min_resources.value_or(Resources()).FindFirst(too_much);
}

class Fifo final : public Plugin, public JobHook, public ClusterObserver, public TwinRule {
 public:
  Refusal Gate(const SessionView& session, const Job& job, Stage stage) const override {
    const Turn* turn = FindTurn(job);
    if (turn == nullptr) return {};
    const Turn* before = Before(*turn);
    if (before == nullptr || (stage == Stage::kAdmission && session.cluster.FindJob(before->job)->admitted))
      return {.code = ReasonCode::kFifo};
    if (std::exchange(last_queue_, turn->queue) != turn->queue) {
      last_text_ = Symbol(absl::StrCat("Queue ", Quote(turn->queue.view()),
                                       " is first in, first out, and an earlier job has yet to start"));
    }
    return Refusal::Saying(last_text_, ReasonCode::kFifo);
  }

  void OnClose(Handle& handle, const Job& job) const override {
    if (FindTurn(job) != nullptr) handle.Requeue(job, {kQuotaChanged});
  }

  bool SetsApart(const Job& job) const override { return FindTurn(job) != nullptr; }

  ClusterEvents OnJobChanged(const Cluster& cluster, const Job& job) override {
    std::optional<Turn> wanted;
    if (TakesTurn(job, cluster.capacity()))
      wanted = {job.queue->name(), -int64_t{job.priority}, job.group->created, job.key};
    const Turn* known = FindTurn(job);
    if (known == nullptr ? !wanted : *known == wanted) return 0;
    const bool leaves = known != nullptr;
    if (leaves) order_.erase(turns_.extract(job.key).mapped());
    if (!wanted) return kQuotaChanged;
    const auto next = std::next(order_.insert(turns_[job.key] = *wanted).first);
    // The job that was first until now has quota to give back.
    const bool passes_all =
        Before(*wanted) == nullptr && next != order_.end() && next->queue == wanted->queue;
    return leaves || passes_all ? kQuotaChanged : 0;
  }

 private:
  struct Turn {
    bool operator==(const Turn&) const = default;
    bool operator<(const Turn& other) const {
      return std::tie(queue, rank, created, job) <
             std::tie(other.queue, other.rank, other.created, other.job);
    }

    Symbol queue;
    int64_t rank = 0;
    absl::Time created;
    JobKey job;
  };

  const Turn* FindTurn(const Job& job) const {
    if (turns_.empty()) return nullptr;
    const auto found = turns_.find(job.key);
    return found == turns_.end() ? nullptr : &found->second;
  }

  // Null for the first of its queue.
  const Turn* Before(const Turn& turn) const {
    const auto place = order_.find(turn);
    return place != order_.begin() && std::prev(place)->queue == turn.queue ? &*std::prev(place) : nullptr;
  }

  absl::flat_hash_map<JobKey, Turn> turns_;  // Of the jobs that have yet to start.
  absl::btree_set<Turn> order_;
  mutable Symbol last_queue_;
  mutable Symbol last_text_;
};

BASALT_REGISTER_BUILT_IN_PLUGIN("fifo", Fifo);

}  // namespace

}  // namespace basalt
