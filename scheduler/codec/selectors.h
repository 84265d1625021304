#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "proto/k8s/core.pb.h"
#include "scheduler/base/json.h"
#include "scheduler/codec/fields.h"

namespace basalt::codec {

std::vector<Symbol> DecodeNames(const Repeated<std::string>& names);

Requirement Equals(absl::string_view key, absl::string_view value);

Selector DecodeSelector(const Repeated<k8s::StringEntry>& labels,
                        const Repeated<k8s::Requirement>& expressions = {});
Selector DecodeSelector(const k8s::LabelSelector& proto);
// Of a custom object. The error says which requirement is wrong.
absl::StatusOr<Selector> DecodeSelector(JsonView json);
NodeTerm DecodeNodeTerm(const k8s::NodeSelectorTerm& proto);
NodeTerm DecodeNodeTerm(JsonView json);

}  // namespace basalt::codec
