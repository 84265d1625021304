#include "scheduler/controllers/job/redeploy/flink_api.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "scheduler/controllers/job/api/checkpoints.h"

namespace basalt::jobs {
namespace {

constexpr size_t kLongestPath = 4096;
constexpr size_t kLongestGist = 300;

// Flink writes <checkpoint-not-externally-addressable> where it has none.
bool IsPath(absl::string_view text) {
  return !text.empty() && text.size() <= kLongestPath && text.front() != '<' &&
         std::ranges::none_of(text, absl::ascii_iscntrl);
}

// The innermost cause in a Java stack trace, as a line of printable ASCII.
std::string Gist(absl::string_view trace) {
  constexpr absl::string_view kCause = "Caused by: ";
  if (const size_t cause = trace.rfind(kCause); cause != absl::string_view::npos)
    trace.remove_prefix(cause + kCause.size());
  std::string line(trace.substr(0, std::min(trace.find('\n'), kLongestGist)));
  std::ranges::replace_if(line, [](char c) { return !absl::ascii_isprint(c); }, '?');
  return line;
}

Checkpoint ReadEntry(JsonView entry, absl::Time now) {
  const std::string path = entry["external_path"].Text();
  int64_t millis = 0;
  if (!IsPath(path) || entry["discarded"].Bool() == true ||
      !absl::SimpleAtoi(entry["latest_ack_timestamp"].Text(), &millis) || millis <= 0) {
    return {};
  }
  return {WholeSeconds(std::min(absl::FromUnixMillis(millis), now)), path};
}

}  // namespace

bool IsFlinkId(absl::string_view text) {
  return text.size() == 32 && std::ranges::all_of(text, absl::ascii_isxdigit);
}

std::optional<FlinkJob> ReadFlinkJob(JsonView overview) {
  std::optional<FlinkJob> found;
  // An application may run several jobs in turn, and those that have ended stay listed.
  for (const JsonView job : overview["jobs"].Items()) {
    const bool ended = job["end-time"].Int32() > 0;
    if (!IsFlinkId(job["jid"].Text()) || (found && ended)) continue;
    const auto tasks = [job](const char* state) { return int64_t{job["tasks"][state].Int32().value_or(0)}; };
    const std::string state = Gist(job["state"].Text());
    found = {job["jid"].Text(), state,
             state == "RUNNING" && tasks("running") + tasks("finished") >= tasks("total")};
  }
  return found;
}

std::optional<bool> ReadHighAvailability(absl::string_view key, absl::string_view value) {
  if (key != "high-availability.type" && key != "high-availability") return std::nullopt;
  return !value.empty() && !absl::EqualsIgnoreCase(value, "none");
}

bool HasHighAvailability(JsonView config) {
  bool on = false;
  for (const JsonView entry : config.Items()) {
    const std::string key = entry["key"].Text();
    on = ReadHighAvailability(key, entry["value"].Text()).value_or(on);
    if (key == "high-availability.type") break;  // It wins over the older key.
  }
  return on;
}

bool RetainsCheckpoints(JsonView config) {
  const JsonView retention = config["externalization"];
  return retention["enabled"].Bool() == true && retention["delete_on_cancellation"].Bool() == false;
}

Checkpoint ReadFlinkCheckpoint(JsonView checkpoints, bool retained, absl::Time now) {
  const JsonView latest = checkpoints["latest"];
  return Newest(retained ? ReadEntry(latest["completed"], now) : Checkpoint(),
                ReadEntry(latest["savepoint"], now));
}

std::optional<SavepointResult> ReadSavepoint(JsonView operation) {
  if (operation["status"]["id"].Text() != "COMPLETED") return std::nullopt;
  const JsonView result = operation["operation"];
  if (const std::string path = result["location"].Text(); IsPath(path)) return SavepointResult{.path = path};
  const std::string cause = Gist(result["failure-cause"]["stack-trace"].Text());
  return SavepointResult{.failure = cause.empty() ? "Flink names no location" : cause};
}

std::string ReadFlinkError(int code, JsonView body) {
  const std::vector<JsonView> errors = body["errors"].Items();
  return absl::StrCat("HTTP ", code, errors.empty() ? "" : ": " + Gist(errors.back().Text()));
}

}  // namespace basalt::jobs
