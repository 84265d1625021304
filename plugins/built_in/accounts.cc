#include "scheduler/model/accounts.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "scheduler/base/sorted_keys.h"
#include "scheduler/base/text.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/model/pod_life.h"
#include "scheduler/model/run_time.h"
#include "scheduler/session/action.h"
#include "scheduler/session/plugin.h"

// Tells `Accounts` what each job uses and loses. A pod is charged from its bind until it has ended or is
// gone. Only the jobs that have changed are read, at the end of each session.
namespace basalt {
namespace {

constexpr size_t kLongestUser = 253;

AccountKey AccountKeyOf(const Task& task, const Node* node) {
  static const Symbol kUser(kUserKey);
  static const Symbol kModel("nvidia.com/gpu.product");
  const Job& job = *task.job;
  AccountKey key{.queue = job.charged_queue() != nullptr ? job.charged_queue()->name() : task.pod.queue,
                 .ns = job.key.ns};
  const Symbol* user = task.annotations().Find(kUser);
  if (user == nullptr && job.group) user = job.annotations().Find(kUser);
  if (user != nullptr) key.user = user->view().size() <= kLongestUser ? *user : Symbol(kOtherNames);
  const Symbol* model = node != nullptr ? node->info.labels.Find(kModel) : nullptr;
  if (model != nullptr) key.model = *model;
  return key;
}

// Without the keys that count a resource again under its model.
Resources AccountedFor(const Task& task) {
  Resources resources = task.charged();
  task.charged().ForEach([&resources](const ResourceName& resource, Amount /*amount*/) {
    if (absl::StrContains(resource.view(), '@')) resources.Set(resource, 0);
  });
  return resources;
}

bool IsCharged(const Task& task) { return task.node != nullptr && !task.pod.node.empty(); }

class AccountKeeper final : public Plugin, public ClusterObserver, public Action {
 public:
  ClusterEvents OnJobChanged(const Cluster& /*cluster*/, const Job& job) override {
    const bool has_nodes = job.count(TaskState::kBound) + job.count(TaskState::kPendingEviction) +
                               job.count(TaskState::kReleasing) >
                           0;
    if (has_nodes || jobs_.contains(job.key)) changed_.insert(job.key);
    return 0;
  }

  void Run(Session& session) const override {
    if (has_run_ && changed_.empty()) return;
    const Cluster& cluster = session.cluster();
    auto& accounts = Handle(session).Edit<Accounts>();
    if (!std::exchange(has_run_, true)) {
      for (const JobKey& key : SortedKeys(cluster.jobs())) {
        const Job* job = cluster.FindJob(key);
        if (job->count(TaskState::kWaiting) < std::ssize(job->tasks)) changed_.insert(key);
        if (accounts.awaits_stored() && !accounts.has_begun())
          AddEarlier(cluster, *job, session.now(), accounts);
      }
      accounts.ClearRates(session.now());
    }
    // In order, so that sums are rounded alike in every run.
    std::vector<JobKey> changed(changed_.begin(), changed_.end());
    changed_ = {};
    std::sort(changed.begin(), changed.end());
    for (const JobKey& key : changed) {
      Counted& counted = jobs_[key];
      const Job* job = cluster.FindJob(key);
      const std::optional<Version> version = job != nullptr ? std::optional(Version::Of(*job)) : std::nullopt;
      if (version && std::exchange(counted.version, version) == version && counted.losing.empty()) continue;
      CountLosses(session, job, counted, accounts);
      CountUse(key, job, session.now(), counted, accounts);
      if (counted.rates.empty() && counted.losing.empty()) jobs_.erase(key);
    }
  }

 private:
  using Rates = std::vector<std::pair<AccountKey, Resources>>;
  struct Loss {
    AccountKey key;
    Resources resources;
    absl::Time unsaved_since;
  };
  // A session reports every job that it has looked at, and most of those are as they were.
  struct Version {
    static Version Of(const Job& job) {
      return {job.revision, job.counts, job.allocated.total(), job.charged_queue(),
              job.persisted.move.restart_until != kNever || RunTime::Of(job).exceeded};
    }
    bool operator==(const Version&) const = default;

    uint64_t revision = 0;
    std::array<int32_t, kTaskStateCount> counts{};
    Resources allocated;
    const Queue* queue = nullptr;
    bool is_stopped = false;
  };

