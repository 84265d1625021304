#pragma once

// A Job's `spec.redeploy`.

#include <memory>
#include <string>

#include "absl/time/time.h"
#include "scheduler/base/json.h"

namespace basalt::jobs {

class Driver;

// One version of a Job: what a redeploy replaces.
struct Revision {
  bool operator==(const Revision&) const = default;

  std::string hash;       // Of the templates and `restartNonce`.
  std::string templates;  // The fields of the spec that shape the pods, as a JSON object.
};

struct RedeployOptions {
  std::shared_ptr<const Driver> driver;  // Never null.
  absl::Duration savepoint_timeout;
  absl::Duration start_timeout;
  absl::Duration oldest_checkpoint;
  bool savepoint_disabled = false;
  bool fallback_without_state = false;
  bool allow_non_restored_state = false;
  bool force_rollback = false;
  bool skip_fit_check = false;
  bool save_before_deletion = false;
  std::string first_path;

  // The Job as it is written, which need not be the version in force.
  std::shared_ptr<const Json> object;
  Revision wanted;
  std::string wanted_fault;
  std::string in_force;  // The hash of the revision whose templates the tasks have.
};

}  // namespace basalt::jobs
