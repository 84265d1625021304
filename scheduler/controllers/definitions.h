#pragma once

#include <string>
#include <vector>

#include "scheduler/base/json.h"
#include "scheduler/kube/resource.h"
#include "scheduler/kube/write_queue.h"

namespace basalt {

// The name of a custom kind's CustomResourceDefinition.
std::string DefinitionName(const kube::Resource& resource);

// Which of Basalt's own fields the API server would drop under this definition.
std::vector<absl::string_view> DroppedFields(const kube::Resource& resource, JsonView definition);

// Reads the definition of a kind, and logs which of Basalt's fields the API server would drop. It
// does so when Volcano's own definition is installed.
Detached WarnOfDroppedFields(WriteQueue& api, kube::Resource resource);

}  // namespace basalt
