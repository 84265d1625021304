#pragma once

#include "absl/status/statusor.h"
#include "scheduler/model/resources.h"

namespace basalt::vgpu {

// The resources by which a container asks for shared GPUs.
struct ResourceNames {
  // From `device-config.yaml` of the device plugin's ConfigMap, which may rename them.
  static absl::StatusOr<ResourceNames> Parse(absl::string_view text);

  bool AsksForCards(const Resources& requests) const {
    return requests[number] > 0 || requests[memory] > 0 || requests[percentage] > 0;
  }

  ResourceName number{"volcano.sh/vgpu-number"};
  ResourceName memory{"volcano.sh/vgpu-memory"};
  ResourceName percentage{"volcano.sh/vgpu-memory-percentage"};
  ResourceName cores{"volcano.sh/vgpu-cores"};
};

}  // namespace basalt::vgpu
