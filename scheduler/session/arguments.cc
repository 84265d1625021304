#include "scheduler/session/arguments.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/model/text.h"
#include "scheduler/session/conf.h"
#include "scheduler/session/spelling.h"

namespace basalt {
namespace {

absl::Status IsNot(absl::string_view text, absl::string_view expected) {
  return absl::InvalidArgumentError(absl::StrCat(Quote(text), " is not ", expected));
}

}  // namespace

Arguments::Arguments(std::string owner, std::vector<Entry> entries)
    : owner_(std::move(owner)), entries_(std::move(entries)) {}

const Arguments::Entry* Arguments::Find(absl::string_view key) {
  known_.emplace_back(key);
  const auto found = std::ranges::find(entries_, known_.back(), &Entry::key);
  return found == entries_.end() ? nullptr : &*found;
}

template <typename T, typename Parse>
T Arguments::Get(absl::string_view key, T fallback, Parse parse) {
  const Entry* entry = Find(key);
  if (entry == nullptr) return fallback;
  absl::StatusOr<T> value = absl::InvalidArgumentError("a single value is expected, not a list or a map");
  if (entry->scalar) value = parse(entry->text);
  if (value.ok()) return *std::move(value);
  status_.Update(absl::InvalidArgumentError(
      AtLine(entry->line, absl::StrCat(owner_, ", argument ", Quote(key), ": ", value.status().message()))));
  return fallback;
}

int64_t Arguments::Int(absl::string_view key, int64_t fallback) {
  return Get(key, fallback, [](absl::string_view text) -> absl::StatusOr<int64_t> {
    int64_t value = 0;
    if (!absl::SimpleAtoi(text, &value)) return IsNot(text, "a whole number");
    return value;
  });
}

double Arguments::Number(absl::string_view key, double fallback) {
  return Get(key, fallback, [](absl::string_view text) -> absl::StatusOr<double> {
    double value = 0;
    if (!absl::SimpleAtod(text, &value) || !std::isfinite(value)) return IsNot(text, "a number");
    return value;
  });
}

bool Arguments::Bool(absl::string_view key, bool fallback) { return Get(key, fallback, ParseConfBool); }

std::string Arguments::String(absl::string_view key, absl::string_view fallback) {
  return Get(key, std::string(fallback), [](const std::string& text) { return text; });
}

absl::Duration Arguments::Duration(absl::string_view key, absl::Duration fallback) {
  return Get(key, fallback, [](absl::string_view text) -> absl::StatusOr<absl::Duration> {
    absl::StatusOr<absl::Duration> value = ParseDuration(text);
    if (value.ok() && *value < absl::ZeroDuration()) return IsNot(text, "a duration of zero or more");
    return value;
  });
}

int Arguments::Choice(absl::string_view key, const std::vector<std::string>& options) {
  return Get(key, 0, [&options](const std::string& text) -> absl::StatusOr<int> {
    const auto found = std::ranges::find(options, text);
    if (found == options.end()) return IsNot(text, absl::StrCat("one of ", absl::StrJoin(options, ", ")));
    return static_cast<int>(found - options.begin());
  });
}

void Arguments::Accept(absl::string_view key) { Find(key); }

void Arguments::Warn(absl::string_view key, absl::string_view message) {
  if (const Entry* entry = Find(key)) {
    warnings_.push_back(AtLine(entry->line, absl::StrCat(owner_, ", argument ", Quote(key), ": ", message)));
  }
}

std::vector<std::string> Arguments::Warnings() const {
  std::vector<std::string> warnings = warnings_;
  for (const Entry& entry : entries_) {
    if (std::ranges::find(known_, entry.key) != known_.end()) continue;
    warnings.push_back(
        AtLine(entry.line, absl::StrCat(owner_, " has no argument ", Quote(entry.key), ", so it is ignored",
                                        SuggestName(entry.key, known_))));
  }
  return warnings;
}

}  // namespace basalt
