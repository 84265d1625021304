// A Queue's key `RESOURCE@MODEL` counts that resource on the nodes of one model.
//
// Once any queue has such a key, every node charges the resource under its own model too. So a share of one
// model is a share like any other, and a cluster with no such key pays nothing.
#include "plugins/shares/gpu_models.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "plugins/shares/queue_keys.h"
#include "scheduler/base/text.h"

namespace basalt {
namespace {

// Empty if the key has no model.
absl::string_view ResourceOf(const ResourceName& key) {
  const size_t at = key.view().find('@');
  return at == absl::string_view::npos ? absl::string_view() : key.view().substr(0, at);
}

class GpuModels final : public Plugin, public ResourceRule {
 public:
  GpuModels() : GpuModels({"nvidia.com/gpu.product", "volcano.sh/nodegroup-name"}) {}
  explicit GpuModels(const std::vector<std::string>& labels) : labels_(labels.begin(), labels.end()) {}

  void Refresh(const Cluster& cluster, Stores& /*stores*/, absl::Time /*now*/, Outdated& outdated) override {
    if (std::exchange(queues_version_, cluster.queues_version()) == cluster.queues_version()) return;
    std::vector<ResourceName> resources;
    for (const ResourceName& key : PartialKeysOf(cluster)) {
      const absl::string_view resource = ResourceOf(key);
      if (!resource.empty() && resources.size() < kMostResourceKinds &&
          std::ranges::count(resources, resource, &ResourceName::view) == 0)
        resources.emplace_back(resource);
    }
    outdated.everything |= std::exchange(resources_, resources) != resources;
  }

  // What a pod is charged for its devices is known only on a node.
  bool Concerns(const PodInfo& pod) const override {
    if (resources_.empty()) return false;
    return !pod.resource_claims.empty() || !pod.shape->containers.empty() ||
           std::ranges::any_of(resources_,
                               [&pod](const ResourceName& each) { return pod.shape->requests[each] > 0; });
  }

  void DeriveNode(NodeInfo& node) const override {
    node.flavors.clear();
    const auto label = std::ranges::find_if(
        labels_, [&node](const Symbol& key) { return node.labels.Find(key) != nullptr; });
    // Otherwise queues with shares of models alone could take such a node from each other for ever.
    const absl::string_view model = label == labels_.end() ? "unlabelled" : node.labels.Find(*label)->view();
    for (const ResourceName& resource : resources_)
      node.flavors.emplace_back(resource, ResourceName(absl::StrCat(resource.view(), "@", model)));
  }

 private:
  const std::vector<Symbol> labels_;
  std::vector<ResourceName> resources_;
  std::optional<uint64_t> queues_version_;
};

void CheckDeviceKeys(const Cluster& cluster, const Queue& queue, std::vector<std::string>& mistakes) {
  for (const ResourceName& key : KeysOf(queue)) {
    if (!absl::StrContains(absl::AsciiStrToLower(key.view()), "deviceclass") || !ResourceOf(key).empty())
      continue;
    if (absl::string_view name = key.view();
        absl::ConsumePrefix(&name, "deviceclass.resource.kubernetes.io/")) {
      mistakes.push_back(absl::StrCat("the key ", Quote(key.view()), " counts no claims; write ",
                                      Quote(absl::StrCat("deviceclass/", name))));
    } else if (cluster.capacity()[key] == 0) {
      mistakes.push_back(
          absl::StrCat("the key ", Quote(key.view()), " counts nothing, since no node has such a device"));
    }
  }
}

// A key that counts nothing is most likely misspelt.
class GpuModelCheck final : public Plugin, public QueueCheck {
 public:
  GpuModelCheck() { AddPart(std::make_unique<GpuModels>()); }

  void CheckQueue(const Cluster& cluster, const Queue& queue,
                  std::vector<std::string>& mistakes) const override {
    CheckDeviceKeys(cluster, queue, mistakes);
    for (const ResourceName& key : PartialKeysOf(queue)) {
      const auto has_key = [&key](const auto& node) { return node->info.allocatable[key] > 0; };
      if (ResourceOf(key).empty() || std::ranges::any_of(cluster.nodes(), has_key)) continue;
      std::vector<std::string> models;
      cluster.capacity().ForEach([&](const ResourceName& other, Amount /*amount*/) {
        if (ResourceOf(other) == ResourceOf(key))
          models.emplace_back(other.view().substr(ResourceOf(key).size() + 1));
      });
      std::ranges::sort(models);
      mistakes.push_back(absl::StrCat(
          "the key ", Quote(key.view()), " counts nothing, since no node has that resource and model",
          models.empty() ? "" : "; the models are ", absl::StrJoin(models, ", ")));
    }
  }
};

BASALT_REGISTER_BUILT_IN_PLUGIN("gpu-models", GpuModelCheck);

}  // namespace

std::unique_ptr<Plugin> MakeGpuModels(const std::vector<std::string>& labels) {
  return std::make_unique<GpuModels>(labels);
}

}  // namespace basalt
