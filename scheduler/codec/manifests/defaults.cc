#include "scheduler/codec/manifests/defaults.h"

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "scheduler/codec/fields.h"
#include "scheduler/codec/pod_requests.h"
#include "scheduler/model/quantity.h"

namespace basalt::manifests {
namespace {

using QuantityMap = codec::Repeated<k8s::QuantityEntry>;

void AddQuantity(QuantityMap& map, const std::string& name, const std::string& text) {
  k8s::QuantityEntry& entry = *map.Add();
  entry.set_key(name);
  entry.mutable_value()->set_text(text);
}

bool HasQuantity(const QuantityMap& map, const std::string& name) {
  return std::ranges::find(map, name, &k8s::QuantityEntry::key) != map.end();
}

void UseLimitsForMissingRequests(k8s::ResourceRequirements& resources) {
  absl::flat_hash_set<std::string> requested;
  for (const k8s::QuantityEntry& request : resources.requests()) requested.insert(request.key());
  for (const k8s::QuantityEntry& limit : resources.limits()) {
    if (!requested.contains(limit.key())) *resources.add_requests() = limit;
  }
}

// A pod that has limits of its own gets requests of its own. For CPU and memory they are what its containers
// request, if any does. Otherwise they are its limits.
void DefaultPodLevelRequests(k8s::PodSpec& spec) {
  if (spec.resources().limits().empty()) return;
  k8s::Pod containers;
  *containers.mutable_spec()->mutable_containers() = spec.containers();
  *containers.mutable_spec()->mutable_init_containers() = spec.init_containers();
  const absl::StatusOr<codec::PodRequests> total = codec::CountRequests(containers);
  if (!total.ok()) return;  // Whoever counts the whole pod gets the same error.

  k8s::ResourceRequirements& resources = *spec.mutable_resources();
  for (const ResourceName& resource : {ResourceName::Cpu(), ResourceName::Memory()}) {
    const std::string name(resource.view());
    const auto requests_it = [&name](const k8s::Container& container) {
      return HasQuantity(container.resources().requests(), name);
    };
    if (!HasQuantity(resources.requests(), name) &&
        (std::ranges::any_of(spec.containers(), requests_it) ||
         std::ranges::any_of(spec.init_containers(), requests_it))) {
      AddQuantity(*resources.mutable_requests(), name, FormatAmount(resource, total->requests[resource]));
    }
  }
  UseLimitsForMissingRequests(resources);
}

void DefaultContainer(k8s::Container& container, bool host_network) {
  UseLimitsForMissingRequests(*container.mutable_resources());
  for (k8s::ContainerPort& port : *container.mutable_ports()) {
    if (host_network && port.host_port() == 0) port.set_host_port(port.container_port());
  }
}

// Turns the term's label keys into requirements on the values that the pod has for them.
void MergeLabelKeys(const k8s::ObjectMeta& pod, k8s::PodAffinityTerm& term) {
  if (!term.has_label_selector()) return;
  k8s::LabelSelector& selector = *term.mutable_label_selector();
  // A pod that comes from a cluster has them already.
  std::set<std::string> present;
  for (const k8s::Requirement& each : selector.match_expressions()) present.insert(each.SerializeAsString());
  for (const auto& [keys, op] :
       {std::pair(&term.match_label_keys(), "In"), std::pair(&term.mismatch_label_keys(), "NotIn")}) {
    for (const std::string& key : *keys) {
      const std::string* value = codec::FindValue(pod.labels(), key);
      if (value == nullptr) continue;
      k8s::Requirement requirement;
      requirement.set_key(key);
      requirement.set_op(op);
      requirement.add_values(*value);
      if (present.insert(requirement.SerializeAsString()).second)
        *selector.add_match_expressions() = requirement;
    }
  }
}

void MergeLabelKeys(const k8s::ObjectMeta& pod, k8s::PodAffinity& affinity) {
  for (k8s::PodAffinityTerm& term : *affinity.mutable_required()) MergeLabelKeys(pod, term);
  for (k8s::PodAffinity::Preferred& each : *affinity.mutable_preferred())
    MergeLabelKeys(pod, *each.mutable_term());
}

}  // namespace

void ApplyDefaults(k8s::Pod& pod) {
  if (pod.metadata().namespace_().empty()) pod.mutable_metadata()->set_namespace_("default");
  k8s::PodSpec& spec = *pod.mutable_spec();
  for (k8s::Container& container : *spec.mutable_init_containers())
    DefaultContainer(container, spec.host_network());
  for (k8s::Container& container : *spec.mutable_containers())
    DefaultContainer(container, spec.host_network());
  DefaultPodLevelRequests(spec);
  if (spec.has_affinity()) {
    MergeLabelKeys(pod.metadata(), *spec.mutable_affinity()->mutable_pod_affinity());
    MergeLabelKeys(pod.metadata(), *spec.mutable_affinity()->mutable_pod_anti_affinity());
  }
  for (k8s::TopologySpreadConstraint& spread : *spec.mutable_topology_spread_constraints())
    spread.set_max_skew(std::max(spread.max_skew(), 1));
}

void ApplyDefaults(k8s::Node& node) {
  k8s::Node::Status& status = *node.mutable_status();
  if (status.allocatable().empty()) *status.mutable_allocatable() = status.capacity();
  if (!HasQuantity(status.allocatable(), "pods")) AddQuantity(*status.mutable_allocatable(), "pods", "110");
}

}  // namespace basalt::manifests
