#include "scheduler/server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <array>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "scheduler/model/cluster.h"
#include "scheduler/session/plan.h"

namespace basalt {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;

// In milliseconds: of work, and of waiting, which can take a day.
Histogram::BucketBoundaries WorkBuckets() { return {0.01, 0.1, 1, 5, 10, 20, 40, 80, 160, 640, 2560, 10240}; }
Histogram::BucketBoundaries WaitBuckets() {
  return {250, 500, 1e3, 2e3, 5e3, 1e4, 3e4, 6e4, 12e4, 3e5, 9e5, 36e5, 144e5, 864e5};
}

// The API server's clock may be ahead of ours.
void Observe(Histogram& histogram, absl::Duration time) {
  histogram.Observe(std::max(0.0, absl::ToDoubleMilliseconds(time)));
}

bool WaitsOutCooldown(const Job* job) {
  return job != nullptr &&
         std::ranges::any_of(job->pending.preemption.protections, [](const auto& protection) {
           return protection.first.code == ReasonCode::kCooldown;
         });
}

}  // namespace

const char* NameOf(WritePriority priority) {
  constexpr std::array<const char*, kWritePriorityCount> kNames = {"plan", "group", "pod", "event"};
  return kNames[static_cast<size_t>(priority)];
}

struct Metrics::Series {
  // Series start at zero, since a rate misses the first step of one that appears later.
  Series() {
    for (size_t priority = 0; priority < kWritePriorityCount; ++priority) {
      successes[priority] =
          &requests.Add({{"rank", NameOf(static_cast<WritePriority>(priority))}, {"result", "OK"}});
    }
    for (const char* cause : {"preempt", "reclaim", "consolidate", "recovery", "deadlock", "bind-refused",
                              "stranded", "resumed", "run-time-limit"}) {
      batches.Add({{"action", cause}});
      lost_work.Add({{"cause", cause}});
      for (const char* result : {"deleted", "spared"}) evictions.Add({{"cause", cause}, {"result", result}});
    }
  }

  Family<Counter>& Counters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  Gauge& OneGauge(const char* name, const char* help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry).Add({});
  }
  Family<Histogram>& Histograms(const char* name, const char* help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
  }

  void CountPlacements(const Cluster& cluster, const std::vector<Bind>& binds, absl::Time now) {
    const Job* last_job = nullptr;
    for (const Bind& bind : binds) {
      const Task* task = cluster.FindTask(bind.pod.uid);
      if (task == nullptr) continue;
      Observe(until_placed, now - task->pod.created);
      const Job* job = task->job;
      if (std::exchange(last_job, job) != job && job != nullptr && job->group) {
        Observe(until_job_placed, now - job->group->created);
      }
    }
  }

  // A job counts once for each spell in which a cooldown holds it up, however many sessions that lasts.
  void CountCooldowns(const Cluster& cluster, const std::vector<JobKey>& changed) {
    bool grew = false;
    for (const JobKey& key : changed) {
      if (!WaitsOutCooldown(cluster.FindJob(key))) {
        if (!held_by_cooldown.empty()) held_by_cooldown.erase(key);
      } else if (held_by_cooldown.insert(key).second) {
        cooldown_refusals.Increment();
        grew = true;
      }
    }
    if (grew) absl::erase_if(held_by_cooldown, [&](const JobKey& key) { return !cluster.FindJob(key); });
  }

  prometheus::Registry registry;

  // What changes with each session, pod or request is looked up once.
  Histogram& sessions =
      Histograms("volcano_e2e_scheduling_latency_milliseconds", "How long a session took to decide.")
          .Add({}, WorkBuckets());
  Histogram& openings =
      Histograms("volcano_open_session_duration_milliseconds", "The part of a session before its actions.")
          .Add({}, WorkBuckets());
  Family<Histogram>& actions =
      Histograms("volcano_action_scheduling_latency_milliseconds", "The part of a session in one action.");
  absl::flat_hash_map<std::string, Histogram*> by_action;
  Family<Histogram>& tasks =
      Histograms("volcano_task_scheduling_latency_milliseconds", "From a pod's creation to a stage.");
  Histogram& until_placed = tasks.Add({{"stage", "Assumed"}}, WaitBuckets());
  Histogram& until_bound = tasks.Add({{"stage", "Bound"}}, WaitBuckets());
  Histogram& until_job_placed = Histograms("volcano_e2e_job_scheduling_latency_milliseconds",
                                           "From a job's creation to a session that placed pods of it.")
                                    .Add({}, WaitBuckets());
  Histogram& bind_requests =
      Histograms("volcano_scheduling_stage_duration_milliseconds", "How long the API server took to bind.")
          .Add({{"stage", "Bind"}}, WorkBuckets());
  Family<Counter>& attempts = Counters("volcano_schedule_attempts_total", "Binds, by their outcome.");
  Counter& bound = attempts.Add({{"result", "scheduled"}});
  Counter& refused = attempts.Add({{"result", "error"}});

  Family<Counter>& batches =
      Counters("volcano_eviction_transactions_total", "Sets of evictions that were decided together.");
  Counter& preemptions =
      Counters("volcano_total_preemption_attempts", "Preemptions that were decided.").Add({});
  Gauge& last_victims = OneGauge("volcano_pod_preemption_victims", "The victims of the last preemption.");
  Family<Counter>& evictions = Counters("basalt_evictions_total", "Victims, by cause and outcome.");
  Family<Counter>& lost_work =
      Counters("basalt_lost_work_seconds_total", "The time that evicted pods had run since they last saved.");
  Counter& cooldown_refusals =
      Counters("basalt_cooldown_refusals_total", "Times that a job began to wait for victims in cooldown.")
          .Add({});
  absl::flat_hash_set<JobKey> held_by_cooldown;

  Family<Counter>& confs = Counters("basalt_confs_total", "Scheduler confs that were read, by outcome.");
  Counter& good_confs = confs.Add({{"result", "accepted"}});
  Counter& bad_confs = confs.Add({{"result", "refused"}});
  Gauge& conf_refused = OneGauge("basalt_conf_refused", "1 while the conf as it is written is refused.");
  Family<Counter>& requests = Counters("basalt_api_requests_total", "Requests, without lists and watches.");
  std::array<Counter*, kWritePriorityCount> successes{};
};

