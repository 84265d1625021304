#pragma once

#include <map>

#include "scheduler/cli/commands/connection.h"
#include "scheduler/model/accounts.h"

namespace basalt::commands {

// In resource-hours.
struct UsageReport {
  absl::Time since;
  absl::Time written;  // `kNever` if there are no accounts.
  AccountTable accounts;
  std::map<absl::CivilDay, AccountTable> days;  // The same, by day in UTC.
};

absl::StatusOr<UsageReport> ReadUsage(const Connection& cluster, const UsageQuery& query, absl::Time now);

}  // namespace basalt::commands
