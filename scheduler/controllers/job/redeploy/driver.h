#pragma once

// How one kind of workload is asked to save, and given its state back.

#include <memory>
#include <string>

#include "scheduler/controllers/job/decide/observed.h"
#include "scheduler/controllers/job/plugins/plugin.h"

namespace basalt::jobs {

// How something that takes time stands.
struct Progress {
  enum class Is : uint8_t { kPending, kDone, kFailed };

  static Progress DoneIf(bool done) { return {done ? Is::kDone : Is::kPending}; }
  static Progress Failed(std::string why) { return {Is::kFailed, std::move(why)}; }

  Is is = Is::kPending;
  std::string why;               // Of a failure, or what is holding it up.
  bool outcome_unknown = false;  // It counts as failed, but the workload may have done it all the same.
};

// Like a job plugin, it adds to pods and keeps no state. Each `status` below has a `redeploy`, and up-to-date
// expectations.
class Driver : public JobPlugin {
 public:
  // A task that Basalt itself connects to.
  struct RestEndpoint {
    std::string task;
    int32_t port = 0;
    std::string caller_namespace;
  };
  virtual std::optional<RestEndpoint> FindRestEndpoint(const JobSpec& /*job*/) const { return std::nullopt; }

  // Why new pods would not start from the state that they are given: as far as the spec shows, and as the
  // running workload tells.
  virtual absl::Status CheckRestore(const JobSpec& /*job*/) const { return absl::OkStatus(); }
  virtual Progress ConfirmRestore(const Observed& /*observed*/, const JobStatus& /*status*/) const {
    return Progress::DoneIf(true);
  }

  // Its newest checkpoint, if the driver knows better than the annotations.
  virtual Checkpoint Reported(const Observed& /*observed*/) const { return {}; }

  // Of the request that was made as Savepointing began. Once it is done, `status.checkpoint` is the answer.
  virtual Progress Savepoint(const Observed& observed, const JobStatus& status) const = 0;
  // Whether `status.checkpoint` is as new as can be known.
  virtual bool KnowsLatest(const Observed& /*observed*/, const JobStatus& /*status*/) const { return true; }
  // Of a version whose minimum of pods is ready.
  virtual Progress Start(const Observed& /*observed*/, const JobStatus& /*status*/) const {
    return Progress::DoneIf(true);
  }

  // Adds its part to a decision about an active Job.
  virtual void Follow(const Observed& /*observed*/, Changes& /*changes*/) const {}
};

std::unique_ptr<Driver> MakeAnnotationsDriver();
// Of `spec.redeploy.flink`.
std::unique_ptr<Driver> MakeFlinkDriver(JsonView settings);

}  // namespace basalt::jobs
