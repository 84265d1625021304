#include "scheduler/simulator/simulation.h"

#include <algorithm>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "scheduler/cache/local_executor.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/session/framework.h"
#include "scheduler/session/question.h"
#include "scheduler/simulator/outages.h"
#include "scheduler/simulator/simulated_job.h"
#include "scheduler/topology/hyper_node_reader.h"

namespace basalt::simulator {
namespace {

// A job that waits has its remote answers renewed for ever, which is not worth simulating.
constexpr absl::Duration kLongestIdleAsking = absl::Hours(24);

// One time for each workload, by which it is found.
class Timetable {
 public:
  explicit Timetable(size_t size) : times_(size, kNever) {}

  void Set(size_t index, absl::Time time) {
    if (times_[index] == time) return;
    order_.erase({std::exchange(times_[index], time), index});
    if (time != kNever) order_.emplace(time, index);
  }
  absl::Time next() const { return order_.empty() ? kNever : order_.begin()->first; }
  size_t first() const { return order_.begin()->second; }

 private:
  std::vector<absl::Time> times_;
  absl::btree_set<std::pair<absl::Time, size_t>> order_;
};

class Simulation final : public LocalExecutor {
 public:
  Simulation(const Scenario& scenario, std::unique_ptr<Profile> profile, const Options& options)
      : scenario_(scenario),
        options_(options),
        outcome_{.jobs = std::vector<JobOutcome>(scenario.workloads.size()), .warnings = profile->warnings()},
        context_{cache_, outcome_, scenario.start, scenario.start, options.record_intervals},
        scheduler_(cache_.cluster(), options.scheduler),
        jobs_(scenario.workloads.size()),
        events_(jobs_.size()),
        checkpoints_(jobs_.size()) {
    scheduler_.SetProfile(std::move(profile));
    cache_.ChangeStores() = scenario.stores;
    cache_.ChangeStores().MakeLocal();
    cache_.PutQueue({.name = Symbol("default")});
    for (const QueueInfo& queue : scenario.queues) cache_.PutQueue(queue);
    for (const NodeInfo& node : scenario.nodes) cache_.PutNode(node);
    for (const PriorityClassInfo& each : scenario.priority_classes) cache_.PutPriorityClass(each);
    for (const NamespaceInfo& each : scenario.namespaces) cache_.PutNamespace(each);
    WarnOfHyperNodes();

    for (size_t i = 0; i < jobs_.size(); ++i) {
      const Workload& workload = scenario.workloads[i];
      events_.Set(i, scenario.start + workload.arrival);
      // For a job that has not arrived when the run ends.
      const auto named = cache_.priority_classes().find(workload.group.spec.priority_class);
      if (named != cache_.priority_classes().end()) outcome_.jobs[i].priority = named->second.value;
    }
  }

  Outcome Run() && {
    const absl::Time limit = scenario_.start + options_.limit;
    for (absl::Time next = Next(); next != kNever; next = Next()) {
      if (has_asked_ && events_.next() == kNever && outages_.next() == kNever &&
          next > last_played_ + kLongestIdleAsking)
        break;
      context_.now = std::min(next, limit);
      if (next > limit) break;
      Step();
      if (options_.on_rest && Next() > context_.now) options_.on_rest(cache_, context_.now);
      if (options_.on_progress) options_.on_progress(context_.now - scenario_.start, finished_);
    }
    for (const auto& job : jobs_) {
      if (job) job->Conclude();
    }
    const SessionView view{cache_.cluster(), context_.now};
    const Framework rules(scheduler_.profile().hooks(), view);
    for (const auto& node : cache_.cluster().nodes()) {
      outcome_.allocatable += node->info.allocatable;
      if (options_.record_intervals)
        outcome_.nodes.push_back({node->name(), rules.DomainOf(*node), node->info.allocatable});
    }
    outcome_.length = context_.now - scenario_.start;
    return std::move(outcome_);
  }

 private:
  absl::Time Next() const {
    return std::min({events_.next(), wake_at_, finished_ < jobs_.size() ? outages_.next() : kNever});
  }

  void LosePods(const NodeOutage& outage) {
    absl::btree_map<size_t, std::vector<size_t>> lost;
    for (const Task* task : cache_.cluster().FindNode(outage.node)->tasks) {
      const SimulatedJob::PodId id = SimulatedJob::PodId::Of(task->pod.uid);
      if (!task->pod.node.empty()) lost[id.workload].push_back(id.pod);
    }
    for (auto& [workload, pods] : lost) {
      std::ranges::sort(pods);
      Play(workload, [&, &pods = pods](SimulatedJob& job) { job.Disrupt(pods, outage); });
      restarting_.insert(workload);
    }
  }

  void CountEvictionsForRestart(const EvictionBatch& batch, int victim_jobs) {
    const Job* preemptor = cache_.cluster().FindJob(batch.beneficiary);
    if (preemptor == nullptr || preemptor->tasks.empty()) return;
    const auto& job = jobs_[SimulatedJob::PodId::Of(preemptor->tasks.front()->pod.uid).workload];
    if (!job || job->lost_nodes() == 0) return;
    absl::flat_hash_set<Symbol> nodes;
    for (const Reservation::Slot& slot : preemptor->persisted.reservation.slots) {
      if (std::ranges::count(batch.victims, slot.node, &Eviction::node) > 0) nodes.insert(slot.node);
    }
    (std::ssize(nodes) <= job->lost_nodes() ? outcome_.evicted_for_lost_nodes
                                            : outcome_.evicted_for_given_up_nodes) += victim_jobs;
  }

