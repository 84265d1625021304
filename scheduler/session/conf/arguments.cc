#include "scheduler/session/conf/arguments.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/spelling.h"
#include "scheduler/base/text.h"
#include "scheduler/session/conf/conf.h"

namespace basalt {
namespace {

absl::Status IsNot(absl::string_view text, absl::string_view expected) {
  return absl::InvalidArgumentError(absl::StrCat(Quote(text), " is not ", expected));
}

}  // namespace

Arguments::Arguments(std::string owner, int line, std::vector<Entry> entries,
                     std::map<std::string, bool> switches)
    : owner_(std::move(owner)), line_(line), entries_(std::move(entries)), switches_(std::move(switches)) {}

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
  if (entry->kind == Kind::kScalar) value = parse(entry->text);
  if (value.ok()) return *std::move(value);
  Refuse(key, value.status().message());
  return fallback;
}

int64_t Arguments::Int(absl::string_view key, int64_t fallback) {
  read_.push_back({std::string(key), "integer", absl::StrCat(fallback)});
  return Get(key, fallback, [](absl::string_view text) -> absl::StatusOr<int64_t> {
    int64_t value = 0;
    if (!absl::SimpleAtoi(text, &value)) return IsNot(text, "a whole number");
    return value;
  });
}

double Arguments::Number(absl::string_view key, double fallback) {
  read_.push_back({std::string(key), "number", absl::StrCat(fallback)});
  return Get(key, fallback, [](absl::string_view text) -> absl::StatusOr<double> {
    double value = 0;
    if (!absl::SimpleAtod(text, &value) || !std::isfinite(value)) return IsNot(text, "a number");
    return value;
  });
}

bool Arguments::Bool(absl::string_view key, bool fallback) {
  read_.push_back({std::string(key), "boolean", fallback ? "true" : "false"});
  return Get(key, fallback, ParseConfBool);
}

std::string Arguments::String(absl::string_view key, absl::string_view fallback) {
  read_.push_back({std::string(key), "text", std::string(fallback)});
  return Get(key, std::string(fallback), [](const std::string& text) { return text; });
}

absl::Duration Arguments::Duration(absl::string_view key, absl::Duration fallback) {
  read_.push_back({std::string(key), "duration",
                   fallback == absl::InfiniteDuration() ? "" : absl::FormatDuration(fallback)});
  return Get(key, fallback, [](absl::string_view text) -> absl::StatusOr<absl::Duration> {
    absl::StatusOr<absl::Duration> value = ParseDuration(text);
    if (value.ok() && *value < absl::ZeroDuration()) return IsNot(text, "a duration of zero or more");
    return value;
  });
}

int Arguments::Choice(absl::string_view key, const std::vector<std::string>& options) {
  read_.push_back({std::string(key), "one of " + absl::StrJoin(options, ", "), options.front()});
  return Get(key, 0, [&options](const std::string& text) -> absl::StatusOr<int> {
    const auto found = std::ranges::find(options, text);
    if (found == options.end()) return IsNot(text, absl::StrCat("one of ", absl::StrJoin(options, ", ")));
    return static_cast<int>(found - options.begin());
  });
}

std::vector<std::string> Arguments::List(absl::string_view key) {
  read_.push_back({std::string(key), "list"});
  std::vector<std::string> items;
  const Entry* entry = Find(key);
  if (entry == nullptr) return items;
  const auto is_scalar = [](const Entry& item) { return item.kind == Kind::kScalar; };
  if (entry->kind != Kind::kList || !std::ranges::all_of(entry->children, is_scalar)) {
    Refuse(key, "a list of single values is expected");
    return items;
  }
  for (const Entry& item : entry->children) items.push_back(item.text);
  return items;
}

std::vector<std::map<std::string, std::string>> Arguments::MapList(absl::string_view key) {
  read_.push_back({std::string(key), "list of maps"});
  std::vector<std::map<std::string, std::string>> maps;
  const Entry* entry = Find(key);
  if (entry == nullptr) return maps;
  bool is_valid = entry->kind == Kind::kList;
  for (const Entry& item : entry->children) {
    is_valid &= item.kind == Kind::kMap;
    auto& map = maps.emplace_back();
    for (const Entry& member : item.children) {
      is_valid &= member.kind == Kind::kScalar;
      map[member.key] = member.text;
    }
  }
  if (!is_valid) Refuse(key, "a list of maps of single values is expected");
  return maps;
}

Arguments& Arguments::Map(absl::string_view key) {
  read_.push_back({std::string(key), "map"});
  const Entry* entry = Find(key);
  if (entry != nullptr && entry->kind != Kind::kMap) Refuse(key, "a map of keys to values is expected");
  std::string owner = absl::StrCat(owner_, ", map ", Quote(key));
  Arguments& map = entry == nullptr || entry->kind != Kind::kMap
                       ? maps_.emplace_back(std::move(owner), line_, std::vector<Entry>())
                       : maps_.emplace_back(std::move(owner), entry->line, entry->children);
  map.key_ = std::string(key);
  return map;
}

std::vector<Arguments::Description> Arguments::Describe() const {
  std::vector<Description> all = read_;
  for (const Arguments& map : maps_) {
    for (const Description& each : map.Describe())
      all.push_back({absl::StrCat(map.key_, ": ", each.key), each.type, each.fallback});
  }
  return all;
}

std::vector<std::string> Arguments::Keys() const {
  std::vector<std::string> keys;
  keys.reserve(entries_.size());
  for (const Entry& entry : entries_) keys.push_back(entry.key);
  return keys;
}

bool Arguments::Hierarchy() {
  has_hierarchy_ = true;
  return switches_.contains("Hierarchy") && IsOn("Hierarchy");
}

void Arguments::Refuse(absl::string_view key, absl::string_view message) {
  const Entry* entry = Find(key);
  status_.Update(
      absl::InvalidArgumentError(AtLine(entry != nullptr ? entry->line : line_,
                                        absl::StrCat(owner_, ", argument ", Quote(key), ": ", message))));
}

absl::Status Arguments::status() const {
  absl::Status status = status_;
  for (const Arguments& map : maps_) status.Update(map.status());
  return status;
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
  if (!has_hierarchy_ && switches_.contains("Hierarchy") && IsOn("Hierarchy")) {
    warnings.push_back(
        AtLine(line_, absl::StrCat(owner_, " has no hierarchy, so \"enableHierarchy\" is ignored")));
  }
  for (const Arguments& map : maps_) std::ranges::move(map.Warnings(), std::back_inserter(warnings));
  return warnings;
}

}  // namespace basalt
