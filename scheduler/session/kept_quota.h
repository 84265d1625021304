#pragma once

// A job that is at work keeps the rest of its `minResources` for the pods that come later, as a Spark
// driver's executors do.
//
// Admission alone cannot see to that, because a job that is admitted and cannot start gives its quota back.
// So it is checked again as tasks are placed. Under a capability of 8, two drivers of 1 CPU whose groups need
// 4 leave nothing to a third driver, nor to another job's pods.

#include "scheduler/session/session.h"

namespace basalt {

// How much of a limit on `level`, the job's queue or an ancestor, other jobs keep from it. `more` is what the
// job is about to add to what it has, and `overridden.inqueue` what it may take from them.
Amount KeptFrom(const Job& job, const Queue& level, const ResourceName& resource, Amount more,
                const Preemptible& overridden);

// Refuses a job that is about to start, if the quota for its later pods could not be kept. `overridden` says
// what it may take from other jobs under the limit of its queue or an ancestor.
Refusal CheckLaterPods(const Session& session, const Job& job,
                       absl::FunctionRef<Preemptible(const Queue&)> overridden);

// Whether the job, as it is assigned, uses quota that jobs of its own priority or above keep in its queue.
bool UsesKeptQuota(const Session& session, const Job& job, const ResourceName& resource);

// `Framework::CheckQuota`, and then `KeptFrom` and `CheckLaterPods`.
Refusal CheckQuotaFor(const Session& session, const Job& job, const Resources& more, QuotaLevel quota_level,
                      Horizon horizon);

}  // namespace basalt
