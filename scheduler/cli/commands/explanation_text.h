#pragma once

#include "scheduler/cli/commands/output.h"
#include "scheduler/cli/commands/scheduler_client.h"

namespace basalt::commands {

// `namespace/name`, without the UID that a Job's PodGroup has in its name.
std::string JobLabel(const v1::JobName& name);

// As in "2026-01-01T12:10:00Z, in 9m12s".
std::string TimeAhead(const google::protobuf::Timestamp& time, const google::protobuf::Timestamp& now);

// Empty unless the job is being asked to save.
std::string DescribeSaveRequest(const v1::Explanation& explanation);

// From its summary on.
void DescribeExplanation(const v1::Explanation& explanation, Page& page);

}  // namespace basalt::commands
