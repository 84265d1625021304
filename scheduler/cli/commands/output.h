#pragma once

// What the subcommands print. No text from the cluster can steer the terminal.

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "scheduler/base/json.h"
#include "scheduler/cli/commands/commands.h"

namespace basalt::commands {

// Shown only on a terminal, and not under NO_COLOR.
enum class Tone : uint8_t { kPlain, kBold, kGood, kDoubtful, kBad };

struct Cell {
  Cell(std::string text, Tone tone = Tone::kPlain) : text(std::move(text)), tone(tone) {}
  Cell(const char* text) : text(text) {}
  Cell(int number) : text(std::to_string(number)) {}

  std::string text;
  Tone tone = Tone::kPlain;
};
using Row = std::vector<Cell>;

// Text for people, in the manner of `kubectl get` and `kubectl describe`.
class Page {
 public:
  void Line(const Cell& line, int indent = 0);
  // Left out if the value is empty.
  void Field(absl::string_view label, const Cell& value);
  // After a blank line.
  void Heading(const std::string& title);
  // An empty cell shows as `-`.
  void Table(const std::vector<Row>& rows, int indent = 0);

  absl::Status Print() const;

 private:
  std::string text_;
};

absl::Status Print(absl::string_view text);
// As the options' `output` says: YAML, or else JSON.
absl::Status PrintObject(const Options& options, JsonView object);
// As kubectl prints an object.
Json WithoutFieldOwners(JsonView object);
// On standard error.
void Remark(absl::string_view text);

// As kubectl's column: 45s, 12m, 3h, 9d.
std::string Age(JsonView timestamp);

// Of a Job, a PodGroup or a pod.
Cell PhaseCell(const std::string& phase);
// "1 pod", "2 pods".
std::string Counted(int count, absl::string_view noun);

}  // namespace basalt::commands