  struct Counted {
    std::optional<Version> version;
    Rates rates;
    std::map<std::string, Loss> losing;  // By UID. A pod may still save as it stops.
    absl::Time started = kNever;
    absl::Time since = kNever;  // When it was first charged.
    std::string kind;
    absl::Duration declared = absl::InfiniteDuration();
  };

  static void AddEarlier(const Cluster& cluster, const Job& job, absl::Time now, Accounts& accounts) {
    for (const Task* task : job.tasks) {
      const absl::Time end = HasEnded(task->pod) ? task->pod.finished : now;
      if (task->pod.node.empty() || end == kNever) continue;
      accounts.AddEarlier(AccountKeyOf(*task, cluster.FindNode(task->pod.node)), AccountedFor(*task),
                          task->bound_at, std::min(end, now));
    }
  }

  static void CountUse(const JobKey& job_key, const Job* job, absl::Time now, Counted& counted,
                       Accounts& accounts) {
    Rates rates;
    for (const Task* task : job != nullptr ? absl::MakeConstSpan(job->tasks) : absl::Span<Task* const>()) {
      if (!IsCharged(*task)) continue;
      const AccountKey key = AccountKeyOf(*task, task->node);
      auto rate = std::ranges::find(rates, key, &Rates::value_type::first);
      if (rate == rates.end()) rate = rates.emplace(rates.end(), key, Resources());
      rate->second += task->own_charge ? AccountedFor(*task) : task->requests();
      counted.started = std::min(counted.started, task->bound_at);
    }
    counted.since = std::min(counted.since, now);
    if (job != nullptr && job->group && !rates.empty())
      counted.declared =
          job->tasks.front()->pod.is_service ? absl::InfiniteDuration() : DeclaredRunTimeOf(*job);
    if (rates == counted.rates) return;
    for (const auto& [key, resources] : counted.rates) accounts.ChangeRate(key, resources, -1, now);
    for (const auto& [key, resources] : rates) accounts.ChangeRate(key, resources, +1, now);
    counted.rates = std::move(rates);
    if (job != nullptr && counted.kind.empty()) counted.kind = KindOfJob(*job);
    if (!counted.rates.empty() ||
        (job != nullptr && (job->count(TaskState::kSucceeded) == 0 || job->count(TaskState::kFailed) > 0)))
      return;
    const absl::Duration run = now - std::min(counted.started, now);
    accounts.AddRun(counted.kind, run);
    if (counted.declared != absl::InfiniteDuration())
      accounts.AddRun(KindOfDeclaringJobs(job_key.ns),
                      kDeclaredUnit * std::min(1.0, absl::FDivDuration(run, counted.declared)));
  }

  // Work is lost with a pod that is evicted, disrupted, or stopped for a restart.
  static void CountLosses(const Session& session, const Job* job, Counted& counted, Accounts& accounts) {
    for (auto& [uid, loss] : counted.losing) {
      // A pod's own times are cut to the second.
      loss.unsaved_since = std::max(
          {loss.unsaved_since, std::min(counted.since, WholeSeconds(loss.unsaved_since) + absl::Seconds(1)),
           job != nullptr ? job->checkpoint.at : absl::InfinitePast()});
    }
    std::erase_if(counted.losing, [&](const auto& entry) {
      const auto& [uid, loss] = entry;
      const Task* task = session.cluster().FindTask(uid);
      if (task != nullptr && IsCharged(*task)) return !IsLosing(*task);
      if (task == nullptr || task->state != TaskState::kSucceeded)
        accounts.AddLost(loss.key, loss.resources, session.now() - loss.unsaved_since, session.now());
      return true;
    });
    if (job == nullptr) return;
    for (const Task* task : job->tasks) {
      if (IsCharged(*task) && IsLosing(*task))
        counted.losing.try_emplace(
            task->pod.uid, Loss{AccountKeyOf(*task, task->node), AccountedFor(*task), UnsavedSince(*task)});
    }
  }

  static bool IsLosing(const Task& task) {
    return !task.pod.is_service &&
           (task.evicted || task.pod.disrupted || task.job->persisted.move.restart_until != kNever ||
            RunTime::Of(*task.job).exceeded);
  }

  mutable bool has_run_ = false;
  mutable absl::flat_hash_set<JobKey> changed_;
  mutable absl::flat_hash_map<JobKey, Counted> jobs_;
};

BASALT_REGISTER_BUILT_IN_PLUGIN("accounts", AccountKeeper);

}  // namespace
}  // namespace basalt
