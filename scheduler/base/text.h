#pragma once

// The spellings that users and Kubernetes write in annotations and fields. Parsers ignore surrounding
// spaces, and their errors quote the text and say what was expected.

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace basalt {

// Go's syntax: `600s`, `1h30m`, `1.5h`, `500µs`. A bare number is an error, except `0`.
absl::StatusOr<absl::Duration> ParseDuration(absl::string_view text);

// RFC 3339, with any offset and fraction.
absl::StatusOr<absl::Time> ParseTime(absl::string_view text);

// Go's spellings: 1, t, T, true, True, TRUE and their opposites.
absl::StatusOr<bool> ParseBool(absl::string_view text);

// RFC 3339 in UTC and whole seconds, as Kubernetes writes times.
std::string FormatTime(absl::Time time);

// Rounded down, as in `4m10s`.
std::string InSeconds(absl::Duration time);

// Users' text for a message: in quotes, escaped, and cut if it is long.
std::string Quote(absl::string_view text);

}  // namespace basalt
