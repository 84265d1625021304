#include "scheduler/controllers/cron/schedule.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"

namespace basalt::cron {
namespace {

// From one 29 February to the next can be eight years.
constexpr int kYearsToSearch = 9;

struct Field {
  const char* title;
  int least;
  int most;
  absl::string_view names;  // Three letters each, from `least` on.
};
constexpr Field kFields[] = {{"minute", 0, 59},
                             {"hour", 0, 23},
                             {"day of month", 1, 31},
                             {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
                             {"day of week", 0, 7, "sunmontuewedthufrisat"}};

constexpr std::pair<absl::string_view, absl::string_view> kMacros[] = {
    {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"}, {"@weekly", "0 0 * * 0"},
    {"@daily", "0 0 * * *"},  {"@midnight", "0 0 * * *"}, {"@hourly", "0 * * * *"}};

struct Choice {
  std::bitset<60> values;
  bool wildcard = false;
};

std::optional<int> ReadValue(absl::string_view text, const Field& field) {
  for (size_t at = 0; at < field.names.size(); at += 3) {
    if (absl::EqualsIgnoreCase(text, field.names.substr(at, 3)))
      return field.least + static_cast<int>(at / 3);
  }
  int value = 0;
  return absl::SimpleAtoi(text, &value) && value >= field.least && value <= field.most ? std::optional(value)
                                                                                       : std::nullopt;
}

absl::Status AddItem(absl::string_view item, const Field& field, Choice& choice) {
  const auto refuse = [&](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat(field.title, " ", Quote(item), " ", why));
  };
  const std::vector<absl::string_view> parts = absl::StrSplit(item, '/');
  const std::vector<absl::string_view> ends = absl::StrSplit(parts.front(), '-');
  if (parts.size() > 2 || ends.size() > 2) return refuse("has a second / or -");
  int64_t step = 1;
  if (parts.size() == 2 && (!absl::SimpleAtoi(parts.back(), &step) || step < 1))
    return refuse("needs a step of at least 1");

  const bool star = parts.front() == "*" || parts.front() == "?";
  const std::optional<int> first = star ? field.least : ReadValue(ends.front(), field);
  std::optional<int> last = star ? first : ReadValue(ends.back(), field);
  if (!first || !last) return refuse(absl::StrCat("is not from ", field.least, " to ", field.most));
  if (first > last) return refuse("runs backwards");
  // An open range of weekdays ends on Saturday: `1/2` must not come round to Sunday.
  if (star || (parts.size() == 2 && ends.size() == 1))
    last = field.most == 7 ? std::max(*first, 6) : field.most;
  for (int64_t value = *first; value <= last; value += std::min<int64_t>(step, 60)) choice.values.set(value);
  choice.wildcard |= star && step == 1;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<absl::TimeZone> LoadZone(absl::string_view name) {
  // The library would also open any path, and takes some names for this machine's own zone.
  const bool plain = std::ranges::all_of(
      name, [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("/_+-", c); });
  absl::TimeZone zone;
  if (plain && !name.empty() && name.front() != '/' && name != "localtime" &&
      absl::LoadTimeZone(std::string(name), &zone))
    return zone;
  return absl::InvalidArgumentError(Quote(name) + " is not a known time zone");
}

absl::StatusOr<Schedule> Schedule::Parse(absl::string_view text, absl::TimeZone zone) {
  Schedule schedule;
  schedule.zone_ = zone;
  text = absl::StripAsciiWhitespace(text);
  if (absl::StrContains(text, "TZ="))
    return absl::InvalidArgumentError("name the zone in spec.timeZone, not with TZ=");
  if (absl::ConsumePrefix(&text, "@every ")) {
    const absl::StatusOr<absl::Duration> every = ParseDuration(text);
    if (!every.ok()) return every.status();
    schedule.every_ = std::max(absl::Trunc(*every, absl::Seconds(1)), absl::Seconds(1));
    return schedule;
  }
  for (const auto& [macro, meaning] : kMacros) {
    if (text == macro) text = meaning;
  }
  const std::vector<absl::string_view> words =
      absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  if (words.size() != std::size(kFields)) {
    return absl::InvalidArgumentError(Quote(text) + " is neither five fields nor a macro such as @daily");
  }
  Choice choices[std::size(kFields)];
  for (size_t index = 0; index < words.size(); ++index) {
    for (const absl::string_view item : absl::StrSplit(words[index], ',', absl::SkipEmpty())) {
      BASALT_RETURN_IF_ERROR(AddItem(item, kFields[index], choices[index]));
    }
    if (choices[index].values.none())
      return absl::InvalidArgumentError(absl::StrCat(kFields[index].title, " is empty"));
  }
  const auto& [minutes, hours, days, months, weekdays] = choices;
  schedule.minutes_ = minutes.values;
  schedule.hours_ = hours.values;
  schedule.days_ = days.values;
  schedule.months_ = months.values;
  schedule.weekdays_ = weekdays.values | (weekdays.values << 7);  // Sunday is both 0 and 7.
  schedule.either_day_ = !days.wildcard && !weekdays.wildcard;
  return schedule;
}

bool Schedule::TicksOn(absl::CivilDay day) const {
  const bool by_date = days_[day.day()];
  const bool by_weekday = weekdays_[static_cast<size_t>(absl::GetWeekday(day)) + 1];  // From Monday.
  return months_[day.month()] && (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

absl::Time Schedule::Next(absl::Time base) const {
  if (every_) return base + *every_;
  absl::CivilMinute wall = absl::ToCivilMinute(base, zone_) + 1;
  for (const absl::civil_year_t last_year = wall.year() + kYearsToSearch; wall.year() <= last_year;) {
    if (!TicksOn(absl::CivilDay(wall))) {
      wall = absl::CivilDay(wall) + 1;
    } else if (!hours_[wall.hour()]) {
      wall = absl::CivilHour(wall) + 1;
    } else if (minutes_[wall.minute()] && absl::FromCivil(wall, zone_) > base) {
      return absl::FromCivil(wall, zone_);  // The first of two, or the end of a gap.
    } else {
      ++wall;
    }
  }
  return absl::InfiniteFuture();
}

std::optional<absl::Time> Schedule::Latest(absl::Time base, absl::Time now) const {
  if (Next(base) > now) return std::nullopt;
  if (every_) return base + absl::Floor(now - base, *every_);
  // The tick after `base` is due and the one after `beyond` is not. Halve the gap until only one fits in it.
  for (absl::Time beyond = now; beyond - base > absl::Seconds(1);) {
    const absl::Time middle = base + (beyond - base) / 2;
    (Next(middle) <= now ? base : beyond) = middle;
  }
  return Next(base);
}

}  // namespace basalt::cron
