#pragma once

// `GroupMemory` as annotations on the PodGroup. What does not parse reads as absent.

#include "scheduler/kube/json.h"
#include "scheduler/model/objects.h"

namespace basalt::codec {

bool StoresMemory(absl::string_view annotation);
GroupMemory DecodeMemory(kube::JsonView annotations);
void EncodeMemory(const GroupMemory& memory, kube::Json& object);

}  // namespace basalt::codec
