#include "scheduler/controllers/job/render/limit_range.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "scheduler/model/quantity.h"

namespace basalt::jobs {
namespace {

// From `minimum cpu usage per Container is 500m, but request is 100m`. Empty if there is no such bound.
std::string BoundIn(absl::string_view message, absl::string_view side, absl::string_view resource) {
  for (const char* scope : {"Container", "Pod"}) {
    const std::string heading = absl::StrCat(side, " ", resource, " usage per ", scope, " is ");
    const size_t at = message.find(heading);
    if (at == absl::string_view::npos) continue;
    const absl::string_view rest = message.substr(at + heading.size());
    const absl::string_view bound = rest.substr(0, rest.find(','));
    if (ParseQuantity(bound).ok()) return std::string(bound);
  }
  return "";
}

bool IsLessThan(const std::string& one, const std::string& other) {
  return ParseQuantity(one).value_or(0) < ParseQuantity(other).value_or(0);
}

}  // namespace

bool ResizeForLimitRange(const absl::Status& refusal, Json& pod) {
  if (!absl::IsPermissionDenied(refusal)) return false;
  const absl::string_view message = refusal.message();
  Json container(pod.view()["spec"]["containers"].Items().front());
  const JsonView before = container.view()["resources"];
  Json requests;
  Json limits;
  for (const char* resource : {"cpu", "memory"}) {
    std::string request = before["requests"][resource].Text();
    std::string limit = before["limits"][resource].Text();
    if (absl::StrContains(message, absl::StrCat(resource, " max limit to request ratio"))) request = limit;
    if (const std::string least = BoundIn(message, "minimum", resource); !least.empty()) {
      request = std::max(request, least, IsLessThan);
      limit = std::max(limit, least, IsLessThan);
    }
    if (const std::string most = BoundIn(message, "maximum", resource); !most.empty()) {
      request = std::min(request, most, IsLessThan);
      limit = std::min(limit, most, IsLessThan);
    }
    requests.Set(resource, request);
    limits.Set(resource, limit);
  }
  Json after = Json::Object({{"requests", requests}, {"limits", limits}});
  if (after.Dump() == before.Dump()) return false;
  container.Set("resources", std::move(after));
  pod.Set("spec", Json(pod.view()["spec"]).Set("containers", Json().Append(container)));
  return true;
}

}  // namespace basalt::jobs
