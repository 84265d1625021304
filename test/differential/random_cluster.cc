// Few keys and values, so that rules meet often; and few rules on each pod, so that no refusal hides the
// others.
#include "test/differential/random_cluster.h"

#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/kube/requests.h"

namespace basalt::differential {
namespace {

using absl::StrCat;
using Texts = std::vector<std::string>;

constexpr int kResidents = 24;
constexpr int kClaimsInNamespace = 4;
constexpr const char* kZone = "topology.kubernetes.io/zone";
constexpr const char* kHost = "kubernetes.io/hostname";
constexpr const char* kDriver = "disk.example.com";

// JSON text. Empty members and items are left out, so an optional one is written as `Sometimes(...)`.
std::string Joined(Texts texts) {
  std::erase(texts, "");
  return absl::StrJoin(texts, ",");
}
std::string Object(Texts members) { return StrCat("{", Joined(std::move(members)), "}"); }
std::string Array(Texts items) { return StrCat("[", Joined(std::move(items)), "]"); }
std::string Quoted(absl::string_view text) { return StrCat("\"", text, "\""); }
std::string Raw(absl::string_view key, const absl::AlphaNum& json) { return StrCat(Quoted(key), ":", json); }
std::string Text(absl::string_view key, absl::string_view text) { return Raw(key, Quoted(text)); }
std::string Map(absl::string_view key, Texts members) { return Raw(key, Object(std::move(members))); }
std::string List(absl::string_view key, Texts items) { return Raw(key, Array(std::move(items))); }

kube::Request SetPhase(const kube::Resource& resource, const kube::ObjectKey& key, absl::string_view phase) {
  return kube::PatchStatus(resource, key, kube::PatchType::kMerge,
                           Object({Map("status", {Text("phase", phase)})}));
}

// No call draws random numbers in two of its arguments, whose order is up to the compiler. Within braces it
// is fixed.
class Generator {
 public:
  explicit Generator(uint32_t seed) : random_(seed), prefix_(StrCat("s", seed, "-")) {}

  std::vector<kube::Request> Run() && {
    for (int i = 0; i < RandomCluster::kNodes; ++i) AddNode(Name("n", i));
    AddClasses();
    for (const char* ns : {"red", "green", "blue"}) {
      for (int i = 0; i < kClaimsInNamespace; ++i) AddClaim({ns, Name("claim", i)});
    }
    for (int i = 0; i < kResidents; ++i) AddResident(Name("resident", i));
    for (int i = 0; i < RandomCluster::kProbes; ++i) AddProbe(Name("probe", i));
    return std::move(requests_);
  }

 private:
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }
  bool OneIn(size_t chances) { return Below(chances) == 0; }
  std::string Pick(const Texts& texts) { return texts[Below(texts.size())]; }
  std::string Sometimes(size_t one_in, std::string text) { return OneIn(one_in) ? std::move(text) : ""; }
  std::string Mostly(std::string text) { return OneIn(6) ? "" : std::move(text); }

  std::string Name(absl::string_view kind, int index) const { return StrCat(prefix_, kind, index); }
  std::string AnyNode() { return Name("n", Below(RandomCluster::kNodes)); }
  std::string AnyZone() { return Pick({"a", "b", "c"}); }
  std::string AnyNamespace() { return Pick({"red", "red", "red", "green", "blue"}); }
  std::string AnyTopology() { return Pick({kZone, kZone, kHost, "disk"}); }

  void Create(const kube::Resource& resource, const kube::ObjectKey& key, Texts metadata, Texts rest) {
    metadata.push_back(Text("name", key.name));
    rest.push_back(Map("metadata", std::move(metadata)));
    requests_.push_back(kube::Create(resource, key.ns, Object(std::move(rest))));
  }

  // Nodes and storage.

  std::string Taint(absl::string_view key) {
    return Object({Text("key", key), Text("value", Pick({"x", "y"})),
                   Text("effect", Pick({"NoSchedule", "NoExecute", "PreferNoSchedule"}))});
  }

