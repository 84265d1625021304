// A job that is evicted again and again, and loses its work each time, would never finish. So its minimum is
// protected, from each start, for as long as evictions have cost it, leaving out the largest loss: one
// eviction is no pattern. The protection about doubles with each further eviction, until the job has time to
// finish.
//
// A job that saves without reporting it looks as if it lost everything, and would be protected for nothing.
// So protection has a price: the job starts again only a quarter of that time after its eviction. That is
// more than evictions cost a job that saves.
//
// A gang of 4 hours that is evicted every 3 has lost 3, 3 and 3 hours after the third time. It waits for 1.5
// hours, is then protected for 6, and finishes.
#include "plugins/gang/repeated_evictions.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "plugins/gang/running_gangs.h"
#include "scheduler/base/json.h"
#include "scheduler/base/text.h"
#include "scheduler/model/checkpoint.h"

namespace basalt {
namespace {

// Smaller losses are the normal course of a busy cluster, and no reason to make others wait.
constexpr absl::Duration kLeastProtection = absl::Hours(4);
constexpr int kProtectionPerDelay = 4;

const StateKey kLostWork("basalt.sh/lost-work");

// The work that one job has lost to evictions, as the time since a start or a checkpoint.
struct Losses {
  static Losses Of(const Job& job) {
    const Json json = Json::Parse(kLostWork.Of(job));
    const auto duration = [&json](const char* key) {
      return std::max(absl::ZeroDuration(),
                      ParseDuration(json.view()[key].Text()).value_or(absl::ZeroDuration()));
    };
    return {duration("longest"), duration("others"), duration("last"), duration("longestBefore"),
            ParseTime(json.view()["lastAt"].Text()).value_or(absl::InfinitePast())};
  }

  std::string Encode() const {
    return Json::Object({{"longest", InSeconds(longest)},
                         {"others", InSeconds(others)},
                         {"last", InSeconds(last)},
                         {"longestBefore", InSeconds(longest_before)},
                         {"lastAt", last_at == absl::InfinitePast() ? "" : basalt::FormatTime(last_at)}})
        .Dump();
  }

  void Add(absl::Time start, absl::Time end) {
    // The pods that outlived an earlier eviction must not count that time twice.
    last = std::max(absl::ZeroDuration(), end - std::max(start, last_at));
    longest_before = longest;
    others += std::min(last, longest);
    longest = std::max(last, longest);
    last_at = end;
  }

  Losses WithoutLast() const {
    return {.longest = longest_before,
            .others = others - std::min(last, longest_before),
            .last_at = absl::InfinitePast()};
  }

  absl::Duration longest;
  absl::Duration others;  // Added up.
  absl::Duration last;
  absl::Duration longest_before;  // The last was added.
  absl::Time last_at;
};

// Whether the job has its minimum with the very pods that it had then.
bool HasRunOnSince(const Job& job, absl::Time time) {
  const auto is_new = [time](const Task* task) {
    return task->assigned() && (task->state != TaskState::kBound || task->first_ran() >= time);
  };
  return job.assigned() > 0 && job.Missing() == 0 && job.count(TaskState::kReleasing) == 0 &&
         std::ranges::none_of(job.tasks, is_new);
}

class RepeatedEvictionGuard final : public Plugin, public EvictionGuard, public JobHook, public TwinRule {
 public:
  explicit RepeatedEvictionGuard(absl::Duration longest_protection)
      : longest_protection_(longest_protection) {}

  bool IgnoresSwitches() const override { return true; }

  Verdict MayEvict(const SessionView& session, const Task& victim) const override {
    const absl::Duration protection = ProtectionOf(*victim.job);
    if (protection == absl::ZeroDuration() || !gangs_.IsOfMinimum(victim)) return Verdict::Allow();
    const absl::Time start = gangs_.StartOf(*victim.job);
    // It has saved more than it ever lost, so it gets on without help.
    if (start != kNever && victim.job->checkpoint.at >= start + LossesOf(*victim.job).longest)
      return Verdict::Allow();
    return start != kNever && session.now < start + protection
               ? Verdict::NotBefore(start + protection, "protected after repeated evictions")
               : Verdict::Allow();
  }

  Refusal Gate(const SessionView& session, const Job& job, Stage stage) const override {
    if (stage != Stage::kPlacement || !SetsApart(job) || job.at_work()) return {};
    const absl::Time restart = job.persisted.evicted_at + ProtectionOf(job) / kProtectionPerDelay;
    if (restart <= session.now) return {};
    Refusal refusal = Refusal::Saying(Symbol(absl::StrCat(
        "The job keeps losing its work to evictions, so it waits until ", basalt::FormatTime(restart),
        " and is then protected for ", InSeconds(ProtectionOf(job)))));
    refusal.lifted_by.at = restart;
    return refusal;
  }

  bool SetsApart(const Job& job) const override {
    return job.persisted.evicted_at != kNever && ProtectionOf(job) > absl::ZeroDuration();
  }

  void OnClose(Handle& handle, const Job& job) const override {
    if (job.finished()) return handle.SetState(job, kLostWork, "");
    // The eviction was called off, or the API server refused it.
    if (const Losses known = LossesOf(job);
        known.last > absl::ZeroDuration() && HasRunOnSince(job, known.last_at))
      return handle.SetState(job, kLostWork, known.WithoutLast().Encode());
    if (job.persisted.evicted_at == kNever || job.count(TaskState::kReleasing) == 0) return;
    absl::Time first_ran = kNever;
    absl::Time start = kNever;
    for (const Task* task : job.tasks) {
      if (!task->evicted || !task->terminating() || task->pod.is_service) continue;
      first_ran = std::min(first_ran, task->first_ran());
      start = std::min(start, UnsavedSince(*task));
    }
    if (start == kNever) return;
    // A job that saves more than it loses finishes without help.
    if (job.checkpoint.at - first_ran >= job.persisted.evicted_at - start) return;

    Losses losses = Losses::Of(job);
    if (losses.last_at == job.persisted.evicted_at) return;
    losses.Add(start, job.persisted.evicted_at);
    handle.SetState(job, kLostWork, losses.Encode());
  }

 private:
  Losses LossesOf(const Job& job) const {
    const Symbol* state = job.persisted.plugins.Find(kLostWork.key());
    return state == nullptr ? Losses() : losses_.Use(*state, [&job] { return Losses::Of(job); });
  }

  absl::Duration ProtectionOf(const Job& job) const {
    const absl::Duration lost = LossesOf(job).others;

    return lost < kLeastProtection ? absl::ZeroDuration() : std::min(lost, longest_protection_);
  }

  const absl::Duration longest_protection_;
  mutable RunningGangs gangs_;
  mutable AgingMap<Symbol, Losses> losses_;  // By the text of the state.
};

}  // namespace

std::unique_ptr<Plugin> MakeRepeatedEvictionGuard(absl::Duration longest_protection) {
  return std::make_unique<RepeatedEvictionGuard>(longest_protection);
}

}  // namespace basalt
