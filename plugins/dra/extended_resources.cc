#include "plugins/dra/extended_resources.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "scheduler/base/stable_hash.h"

namespace basalt::dra {
namespace {

Amount OfDevicePlugin(const Node& node, const ResourceName& resource) {
  return node.info.allocatable[resource] - node.info.derived[resource];
}

const DeviceClass* ClassOn(const Inventory& inventory, const Node& node, const ResourceName& resource) {
  return OfDevicePlugin(node, resource) == 0 ? inventory.ClassServing(resource) : nullptr;
}

class ExtendedClaimBuilder {
 public:
  ExtendedClaimBuilder(const Inventory& inventory, const Node& node) : inventory_(inventory), node_(node) {}

  void Add(const ContainerRequests& container, size_t position) {
    int added = 0;
    for (Resources rest = container.requests; !rest.empty();) {
      const ResourceName resource = *rest.FirstAbove({});
      const Amount count = rest[resource];
      rest.Set(resource, 0);
      const DeviceClass* device_class = ClassOn(inventory_, node_, resource);
      if (device_class == nullptr) continue;
      // An init container has ended before the others start, so it can use their devices.
      const auto reusable = std::ranges::find_if(spec_.requests, [&](const ClaimSpec::Request& each) {
        const ClaimSpec::Alternative& own = each.alternatives.front();
        return container.is_init && !container.is_sidecar && own.device_class == device_class->info->name &&
               own.count >= count;
      });
      const bool is_new = reusable == spec_.requests.end();
      const Symbol name =
          is_new ? Symbol(absl::StrCat("container-", position, "-request-", added++)) : reusable->name;
      if (is_new)
        spec_.requests.push_back(
            {name, {{.name = name, .device_class = device_class->info->name, .count = count}}});
      mappings_.push_back({container.name, resource, name});
      absl::StrAppend(&text_, name.view(), " ", device_class->info->name.view(), " ", count, " ");
    }
  }

  // The name is the same for the same requests, so that a claim is never made twice.
  ExtendedClaim Finish(const PodInfo& pod) && {
    if (mappings_.empty()) return {};
    constexpr size_t kLongestStem = 200;
    std::string stem = pod.name.substr(0, kLongestStem);
    if (stem.ends_with('.')) stem.pop_back();
    return {{pod.ns, Symbol(absl::StrCat(stem, "-extended-resources-",
                                         absl::Hex(StableHash(pod.uid + text_) >> 32U, absl::kZeroPad8)))},
            std::make_shared<const ClaimSpec>(std::move(spec_)),
            std::move(mappings_)};
  }

 private:
  const Inventory& inventory_;
  const Node& node_;
  ClaimSpec spec_;
  std::vector<DeviceChoice::Mapping> mappings_;
  std::string text_;
};

}  // namespace

ExtendedClaim ExtendedClaimOn(const Inventory& inventory, const PodInfo& pod, const Node& node) {
  const std::vector<ContainerRequests>& containers = pod.shape->containers;
  ExtendedClaimBuilder builder(inventory, node);
  for (size_t position = containers.size(); position-- > 0;) builder.Add(containers[position], position);
  return std::move(builder).Finish(pod);
}

Refusal CheckDevicePlugins(const Inventory& inventory, const PodInfo& pod, const Node& node,
                           Horizon horizon) {
  const Resources& wanted = pod.stated_requests();
  const std::optional<ResourceName> short_of =
      wanted.FindFirst([&](const ResourceName& resource, Amount amount) {
        if (node.info.derived[resource] == 0 || ClassOn(inventory, node, resource) != nullptr) return false;
        for (const Task* task : node.tasks) {
          if (horizon == Horizon::kNow || task->presence() != Presence::kReleasing)
            amount = SaturatingAdd(amount, task->pod.stated_requests()[resource]);
        }
        return amount > OfDevicePlugin(node, resource);
      });
  if (!short_of) return {};
  return {.text = "Insufficient",
          .resource = short_of,
          .eviction_helps = wanted[*short_of] <= OfDevicePlugin(node, *short_of),
          .code = ReasonCode::kInsufficient};
}

}  // namespace basalt::dra
