#include "scheduler/controllers/cron/decide.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"

namespace basalt::cron {
namespace {

using jobs::Phase;

bool IsOpen(const Run& run) { return !run.deleting && !jobs::IsFinished(run.phase); }

void ListActive(const Observed& observed, Changes& changes) {
  changes.status.active.clear();
  for (const auto& [name, run] : observed.runs) {
    if (IsOpen(run)) changes.status.active.emplace_back(name, run.id.uid);
  }
  for (const auto& [name, uid] : observed.status.active) {
    const auto found = observed.runs.find(name);
    if (found == observed.runs.end() || !jobs::IsFinished(found->second.phase)) continue;
    changes.events.push_back(
        {"SawCompletedJob", absl::StrCat("Job ", name, " is ", Spell(found->second.phase))});
  }
}

void PruneHistory(const Observed& observed, bool successes, int32_t kept, Changes& changes) {
  std::vector<const Run*> ended;
  for (const auto& [name, run] : observed.runs) {
    if (!run.deleting && jobs::IsFinished(run.phase) && (run.phase == Phase::kCompleted) == successes)
      ended.push_back(&run);
  }
  std::ranges::stable_sort(ended, {}, &Run::created);
  ended.resize(ended.size() - std::min<size_t>(ended.size(), std::max(kept, 0)));
  for (const Run* run : ended) changes.delete_jobs.push_back(run->id);
}

std::optional<Refusal> FindRefusal(const Observed& observed) {
  const int32_t generation = observed.cron.meta.generation;
  if (observed.cron.fault) return Refusal{generation, *observed.cron.fault};
  for (const std::optional<Refusal>& each : {observed.status.refusal, observed.refused}) {
    // Faults of our own finding are found afresh: a missing time zone may have been installed.
    if (each && each->generation == generation && each->event.reason == "FailedCreate") return each;
  }
  return std::nullopt;
}

// Whether the tick's Job may be made now.
bool ClearTheWay(const Observed& observed, absl::Time tick, Changes& changes) {
  bool clear = true;
  for (const auto& [name, run] : observed.runs) {
    if (!IsOpen(run)) continue;
    if (observed.cron.concurrency == Concurrency::kReplace) {
      changes.persistent_events.push_back(
          {"ReplaceConcurrent", absl::StrCat("Job ", name, " is replaced"), true});
      changes.delete_jobs.push_back(run.id);
      clear = false;
    } else if (observed.cron.concurrency == Concurrency::kForbid && run.phase != Phase::kAborted) {
      changes.persistent_events.push_back(
          {"ForbidConcurrent",
           absl::StrCat("the tick of ", basalt::FormatTime(tick), " waits for Job ", name), true});
      return false;
    }
  }
  return clear;
}

void Tick(const Observed& observed, absl::Time now, Changes& changes) {
  const CronSpec& cron = observed.cron;
  const absl::Time base =
      changes.status.last_tick == absl::InfinitePast() ? cron.meta.created : changes.status.last_tick;
  const std::optional<absl::Time> tick = cron.schedule->Latest(base, now);
  changes.wake_at = cron.schedule->Next(tick.value_or(base));
  if (!tick) return;
  if (absl::Trunc(now - *tick, absl::Seconds(1)) > cron.deadline) {
    changes.persistent_events.push_back(
        {"MissSchedule",
         absl::StrCat("the tick of ", basalt::FormatTime(*tick), " is past startingDeadlineSeconds"), true});
  } else if (ClearTheWay(observed, *tick, changes)) {
    changes.fire = tick;
  }
}

}  // namespace

void Observed::Put(Run run, absl::Time now) {
  // A stamp from the future proves nothing, unless the clock has been set back since the Job was made.
  if (run.tick <= std::max(now, run.created)) fired = std::max(fired, run.tick);
  if (run.phase == Phase::kCompleted) succeeded = std::max(succeeded, run.since);
  const std::string name = run.id.name;
  runs[name] = std::move(run);
}

Changes Decide(const Observed& observed, absl::Time now) {
  Changes changes{.status = observed.status};
  CronStatus& status = changes.status;
  status.last_tick = std::max(status.last_tick, observed.fired);
  status.last_success = std::max(status.last_success, observed.succeeded);
  ListActive(observed, changes);
  PruneHistory(observed, /*successes=*/true, observed.cron.successes_kept, changes);
  PruneHistory(observed, /*successes=*/false, observed.cron.failures_kept, changes);

  status.refusal = FindRefusal(observed);
  if (!status.refusal) {
    if (observed.cron.warning) changes.persistent_events.push_back(*observed.cron.warning);
    if (!observed.cron.suspend) Tick(observed, now, changes);
  } else if (status.refusal != observed.status.refusal) {
    changes.events.push_back(status.refusal->event);
  }
  return changes;
}

}  // namespace basalt::cron