Metrics::Metrics() : series_(std::make_unique<Series>()) {}
Metrics::~Metrics() = default;

void Metrics::CountStep(absl::string_view action, absl::Duration took) {
  if (action.empty()) return Observe(series_->openings, took);
  Histogram*& histogram = series_->by_action[action];
  if (histogram == nullptr)
    histogram = &series_->actions.Add({{"action", std::string(action)}}, WorkBuckets());
  Observe(*histogram, took);
}

void Metrics::CountSession(const Cluster& cluster, const Plan& plan, absl::Time began, absl::Time ended) {
  Observe(series_->sessions, ended - began);
  series_->CountPlacements(cluster, plan.binds, ended);
  series_->CountCooldowns(cluster, plan.changed_jobs);
  for (const EvictionBatch& batch : plan.evictions) {
    series_->batches.Add({{"action", batch.cause}}).Increment();
    if (batch.cause != "preempt") continue;
    series_->preemptions.Increment();
    series_->last_victims.Set(static_cast<double>(batch.victims.size()));
  }
}

void Metrics::CountBindRequest(absl::Duration took) { Observe(series_->bind_requests, took); }

void Metrics::CountBound(const Task* task) {
  series_->bound.Increment();
  if (task != nullptr) Observe(series_->until_bound, absl::Now() - task->pod.created);
}

void Metrics::CountBindRefused() { series_->refused.Increment(); }

void Metrics::CountEviction(absl::string_view cause, const Eviction& victim, bool deleted) {
  const std::string label(cause);
  if (deleted) series_->lost_work.Add({{"cause", label}}).Increment(absl::ToDoubleSeconds(victim.lost_work));
  series_->evictions.Add({{"cause", label}, {"result", deleted ? "deleted" : "spared"}}).Increment();
}

void Metrics::CountConf(ConfOutcome outcome) {
  series_->conf_refused.Set(outcome == ConfOutcome::kRefused ? 1 : 0);
  if (outcome == ConfOutcome::kAccepted) series_->good_confs.Increment();
  if (outcome == ConfOutcome::kRefused) series_->bad_confs.Increment();
}

void Metrics::CountReply(WritePriority priority, const absl::Status& status) {
  if (status.ok()) {
    series_->successes[static_cast<size_t>(priority)]->Increment();
  } else {
    series_->requests.Add({{"rank", NameOf(priority)}, {"result", absl::StatusCodeToString(status.code())}})
        .Increment();
  }
}

std::vector<prometheus::MetricFamily> Metrics::Collect() const { return series_->registry.Collect(); }

}  // namespace basalt
