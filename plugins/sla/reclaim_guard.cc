#include "plugins/sla/reclaim_guard.h"

#include "plugins/gang/running_gangs.h"
#include "plugins/sla/drain_record.h"
#include "scheduler/base/text.h"

namespace basalt {
namespace {

const StateKey kStartedOverdue("basalt.sh/started-overdue");

class ReclaimGuard final : public Plugin, public EvictionGuard, public JobHook, public TwinRule {
 public:
  explicit ReclaimGuard(WaitingTime waiting_time) : waiting_time_(std::move(waiting_time)) {}

  Verdict MayEvictFor(const SessionView& session, const Job& preemptor, const Task& victim) const override {
    const Job& job = *victim.job;
    if (job.queue == preemptor.queue || job.priority < preemptor.priority) return Verdict::Allow();
    const Reservation& reservation = job.persisted.reservation;
    const bool has_drained = reservation.kind == Reservation::Kind::kPreBind && DrainRecord::Of(job).progress;
    if (victim.assumed() && (reservation.drains() || has_drained))
      return Verdict::Deny("reserved for an overdue job");
    const absl::Time ends = EndOfProtection(job, session.now);
    return session.now < ends && gangs_.IsOfMinimum(victim)
               ? Verdict::NotBefore(ends, "of an overdue job that has just started")
               : Verdict::Allow();
  }

  void OnClose(Handle& handle, const Job& job) const override {
    const absl::Time now = handle.view().now;
    if (EndOfProtection(job, now) <= now) handle.SetState(job, kStartedOverdue, "");
    if (job.MissingWithoutPipelined() > 0) return;
    if (DrainRecord::Of(job).progress) handle.SetState(job, kStartedOverdue, basalt::FormatTime(now));
    DrainRecord().Store(handle, job);
  }

 private:
  absl::Time EndOfProtection(const Job& job, absl::Time now) const {
    const absl::string_view text = kStartedOverdue.Of(job);
    if (text.empty() || !job.group) return absl::InfinitePast();
    const absl::Time started = ParseTime(text).value_or(kNever);
    if (started > now) return absl::InfinitePast();
    // It cannot have waited for longer than it has existed, whatever its annotations say now.
    return started + std::min(waiting_time_(job), started - job.group->created);
  }

  const WaitingTime waiting_time_;
  mutable RunningGangs gangs_;
};

}  // namespace

std::unique_ptr<Plugin> MakeReclaimGuard(WaitingTime waiting_time) {
  return std::make_unique<ReclaimGuard>(std::move(waiting_time));
}

}  // namespace basalt