  // A checkpoint that nobody asked for lets nothing start, so it waits for the next session.
  void Step() {
    if (events_.next() <= context_.now) last_played_ = context_.now;
    for (Timetable* timetable : {&checkpoints_, &events_}) {
      while (timetable->next() <= context_.now) Play(timetable->first(), [](SimulatedJob& /*job*/) {});
    }
    while (outages_.next() <= context_.now)
      outages_.Step([this](const NodeOutage& outage) { LosePods(outage); });
    const Plan plan = scheduler_.RunSession(context_.now);
    CarryOut(plan, context_.now);
    absl::erase_if(restarting_,
                   [this](size_t index) { return !jobs_[index] || !jobs_[index]->CountReserved(); });
    NoteSpans(plan);
    AnswerQuestions();
    wake_at_ = cache_.cluster().scheduling_queue().any_active() ? context_.now : plan.wake_at;
  }

  void NoteSpans(const Plan& plan) {
    const JobKey* last = nullptr;
    for (const Bind& bind : plan.binds) {
      if (last != nullptr && *last == bind.job) continue;
      last = &bind.job;
      JobOutcome& outcome = outcome_.jobs[SimulatedJob::PodId::Of(bind.pod.uid).workload];
      const Job* job = cache_.cluster().FindJob(bind.job);
      if (job == nullptr || outcome.first_start != context_.now - scenario_.start) continue;
      for (const DomainSource* source : scheduler_.profile().hooks().domain_sources) {
        if (const std::optional<DomainSpan> span = source->SpanOf(cache_.cluster(), *job))
          std::tie(outcome.domains, outcome.fewest_domains) = std::pair(span->domains, span->fewest);
      }
    }
  }

  void WarnOfHyperNodes() {
    topology::HyperNodeReader reader;
    reader.Refresh(cache_.cluster());
    for (const auto& [name, finding] : reader.Read(cache_.cluster()).findings) {
      if (!finding.fault.empty())
        outcome_.warnings.push_back(absl::StrCat("HyperNode ", name.view(), ": ", finding.fault));
    }
  }

  void AnswerQuestions() {
    for (const Question& question : scheduler_.TakeQuestions(context_.now)) {
      has_asked_ = true;
      scheduler_.OnAnswer(question,
                          options_.ask ? options_.ask(question) : Answer{.error = "no calls are made"},
                          context_.now);
    }
  }

  template <typename Act>
  void Play(size_t index, Act act) {
    std::unique_ptr<SimulatedJob>& job = jobs_[index];
    if (!job) job = std::make_unique<SimulatedJob>(context_, scenario_.workloads[index], index);
    job->Advance();
    if (!job->finished()) act(*job);
    events_.Set(index, job->next_event());
    checkpoints_.Set(index, job->next_checkpoint());
    if (!job->finished()) return;
    job.reset();
    ++finished_;
  }

  void OnEviction(const EvictionBatch& batch) override {
    absl::btree_map<size_t, std::vector<size_t>> victims;
    for (const Eviction& victim : batch.victims) {
      const SimulatedJob::PodId id = SimulatedJob::PodId::Of(victim.pod.uid);
      victims[id.workload].push_back(id.pod);
    }
    CountEvictionsForRestart(batch, static_cast<int>(victims.size()));
    for (const auto& [workload, pods] : victims) {
      Play(workload, [&, &pods = pods](SimulatedJob& job) { job.Evict(pods, batch.message); });
    }
  }

  void OnBind(const Bind& bind, PodEdit edit) override {
    const SimulatedJob::PodId id = SimulatedJob::PodId::Of(bind.pod.uid);
    Play(id.workload, [&](SimulatedJob& job) { job.Bind(id.pod, edit); });
  }

  void OnAnnotation(const PodAnnotation& annotation, PodEdit edit) override {
    const SimulatedJob::PodId id = SimulatedJob::PodId::Of(annotation.pod.uid);
    Play(id.workload, [&](SimulatedJob& job) {
      job.Annotate(id.pod, edit);
      if (annotation.key.view() == kCheckpointRequestedKey) job.Signal(annotation.value);
    });
  }

  void OnEvent(const ObjectEvent& event) override {
    std::string object = absl::StrCat("PodGroup ", event.job.str());
    if (!event.pod.name.empty()) object = absl::StrCat("Pod ", event.pod.ns.view(), "/", event.pod.name);
    if (!event.queue.empty()) object = absl::StrCat("Queue ", event.queue.view());
    std::string warning = absl::StrCat(object, ": ", event.message);
    if (event.warning && told_.insert(warning).second) outcome_.warnings.push_back(std::move(warning));
  }

  const Scenario& scenario_;
  const Options& options_;
  Cache cache_;
  Outcome outcome_;
  SimulatedJob::Context context_;
  Scheduler scheduler_;
  std::vector<std::unique_ptr<SimulatedJob>> jobs_;  // Null before its arrival and after its end.
  Timetable events_;
  Timetable checkpoints_;
  Outages outages_{scenario_, cache_};
  absl::btree_set<size_t> restarting_;
  absl::Time wake_at_ = kNever;
  absl::Time last_played_;
  bool has_asked_ = false;
  size_t finished_ = 0;
  absl::btree_set<std::string> told_;
};

}  // namespace

absl::StatusOr<Outcome> Simulate(const Scenario& scenario, absl::string_view conf, const Options& options) {
  absl::StatusOr<std::unique_ptr<Profile>> profile = Profile::Load(conf);
  if (!profile.ok()) return profile.status();
  return Simulation(scenario, *std::move(profile), options).Run();
}

}  // namespace basalt::simulator
