// Limits how long a job waits. Jobs go in the order in which they are due, and one that is overdue is
// admitted and has nodes reserved for it as they drain.
//
// A job is due its `sla-waiting-time` after it was created, or after it was last evicted: otherwise it would
// drain at once the nodes that it has just been made to give up.
#include <algorithm>
#include <array>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "plugins/sla/reclaim_guard.h"
#include "plugins/sla/reservations.h"
#include "scheduler/base/text.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

constexpr const char* kWaitingTime = "sla-waiting-time";

absl::StatusOr<absl::Duration> ParseWaitingTime(absl::string_view text) {
  absl::StatusOr<absl::Duration> time = ParseDuration(text);
  if (time.ok() && *time <= absl::ZeroDuration())
    return absl::InvalidArgumentError(Quote(text) + " is not positive");
  return time;
}

// The first that a group has holds.
const std::array kOwnWaitingTime = {Setting<absl::Duration>("volcano.sh/sla-waiting-time", ParseWaitingTime),
                                    Setting<absl::Duration>(kWaitingTime, ParseWaitingTime)};

class Sla final : public Plugin,
                  public JobOrder,
                  public AdmissionRule,
                  public JobHook,
                  public SettingsCheck,
                  public TwinRule {
 public:
  explicit Sla(Arguments& arguments)
      : waiting_time_(arguments.Duration(kWaitingTime, absl::InfiniteDuration())) {
    const DrainLimits limits{.most_reservations = static_cast<int>(
                                 std::clamp<int64_t>(arguments.Int("sla.maxReservations", 8), 0, 1000)),
                             .timeout = arguments.Duration("sla.drainTimeout", absl::Hours(24)),
                             .stall_timeout = arguments.Duration("sla.stallTimeout", absl::Hours(2))};
    if (arguments.Int("sla.maxReservations", 0) < 0)
      arguments.Warn("sla.maxReservations", "below zero, no nodes are reserved; the most is 1000");
    if (limits.timeout < absl::Seconds(1)) arguments.Refuse("sla.drainTimeout", "it must be 1s or more");
    if (limits.stall_timeout < absl::Seconds(1))
      arguments.Refuse("sla.stallTimeout", "it must be 1s or more");
    if (arguments.IsOn("JobPipelined")) {
      AddPart(MakeOverdueAction(limits, [this](const Job& job) { return DueAt(job); }));
      AddPart(MakeReclaimGuard([this](const Job& job) { return WaitingTimeOf(job); }));
    }
    if (waiting_time_ > absl::ZeroDuration()) return;
    arguments.Warn(kWaitingTime, "zero sets no limit");
    waiting_time_ = absl::InfiniteDuration();
  }

  bool SetsApart(const Job& job) const override { return DueAt(job) != kNever; }

  // Its admission changes with the time alone.
  void OnClose(Handle& handle, const Job& job) const override {
    if (!job.group || job.admitted || job.finished()) return;
    if (const absl::Time due = DueAt(job); handle.view().now < due) handle.Requeue(job, {.at = due});
  }

  std::weak_ordering CompareJobs(const SessionView& /*session*/, const Job& a, const Job& b) const override {
    const absl::Time a_due = DueAt(a);
    const absl::Time b_due = DueAt(b);
    if (a_due == b_due) return std::weak_ordering::equivalent;
    return a_due < b_due ? std::weak_ordering::less : std::weak_ordering::greater;
  }

  bool Judges(const SessionView& session, const Job& job) const override { return DueAt(job) <= session.now; }

  Refusal Admit(const SessionView& /*session*/, const Job& /*job*/,
                const Preemptible& /*preemptible*/) const override {
    return {};
  }

  void CheckGroup(const GroupSpec& group, std::vector<std::string>& mistakes) const override {
    for (const auto& setting : kOwnWaitingTime) {
      const Symbol* text = group.annotations.Find(setting.key());
      if (text == nullptr) continue;
      if (const absl::Status status = ParseWaitingTime(text->view()).status(); !status.ok())
        mistakes.push_back(absl::StrCat(setting.key().view(), ": ", status.message(), "; it is ignored"));
      return;
    }
  }

 private:
  absl::Time DueAt(const Job& job) const {
    const absl::Time since =
        job.persisted.evicted_at != kNever ? job.persisted.evicted_at : job.group->created;
    return since + WaitingTimeOf(job);
  }

  absl::Duration WaitingTimeOf(const Job& job) const {
    for (const auto& setting : kOwnWaitingTime) {
      if (const auto* own = setting.Of(job)) return own->value_or(waiting_time_);
    }
    return waiting_time_;
  }

  absl::Duration waiting_time_;
};

BASALT_REGISTER_PLUGIN("sla", Sla);

}  // namespace
}  // namespace basalt
