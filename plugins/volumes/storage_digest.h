#pragma once

#include <string>

#include "scheduler/model/job.h"
#include "scheduler/model/storage.h"

namespace basalt {

// A short text that changes when the job's unbound claims may have become able to bind: one is bound or
// replaced, its class changes, or a volume that fits it appears. Trying to provision one changes nothing. It
// is the same in every process.
std::string DigestOfUnboundClaims(const Storage& storage, const Job& job);

}  // namespace basalt
