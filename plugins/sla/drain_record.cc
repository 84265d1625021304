#include "plugins/sla/drain_record.h"

#include <algorithm>

#include "scheduler/base/json.h"
#include "scheduler/base/text.h"

namespace basalt {
namespace {

// {"since": ..., "checkedAt": ..., "pods": 2, "isRetry": true,
//  "failures": 1, "backOffUntil": ..., "stalledSince": ..., "stalledOn": ["<uid>"]}
const StateKey kDrainRecord("basalt.sh/drain");

}  // namespace

DrainRecord DrainRecord::Of(const Job& job) {
  if (kDrainRecord.Of(job).empty()) return {};
  const Json document = Json::Parse(kDrainRecord.Of(job));
  const JsonView json = document.view();
  const auto time = [&json](const char* key) {
    return ParseTime(json[key].Text()).value_or(absl::InfinitePast());
  };
  DrainRecord record{
      .backoff = {std::clamp(json["failures"].Int32().value_or(0), 0, 1000), time("backOffUntil")},
      .stalled_since = time("stalledSince"),
      .stalled_on = json["stalledOn"].Texts()};
  if (json["since"]) {
    record.progress = {time("since"), time("checkedAt"), json["pods"].Int32().value_or(0),
                       json["isRetry"].Bool().value_or(false)};
  }
  return record;
}

void DrainRecord::Store(Handle& handle, const Job& job) const {
  if (!progress && backoff.failures == 0) return handle.SetState(job, kDrainRecord, "");
  Json json = Json::Object();
  if (progress) {
    json.Set("since", basalt::FormatTime(progress->since))
        .Set("checkedAt", basalt::FormatTime(progress->checked_at))
        .Set("pods", progress->pods);
    if (progress->is_retry) json.Set("isRetry", true);
  }
  if (backoff.failures > 0) {
    json.Set("failures", backoff.failures)
        .Set("backOffUntil", basalt::FormatTime(backoff.until))
        .Set("stalledSince", basalt::FormatTime(stalled_since));
    for (const std::string& uid : stalled_on) json.AppendTo("stalledOn", uid);
  }
  handle.SetState(job, kDrainRecord, json.Dump());
}

}  // namespace basalt
