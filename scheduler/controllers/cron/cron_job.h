#pragma once

// A `batch.volcano.sh` CronJob, and the Jobs that it makes.

#include <optional>
#include <string>
#include <vector>

#include "scheduler/controllers/cron/schedule.h"
#include "scheduler/controllers/job/api/metadata.h"
#include "scheduler/controllers/job/api/status.h"

namespace basalt::cron {

inline constexpr absl::string_view kCronJobLabel = "basalt.sh/cronjob-name";
inline constexpr absl::string_view kTickAnnotation = "volcano.sh/cronjob-scheduled-timestamp";

enum class Concurrency : uint8_t { kAllow, kForbid, kReplace };

struct CronSpec {
  jobs::Metadata meta;
  std::optional<Schedule> schedule;  // Set unless there is a fault.
  absl::TimeZone stamp_zone;
  Concurrency concurrency = Concurrency::kAllow;
  bool suspend = false;
  absl::Duration deadline = absl::InfiniteDuration();
  int32_t successes_kept = 3;
  int32_t failures_kept = 1;
  Json job;  // The template.
  std::optional<jobs::KubeEvent> fault;
  std::optional<jobs::KubeEvent> warning;
};

// Why no Job is made of one generation of the spec.
struct Refusal {
  bool operator==(const Refusal&) const = default;

  int32_t generation = 0;
  jobs::KubeEvent event;
};

struct CronStatus {
  bool operator==(const CronStatus&) const = default;

  std::vector<std::pair<std::string, std::string>> active;  // Names and UIDs.
  absl::Time last_tick = absl::InfinitePast();
  absl::Time last_success = absl::InfinitePast();
  std::optional<Refusal> refusal;
};

// One of its Jobs.
struct Run {
  static Run Of(const jobs::Metadata& meta, const jobs::JobStatus& status);

  kube::ObjectId id;
  absl::Time created;
  absl::Time tick = absl::InfinitePast();
  jobs::Phase phase = jobs::Phase::kNew;
  absl::Time since;
  bool deleting = false;
};

CronSpec DecodeCronJob(JsonView object);
CronStatus DecodeCronStatus(JsonView wire);
Json EncodeCronStatus(const CronStatus& status, const std::string& ns);

// Each tick has a name of its own, which is what keeps it from firing twice.
std::string JobName(const CronSpec& cron, absl::Time tick);
Json JobManifest(const CronSpec& cron, absl::Time tick);

}  // namespace basalt::cron
