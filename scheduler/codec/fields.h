#pragma once

// Fields that several kinds share.

#include <google/protobuf/repeated_ptr_field.h>

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "proto/k8s/meta.pb.h"
#include "scheduler/model/labels.h"
#include "scheduler/model/shape.h"

namespace basalt::codec {

template <typename Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;

// Null when the key is absent.
const std::string* FindValue(const Repeated<k8s::StringEntry>& entries, absl::string_view key);

Labels DecodeLabels(const Repeated<k8s::StringEntry>& entries);

// `kNever` for a time that is not set.
absl::Time DecodeTime(const k8s::Time& time);

TaintEffect DecodeEffect(absl::string_view effect);

}  // namespace basalt::codec
