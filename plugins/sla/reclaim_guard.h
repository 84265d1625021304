#pragma once

#include <functional>
#include <memory>

#include "scheduler/session/plugin.h"

namespace basalt {

using WaitingTime = std::function<absl::Duration(const Job&)>;

// An overdue job may be over its queue's share. Other queues would then reclaim each bit of resources as it
// came free, and the job would wait for ever. So only a higher priority may take its reservation, or its
// minimum until it has run for as long as its waiting time.
std::unique_ptr<Plugin> MakeReclaimGuard(WaitingTime waiting_time);

}  // namespace basalt
