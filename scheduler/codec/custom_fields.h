#pragma once

// Fields that the custom kinds share.

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "scheduler/base/json.h"
#include "scheduler/kube/resource.h"
#include "scheduler/model/resources.h"

namespace basalt::codec {

using NamedAmounts = std::vector<std::pair<ResourceName, Amount>>;

// Reads a map of quantities. The error starts with `field`.
absl::StatusOr<NamedAmounts> DecodeAmounts(JsonView map, absl::string_view field);
absl::StatusOr<Resources> DecodeResources(JsonView map, absl::string_view field);
Json EncodeResources(const Resources& resources);

// `fallback` unless the value is an RFC 3339 time.
absl::Time DecodeTime(JsonView value, absl::Time fallback);

// RFC 3339 in UTC, with its fraction.
std::string ExactTime(absl::Time time);

// The object without its field owners, which the API server keeps when an update leaves them out.
kube::Revision RevisionOf(JsonView object);

// A copy of `object[key]` to change and put back; an empty object if there is none.
Json CopyMember(JsonView object, absl::string_view key);

// Removes the annotation if there is no value.
void SetAnnotation(Json& object, absl::string_view key, const std::optional<std::string>& value);

kube::ObjectKey KeyOf(JsonView object);

}  // namespace basalt::codec
