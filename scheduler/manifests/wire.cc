#include "scheduler/manifests/wire.h"

#include <algorithm>

#include "scheduler/base/text.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/fields.h"
#include "scheduler/codec/group.h"
#include "scheduler/controllers/podgroup/implied_group.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/model/quantity.h"

namespace basalt::manifests {
namespace {

using codec::Repeated;

void Fill(const Field& map, Entries* entries) {
  for (const auto& [key, value] : map.Members()) PutEntry(*entries, key, value.Text());
}

void Fill(const Field& list, Repeated<std::string>* texts) {
  for (const Field& item : list.Items()) *texts->Add() = item.Text();
}

void AddIfMissing(Repeated<k8s::QuantityEntry>* entries, const std::string& name, const std::string& text) {
  if (std::ranges::find(*entries, name, &k8s::QuantityEntry::key) != entries->end()) return;
  k8s::QuantityEntry& entry = *entries->Add();
  entry.set_key(name);
  entry.mutable_value()->set_text(text);
}

void Fill(const Field& map, Repeated<k8s::QuantityEntry>* entries) {
  for (const auto& [name, value] : map.Members()) {
    if (value.Parsed(ParseQuantity, Millis(0)) < 0) value.Refuse("must not be negative");
    AddIfMissing(entries, name, value.Text("0"));
  }
}

void Fill(const Field& time, k8s::Time* wire) {
  if (const absl::Time parsed = time.Parsed(ParseTime, kNever); parsed != kNever)
    *wire = kube::ToWire(parsed);
}

void Fill(const Field& meta, k8s::ObjectMeta* wire) {
  wire->set_name(meta["name"].Text());
  wire->set_namespace_(meta["namespace"].Text("default"));
  Fill(meta["labels"], wire->mutable_labels());
  Fill(meta["annotations"], wire->mutable_annotations());
  for (const Field& owner : meta["ownerReferences"].Items()) {
    k8s::OwnerReference& reference = *wire->add_owner_references();
    reference.set_uid(owner["uid"].Text());
    reference.set_controller(owner["controller"].Bool());
  }
}

void Fill(const Field& list, Repeated<k8s::Requirement>* requirements) {
  for (const Field& item : list.Items()) {
    k8s::Requirement& wire = *requirements->Add();
    wire.set_key(item["key"].RequiredText());
    item["operator"].RequiredText();
    wire.set_op(item["operator"].OneOf({"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"}));
    Fill(item["values"], wire.mutable_values());
  }
}

void Fill(const Field& list, Repeated<k8s::Condition>* conditions) {
  for (const Field& item : list.Items()) {
    k8s::Condition& wire = *conditions->Add();
    wire.set_type(item["type"].Text());
    wire.set_status(item["status"].Text());
    Fill(item["lastProbeTime"], wire.mutable_last_probe_time());
    Fill(item["lastTransitionTime"], wire.mutable_last_transition_time());
  }
}

void Fill(const Field& list, bool host_network, Repeated<k8s::Container>* containers) {
  for (const Field& item : list.Items()) {
    k8s::Container& wire = *containers->Add();
    wire.set_name(item["name"].Text());
    wire.set_image(item["image"].Text());
    wire.set_restart_policy(item["restartPolicy"].Text());
    for (const Field& rule : item["restartPolicyRules"].Items())
      wire.add_restart_policy_rules()->set_action(rule["action"].Text());
    for (const auto& [key, value] : item["resources"].Members()) {
      if (key != "requests" && key != "limits" && key != "claims")
        value.Refuse("is neither requests nor limits");
    }
    // A limit stands in for a request that is missing.
    for (const char* key : {"requests", "limits"})
      Fill(item["resources"][key], wire.mutable_resources()->mutable_requests());
    for (const Field& port : item["ports"].Items()) {
      k8s::ContainerPort& each = *wire.add_ports();
      each.set_host_port(port["hostPort"].Int(host_network ? port["containerPort"].Int() : 0));
      each.set_protocol(port["protocol"].OneOf({"TCP", "UDP", "SCTP"}));
      each.set_host_ip(port["hostIP"].Text());
    }
  }
}

void Fill(const Field& term, k8s::NodeSelectorTerm* wire) {
  Fill(term["matchExpressions"], wire->mutable_match_expressions());
  Fill(term["matchFields"], wire->mutable_match_fields());
}

void Fill(const Field& term, const Entries& labels, k8s::PodAffinityTerm* wire) {
  wire->set_topology_key(term["topologyKey"].RequiredText());
  Fill(term["namespaces"], wire->mutable_namespaces());
  if (term["namespaceSelector"])
    *wire->mutable_namespace_selector() = SelectorOnWire(term["namespaceSelector"]);
  if (!term["labelSelector"]) return;
  *wire->mutable_label_selector() = SelectorOnWire(term["labelSelector"]);
  for (const auto& [name, op] :
       {std::pair("matchLabelKeys", "In"), std::pair("mismatchLabelKeys", "NotIn")}) {
    for (const Field& key : term[name].Items()) {
      const std::string* value = codec::FindValue(labels, key.Text());
      if (value == nullptr) continue;
      k8s::Requirement& requirement = *wire->mutable_label_selector()->add_match_expressions();
      requirement.set_key(key.Text());
      requirement.set_op(op);
      requirement.add_values(*value);
    }
  }
}

constexpr char kRequired[] = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr char kPreferred[] = "preferredDuringSchedulingIgnoredDuringExecution";

void Fill(const Field& affinity, const Entries& labels, k8s::PodAffinity* wire) {
  for (const Field& term : affinity[kRequired].Items()) Fill(term, labels, wire->add_required());
  for (const Field& wish : affinity[kPreferred].Items()) {
    k8s::PodAffinity::Preferred& preferred = *wire->add_preferred();
    preferred.set_weight(wish["weight"].Int());
    Fill(wish["podAffinityTerm"], labels, preferred.mutable_term());
  }
}

void Fill(const Field& affinity, k8s::NodeAffinity* wire) {
  for (const Field& term : affinity[kRequired]["nodeSelectorTerms"].Items())
    Fill(term, wire->mutable_required()->add_terms());
  for (const Field& wish : affinity[kPreferred].Items()) {
    k8s::NodeAffinity::Preferred& preferred = *wire->add_preferred();
    preferred.set_weight(wish["weight"].Int());
    Fill(wish["preference"], preferred.mutable_term());
  }
}

template <typename Wire>
Wire* FillTaint(const Field& taint, Wire* wire) {
  wire->set_key(taint["key"].Text());
  wire->set_value(taint["value"].Text());
  wire->set_effect(taint["effect"].OneOf({"NoSchedule", "PreferNoSchedule", "NoExecute"}));
  return wire;
}

// Claims are left out, since a simulation has no storage.
void FillDisk(const Field& volume, k8s::Volume::Source* wire) {
  if (const Field disk = volume["gcePersistentDisk"]) {
    wire->mutable_gce_persistent_disk()->set_id(disk["pdName"].Text());
    wire->mutable_gce_persistent_disk()->set_read_only(disk["readOnly"].Bool());
  }
  if (const Field disk = volume["awsElasticBlockStore"])
    wire->mutable_aws_elastic_block_store()->set_id(disk["volumeID"].Text());
  if (const Field disk = volume["iscsi"]) {
    wire->mutable_iscsi()->set_iqn(disk["iqn"].Text());
    wire->mutable_iscsi()->set_read_only(disk["readOnly"].Bool());
  }
  if (const Field disk = volume["rbd"]) {
    Fill(disk["monitors"], wire->mutable_rbd()->mutable_monitors());
    wire->mutable_rbd()->set_pool(disk["pool"].Text("rbd"));
    wire->mutable_rbd()->set_image(disk["image"].Text());
    wire->mutable_rbd()->set_read_only(disk["readOnly"].Bool());
  }
}

void FillConstraints(const Field& spec, const Entries& labels, k8s::PodSpec& wire) {
  Fill(spec["nodeSelector"], wire.mutable_node_selector());
  Fill(spec["affinity"]["nodeAffinity"], wire.mutable_affinity()->mutable_node_affinity());
  Fill(spec["affinity"]["podAffinity"], labels, wire.mutable_affinity()->mutable_pod_affinity());
  Fill(spec["affinity"]["podAntiAffinity"], labels, wire.mutable_affinity()->mutable_pod_anti_affinity());
  for (const Field& each : spec["tolerations"].Items()) {
    FillTaint(each, wire.add_tolerations())->set_op(each["operator"].OneOf({"Equal", "Exists", "Gt", "Lt"}));
  }
  for (const Field& each : spec["topologySpreadConstraints"].Items()) {
    k8s::TopologySpreadConstraint& spread = *wire.add_topology_spread_constraints();
    spread.set_max_skew(each["maxSkew"].Count(1));
    spread.set_topology_key(each["topologyKey"].RequiredText());
    spread.set_when_unsatisfiable(each["whenUnsatisfiable"].OneOf({"DoNotSchedule", "ScheduleAnyway"}));
    spread.set_min_domains(each["minDomains"].Count(1));
    spread.set_node_affinity_policy(each["nodeAffinityPolicy"].OneOf({"Honor", "Ignore"}));
    spread.set_node_taints_policy(each["nodeTaintsPolicy"].OneOf({"Honor", "Ignore"}));
    Fill(each["matchLabelKeys"], spread.mutable_match_label_keys());
    if (each["labelSelector"]) *spread.mutable_label_selector() = SelectorOnWire(each["labelSelector"]);
  }
  for (const Field& volume : spec["volumes"].Items()) FillDisk(volume, wire.add_volumes()->mutable_source());
  wire.set_host_network(spec["hostNetwork"].Bool());
  if (spec["hostUsers"]) wire.set_host_users(spec["hostUsers"].Bool());
  for (const Field& gate : spec["schedulingGates"].Items())
    wire.add_scheduling_gates()->set_name(gate["name"].Text());
  for (const Field& claim : spec["resourceClaims"].Items())
    wire.add_resource_claims()->set_name(claim["name"].Text());
}

}  // namespace

k8s::Pod PodOnWire(const Field& pod) {
  k8s::Pod wire;
  Fill(pod["metadata"], wire.mutable_metadata());
  const Field from = pod["spec"];
  k8s::PodSpec& spec = *wire.mutable_spec();
  spec.set_node_name(from["nodeName"].Text());
  spec.set_scheduler_name(from["schedulerName"].Text());
  spec.set_priority_class_name(from["priorityClassName"].Text());
  if (from["priority"]) spec.set_priority(from["priority"].Int());
  spec.set_active_deadline_seconds(from["activeDeadlineSeconds"].Int());
  spec.set_preemption_policy(from["preemptionPolicy"].OneOf({"Never", "PreemptLowerPriority"}));
  Fill(from["containers"], from["hostNetwork"].Bool(), spec.mutable_containers());
  Fill(from["initContainers"], from["hostNetwork"].Bool(), spec.mutable_init_containers());
  if (spec.containers().empty()) from["containers"].Refuse("is missing");
  Fill(from["overhead"], spec.mutable_overhead());
  Fill(from["resources"]["requests"], spec.mutable_resources()->mutable_requests());
  FillConstraints(from, wire.metadata().labels(), spec);

  k8s::PodStatus& status = *wire.mutable_status();
  Fill(pod["status"]["conditions"], status.mutable_conditions());
  for (const Field& container : pod["status"]["containerStatuses"].Items()) {
    k8s::ContainerStatus& each = *status.add_container_statuses();
    each.set_restart_count(container["restartCount"].Int());
    Fill(container["state"]["running"]["startedAt"],
         each.mutable_state()->mutable_running()->mutable_started_at());
  }
  return wire;
}

k8s::Node NodeOnWire(const Field& node) {
  k8s::Node wire;
  Fill(node["metadata"], wire.mutable_metadata());
  wire.mutable_spec()->set_unschedulable(node["spec"]["unschedulable"].Bool());
  for (const Field& taint : node["spec"]["taints"].Items())
    FillTaint(taint, wire.mutable_spec()->add_taints());
  k8s::Node::Status& status = *wire.mutable_status();
  const Field room =
      node["status"]
          [node["status"]["capacity"] && !node["status"]["allocatable"] ? "capacity" : "allocatable"];
  if (!room) room.Refuse("is missing");
  Fill(room, status.mutable_allocatable());
  AddIfMissing(status.mutable_allocatable(), "pods", "110");
  Fill(node["status"]["conditions"], status.mutable_conditions());
  Fill(node["status"]["declaredFeatures"], status.mutable_declared_features());
  for (const Field& image : node["status"]["images"].Items()) {
    k8s::Node::Image& each = *status.add_images();
    Fill(image["names"], each.mutable_names());
    each.set_size_bytes(
        ToAmount(ResourceName::Memory(), image["sizeBytes"].Parsed(ParseQuantity, Millis(0))));
  }
  return wire;
}

k8s::LabelSelector SelectorOnWire(const Field& selector) {
  k8s::LabelSelector wire;
  Fill(selector["matchLabels"], wire.mutable_match_labels());
  Fill(selector["matchExpressions"], wire.mutable_match_expressions());
  return wire;
}

GroupSpec ImpliedSpec(const Field& object, const PodInfo& pod, int count) {
  const std::string kind = object["kind"].Text();
  Workload workload;
  if (kind != kube::kPods.kind) {
    const Field annotations = object["metadata"]["annotations"];
    workload.gang_size = annotations[codec::kGroupMinMember].Count(1);
    workload.replicas = count;
    workload.ordered = kind == kube::kStatefulSets.kind && object["spec"]["podManagementPolicy"].OneOf(
                                                               {"OrderedReady", "Parallel"}) != "Parallel";
    for (const auto& [key, value] : annotations.Members()) workload.Inherit(key, value.view().Text());
  }
  return codec::DecodeGroup(ImpliedGroup({}, {}, ImpliedTemplate({.live = {&pod}}, workload)).view()).spec;
}

void CheckJobTypes(const Field& job) {
  const Field spec = job["spec"];
  const auto check = [](const Field& part, std::initializer_list<const char*> numbers) {
    for (const char* key : numbers) part[key].Int();
    for (const Field& policy : part["policies"].Items()) policy["exitCode"].Int();
  };
  check(spec, {"minAvailable", "minSuccess", "maxRetry", "ttlSecondsAfterFinished"});
  spec["minAvailable"].Count(0);
  for (const Field& task : spec["tasks"].Items()) {
    check(task, {"replicas", "minAvailable", "maxRetry"});
    task["replicas"].Count(0);
    task["minAvailable"].Count(0);
    check(task["partitionPolicy"], {"totalPartitions", "partitionSize", "minPartitions"});
  }
}

void CheckGroupTypes(const Field& group) {
  const Field spec = group["spec"];
  spec["minMember"].Int();
  for (const auto& [role, minimum] : spec["minTaskMember"].Members()) minimum.Int();
  for (const Field& policy : spec["subGroupPolicy"].Items()) {
    policy["subGroupSize"].Int();
    policy["minSubGroups"].Int();
  }
}

void CheckClass(const Field& name, const std::vector<PriorityClassInfo>& classes) {
  if (!name.Text().empty() && std::ranges::count(classes, Symbol(name.Text()), &PriorityClassInfo::name) == 0)
    name.Refuse("there is no PriorityClass " + Quote(name.Text()));
}

std::function<int32_t(const std::string&)> PrioritiesOf(const std::vector<PriorityClassInfo>& classes) {
  return [&classes](const std::string& name) {
    const auto found = std::ranges::find(classes, Symbol(name), &PriorityClassInfo::name);
    return found == classes.end() ? 0 : found->value;
  };
}

void AdmitPriority(k8s::Pod& pod, const Field& spec, const std::vector<PriorityClassInfo>& classes) {
  k8s::PodSpec& wire = *pod.mutable_spec();
  if (wire.has_priority()) return;
  CheckClass(spec["priorityClassName"], classes);
  wire.set_priority(0);
  for (const PriorityClassInfo& each : classes) {
    if (wire.priority_class_name().empty() ? !each.global_default
                                           : each.name.view() != wire.priority_class_name())
      continue;
    wire.set_priority_class_name(each.name.str());
    wire.set_priority(each.value);
    if (!each.may_preempt) wire.set_preemption_policy("Never");
  }
}

void PutEntry(Entries& entries, absl::string_view key, absl::string_view value) {
  const auto found = std::ranges::find(entries, std::string(key), &k8s::StringEntry::key);
  k8s::StringEntry& entry = found != entries.end() ? *found : *entries.Add();
  entry.set_key(std::string(key));
  entry.set_value(std::string(value));
}

}  // namespace basalt::manifests
