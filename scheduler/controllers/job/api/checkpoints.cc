#include "scheduler/controllers/job/api/checkpoints.h"

#include "absl/strings/str_cat.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/model/checkpoint.h"

namespace basalt::jobs {

Report Report::Of(const JobSpec& job, const JobStatus& status) {
  Report report;
  for (const auto& [key, value] : job.meta.annotations) report.Consider(key, value);
  for (const std::string& text : status.other_conditions) {
    const Json condition = Json::Parse(text);
    const JsonView wire = condition.view();
    if (wire["type"].Text() == kCheckpointedCondition && wire["status"].Text() == "True") {
      report.condition = codec::DecodeTime(wire["lastTransitionTime"], kNever);
    }
  }
  return report;
}

void Report::Consider(absl::string_view key, absl::string_view value) {
  if (key == kCheckpointTimeKey || key == kVolcanoCheckpointTimeKey || key == kCheckpointPathKey) {
    annotations.Set(Symbol(key), Symbol(value));
  }
}

Checkpoint Report::Read(absl::Time now, std::vector<std::string>& mistakes) const {
  if (annotations.empty() && condition == kNever) return {};
  static const Symbol kPath(kCheckpointPathKey);
  const Symbol* path = annotations.Find(kPath);
  const absl::Time time = NewestReport(annotations, condition, now, mistakes);
  // In whole seconds, as it is stored, or it would seem newer than itself.
  return {time == absl::InfinitePast() ? time : WholeSeconds(time), path == nullptr ? "" : path->str()};
}

Checkpoint Newest(Checkpoint known, const Checkpoint& reported) {
  const bool new_path = !reported.path.empty() && reported.path != known.path &&
                        (reported.time >= known.time || known.path.empty());
  if (new_path) known.path = reported.path;
  if (new_path || reported.time > known.time) known.template_hash = reported.template_hash;
  known.time = std::max(known.time, reported.time);
  return known;
}

std::string Fingerprint(const Checkpoint& checkpoint) {
  return Fingerprint(absl::StrCat(absl::ToUnixSeconds(checkpoint.time), " ", checkpoint.path));
}

}  // namespace basalt::jobs
