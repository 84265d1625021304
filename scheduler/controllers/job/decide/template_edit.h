#pragma once

#include "scheduler/controllers/job/decide/observed.h"

namespace basalt::jobs {

// Without `spec.redeploy` an edit reaches only later pods, so a mistake in it would show only when a pod is
// lost. This asks for a dry run at once, and warns of its refusal. The Job must have no fault.
void WarnOfRefusedEdit(const Observed& observed, Changes& changes);

}  // namespace basalt::jobs
