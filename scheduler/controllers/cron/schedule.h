#pragma once

#include <bitset>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"

namespace basalt::cron {

// An IANA name such as `Europe/Oslo`.
absl::StatusOr<absl::TimeZone> LoadZone(absl::string_view name);

// When a CronJob ticks: five fields, a macro such as `@daily`, or `@every <duration>`.
//
// A wall time that occurs twice ticks the first time only. Those that are skipped tick once, as the gap ends.
class Schedule {
 public:
  static absl::StatusOr<Schedule> Parse(absl::string_view text, absl::TimeZone zone);

  // The first tick after `base`, from which `@every` counts. Infinitely late if there is none.
  absl::Time Next(absl::Time base) const;
  // The last tick after `base` and not after `now`. Its cost does not depend on how many there were.
  std::optional<absl::Time> Latest(absl::Time base, absl::Time now) const;

  // Whether two ticks can fall in one minute.
  bool finer_than_minutes() const { return every_ && *every_ < absl::Minutes(1); }

 private:
  using Values = std::bitset<60>;

  bool TicksOn(absl::CivilDay day) const;

  absl::TimeZone zone_;
  std::optional<absl::Duration> every_;
  Values minutes_, hours_, days_, months_, weekdays_;
  bool either_day_ = false;  // Both day fields are restricted, so one of them suffices.
};

}  // namespace basalt::cron
