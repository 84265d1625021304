#include "scheduler/cli/commands/output.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "scheduler/codec/custom_fields.h"

namespace basalt::commands {
namespace {

bool ShowsColour() {
  const auto variable = [](const char* name) { return absl::NullSafeStringView(std::getenv(name)); };
  static const bool kShows =
      isatty(STDOUT_FILENO) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  return kShows;
}

std::string Paint(const std::string& text, Tone tone) {
  constexpr const char* kCodes[] = {"", "1", "32", "33", "31"};
  if (tone == Tone::kPlain || !ShowsColour()) return text;
  return absl::StrCat("\x1b[", kCodes[static_cast<size_t>(tone)], "m", text, "\x1b[0m");
}

size_t Width(const std::string& text) {
  return std::ranges::count_if(text, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; });
}

}  // namespace

void Page::Line(const Cell& line, int indent) {
  absl::StrAppend(&text_, std::string(indent, ' '), Paint(Printable(line.text), line.tone), "\n");
}

void Page::Field(absl::string_view label, const Cell& value) {
  if (value.text.empty()) return;
  absl::StrAppendFormat(&text_, "%-13s", absl::StrCat(label, ": "));
  Line(value);
}

void Page::Heading(const std::string& title) {
  if (!text_.empty()) text_ += '\n';
  Line({title, Tone::kBold});
}

void Page::Table(const std::vector<Row>& rows, int indent) {
  const auto shown = [](const Cell& cell) { return cell.text.empty() ? "-" : Printable(cell.text); };
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Width(shown(row[i])));
  }
  for (const Row& row : rows) {
    text_.append(indent, ' ');
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string text = shown(row[i]);
      text_ += Paint(text, row[i].tone);
      if (i + 1 < row.size()) text_.append(widths[i] - Width(text) + 3, ' ');
    }
    text_ += '\n';
  }
}

absl::Status Page::Print() const { return commands::Print(text_); }

absl::Status Print(absl::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("cannot write standard output: ", std::strerror(errno)));
}

absl::Status PrintObject(const Options& options, JsonView object) {
  return Print(options.output == "yaml" ? ToYaml(object) : ToPrettyJson(object));
}

Json WithoutFieldOwners(JsonView object) { return Json::Parse(codec::RevisionOf(object).body); }

void Remark(absl::string_view text) { absl::FPrintF(stderr, "%s\n", Printable(text)); }

std::string Age(JsonView timestamp) {
  if (!timestamp) return "";
  const absl::Time now = absl::Now();
  const int64_t seconds = std::max<int64_t>(0, absl::ToInt64Seconds(now - codec::DecodeTime(timestamp, now)));
  if (seconds < 120) return absl::StrCat(seconds, "s");
  if (seconds / 60 < 180) return absl::StrCat(seconds / 60, "m");
  return seconds / 3600 < 48 ? absl::StrCat(seconds / 3600, "h") : absl::StrCat(seconds / 86400, "d");
}

std::string Counted(int count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace basalt::commands
