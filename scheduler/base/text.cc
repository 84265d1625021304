#include "scheduler/base/text.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace basalt {
namespace {

absl::Status Expected(absl::string_view text, absl::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat(Quote(text), " is not ", what));
}

}  // namespace

absl::StatusOr<absl::Duration> ParseDuration(absl::string_view text) {
  // Go takes the micro sign and the Greek mu; Abseil takes neither.
  const std::string ascii = absl::StrReplaceAll(absl::StripAsciiWhitespace(text), {{"µ", "u"}, {"μ", "u"}});
  absl::Duration duration;
  if (!absl::ParseDuration(ascii, &duration))
    return Expected(text, "a duration with a unit, such as 600s or 1h30m");
  if (absl::AbsDuration(duration) > absl::Nanoseconds(std::numeric_limits<int64_t>::max()))
    return Expected(text, "a duration of at most 292 years");
  return duration;
}

absl::StatusOr<absl::Time> ParseTime(absl::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, text, &time, nullptr) || time == absl::InfiniteFuture() ||
      time == absl::InfinitePast()) {
    return Expected(text, "an RFC 3339 time, such as 2030-01-31T12:00:00Z");
  }
  return time;
}

absl::StatusOr<bool> ParseBool(absl::string_view text) {
  const absl::string_view word = absl::StripAsciiWhitespace(text);
  for (const char* yes : {"1", "t", "T", "true", "True", "TRUE"}) {
    if (word == yes) return true;
  }
  for (const char* no : {"0", "f", "F", "false", "False", "FALSE"}) {
    if (word == no) return false;
  }
  return Expected(text, "true or false");
}

std::string FormatTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

std::string InSeconds(absl::Duration time) {
  return time < absl::Seconds(1) ? "0s" : absl::FormatDuration(absl::Trunc(time, absl::Seconds(1)));
}

std::string Quote(absl::string_view text) {
  constexpr size_t kLongest = 80;
  size_t length = std::min(text.size(), kLongest);
  // Cutting inside a character would leave invalid UTF-8, which the API server refuses.
  while (length > 0 && length < text.size() && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U)
    --length;
  return absl::StrCat("\"", absl::Utf8SafeCEscape(text.substr(0, length)), length < text.size() ? "..." : "",
                      "\"");
}

}  // namespace basalt
