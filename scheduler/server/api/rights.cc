#include "scheduler/server/api/rights.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/runtime/log.h"

namespace basalt {
namespace {

using kube::Access;

// Each costs a request to the API server. Jobs in further namespaces stay unnamed.
constexpr size_t kMostNamespaces = 50;

}  // namespace

absl::Status Rights::Require(const Access& access) {
  if (reviewer_ == nullptr) return absl::OkStatus();
  // Without a user, a review would be about the scheduler's own rights.
  if (!user_.view()) return absl::UnauthenticatedError("the caller has no name");
  const absl::StatusOr<bool> allowed = kube::IsAllowed(*reviewer_, user_.view(), access, stop_);
  if (!allowed.ok()) {
    log::Warning("cannot review a caller's rights: %s", allowed.status().message());
    return absl::UnavailableError("the caller's rights could not be checked");
  }
  if (*allowed) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat(user_.view()["username"].Text(), " may not ", access.ToString()));
}

// Pods name their jobs, so whoever may list them learns nothing new.
bool Rights::MaySee(const Symbol& ns) {
  if (!sees_all_) sees_all_ = Require(Access::To("list", kube::kPods)).ok();
  if (*sees_all_) return true;
  if (!sees_.contains(ns) && sees_.size() >= kMostNamespaces) return false;
  const auto [known, is_new] = sees_.try_emplace(ns);
  if (is_new) known->second = Require(Access::To("list", kube::kPods, {ns.str(), ""})).ok();
  return known->second;
}

absl::Status Rights::RequireJobsOf(const std::string& ns) {
  const auto may_list = [&](const kube::Resource& resource) {
    return Require(Access::To("list", resource, {ns, ""}));
  };
  return may_list(kube::kPods).ok() ? absl::OkStatus() : may_list(kube::kPodGroups);
}

}  // namespace basalt
