#pragma once

// Manifests as the API server would send them, with its defaults, so that the daemon's codec gives them their
// meaning.

#include <functional>

#include "proto/k8s/core.pb.h"
#include "scheduler/manifests/field.h"
#include "scheduler/model/objects.h"

namespace basalt::manifests {

// Also takes a pod template. Volumes are left out, since storage is not simulated.
k8s::Pod PodOnWire(const Field& pod);
k8s::Node NodeOnWire(const Field& node);
k8s::LabelSelector SelectorOnWire(const Field& selector);

// The group that the podgroup controller gives `count` pods like `pod`. `object` is the pod or its workload.
GroupSpec ImpliedSpec(const Field& object, const PodInfo& pod, int count);

// The codecs take a value of the wrong type, such as a number in quotes, for absent. These refuse it.
void CheckJobTypes(const Field& job);
void CheckGroupTypes(const Field& group);

// Refuses a name that is none of the classes'.
void CheckClass(const Field& name, const std::vector<PriorityClassInfo>& classes);
// The value of a class by its name, or 0. `classes` must outlive it.
std::function<int32_t(const std::string&)> PrioritiesOf(const std::vector<PriorityClassInfo>& classes);
// Gives a pod that has no priority yet that of its class.
void AdmitPriority(k8s::Pod& pod, const Field& spec, const std::vector<PriorityClassInfo>& classes);

using Entries = google::protobuf::RepeatedPtrField<k8s::StringEntry>;
void PutEntry(Entries& entries, absl::string_view key, absl::string_view value);

}  // namespace basalt::manifests
