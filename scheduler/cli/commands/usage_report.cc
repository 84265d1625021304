#include "scheduler/cli/commands/usage_report.h"

#include <algorithm>

#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/accounts.h"

namespace basalt::commands {
namespace {

constexpr double kSecondsPerHour = 3600;

// Until when the stored rates are known to have held: while their writer leads, it would store any change.
absl::Time RatesHeldUntil(const Connection& cluster, const UsageQuery& query, const StoredAccounts& stored,
                          absl::Time now) {
  const absl::StatusOr<Json> lease = cluster.Do(kube::Get(kube::kLeases, {query.ns, "volcano"}));
  if (!lease.ok()) return stored.writer.empty() ? stored.time : now;
  const JsonView spec = lease->view()["spec"];
  const std::string holder = spec["holderIdentity"].Text();
  // A new leader writes a minute after it has begun.
  const bool is_new = ParseTime(spec["acquireTime"].Text()).value_or(stored.time) + absl::Minutes(2) > now;
  if (holder.empty() || (holder != stored.writer && (!is_new || stored.writer.empty()))) return stored.time;
  return std::min(now, ParseTime(spec["renewTime"].Text()).value_or(now));
}

}  // namespace

absl::StatusOr<UsageReport> ReadUsage(const Connection& cluster, const UsageQuery& query, absl::Time now) {
  const auto dimension =
      static_cast<size_t>(std::ranges::find(kAccountDimensions, query.by) - kAccountDimensions.begin());
  const absl::CivilDay first = DayOf(now - query.since);
  UsageReport report{.since = StartOfDay(first), .written = kNever};
  const auto add = [&](absl::CivilDay day, const AccountTables& tables, double seconds) {
    for (const auto& [name, account] : tables.at(dimension)) {
      report.accounts[name].Add(account, seconds / kSecondsPerHour);
      report.days[day][name].Add(account, seconds / kSecondsPerHour);
    }
  };

  const absl::StatusOr<Json> present =
      cluster.Do(kube::Get(kube::kConfigMaps, {query.ns, std::string(codec::kAccountsName)}));
  if (absl::IsNotFound(present.status())) return report;
  BASALT_RETURN_IF_ERROR(present.status());
  const absl::StatusOr<StoredAccounts> stored = codec::DecodeAccounts(present->view());
  BASALT_RETURN_IF_ERROR(stored.status());
  report.written = stored->time;
  if (stored->time >= report.since) add(DayOf(stored->time), stored->day, 1);
  // Nothing is written while the same pods run.
  const absl::Time until = RatesHeldUntil(cluster, query, *stored, now);
  const absl::Time from = std::max(stored->time, report.since);
  for (absl::CivilDay day = DayOf(from); day <= DayOf(std::max(from, until)); ++day) {
    const absl::Duration part = std::min(until, StartOfDay(day + 1)) - std::max(from, StartOfDay(day));
    add(day, stored->rates, std::max(0.0, absl::ToDoubleSeconds(part)));
  }

  for (absl::CivilDay day = first; day < DayOf(std::min(stored->time, now)); ++day) {
    const absl::StatusOr<Json> closed =
        cluster.Do(kube::Get(kube::kConfigMaps, {query.ns, codec::AccountsNameOf(day)}));
    if (absl::IsNotFound(closed.status())) continue;
    BASALT_RETURN_IF_ERROR(closed.status());
    const absl::StatusOr<AccountTables> tables = codec::DecodeAccountsOfDay(closed->view(), day);
    BASALT_RETURN_IF_ERROR(tables.status());
    add(day, *tables, 1);
  }
  return report;
}

}  // namespace basalt::commands
