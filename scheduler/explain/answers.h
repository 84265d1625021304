#pragma once

// The API's calls, for a caller that may make them. Each blocks, and none changes the scheduler.

#include <vector>

#include "proto/basalt/api.pb.h"
#include "scheduler/codec/manifests/documents.h"
#include "scheduler/explain/backend.h"

namespace basalt::api {

class SnapshotScheduler;

absl::StatusOr<v1::Explanation> ExplainJob(const Call& call, const JobKey& key, bool with_pods = false);
// Both leave the snapshot as it was. The second adds remedies.
v1::Explanation FindCauses(const Call& call, SnapshotScheduler& snapshot, Job& job);
v1::Explanation Diagnose(const Call& call, SnapshotScheduler& snapshot, Job& job);

// A request whose sizes have been checked.
struct WhatIfInput {
  static absl::StatusOr<WhatIfInput> Of(const v1::WhatIfRequest& request);
  std::string NamespaceOf(const manifests::Document& document) const;

  std::vector<manifests::Document> documents;
  std::string default_namespace;
  std::string conf;
  bool has_jobs = false;
  std::vector<std::string> warnings;
};
absl::StatusOr<v1::WhatIfResponse> AnswerWhatIf(const Call& call, const WhatIfInput& input);

// When the jobs that wait in a namespace, or else in all, are expected to start.
absl::StatusOr<v1::ListStartsResponse> ListStarts(const Call& call, const std::string& ns);

// Of the whole cluster, whoever asks.
absl::StatusOr<v1::Overview> GetOverview(const Call& call);
// The part of that which the request is for.
v1::Overview Narrowed(const v1::Overview& whole, const v1::GetOverviewRequest& request);

// An empty name means all.
absl::StatusOr<v1::ListQueuesResponse> ListQueues(const Call& call, const std::string& name);

}  // namespace basalt::api
