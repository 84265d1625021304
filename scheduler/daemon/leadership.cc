#include "scheduler/daemon/leadership.h"

#include <unistd.h>

#include <array>
#include <random>

#include "absl/strings/str_cat.h"
#include "scheduler/base/runtime/log.h"

namespace basalt {
namespace {

// In a pod, its name.
std::string HostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace

void Leadership::Start() {
  if (options_.force || options_.dry_run) {
    OnClearance({});
    return;
  }
  volcano_.emplace(client_, HostName(), [this](const Clearance& clearance) {
    loop_.Post([this, clearance] { OnClearance(clearance); });
  });
}

std::chrono::steady_clock::time_point Leadership::may_write_until() const {
  using Time = std::chrono::steady_clock::time_point;
  if (options_.dry_run || stage_ != Stage::kLeading) return Time::min();
  return election_ ? election_->leading_until() : Time::max();
}

void Leadership::OnClearance(const Clearance& clearance) {
  if (!clearance_.scheduler.ok()) {
    if (!clearance.scheduler.ok()) log::Warning("not scheduling yet: %s", clearance.scheduler.message());
    clearance_.scheduler = clearance.scheduler;
    if (clearance.scheduler.ok()) Campaign();
  }
  if (!clearance_.controllers.ok()) {
    const bool wanted = options_.job_controller || options_.cron_controller || options_.flow_controller ||
                        options_.podgroup_controller || options_.queue_controller ||
                        options_.hypernode_controller;
    clearance_.controllers = wanted ? clearance.controllers : absl::OkStatus();
    if (absl::IsFailedPrecondition(clearance_.controllers)) {
      log::Warning("not starting the controllers yet: %s", clearance.controllers.message());
    }
  }
  if (clearance_ == Clearance()) volcano_.reset();
}

void Leadership::Campaign() {
  if (!options_.leader_elect || options_.dry_run) {
    stage_ = Stage::kLeading;
    return;
  }
  stage_ = Stage::kStandby;
  kube::LeaseOptions lease = options_.lease;
  lease.identity = absl::StrCat(HostName(), "_", absl::Hex(std::random_device()(), absl::kZeroPad8));
  election_.emplace(
      client_, std::move(lease),
      [this](bool leading) {
        loop_.Post([this, leading] { stage_ = leading ? Stage::kLeading : Stage::kLostLease; });
      },
      [this](const absl::Status& fault) { loop_.Post([this, fault] { lease_fault_ = fault; }); });
}

}  // namespace basalt
