// Limits how long a job waits. Jobs go in the order in which they are due, and one that is overdue is
// admitted and has nodes pipelined for it as they drain.
//
// A job is due its `sla-waiting-time` after it was created, or after it was last evicted: otherwise it would
// drain at once the nodes that it has just been made to give up.
#include <algorithm>
#include <array>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/text.h"
#include "scheduler/session/plugin.h"

namespace basalt {
namespace {

constexpr const char* kWaitingTime = "sla-waiting-time";

// Infinite if the group has no such annotation.
absl::StatusOr<absl::Duration> OwnWaitingTime(const GroupSpec& group) {
  static const std::array<Symbol, 2> kKeys = {Symbol("volcano.sh/sla-waiting-time"), Symbol(kWaitingTime)};
  for (const Symbol& key : kKeys) {
    const Symbol* text = group.annotations.Find(key);
    if (text == nullptr) continue;
    const absl::StatusOr<absl::Duration> time = ParseDuration(text->view());
    if (time.ok() && *time > absl::ZeroDuration()) return *time;
    return absl::InvalidArgumentError(absl::StrCat(
        key.view(), ": ",
        time.ok() ? absl::StrCat(Quote(text->view()), " is not positive") : time.status().message()));
  }
  return absl::InfiniteDuration();
}

class Sla final : public Plugin,
                  public JobOrder,
                  public AdmissionRule,
                  public WaitLimit,
                  public SettingsCheck,
                  public TwinRule {
 public:
  explicit Sla(Arguments& arguments)
      : waiting_time_(arguments.Duration(kWaitingTime, absl::InfiniteDuration())),
        terms_{.most_reservations =
                   static_cast<int>(std::clamp<int64_t>(arguments.Int("sla.maxReservations", 8), 0, 1000)),
               .drain_timeout = arguments.Duration("sla.drainTimeout", absl::Hours(24))} {
    if (terms_.drain_timeout < absl::Seconds(1))
      arguments.Refuse("sla.drainTimeout", "it must be 1s or more");
    if (waiting_time_ > absl::ZeroDuration()) return;
    arguments.Warn(kWaitingTime, "zero sets no limit");
    waiting_time_ = absl::InfiniteDuration();
  }

  absl::Time DueAt(const Job& job) const override {
    const absl::Duration own = KeptWaitingTime(job);
    const absl::Time since =
        job.persisted.evicted_at != kNever ? job.persisted.evicted_at : job.group->created;
    return since + (own != absl::InfiniteDuration() ? own : waiting_time_);
  }

  bool SetsApart(const Job& job) const override { return DueAt(job) != kNever; }

  Terms terms() const override { return terms_; }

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
    const absl::Status status = OwnWaitingTime(group).status();
    if (!status.ok()) mistakes.push_back(absl::StrCat(status.message(), "; it is ignored"));
  }

 private:
  // Sorting would otherwise parse it at every comparison.
  absl::Duration KeptWaitingTime(const Job& job) const {
    constexpr size_t kMostKept = 100'000;
    if (job.spec().annotations.empty()) return absl::InfiniteDuration();
    if (kept_.size() >= kMostKept) kept_.clear();
    const auto [entry, is_new] = kept_.try_emplace(job.revision);
    if (is_new) entry->second = OwnWaitingTime(job.spec()).value_or(absl::InfiniteDuration());
    return entry->second;
  }

  absl::Duration waiting_time_;
  const Terms terms_;
  mutable absl::flat_hash_map<uint64_t, absl::Duration> kept_;  // By the job's revision.
};

BASALT_REGISTER_PLUGIN("sla", Sla);

}  // namespace
}  // namespace basalt
