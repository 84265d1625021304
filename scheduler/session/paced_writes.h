#pragma once

#include "scheduler/session/session.h"

namespace basalt {

// Adds the write to the plan, unless one about its subject went out a moment ago. Returns when it may be sent
// again.
absl::Time SendPaced(Session& session, Write write);

}  // namespace basalt
