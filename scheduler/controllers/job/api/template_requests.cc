#include "scheduler/controllers/job/api/template_requests.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/escape.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/pod_requests.h"

namespace basalt::jobs {
namespace {

enum class Side : uint8_t { kRequests, kLimits };

// The scheduler's counter reads requests, so either side is handed to it as those.
void CopySide(JsonView resources, Side side, k8s::ResourceRequirements& to) {
  StringMap amounts = DecodeStrings(resources["limits"]);  // A limit stands in for a missing request.
  if (side == Side::kRequests) {
    for (const auto& [name, amount] : resources["requests"].Members()) amounts[name] = amount.Text();
  }
  for (const auto& [name, amount] : amounts) {
    k8s::QuantityEntry& entry = *to.add_requests();
    entry.set_key(name);
    entry.mutable_value()->set_text(amount);
  }
}

absl::StatusOr<codec::PodRequests> CountSide(JsonView spec, Side side) {
  k8s::Pod pod;
  const auto copy = [side](JsonView from, k8s::Container& to) {
    to.set_name(from["name"].Text());
    to.set_restart_policy(from["restartPolicy"].Text());
    CopySide(from["resources"], side, *to.mutable_resources());
  };
  for (const JsonView each : spec["initContainers"].Items())
    copy(each, *pod.mutable_spec()->add_init_containers());
  for (const JsonView each : spec["containers"].Items()) copy(each, *pod.mutable_spec()->add_containers());
  CopySide(spec["resources"], side, *pod.mutable_spec()->mutable_resources());
  return codec::CountRequests(pod);
}

}  // namespace

absl::Status CountTemplate(TaskSpec& task) {
  for (const Side side : {Side::kRequests, Side::kLimits}) {
    const absl::StatusOr<codec::PodRequests> counted = CountSide(task.pod.view()["spec"], side);
    if (!counted.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("spec.tasks: the template of ", Quote(task.name), ": ", counted.status().message()));
    }
    // The name would reach the PodGroup, and from there the scheduler's messages.
    const auto unprintable = [](const ResourceName& name, Amount /*amount*/) {
      return EscapeControls(name.view()) != name.view();
    };
    if (const auto name = counted->requests.FindFirst(unprintable)) {
      return absl::InvalidArgumentError(absl::StrCat("spec.tasks: the template of ", Quote(task.name), ": ",
                                                     Quote(name->view()), " is not the name of a resource"));
    }
    (side == Side::kRequests ? task.requests : task.limits) = counted->requests;
  }
  task.limits.Set(ResourceName::Pods(), 0);
  return absl::OkStatus();
}

}  // namespace basalt::jobs
