#pragma once

// `PersistedState` as annotations on the PodGroup. What does not parse reads as absent.

#include "scheduler/base/json.h"
#include "scheduler/kube/requests.h"
#include "scheduler/model/objects.h"

namespace basalt::codec {

bool StoresPersistedState(absl::string_view annotation);
PersistedState DecodePersistedState(JsonView annotations);
void EncodePersistedState(const PersistedState& state, Json& object);

// Stores plugins' state on a Queue. An empty value removes its key.
kube::Request UpdateQueueState(const kube::Revision& queue, const Labels& changes);

}  // namespace basalt::codec
