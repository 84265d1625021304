#pragma once

// Manifests of Kubernetes' own kinds as the API server would send them, so that the daemon's decoders give
// them their meaning.

#include <string>

#include "proto/k8s/core.pb.h"
#include "scheduler/codec/manifests/field.h"
#include "scheduler/kube/resource.h"

namespace basalt::manifests {

// Whether proto/k8s has a message for the kind. The two functions that follow take only such a kind.
bool HasProtobufForm(const kube::Resource& resource);

// The message without its envelope, and with its defaults. A Deployment gives that of its ReplicaSet.
std::string ToProtobuf(const kube::Resource& resource, const Field& object);

// A copy with only the fields that `ToProtobuf` reads.
Json KeepKnownFields(const kube::Resource& resource, JsonView object);

// These take a pod or a pod template. The first leaves it to the caller to apply the defaults.
k8s::Pod ReadPodAsWritten(const Field& pod);
k8s::Pod ReadPod(const Field& pod);

using Entries = google::protobuf::RepeatedPtrField<k8s::StringEntry>;
// Sets a label or an annotation.
void PutEntry(Entries& entries, absl::string_view key, absl::string_view value);

}  // namespace basalt::manifests
