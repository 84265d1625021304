#pragma once

// A Job's `policies`: from what has happened to what is to be done.

#include <vector>

#include "scheduler/controllers/job/decide/ledger.h"

namespace basalt::jobs {

// The orders that are due, the weightiest first. Those with a timeout become timers in the ledger, and timers
// whose cause has passed are dropped. Lowers `wake_at` to when the next is due.
std::vector<Order> DueOrders(const Observed& observed, const std::vector<Incident>& incidents, absl::Time now,
                             Ledger& ledger, absl::Time& wake_at);

// Whether carrying out the order deletes the slot's pod.
bool Covers(const JobSpec& job, const Order& order, const Slot& slot);

// Whether evicting one pod could cost the Job others.
bool HasNoSurplus(const JobSpec& job);

}  // namespace basalt::jobs