  void AddNode(const std::string& name) {
    const Texts labels = {Text(kHost, name), Mostly(Text(kZone, AnyZone())),
                          Mostly(Text("disk", Pick({"ssd", "hdd", ""}))),
                          Mostly(Text("cores", Pick({"2", "8", "16", "many"})))};
    const Texts room = {Text("cpu", Pick({"2", "4", "8"})), Text("memory", Pick({"4Gi", "16Gi"})),
                        Text("pods", Pick({"3", "110", "110", "110"})), Mostly(Text("nvidia.com/gpu", "2"))};
    Create(kube::kNodes, {"", name}, {Map("labels", labels)},
           {Map("spec", {Sometimes(15, Raw("unschedulable", "true")),
                         List("taints", {Sometimes(6, Taint("gpu")), Sometimes(8, Taint("spot"))})}),
            Map("status", {Map("capacity", room), Map("allocatable", room)})});
    const std::string driver = Object({Text("name", kDriver), Text("nodeID", name),
                                       Mostly(Map("allocatable", {Raw("count", 1 + Below(2))}))});
    Create(kube::kCsiNodes, {"", name}, {}, {Map("spec", {List("drivers", {driver})})});
  }

  void AddClasses() {
    const std::string waits = Text("volumeBindingMode", "WaitForFirstConsumer");
    const std::string zones = Object({Text("key", kZone), List("values", {Quoted(AnyZone()), Quoted("d")})});
    Create(kube::kStorageClasses, {"", prefix_ + "local"}, {},
           {Text("provisioner", "kubernetes.io/no-provisioner"), waits});
    Create(kube::kStorageClasses, {"", prefix_ + "late"}, {},
           {Text("provisioner", kDriver), waits,
            Mostly(List("allowedTopologies", {Object({List("matchLabelExpressions", {zones})})}))});
    Create(kube::kStorageClasses, {"", prefix_ + "early"}, {}, {Text("provisioner", kDriver)});
    for (int i = 0; i < 4; ++i)
      AddVolume(Name("free", i),
                {Text("storageClassName", prefix_ + "local"), List("accessModes", {Quoted("ReadWriteOnce")})},
                "Available");
  }

  void AddVolume(const std::string& name, Texts spec, absl::string_view phase) {
    const std::string terms =
        List("nodeSelectorTerms", {Object({List("matchExpressions", {NodeExpression()})})});
    spec.insert(spec.end(), {Map("capacity", {Text("storage", Pick({"1Gi", "5Gi"}))}),
                             Map("csi", {Text("driver", kDriver), Text("volumeHandle", name)}),
                             Mostly(Map("nodeAffinity", {Map("required", {terms})}))});
    Create(kube::kVolumes, {"", name}, {Sometimes(3, Map("labels", {Text(kZone, Pick({"a", "b", "a__c"}))}))},
           {Map("spec", std::move(spec))});
    requests_.push_back(SetPhase(kube::kVolumes, {"", name}, phase));
  }

  void AddClaim(const kube::ObjectKey& key) {
    const bool bound = OneIn(2);
    const std::string volume = StrCat(key.name, "-", key.ns);
    const Texts common = {
        Text("storageClassName",
             prefix_ + (bound ? "early" : Pick({"local", "local", "late", "late", "early"}))),
        List("accessModes", {Quoted(bound && OneIn(4) ? "ReadWriteOncePod" : "ReadWriteOnce")})};
    Texts spec = common;
    spec.push_back(Map("resources", {Map("requests", {Text("storage", Pick({"1Gi", "2Gi"}))})}));
    if (bound) spec.push_back(Text("volumeName", volume));
    Create(kube::kClaims, key,
           {bound ? Map("annotations", {Text("pv.kubernetes.io/bind-completed", "yes")}) : ""},
           {Map("spec", spec)});
    if (!bound) return;
    spec = common;
    spec.push_back(Map("claimRef", {Text("namespace", key.ns), Text("name", key.name)}));
    AddVolume(volume, spec, "Bound");
    requests_.push_back(SetPhase(kube::kClaims, key, "Bound"));
    bound_claims_.push_back(key);
  }

  // Selectors.

