#pragma once

#include "absl/strings/string_view.h"
#include "scheduler/base/json.h"
#include "scheduler/kube/resource.h"
#include "scheduler/kube/transport/transport.h"
#include "scheduler/model/objects.h"

namespace basalt::codec {

// What is wrong with the spec becomes its `fault`. Persisted state that does not parse reads as none.
GroupInfo DecodeGroup(JsonView object);

// Replaces the whole object, which has no status subresource, and fails if it has changed since `group`.
// A `default_queue` is written into a spec that says `default`.
kube::Request UpdateGroup(const kube::Revision& group, const GroupStatus& status,
                          const PersistedState& persisted, const Symbol& default_queue = {});

absl::string_view NameOf(GroupPhase phase);

}  // namespace basalt::codec
