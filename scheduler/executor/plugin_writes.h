#pragma once

#include "scheduler/executor/context.h"

namespace basalt {

// One attempt. If it fails, a later plan brings the write again.
Detached CarryOutWrite(const Context& context, Write write);

}  // namespace basalt
