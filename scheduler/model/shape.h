#pragma once

// What a pod asks of a node, parsed once and shared by all pods that ask the same.

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "scheduler/base/hashable.h"
#include "scheduler/model/labels.h"
#include "scheduler/model/resources.h"

namespace basalt {

// kAny appears only in tolerations.
enum class TaintEffect : uint8_t { kAny, kNoSchedule, kPreferNoSchedule, kNoExecute };

struct Taint {
  Symbol key;
  Symbol value;
  TaintEffect effect = TaintEffect::kNoSchedule;
  BASALT_HASHABLE(Taint, key, value, effect)
};

struct Toleration {
  enum class Operator : uint8_t { kEqual, kExists, kGt, kLt };
  Symbol key;  // Empty matches every key.
  Operator op = Operator::kEqual;
  Symbol value;
  TaintEffect effect = TaintEffect::kAny;
  BASALT_HASHABLE(Toleration, key, op, value, effect)
};

// Matches a node when both parts do. A term with no requirement at all matches none.
struct NodeTerm {
  Selector labels;
  Selector fields;  // The only key is `metadata.name`.
  BASALT_HASHABLE(NodeTerm, labels, fields)
};

// An inter-pod affinity term. The API server has already merged `matchLabelKeys` into the selector.
struct PodTerm {
  std::optional<Selector> selector;
  std::vector<Symbol> namespaces;  // The pod's own, when the term gives neither names nor a selector.
  std::optional<Selector> namespace_selector;
  Symbol topology_key;
  BASALT_HASHABLE(PodTerm, selector, namespaces, namespace_selector, topology_key)
};

template <typename Term>
struct Weighted {
  int32_t weight = 0;
  Term term;
  BASALT_HASHABLE(Weighted, weight, term)
};

struct PodTerms {
  std::vector<PodTerm> required;
  std::vector<Weighted<PodTerm>> preferred;
  BASALT_HASHABLE(PodTerms, required, preferred)
};

// A topology spread constraint. It counts pods in the pod's own namespace.
struct Spread {
  std::optional<Selector> selector;  // With the pod's values for `matchLabelKeys` merged in.
  Symbol topology_key;
  int32_t max_skew = 1;
  int32_t min_domains = 1;
  bool required = true;  // DoNotSchedule, as against ScheduleAnyway.
  bool honor_node_affinity = true;
  bool honor_taints = false;
  BASALT_HASHABLE(Spread, selector, topology_key, max_skew, min_domains, required, honor_node_affinity,
                  honor_taints)
};

struct HostPort {
  Symbol ip;  // Empty for every address, which is also what 0.0.0.0 means.
  Symbol protocol;
  int32_t port = 0;
  BASALT_HASHABLE(HostPort, ip, protocol, port)
};

// A disk that a pod names in its own spec. Two pods on one node may share it only if both just read it.
struct InlineDisk {
  Symbol id;  // With its kind. A Ceph image has one entry for each of its monitors.
  bool read_only = false;
  BASALT_HASHABLE(InlineDisk, id, read_only)
};

// The extended resources of one container.
struct ContainerRequests {
  Symbol name;
  int32_t index = 0;  // Among the init containers, or among the others.
  bool is_init = false;
  bool is_sidecar = false;
  Resources requests;
  BASALT_HASHABLE(ContainerRequests, name, index, requests)
};

// Values of `Shape::unsupported` that a plugin takes back.
inline constexpr absl::string_view kNeedsResourceClaim = "a DRA resource claim";
inline constexpr absl::string_view kNeedsSharedGpu = "a shared GPU";

// A pod's labels are not part of its shape, because the members of a gang differ in them.
struct Shape {
  // The one shared copy of `shape`, so equal shapes have equal addresses. Usable on any thread.
  static std::shared_ptr<const Shape> Intern(Shape shape);

  // Asks for nothing but a pod slot.
  bool best_effort() const {
    return requests == Resources{{ResourceName::Pods(), requests[ResourceName::Pods()]}};
  }

  Resources requests;  // As Kubernetes counts them, with one of `pods`.
  // What scoring adds to `requests` for containers that name no cpu (100m each) or memory (200Mi each).
  Resources scoring_padding;
  std::vector<HostPort> host_ports;
  std::vector<InlineDisk> disks;
  PodTerms affinity;
  PodTerms anti_affinity;

  // The rest matters only for finding a node, so it is left out for another scheduler's pod.
  Selector node_selector;
  std::optional<std::vector<NodeTerm>> required_nodes;  // Any one of them.
  std::vector<Weighted<NodeTerm>> preferred_nodes;
  std::vector<Toleration> tolerations;
  std::vector<Symbol> node_features;  // Those that a node must declare.
  std::vector<Spread> spread;
  std::vector<Symbol> images;                 // One for each container and init container, as written.
  std::vector<ContainerRequests> containers;  // Those that ask for any, the init containers first.
  // One of each resource that a `ResourceRule` may charge it on some node, whether it requests that or not.
  Resources possible_charges;
  Symbol claims_digest;  // Tells apart pods whose DRA claims ask for different devices.
  // A hard requirement that Basalt cannot check, as a noun phrase such as "a NUMA policy". Such a
  // pod waits.
  Symbol unsupported;

  BASALT_HASHABLE(Shape, requests, scoring_padding, host_ports, disks, affinity, anti_affinity, node_selector,
                  required_nodes, preferred_nodes, tolerations, node_features, spread, images, containers,
                  possible_charges, claims_digest, unsupported)
};

// Whether the nodes' labels and taints let both go to the same nodes.
inline bool SelectAlike(const Shape& a, const Shape& b) {
  return a.node_selector == b.node_selector && a.required_nodes == b.required_nodes &&
         a.tolerations == b.tolerations;
}

}  // namespace basalt
