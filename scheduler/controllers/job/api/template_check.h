#pragma once

// Mistakes in pod templates that would be dropped in silence. The API server finds most of them when it is
// asked for strict validation; the checks here cover the parts that never reach it as they were written.

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "scheduler/controllers/job/api/spec.h"
#include "scheduler/controllers/job/api/status.h"

namespace basalt::jobs {

// The first unknown field or wrong type, starting with its path.
absl::Status CheckTemplates(const JobSpec& job);
// The same for the `metadata` of a template of any kind. `field` is its path.
absl::Status CheckTemplateMetadata(JsonView metadata, absl::string_view field);

// A warning if some template leaves `restartPolicy` to its default, under which a pod never ends.
std::optional<KubeEvent> WarnOfRestartPolicy(const JobSpec& job);

// The `template_hash` that the Job already had pods of when it was taken over, from Volcano or from a Basalt
// that checked less. Empty if there is none. Those pods must still be replaced, whatever the checks say.
std::string UncheckedTemplates(const JobSpec& job, const JobStatus& status);
inline bool IsUnchecked(const JobSpec& job, const JobStatus& status) {
  return UncheckedTemplates(job, status) == job.template_hash;
}

// If the Job's templates are those, moves an ignorable fault to `job.ignored_fault`.
void IgnoreFaultOfUncheckedTemplates(JobSpec& job, const JobStatus& status);

}  // namespace basalt::jobs
