// Strings and regular expressions. Positions count code points.

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "scheduler/base/text.h"
#include "scheduler/cel/functions.h"

namespace basalt::cel {
namespace {

constexpr size_t kAbsent = std::string::npos;

bool StartsCodePoint(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

size_t NextCodePoint(absl::string_view text, size_t offset) {
  do {
    ++offset;
  } while (offset < text.size() && !StartsCodePoint(text[offset]));
  return offset;
}

// The byte at which a code point starts. The end of the text is one too. `kAbsent` if it is out of range.
size_t OffsetOf(absl::string_view text, int64_t position) {
  size_t offset = 0;
  for (; position > 0 && offset < text.size(); --position) offset = NextCodePoint(text, offset);
  return position == 0 ? offset : kAbsent;
}

Value OutOfRange() { return Value::Failure("index out of range"); }

template <bool (*kHolds)(absl::string_view, absl::string_view)>
Value TestText(const Call& call) {
  if (!call.Takes<std::string, std::string>()) return call.NoOverload();
  return Value::Of(kHolds(call.Text(0), call.Text(1)));
}

// A search may compare the whole of the needle at each position.
bool MaySearch(const Call& call) { return call.meter.Spend(call.Text(0).size() * call.Text(1).size() / 256); }

Value ContainsText(const Call& call) {
  if (!call.Takes<std::string, std::string>()) return call.NoOverload();
  return Value::Of(MaySearch(call) && absl::StrContains(call.Text(0), call.Text(1)));
}

Value CharAt(const Call& call) {
  if (!call.Takes<std::string, int64_t>()) return call.NoOverload();
  const size_t offset = OffsetOf(call.Text(0), call.Int(1));
  if (offset == kAbsent) return OutOfRange();
  return Value::Of(call.Text(0).substr(offset, NextCodePoint(call.Text(0), offset) - offset));
}

Value IndexOf(const Call& call) {
  if (call.Takes<List, Value>()) return IndexInList(call);
  const bool has_start = call.Takes<std::string, std::string, int64_t>();
  if (!has_start && !call.Takes<std::string, std::string>()) return call.NoOverload();
  const std::string& text = call.Text(0);
  const bool last = call.name == "lastIndexOf";
  size_t start = last ? text.size() : 0;
  if (has_start) start = OffsetOf(text, call.Int(2));
  if (start == kAbsent || !MaySearch(call)) return OutOfRange();
  const size_t found = last ? text.rfind(call.Text(1), start) : text.find(call.Text(1), start);
  return Value::Of(found == kAbsent ? int64_t{-1}
                                    : static_cast<int64_t>(CountCodePoints(text.substr(0, found))));
}

Value Substring(const Call& call) {
  const bool has_end = call.Takes<std::string, int64_t, int64_t>();
  if (!has_end && !call.Takes<std::string, int64_t>()) return call.NoOverload();
  const size_t start = OffsetOf(call.Text(0), call.Int(1));
  const size_t end = has_end ? OffsetOf(call.Text(0), call.Int(2)) : call.Text(0).size();
  return end == kAbsent || start > end ? OutOfRange() : Value::Of(call.Text(0).substr(start, end - start));
}

// A negative `most` is no limit. An empty separator is between any two code points.
List SplitText(const std::string& text, const std::string& separator, int64_t most) {
  List parts;
  if (most == 0 || (text.empty() && separator.empty())) return parts;
  size_t start = 0;
  while (std::ssize(parts) + 1 != most) {
    const size_t end = separator.empty() ? NextCodePoint(text, start) : text.find(separator, start);
    if (end >= text.size()) break;
    parts.push_back(Value::Of(text.substr(start, end - start)));
    start = end + separator.size();
  }
  parts.push_back(Value::Of(text.substr(start)));
  return parts;
}

Value Split(const Call& call) {
  const bool has_limit = call.Takes<std::string, std::string, int64_t>();
  if (!has_limit && !call.Takes<std::string, std::string>()) return call.NoOverload();
  if (!MaySearch(call) || !call.meter.Spend(call.Text(0).size())) return {};
  return Value::Of(SplitText(call.Text(0), call.Text(1), has_limit ? call.Int(2) : -1));
}

Value ReplaceText(const Call& call) {
  const bool has_limit = call.Takes<std::string, std::string, std::string, int64_t>();
  if (!has_limit && !call.Takes<std::string, std::string, std::string>()) return call.NoOverload();
  if (!MaySearch(call)) return {};
  const std::string& text = call.Text(0);
  const std::string& old = call.Text(1);
  std::string replaced;
  size_t copied = 0;
  size_t next = text.find(old);
  for (int64_t left = has_limit ? call.Int(3) : -1; left != 0 && next != kAbsent; left -= left > 0 ? 1 : 0) {
    if (!call.meter.Spend(1 + call.Text(2).size())) return {};
    absl::StrAppend(&replaced, text.substr(copied, next - copied), call.Text(2));
    copied = next + old.size();
    next = text.find(old, old.empty() ? NextCodePoint(text, next) : copied);
  }
  return Value::Of(replaced + text.substr(copied));
}

Value JoinText(const Call& call) {
  const bool has_separator = call.Takes<List, std::string>();
  if (!has_separator && !call.Takes<List>()) return call.NoOverload();
  std::string joined;
  absl::string_view separator;
  for (const Value& item : call.Items(0)) {
    const auto* text = item.As<std::string>();
    if (text == nullptr || !call.meter.Spend(text->size() + separator.size())) return call.NoOverload();
    absl::StrAppend(&joined, separator, *text);
    if (has_separator) separator = call.Text(1);
  }
  return Value::Of(std::move(joined));
}

template <std::string (*kChange)(absl::string_view)>
Value ChangeText(const Call& call) {
  return call.Takes<std::string>() ? Value::Of(kChange(call.Text(0))) : call.NoOverload();
}

std::string Trimmed(absl::string_view text) { return std::string(absl::StripAsciiWhitespace(text)); }

std::string Quoted(absl::string_view text) {
  return absl::StrCat("\"",
                      absl::StrReplaceAll(text, {{"\a", "\\a"},
                                                 {"\b", "\\b"},
                                                 {"\f", "\\f"},
                                                 {"\n", "\\n"},
                                                 {"\r", "\\r"},
                                                 {"\t", "\\t"},
                                                 {"\v", "\\v"},
                                                 {"\\", "\\\\"},
                                                 {"\"", "\\\""}}),
                      "\"");
}

// A list of up to `most` matches, or an error.
Value FindMatches(const Call& call, int64_t most) {
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(int64_t{1} << 20);
  const RE2 pattern(call.Text(1), options);
  if (!pattern.ok()) return Value::Failure(absl::StrCat(Quote(call.Text(1)), " is no regular expression"));
  const std::string& text = call.Text(0);
  const auto size = static_cast<size_t>(pattern.ProgramSize());
  call.meter.Spend(size + 100);
  List matches;
  re2::StringPiece match;
  size_t last_end = kAbsent;
  for (size_t start = 0; start <= text.size() && std::ssize(matches) != most;) {
    if (!call.meter.Spend(1 + (text.size() - start) * size / 64) ||
        !pattern.Match(text, start, text.size(), RE2::UNANCHORED, &match, 1))
      break;
    const size_t end = static_cast<size_t>(match.data() - text.data()) + match.size();
    if (!match.empty() || end != last_end)
      matches.push_back(Value::Of(std::string(match.data(), match.size())));
    last_end = end;
    start = match.empty() ? NextCodePoint(text, end) : end;
  }
  return Value::Of(std::move(matches));
}

Value SearchText(const Call& call) {
  const bool all = call.name == "findAll";
  if (all && call.Takes<std::string, std::string, int64_t>()) return FindMatches(call, call.Int(2));
  if (!call.Takes<std::string, std::string>()) return call.NoOverload();
  Value found = FindMatches(call, all ? -1 : 1);
  if (all || found.failed()) return found;
  const List& matches = *found.As<List>();
  if (call.name == "matches") return Value::Of(!matches.empty());
  return matches.empty() ? Value::Of(std::string()) : matches.front();
}

}  // namespace

size_t CountCodePoints(absl::string_view text) { return std::ranges::count_if(text, StartsCodePoint); }

std::vector<Function> StringFunctions() {
  return {{"contains", ContainsText},
          {"startsWith", TestText<absl::StartsWith>},
          {"endsWith", TestText<absl::EndsWith>},
          {"charAt", CharAt},
          {"indexOf", IndexOf},
          {"lastIndexOf", IndexOf},
          {"substring", Substring},
          {"split", Split},
          {"replace", ReplaceText},
          {"join", JoinText},
          {"lowerAscii", ChangeText<absl::AsciiStrToLower>},
          {"upperAscii", ChangeText<absl::AsciiStrToUpper>},
          {"trim", ChangeText<Trimmed>},
          {"strings.quote", ChangeText<Quoted>},
          {"format", FormatText},
          {"matches", SearchText},
          {"find", SearchText},
          {"findAll", SearchText}};
}

}  // namespace basalt::cel