  std::string Expression(absl::string_view key, const Texts& values) {
    const std::string op = Pick({"In", "In", "NotIn", "Exists", "DoesNotExist"});
    const std::string listed = List("values", {Quoted(Pick(values)), Sometimes(2, Quoted(Pick(values)))});
    return Object({Text("key", key), Text("operator", op), op.ends_with("In") ? listed : ""});
  }

  std::string NodeExpression() {
    if (OneIn(3))
      return Object({Text("key", "cores"), Text("operator", Pick({"Gt", "Lt"})),
                     List("values", {Quoted(Pick({"2", "8", "10"}))})});
    return OneIn(2) ? Expression(kZone, {"a", "b", "c"}) : Expression("disk", {"ssd", "hdd", ""});
  }

  std::string NodeTerm() {
    if (OneIn(12)) return "{}";
    const std::string field = Object({Text("key", "metadata.name"), Text("operator", Pick({"In", "NotIn"})),
                                      List("values", {Quoted(AnyNode())})});
    return Object({List("matchExpressions", {Mostly(NodeExpression()), Sometimes(4, NodeExpression())}),
                   Sometimes(4, List("matchFields", {field}))});
  }

  // With the keys that the pod's own labels add to it.
  std::string PodSelector(const Texts& key_fields) {
    if (OneIn(12)) return "";
    return Joined({Map("labelSelector",
                       {Sometimes(4, Map("matchLabels", {Text("app", Pick({"web", "db", "cache"}))})),
                        Mostly(List("matchExpressions", {Expression("app", {"web", "db", "cache"})}))}),
                   Sometimes(3, List(Pick(key_fields), {Quoted("version")}))});
  }

  // kube-scheduler 1.34 also matches a waiting pod's namespace selector against no labels at all, so that
  // `NotIn` selects every namespace. Asking for a label that every namespace has avoids that, and changes no
  // meaning.
  std::string NamespaceSelector() {
    const std::string named =
        Object({Text("key", "kubernetes.io/metadata.name"), Text("operator", "Exists")});
    return Map("namespaceSelector",
               {Mostly(List("matchExpressions", {Expression("team", {"x", "y"}), named}))});
  }

  std::string PodTerm() {
    return Object({PodSelector({"matchLabelKeys", "mismatchLabelKeys"}), Text("topologyKey", AnyTopology()),
                   Sometimes(4, List("namespaces", {Quoted(Pick({"red", "green", "blue"}))})),
                   Sometimes(3, NamespaceSelector())});
  }

  std::string PodTerms(absl::string_view kind) {
    return Map(
        kind, {List("requiredDuringSchedulingIgnoredDuringExecution", {PodTerm(), Sometimes(4, PodTerm())})});
  }

  std::string Spread(absl::string_view topology) {
    const bool hard = !OneIn(8);
    return Object({PodSelector({"matchLabelKeys"}), Text("topologyKey", topology),
                   Raw("maxSkew", OneIn(4) ? 2 : 1),
                   Text("whenUnsatisfiable", hard ? "DoNotSchedule" : "ScheduleAnyway"),
                   hard ? Sometimes(3, Raw("minDomains", 2 + Below(3))) : "",
                   Sometimes(2, Text("nodeAffinityPolicy", Pick({"Honor", "Ignore"}))),
                   Sometimes(2, Text("nodeTaintsPolicy", Pick({"Honor", "Ignore"})))});
  }

  // Pods.

  std::string Toleration() {
    const std::string key = Pick({"gpu", "gpu", "spot", "", "node.kubernetes.io/unschedulable"});
    const bool exists = key.empty() || OneIn(2);
    return Object({Text("key", key), exists ? Text("operator", "Exists") : Text("value", Pick({"x", "y"})),
                   Sometimes(2, Text("effect", Pick({"NoSchedule", "NoExecute"})))});
  }

  std::string Container(absl::string_view name, size_t port_one_in, const std::string& more = "") {
    const std::string port =
        Object({Raw("containerPort", 80), Raw("hostPort", name == "main" ? Pick({"80", "80", "81"}) : "82"),
                Sometimes(4, Text("protocol", "UDP")),
                Sometimes(2, Text("hostIP", Pick({"0.0.0.0", "10.0.0.1", "10.0.0.2"})))});
    const std::string resources =
        Map("resources", {Map("requests", {Mostly(Text("cpu", Pick({"100m", "250m", "500m", "1500m"}))),
                                           Sometimes(2, Text("memory", Pick({"512Mi", "2Gi"})))}),
                          Sometimes(8, Map("limits", {Text("nvidia.com/gpu", "1")}))});
    return Object({Text("name", name), Text("image", "none"), resources,
                   Sometimes(port_one_in, List("ports", {port})), more});
  }

