#pragma once

// What a Job, its PodGroup and its pods say about checkpoints.

#include <string>
#include <vector>

#include "scheduler/controllers/job/api/spec.h"
#include "scheduler/controllers/job/api/status.h"
#include "scheduler/model/objects.h"

namespace basalt::jobs {

// What one object reports.
struct Report {
  // The Job's own.
  static Report Of(const JobSpec& job, const JobStatus& status);

  // Keeps the annotation if it is about checkpoints.
  void Consider(absl::string_view key, absl::string_view value);
  // Times that are malformed or too far ahead are left out, each with a message.
  Checkpoint Read(absl::Time now, std::vector<std::string>& mistakes) const;

  Labels annotations;
  absl::Time condition = kNever;
};

// The later of the two. One that names no path does not make the other's forgotten.
Checkpoint Newest(Checkpoint known, const Checkpoint& reported);

// Tells checkpoints apart, also two of the same second.
std::string Fingerprint(const Checkpoint& checkpoint);

}  // namespace basalt::jobs
