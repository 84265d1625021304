// Manifests of built-in kinds, on their way to Protobuf.
#include <catch2/catch.hpp>

#include "absl/strings/str_cat.h"
#include "proto/k8s/objects.pb.h"
#include "proto/k8s/quota.pb.h"
#include "proto/k8s/storage.pb.h"
#include "proto/k8s/workloads.pb.h"
#include "scheduler/codec/manifests/built_in.h"
#include "scheduler/codec/manifests/defaults.h"
#include "scheduler/codec/manifests/documents.h"
#include "scheduler/codec/pod_requests.h"
#include "scheduler/model/quantity.h"

namespace basalt::manifests {
namespace {

// `members` is YAML for all but the metadata.
Json ManifestWith(const std::string& members) {
  const std::string text = absl::StrCat("{metadata: {name: a, labels: {app: x}}, ", members, "}");
  return Json(ParseDocuments("test", text).value().at(0).object);
}

// Also checks that a snapshot of the object would convert to the same message.
template <typename Message>
Message Converted(const kube::Resource& kind, const std::string& members) {
  const Json manifest = ManifestWith(members);
  absl::Status error;
  const std::string bytes = ToProtobuf(kind, {manifest.view(), "test", error});
  CHECK(ToProtobuf(kind, {KeepKnownFields(kind, manifest.view()).view(), "kept", error}) == bytes);
  CHECK(error.message() == "");
  Message message;
  REQUIRE(message.ParseFromString(bytes));
  return message;
}

}  // namespace

TEST_CASE("limits become requests as they do in the API server") {
  const auto [spec, requests] = GENERATE(table<std::string, std::string>({
      {"containers: [{resources: {requests: {cpu: 1}, limits: {cpu: 2, memory: 1Gi}}}]",
       "cpu 1, memory 1Gi, pods 1"},
      {"resources: {limits: {cpu: 8}}, containers: [{}]", "cpu 8, pods 1"},
      {"resources: {limits: {cpu: 8}}, containers: [{resources: {requests: {cpu: 1}}}, {}]", "cpu 1, pods 1"},
      {"resources: {limits: {cpu: 8}}, containers: [{resources: {limits: {cpu: 2}}}]", "cpu 2, pods 1"},
      {"resources: {limits: {cpu: 8}}, containers: [{resources: {requests: {cpu: 0}}}]", "pods 1"},
      {"resources: {limits: {cpu: 8}}, containers: [{}], initContainers: [{resources: {requests: {cpu: 3}}}]",
       "cpu 3, pods 1"},
      {"resources: {limits: {cpu: 8, memory: 2Gi}}, containers: [{resources: {requests: {cpu: 1}}}]",
       "cpu 1, memory 2Gi, pods 1"},
      {"resources: {requests: {cpu: 4}, limits: {cpu: 8}}, containers: [{resources: {requests: {cpu: 1}}}]",
       "cpu 4, pods 1"},
      {"resources: {limits: {hugepages-2Mi: 8Mi}}, containers: [{resources: {limits: {hugepages-2Mi: 2Mi}}}]",
       "hugepages-2Mi 8Mi, pods 1"},
  }));
  CAPTURE(spec);
  const auto pod = Converted<k8s::Pod>(kube::kPods, "spec: {" + spec + "}");
  CHECK(FormatResources(codec::CountRequests(pod).value().requests) == requests);
}

TEST_CASE("a pod gets its other defaults once") {
  auto pod = Converted<k8s::Pod>(kube::kPods, R"(spec: {hostNetwork: true,
      containers: [{ports: [{containerPort: 80, hostIP: 10.0.0.1}], resources: {limits: {cpu: 1}}}],
      affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
        {topologyKey: zone, labelSelector: {}, matchLabelKeys: [app, absent]}]}}})");
  CHECK(pod.metadata().namespace_() == "default");
  CHECK(pod.spec().containers(0).ports(0).host_port() == 80);
  CHECK(pod.spec().containers(0).ports(0).host_ip() == "10.0.0.1");
  const k8s::LabelSelector selector = pod.spec().affinity().pod_anti_affinity().required(0).label_selector();
  REQUIRE(selector.match_expressions_size() == 1);
  CHECK(selector.match_expressions(0).values(0) == "x");
  const std::string once = pod.SerializeAsString();
  ApplyDefaults(pod);
  CHECK(pod.SerializeAsString() == once);
}