  std::string Containers(size_t port_one_in) {
    const std::string sidecar = Sometimes(2, Text("restartPolicy", "Always"));
    return Joined({List("containers", {Container("main", port_one_in)}),
                   Sometimes(4, List("initContainers", {Container("init", 2, sidecar)}))});
  }

  static std::string Mount(absl::string_view name, absl::string_view claim) {
    return Object({Text("name", name), Map("persistentVolumeClaim", {Text("claimName", claim)})});
  }

  std::string PodLabels() {
    return Map("labels", {Mostly(Text("app", Pick({"web", "db", "cache"}))),
                          Mostly(Text("version", Pick({"1", "2"})))});
  }

  void AddResident(const std::string& name) {
    kube::ObjectKey key{AnyNamespace(), name};
    std::string volumes;
    if (!bound_claims_.empty() && OneIn(3)) {
      const kube::ObjectKey& claim = bound_claims_[Below(bound_claims_.size())];
      key.ns = claim.ns;
      volumes = List("volumes", {Mount("data", claim.name)});
    }
    const std::string labels = PodLabels();
    Create(kube::kPods, key, {labels},
           {Map("spec", {Text("nodeName", AnyNode()), Containers(3), volumes,
                         Sometimes(10, Map("affinity", {PodTerms("podAntiAffinity")}))})});
    // With no kubelet, a pod that is deleted stays terminating.
    if (OneIn(8)) {
      requests_.push_back(kube::Delete(kube::kPods, key));
    } else if (OneIn(10)) {
      requests_.push_back(SetPhase(kube::kPods, key, "Succeeded"));
    }
  }

  void AddProbe(const std::string& name) {
    const kube::ObjectKey key{AnyNamespace(), name};
    const std::string node_terms = List("nodeSelectorTerms", {NodeTerm(), Sometimes(3, NodeTerm())});
    const std::string affinity = Map(
        "affinity", {Sometimes(4, Map("nodeAffinity",
                                      {Map("requiredDuringSchedulingIgnoredDuringExecution", {node_terms})})),
                     Sometimes(4, PodTerms("podAffinity")), Sometimes(4, PodTerms("podAntiAffinity"))});
    // One claim in a few does not exist.
    const std::string volumes =
        List("volumes", {Mount("data", Name("claim", Below(kClaimsInNamespace))),
                         Sometimes(3, Mount("more", Name("claim", Below(kClaimsInNamespace + 1))))});
    const std::string labels = PodLabels();
    Create(kube::kPods, key, {labels},
           {Map("spec",
                {Text("schedulerName", kReferenceScheduler), Containers(4), affinity, Sometimes(4, volumes),
                 Sometimes(8, Map("nodeSelector", {Text("disk", Pick({"ssd", ""}))})),
                 List("tolerations", {Mostly(Toleration()), Sometimes(2, Toleration())}),
                 Sometimes(3, List("topologySpreadConstraints",
                                   {Spread(Pick({kZone, kZone, "disk"})), Sometimes(3, Spread(kHost))}))})});
  }

  std::mt19937 random_;
  const std::string prefix_;
  std::vector<kube::ObjectKey> bound_claims_;
  std::vector<kube::Request> requests_;
};

}  // namespace

RandomCluster RandomCluster::FromSeed(uint32_t seed) { return {Generator(seed).Run()}; }

std::vector<kube::Request> RandomCluster::Namespaces() {
  const auto create = [](absl::string_view name, const std::string& label) {
    return kube::Create(kube::kNamespaces, "",
                        Object({Map("metadata", {Text("name", name), Map("labels", {label})})}));
  };
  return {create("red", Text("team", "x")), create("green", Text("team", "y")), create("blue", "")};
}

}  // namespace basalt::differential
