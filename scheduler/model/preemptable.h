#pragma once

// The `volcano.sh/preemptable` mark, on a pod or its PodGroup.

#include <string>
#include <vector>

#include "scheduler/model/job.h"
#include "scheduler/model/refusal.h"

namespace basalt {

bool IsMarkedPreemptable(const PodInfo& pod);

// A pod's own mark decides. Without one it may go, unless its group says "false" or some pod of its job is
// or was marked "true". A value that does not parse protects.
Verdict JudgeByMarks(const Task& task);

void CheckMark(const PodInfo& pod, std::vector<std::string>& mistakes);
void CheckMark(const GroupSpec& group, std::vector<std::string>& mistakes);

}  // namespace basalt
