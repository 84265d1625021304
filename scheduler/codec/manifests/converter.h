#pragma once

// Converts JSON by the messages of proto/k8s, so a field that is added there needs no code here. `message` is
// the name of one of them, such as "Pod".

#include <string>

#include "scheduler/codec/manifests/field.h"

namespace basalt::manifests {

// The serialized message, without defaults. Fields that it lacks are skipped. A value that the API server
// would reject for its type or spelling is refused, and the rest is still converted.
std::string ConvertToProtobuf(absl::string_view message, const Field& value);

// A copy with only the fields that `ConvertToProtobuf` reads.
Json KeepConvertedFields(absl::string_view message, JsonView value);

}  // namespace basalt::manifests
