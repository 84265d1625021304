#include "test/faults/store_view.h"

#include <algorithm>
#include <limits>

#include "proto/k8s/objects.pb.h"
#include "scheduler/codec/fields.h"

namespace basalt::faults {
namespace {

Size SizeFrom(const google::protobuf::RepeatedPtrField<k8s::QuantityEntry>& entries) {
  Size size;
  for (const k8s::QuantityEntry& entry : entries) {
    const size_t index = entry.key() == "cpu" ? 0 : entry.key() == "pods" ? 2 : 1;
    size.amounts.at(index) = std::stoi(entry.value().text());
  }
  return size;
}

}  // namespace

Size Size::Of(const k8s::Pod& pod) {
  Size size = SizeFrom(pod.spec().containers(0).resources().requests());
  size.amounts[2] = 1;
  size.amounts[3] = pod.spec().resource_claims_size();
  return size;
}

Size Size::Of(const k8s::Node& node) {
  Size size = SizeFrom(node.status().allocatable());
  size.amounts[3] = std::stoi(*codec::FindValue(node.metadata().labels(), kDevicesKey));
  return size;
}

Size& Size::operator+=(const Size& other) {
  std::ranges::transform(amounts, other.amounts, amounts.begin(), std::plus());
  return *this;
}

int Size::CountBeside(const Size& taken, const Size& each) const {
  int count = std::numeric_limits<int>::max();
  for (size_t index = 0; index < amounts.size(); ++index) {
    if (each.amounts[index] > 0)
      count = std::min(count, (amounts[index] - taken.amounts[index]) / each.amounts[index]);
  }
  return count;
}

bool Size::Holds(const Size& taken) const {
  return std::ranges::equal(amounts, taken.amounts, std::greater_equal());
}

bool UsesResources(const k8s::Pod& pod) { return !pod.spec().node_name().empty() && !HasEnded(pod); }

bool IsStopping(const k8s::Pod& pod) { return pod.metadata().has_deletion_timestamp(); }

bool HasSucceeded(const k8s::Pod& pod) { return pod.status().phase() == "Succeeded" && !IsStopping(pod); }

bool IsForeign(const k8s::Pod& pod) { return pod.spec().scheduler_name() != "volcano"; }

absl::string_view WhyDisrupted(const k8s::Pod& pod) {
  const k8s::Condition* mark = ConditionOf(pod, "DisruptionTarget");
  return mark != nullptr && mark->status() == "True" ? absl::string_view(mark->message()) : "";
}

std::string GangOf(const k8s::Pod& pod) {
  const std::string named = AnnotationOf(pod, "scheduling.k8s.io/group-name");
  return named.empty() ? "podgroup-" + pod.metadata().uid() : named;
}

StoreView::StoreView(Store& store) : store_(store) {
  store.Subscribe([this](const Change& change) {
    if (k8s::Node node; change.object().Is(kube::kNodes) && node.ParseFromString(change.object().bytes))
      node_sizes_[change.object().id.name] = Size::Of(node);
    if (change.object().Is(kube::kPodGroups)) queues_[change.object().id.name] = QueueOf(change.object());
    if (k8s::Namespace tenant;
        change.object().Is(kube::kNamespaces) && tenant.ParseFromString(change.object().bytes))
      default_queue_ = tenant.metadata().annotations(0).value();
  });
}

Size StoreView::TakenBy(const Test& test) const {
  Size taken;
  for (const auto& [key, pod] : store_.All(kube::kPods)) {
    if (UsesResources(pod->pod) && test(*pod)) taken += Size::Of(pod->pod);
  }
  return taken;
}

Size StoreView::TakenOn(const std::string& node) const {
  return TakenBy([&](const Stored& pod) { return pod.pod.spec().node_name() == node; });
}

Size StoreView::TakenIn(const std::string& queue) const {
  return TakenBy([&](const Stored& pod) { return QueueOf(pod.pod) == queue; });
}

std::string StoreView::QueueOf(const k8s::Pod& pod) const {
  if (IsForeign(pod)) return "";
  const auto queue = queues_.find(GangOf(pod));
  return queue == queues_.end() ? default_queue_ : queue->second;
}

std::string StoreView::QueueOf(const Stored& group) const {
  const std::string named = group["spec"]["queue"].Text();
  return named == "default" ? default_queue_ : named;
}

int StoreView::CpuCapability(const std::string& queue) const {
  const Version stored = store_.Find(kube::kQueues, {"", queue});
  const std::string limit = stored ? (*stored)["spec"]["capability"]["cpu"].Text() : "";
  return limit.empty() ? std::numeric_limits<int>::max() : std::stoi(limit);
}

int StoreView::CpuGuarantee(const std::string& queue) const {
  const Version stored = store_.Find(kube::kQueues, {"", queue});
  const std::string cpus = stored ? (*stored)["spec"]["guarantee"]["resource"]["cpu"].Text() : "";
  return cpus.empty() ? 0 : std::stoi(cpus);
}

int StoreView::CpuMinimum(const std::string& gang) const {
  const Version stored = store_.Find(kube::kPodGroups, {"default", gang});
  const std::string cpus = stored ? (*stored)["spec"]["minResources"]["cpu"].Text() : "";
  return cpus.empty() ? 0 : std::stoi(cpus);
}

std::vector<Version> StoreView::PodsOf(const std::string& gang) const {
  std::vector<Version> pods;
  for (const auto& [key, pod] : store_.All(kube::kPods)) {
    if (GangOf(pod->pod) == gang) pods.push_back(pod);
  }
  return pods;
}

bool StoreView::HasLostOwner(const k8s::Pod& pod) const {
  const std::string gang = GangOf(pod);
  if (queues_.contains(gang) && !store_.Find(kube::kPodGroups, {"default", gang})) return true;
  return std::ranges::any_of(pod.metadata().owner_references(), [this](const k8s::OwnerReference& owner) {
    if (!store_.Exists(owner.uid())) return true;
    return owner.kind() == "Pod" && IsStopping(store_.Find(kube::kPods, {"default", owner.name()})->pod);
  });
}

std::string PairOf(const k8s::Pod& pod) {
  const auto label =
      std::ranges::find(pod.metadata().labels(), std::string(kPairKey), &k8s::StringEntry::key);
  return label == pod.metadata().labels().end() ? "" : label->value();
}

bool HasHardTopology(const Stored& group) {
  return group["spec"]["networkTopology"]["mode"].Text() == "hard";
}

bool HasHardPairs(const Stored& group) {
  return std::ranges::any_of(group["spec"]["subGroupPolicy"].Items(),
                             [](JsonView policy) { return policy["networkTopology"].IsObject(); });
}

}  // namespace basalt::faults
