#include "scheduler/cli/commands/output.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "scheduler/base/escape.h"
#include "scheduler/base/pretty.h"
#include "scheduler/base/table.h"
#include "scheduler/codec/custom_fields.h"

namespace basalt::commands {
namespace {

bool ShowsColour() {
  const auto variable = [](const char* name) { return absl::NullSafeStringView(std::getenv(name)); };
  static const bool kShows =
      isatty(STDOUT_FILENO) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  return kShows;
}

TableCell Styled(const std::string& text, Tone tone) {
  constexpr const char* kStyles[] = {"", "1", "32", "33", "31"};
  return {text, ShowsColour() ? kStyles[static_cast<size_t>(tone)] : ""};
}

}  // namespace

void Page::Line(const Cell& line, int indent) {
  absl::StrAppend(&text_, std::string(indent, ' '), FormatCell(Styled(line.text, line.tone)), "\n");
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
  std::vector<std::vector<TableCell>> cells;
  for (const Row& row : rows) {
    std::vector<TableCell>& line = cells.emplace_back();
    for (const Cell& cell : row) line.push_back(Styled(cell.text.empty() ? "-" : cell.text, cell.tone));
  }
  text_ += FormatTable(cells, Alignment::kLeft, indent);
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

void Remark(absl::string_view text) { absl::FPrintF(stderr, "%s\n", EscapeControls(text)); }

std::string Age(JsonView timestamp) {
  if (!timestamp) return "";
  const absl::Time now = absl::Now();
  const int64_t seconds = std::max<int64_t>(0, absl::ToInt64Seconds(now - codec::DecodeTime(timestamp, now)));
  if (seconds < 120) return absl::StrCat(seconds, "s");
  if (seconds / 60 < 180) return absl::StrCat(seconds / 60, "m");
  return seconds / 3600 < 48 ? absl::StrCat(seconds / 3600, "h") : absl::StrCat(seconds / 86400, "d");
}

Cell PhaseCell(const std::string& phase) {
  if (phase == "Running" || phase == "Completed" || phase == "Succeeded") return {phase, Tone::kGood};
  return {phase, phase == "Failed" || phase == "Terminated" ? Tone::kBad : Tone::kDoubtful};
}

std::string Counted(int count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace basalt::commands