TEST_CASE("fields are read under the names that they have in a manifest") {
  const auto pod = Converted<k8s::Pod>(kube::kPods, R"(spec: {priority: -5, containers: [{}],
      tolerations: [{operator: Exists}],
      volumes: [{persistentVolumeClaim: {claimName: data}}, {ephemeral: {volumeClaimTemplate: {}}},
                {gcePersistentDisk: {pdName: g}}, {awsElasticBlockStore: {volumeID: e}}, {rbd: {image: i}}],
      affinity: {
        nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
          {preference: {matchFields: [{key: k, operator: In}]}}]},
        podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{podAffinityTerm: {topologyKey: t}}]}}})");
  CHECK(pod.spec().priority() == -5);
  CHECK(pod.spec().tolerations(0).op() == "Exists");
  CHECK(pod.spec().volumes(0).source().persistent_volume_claim().name() == "data");
  CHECK(pod.spec().volumes(1).source().has_ephemeral());
  CHECK(pod.spec().volumes(2).source().gce_persistent_disk().id() == "g");
  CHECK(pod.spec().volumes(3).source().aws_elastic_block_store().id() == "e");
  CHECK(pod.spec().volumes(4).source().rbd().pool() == "rbd");
  CHECK(pod.spec().affinity().node_affinity().preferred(0).term().match_fields(0).op() == "In");
  CHECK(pod.spec().affinity().pod_affinity().preferred(0).term().topology_key() == "t");

  const auto volume = Converted<k8s::PersistentVolume>(kube::kVolumes, R"(spec: {csi: {driver: d},
      nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: Exists}]}]}}})");
  CHECK(volume.metadata().namespace_().empty());
  CHECK(volume.spec().source().csi().driver() == "d");
  CHECK(volume.spec().node_affinity().required().terms(0).match_expressions(0).key() == "zone");

  const auto map = Converted<k8s::ConfigMap>(kube::kConfigMaps, "data: {seats: '4'}");
  CHECK(map.metadata().namespace_() == "default");
  CHECK(map.metadata().labels_size() == 1);
  CHECK(map.data(0).value() == "4");

  const auto budget =
      Converted<k8s::PodDisruptionBudget>(kube::kBudgets, "spec: {minAvailable: 2, maxUnavailable: 10%}");
  CHECK(budget.spec().min_available().int_val() == 2);
  CHECK(budget.spec().max_unavailable().str_val() == "10%");

  const auto node =
      Converted<k8s::Node>(kube::kNodes, "status: {capacity: {}, images: [{sizeBytes: 9000000000}]}");
  CHECK(node.status().images(0).size_bytes() == 9'000'000'000);
  CHECK(Converted<k8s::CsiNode>(kube::kCsiNodes, "spec: {drivers: [{name: d}]}").spec().drivers_size() == 1);
  CHECK(Converted<k8s::StorageClass>(kube::kStorageClasses, "provisioner: p").provisioner() == "p");
  CHECK(Converted<k8s::PersistentVolumeClaim>(kube::kClaims, "spec: {volumeName: v}").spec().volume_name() ==
        "v");
  CHECK(Converted<k8s::ReplicaSet>(kube::kDeployments, "spec: {replicas: 3}").spec().replicas() == 3);
  CHECK(!Converted<k8s::ResourceQuota>(kube::kQuotas, "spec: {scopeSelector: {}}")
             .spec()
             .scope_selector()
             .empty());
  CHECK_FALSE(HasProtobufForm(kube::kJobs));
}

TEST_CASE("the converter names the field that it refuses") {
  const auto [spec, message] = GENERATE(table<std::string, std::string>({
      {"affinity: []", "spec.affinity: must be a mapping"},
      {"hostNetwork: 'true'", "spec.hostNetwork: must be true or false"},
      {"activeDeadlineSeconds: '5'", "spec.activeDeadlineSeconds: must be a whole number, without quotes"},
      {"tolerations: [{operator: exists}]",
       R"(spec.tolerations[0].operator: "exists" is none of Equal, Exists)"},
      {"topologySpreadConstraints: [{}]", "spec.topologySpreadConstraints[0].topologyKey: is missing"},
      {"volumes: [{rbd: {monitors: m}}]", "spec.volumes[0].rbd.monitors: must be a list"},
      {"resources: {limit: {cpu: 1}}", "spec.resources.limit: is neither requests nor limits"},
      {"resources: {limits: {cpu: -1}}", "spec.resources.limits.cpu: must not be negative"},
  }));
  absl::Status error;
  ReadPod({ManifestWith("spec: {containers: [{}], " + spec + "}").view(), "Pod a", error});
  CHECK_THAT(std::string(error.message()), Catch::StartsWith("Pod a: " + message));
}

TEST_CASE("what the converter does not read is not kept") {
  const Json pod = Json::Parse(R"({"metadata": {"name": "a", "managedFields": [{"manager": "hunter2"}]},
      "spec": {"future": "hunter2", "containers": [{"args": ["hunter2"]}],
               "volumes": [{"secret": {"secretName": "hunter2"}}, {"ephemeral": {"note": "hunter2"}}]},
      "status": {"podIP": "hunter2", "conditions": [{"type": "Ready", "message": "hunter2"}]}})");
  CHECK(KeepKnownFields(kube::kPods, pod.view()).Dump() ==
        R"({"metadata":{"name":"a"},"spec":{"containers":[{}],"volumes":[{},{"ephemeral":{}}]},)"
        R"("status":{"conditions":[{"type":"Ready"}]}})");
}

}  // namespace basalt::manifests
