#pragma once

// The evictions on a snapshot, as `what-if` reports them.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "proto/basalt/api.pb.h"
#include "scheduler/explain/snapshot_scheduler.h"

namespace basalt::api {

// Cooldowns end one after another, and a gang may need several to.
inline constexpr int kMostTimeSteps = 32;

class Losses {
 public:
  using Victims = google::protobuf::RepeatedPtrField<v1::Victim>;

  // Victims that are saving already are left out.
  explicit Losses(SnapshotScheduler& snapshot);

  // After each run of the snapshot, with what that returned.
  absl::Status Note(const absl::StatusOr<std::vector<EvictionBatch>>& batches);
  // Forgets the pods that the other loses too.
  void Subtract(const Losses& other);

  // Each reports a victim once.
  void ReportFor(const Call& call, const JobKey& beneficiary, Victims& victims);
  void ReportRest(const Call& call, Victims& victims);

 private:
  struct Loss {
    JobKey job;
    std::string pod;
    Symbol node;
    Resources requests;
    absl::Duration lost;
    absl::Duration time_to_save;
    const char* cause = "";
  };

  void NoteLoss(const Task& task, const JobKey& beneficiary);
  static void Report(const Call& call, std::vector<Loss> losses, Victims& victims);

  SnapshotScheduler& snapshot_;
  std::map<JobKey, std::vector<Loss>> losses_;     // By beneficiary.
  std::set<std::pair<std::string, JobKey>> seen_;  // A victim's UID, and for whom it goes.
};

}  // namespace basalt::api
