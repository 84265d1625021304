#include "scheduler/codec/pod_shape.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/fields.h"
#include "scheduler/codec/pod_requests.h"
#include "scheduler/codec/selectors.h"
#include "scheduler/model/quantity.h"

namespace basalt::codec {
namespace {

PodTerm DecodePodTerm(const k8s::PodAffinityTerm& proto, const std::string& own_namespace) {
  PodTerm term{.namespaces = DecodeNames(proto.namespaces()), .topology_key = Symbol(proto.topology_key())};
  if (proto.has_label_selector()) term.selector = DecodeSelector(proto.label_selector());
  if (proto.has_namespace_selector()) {
    term.namespace_selector = DecodeSelector(proto.namespace_selector());
  } else if (term.namespaces.empty()) {
    term.namespaces.emplace_back(own_namespace);
  }
  return term;
}

PodTerms DecodePodTerms(const k8s::PodAffinity& proto, const std::string& own_namespace) {
  PodTerms terms;
  for (const auto& term : proto.required()) terms.required.push_back(DecodePodTerm(term, own_namespace));
  for (const auto& preferred : proto.preferred()) {
    terms.preferred.push_back({preferred.weight(), DecodePodTerm(preferred.term(), own_namespace)});
  }
  return terms;
}

Toleration DecodeToleration(const k8s::Toleration& proto) {
  Toleration toleration{
      .key = Symbol(proto.key()), .value = Symbol(proto.value()), .effect = DecodeEffect(proto.effect())};
  if (proto.op() == "Exists") toleration.op = Toleration::Operator::kExists;
  if (proto.op() == "Gt") toleration.op = Toleration::Operator::kGt;
  if (proto.op() == "Lt") toleration.op = Toleration::Operator::kLt;
  return toleration;
}

Spread DecodeSpread(const k8s::TopologySpreadConstraint& proto, const k8s::ObjectMeta& pod) {
  Spread spread{.topology_key = Symbol(proto.topology_key()),
                .max_skew = proto.max_skew(),
                .min_domains = std::max(proto.min_domains(), 1),
                .required = proto.when_unsatisfiable() != "ScheduleAnyway",
                .honor_node_affinity = proto.node_affinity_policy() != "Ignore",
                .honor_taints = proto.node_taints_policy() == "Honor"};
  if (!proto.has_label_selector()) return spread;
  spread.selector = DecodeSelector(proto.label_selector());
  for (const std::string& key : proto.match_label_keys()) {
    if (const std::string* value = FindValue(pod.labels(), key)) {
      spread.selector->requirements.push_back(Equals(key, *value));
    }
  }
  return spread;
}

void AddHostPorts(const k8s::Container& container, std::vector<HostPort>& ports) {
  for (const k8s::ContainerPort& port : container.ports()) {
    if (port.host_port() <= 0) continue;
    ports.push_back({.ip = port.host_ip() == "0.0.0.0" ? Symbol() : Symbol(port.host_ip()),
                     .protocol = Symbol(port.protocol().empty() ? "TCP" : port.protocol()),
                     .port = port.host_port()});
  }
}

void AddDisks(const k8s::Volume::Source& volume, std::vector<InlineDisk>& disks) {
  if (volume.has_gce_persistent_disk())
    disks.push_back(
        {Symbol("gce " + volume.gce_persistent_disk().id()), volume.gce_persistent_disk().read_only()});
  // Not even readers may share one of these.
  if (volume.has_aws_elastic_block_store())
    disks.push_back({Symbol("ebs " + volume.aws_elastic_block_store().id())});
  if (volume.has_iscsi())
    disks.push_back({Symbol("iscsi " + volume.iscsi().iqn()), volume.iscsi().read_only()});
  const k8s::Volume::Rbd& rbd = volume.rbd();
  for (const std::string& monitor : rbd.monitors())
    disks.push_back(
        {Symbol(absl::StrCat("rbd ", monitor, " ", rbd.pool(), " ", rbd.image())), rbd.read_only()});
}

// Those that kube-scheduler 1.36 infers from a pod.
std::vector<Symbol> NodeFeaturesFor(const k8s::PodSpec& spec) {
  const auto restarts_all = [](const k8s::Container& container) {
    return std::ranges::count(container.restart_policy_rules(), "RestartAllContainers",
                              &k8s::Container::RestartRule::action) > 0;
  };
  std::vector<Symbol> features;
  if (std::ranges::any_of(spec.containers(), restarts_all) ||
      std::ranges::any_of(spec.init_containers(), restarts_all))
    features.emplace_back("RestartAllContainersOnContainerExits");
  if (spec.host_network() && !spec.host_users()) features.emplace_back("UserNamespacesHostNetworkSupport");
  return features;
}

absl::string_view FindUnsupported(const k8s::Pod& pod, const Resources& requests) {
  const auto asks_for = [&requests](absl::string_view prefix) {
    return requests.FindFirst([prefix](const ResourceName& name, Amount /*amount*/) {
      return absl::StartsWith(name.view(), prefix);
    });
  };
  const std::string* numa = FindValue(pod.metadata().annotations(), kNumaPolicy);
  if (numa != nullptr && (*numa == "restricted" || *numa == "single-numa-node")) return "a NUMA policy";
  if (asks_for("volcano.sh/gpu-")) return "a GPU in the gpu-share mode";
  const auto is_ascend_share = [](const ResourceName& name, Amount /*amount*/) {
    return absl::StartsWith(name.view(), "huawei.com/") &&
           (absl::EndsWith(name.view(), "-memory") || absl::EndsWith(name.view(), "-core"));
  };
  if (requests.FindFirst(is_ascend_share)) return "a shared Ascend NPU";
  if (asks_for("volcano.sh/vgpu-")) return kNeedsSharedGpu;
  return pod.spec().resource_claims().empty() ? "" : kNeedsResourceClaim;
}

void AddContainers(const Repeated<k8s::Container>& containers, bool are_init, Shape& shape) {
  for (int index = 0; index < containers.size(); ++index) {
    const k8s::Container& container = containers[index];
    Resources requests;
    for (const k8s::QuantityEntry& entry : container.resources().requests()) {
      if (!absl::StrContains(entry.key(), '/')) continue;
      const ResourceName name(entry.key());
      requests.Set(name, ParseAmount(name, entry.value().text()).value_or(0));
    }
    if (!requests.empty())
      shape.containers.push_back(
          {Symbol(container.name()), index, are_init, are_init && IsSidecar(container), std::move(requests)});
  }
}

void AddNodeRules(const k8s::Pod& pod, Shape& shape) {
  const k8s::PodSpec& spec = pod.spec();
  shape.node_selector = DecodeSelector(spec.node_selector());
  const k8s::NodeAffinity& affinity = spec.affinity().node_affinity();
  if (affinity.has_required()) {
    shape.required_nodes.emplace();
    for (const auto& term : affinity.required().terms())
      shape.required_nodes->push_back(DecodeNodeTerm(term));
  }
  for (const auto& preferred : affinity.preferred()) {
    shape.preferred_nodes.push_back({preferred.weight(), DecodeNodeTerm(preferred.term())});
  }
  for (const auto& toleration : spec.tolerations()) shape.tolerations.push_back(DecodeToleration(toleration));
  shape.node_features = NodeFeaturesFor(spec);
  for (const auto& constraint : spec.topology_spread_constraints()) {
    shape.spread.push_back(DecodeSpread(constraint, pod.metadata()));
  }
  for (const k8s::Container& container : spec.init_containers()) shape.images.emplace_back(container.image());
  for (const k8s::Container& container : spec.containers()) shape.images.emplace_back(container.image());
  if (!shape.unsupported.empty()) return;
  shape.unsupported = Symbol(FindUnsupported(pod, shape.requests));
  AddContainers(spec.init_containers(), /*are_init=*/true, shape);
  AddContainers(spec.containers(), /*are_init=*/false, shape);
}

}  // namespace

Shape DecodeShape(const k8s::Pod& pod, bool may_seek_node) {
  Shape shape;
  if (absl::StatusOr<PodRequests> counted = CountRequests(pod); counted.ok()) {
    shape.requests = std::move(counted->requests);
    shape.scoring_padding = std::move(counted->scoring_padding);
  } else {
    shape.requests.Set(ResourceName::Pods(), 1);
    shape.unsupported = Symbol(absl::StrCat("an unreadable request (", counted.status().message(), ")"));
  }

  const k8s::PodSpec& spec = pod.spec();
  for (const k8s::Container& container : spec.init_containers()) {
    if (IsSidecar(container)) AddHostPorts(container, shape.host_ports);
  }
  for (const k8s::Container& container : spec.containers()) AddHostPorts(container, shape.host_ports);
  for (const k8s::Volume& volume : spec.volumes()) AddDisks(volume.source(), shape.disks);
  shape.affinity = DecodePodTerms(spec.affinity().pod_affinity(), pod.metadata().namespace_());
  shape.anti_affinity = DecodePodTerms(spec.affinity().pod_anti_affinity(), pod.metadata().namespace_());
  if (may_seek_node) AddNodeRules(pod, shape);
  return shape;
}

std::vector<ResourceClaimUse> DecodeResourceClaims(const k8s::Pod& pod) {
  std::vector<ResourceClaimUse> uses;
  const auto& statuses = pod.status().resource_claim_statuses();
  for (const k8s::PodResourceClaim& entry : pod.spec().resource_claims()) {
    ResourceClaimUse use{Symbol(entry.name()), Symbol(entry.resource_claim_name()),
                         Symbol(entry.resource_claim_template_name())};
    const auto status = std::ranges::find(statuses, entry.name(), &k8s::PodStatus::Claim::name);
    if (use.name.empty() && status != statuses.end()) {
      if (status->resource_claim_name().empty()) continue;  // The controller says that it needs none.
      use.name = Symbol(status->resource_claim_name());
    }
    if (use.name.empty() || std::ranges::count(uses, use.name, &ResourceClaimUse::name) == 0)
      uses.push_back(std::move(use));
  }
  if (const std::string& name = pod.status().extended_resource_claim_status().resource_claim_name();
      !name.empty())
    uses.push_back({.name = Symbol(name)});
  return uses;
}

}  // namespace basalt::codec
