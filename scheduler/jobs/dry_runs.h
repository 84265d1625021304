#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "scheduler/jobs/pod_draft.h"
#include "scheduler/kube/transport.h"

namespace basalt::jobs {

// Makes the API server refuse unknown fields, which it would otherwise drop.
kube::Request Strictly(kube::Request request);

// Asks the API server, task by task, whether it would create a Job's pods. The caller sends the requests:
//
//   while (!runs.done()) runs.Take(Send(runs.Next()));
class DryRuns {
 public:
  // The Job must have no fault. One that does not exist yet needs a UID all the same, to own the pods.
  DryRuns(JobSpec job, const JobStatus& status, const std::string& scheduler_name);

  bool done() const;
  kube::Request Next() const;
  void Take(const absl::StatusOr<std::string>& reply);

  // An invalid pod or a transient failure, else the first other refusal. It names the task. A ResourceQuota
  // counts only if the pods would exceed it on their own, since those that fill it now may go.
  const absl::Status& answer() const { return answer_; }
  const JobSpec& job() const { return job_; }
  // One of each task. Those that were admitted have the server's defaults and what its webhooks added.
  const std::vector<kube::Json>& pods() const { return pods_; }

 private:
  JobSpec job_;
  std::vector<kube::Json> pods_;
  size_t next_ = 0;
  absl::Status answer_;
};

}  // namespace basalt::jobs
