#include "scheduler/controllers/job/decide/template_edit.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/controllers/job/api/template_check.h"
#include "scheduler/kube/errors.h"

namespace basalt::jobs {

void WarnOfRefusedEdit(const Observed& observed, Changes& changes) {
  const JobSpec& job = observed.job;
  if (job.redeploy || IsUnchecked(job, changes.status)) return;
  const auto predates_edit = [&job](const auto& entry) {
    return entry.second.template_hash != job.template_hash;
  };
  if (std::ranges::none_of(observed.pods, predates_edit)) return;
  const DryRunResult* tried = observed.FindDryRun();
  if (tried == nullptr || kube::IsTransient(tried->answer) || absl::IsAborted(tried->answer)) {
    changes.dry_run = true;
  } else if (kube::IsInvalidObject(tried->answer) || absl::IsPermissionDenied(tried->answer)) {
    changes.persistent_events.push_back(
        {"TemplateRefused",
         absl::StrCat("after this edit no pod could be created for ", tried->answer.message()), true});
  }
}

}  // namespace basalt::jobs
