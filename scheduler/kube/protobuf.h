#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "scheduler/kube/resource.h"

namespace google::protobuf {
class MessageLite;
}  // namespace google::protobuf

namespace basalt::k8s {
class Time;
}  // namespace basalt::k8s

// Kubernetes' Protobuf bodies: four magic bytes, then an envelope that names the kind and holds the message.
namespace basalt::kube {

bool IsProtobuf(absl::string_view body);

std::string EncodeProtobuf(const Resource& resource, const google::protobuf::MessageLite& message);
absl::Status DecodeProtobuf(absl::string_view body, google::protobuf::MessageLite& message);

// The message in it, as a part of `body`.
absl::StatusOr<absl::string_view> OpenEnvelope(absl::string_view body);
// Parses a message that is already out of its envelope.
absl::Status ParseMessage(absl::string_view bytes, google::protobuf::MessageLite& message);

// Passes on a message's strings and inner messages with their field numbers, and copies nothing.
absl::Status ForEachField(absl::string_view bytes, absl::FunctionRef<void(int, absl::string_view)> read);

absl::Time FromWire(const k8s::Time& time);
k8s::Time ToWire(absl::Time time);

}  // namespace basalt::kube
