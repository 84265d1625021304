#include "scheduler/model/gpus.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/match.h"

namespace basalt {

std::optional<ResourceName> GpuResourceOf(const Resources& resources) {
  const auto rank = [](const ResourceName& name) {
    const absl::string_view text = name.view();
    return std::tuple(absl::StrContains(text, "vgpu"), absl::StrContains(text, "/mig"),
                      absl::StartsWith(text, "deviceclass"), text);
  };
  std::optional<ResourceName> best;
  resources.ForEach([&](const ResourceName& name, Amount /*amount*/) {
    const bool counts_devices = IsAccelerator(name) && !absl::StrContains(name.view(), "mem") &&
                                !absl::StrContains(name.view(), "-core");
    if (counts_devices && (!best || rank(name) < rank(*best))) best = name;
  });
  return best;
}

int32_t CountGpus(const Resources& resources) {
  const std::optional<ResourceName> name = GpuResourceOf(resources);
  return name ? static_cast<int32_t>(std::min<Amount>(resources[*name], 1'000'000)) : 0;
}

}  // namespace basalt
