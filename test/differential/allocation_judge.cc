#include <algorithm>
#include <set>

#include "test/differential/random_devices.h"

namespace basalt::differential {
namespace {

int ShareOf(const RandomRequest& request) { return std::max(10, (request.gibibytes + 9) / 10 * 10); }

bool Suits(const RandomDevice& device, const RandomRequest& request, const std::string& node) {
  return (device.node == node || device.zone == RandomDevices::ZoneOf(node)) &&
         (request.type == "any" || request.type == device.type) &&
         (device.shareable ? ShareOf(request) : request.gibibytes) <= device.gibibytes &&
         std::ranges::all_of(request.selectors,
                             [&device](const RandomSelector& each) { return each.holds(device); });
}

class AllocationJudge {
 public:
  AllocationJudge(const RandomDevices& cluster, std::string node)
      : cluster_(cluster), node_(std::move(node)) {}

  std::string OfClaim(const RandomClaim& claim, std::vector<Grant> grants) const {
    std::erase_if(grants, [&claim](const Grant& each) { return each.claim != claim.name; });
    for (const std::vector<RandomRequest>& alternatives : claim.requests) {
      const auto is_used = [&grants](const RandomRequest& each) {
        return std::ranges::count(grants, each.name, &Grant::request) > 0;
      };
      if (std::ranges::count_if(alternatives, is_used) != 1)
        return "a request has no alternative, or several";
      if (std::string fault = OfRequest(*std::ranges::find_if(alternatives, is_used), grants); !fault.empty())
        return fault;
    }
    std::set<int> numas;
    for (const Grant& grant : grants) numas.insert(DeviceOf(grant).numa);
    const size_t wanted = claim.numa == RandomClaim::Numa::kSame ? 1 : grants.size();
    return claim.numa == RandomClaim::Numa::kAny || numas.size() == wanted ? "" : "a constraint is broken";
  }

  std::string OfUsage(const std::vector<Grant>& grants) const {
    std::map<const RandomDevice*, int> used;
    std::map<std::string, int> slices;
    for (const Grant& grant : grants) {
      if (grant.admin) continue;
      const RandomDevice& device = DeviceOf(grant);
      if ((used[&device] += device.shareable ? grant.gibibytes : device.gibibytes) > device.gibibytes)
        return "a device is given twice";
      if ((slices[device.pool] += device.slices) > 8) return "a counter is exceeded";
    }
    return "";
  }

 private:
  const RandomDevice& DeviceOf(const Grant& grant) const {
    return *std::ranges::find_if(cluster_.devices, [&grant](const RandomDevice& each) {
      return each.pool == grant.pool && each.name == grant.device;
    });
  }

  std::string OfRequest(const RandomRequest& request, const std::vector<Grant>& grants) const {
    std::set<const RandomDevice*> given;
    for (const Grant& grant : grants) {
      if (grant.request != request.name) continue;
      const RandomDevice& device = DeviceOf(grant);
      if (!given.insert(&device).second || !Suits(device, request, node_) ||
          (device.tainted && !request.tolerates))
        return "a device does not suit its request";
      if (grant.admin != request.admin || grant.gibibytes != (device.shareable ? ShareOf(request) : 0))
        return "a result has the wrong share or access";
    }
    const auto all = std::ranges::count_if(cluster_.devices, [&](const RandomDevice& each) {
      const auto has_share = [&](const Grant& grant) { return &DeviceOf(grant) == &each; };
      const bool is_too_full = each.shareable && std::ranges::any_of(cluster_.taken, has_share) &&
                               ShareOf(request) + 10 > each.gibibytes;
      return Suits(each, request, node_) && !is_too_full;
    });
    return std::ssize(given) == (request.count == 0 ? all : request.count)
               ? ""
               : "a request has too few or too many devices";
  }

  const RandomDevices& cluster_;
  const std::string node_;
};

}  // namespace

std::string RandomDevices::Judge(const std::vector<RandomClaim>& claims, const std::string& node,
                                 const std::vector<Grant>& grants) const {
  const AllocationJudge judge(*this, node);
  for (const RandomClaim& claim : claims) {
    if (std::string fault = judge.OfClaim(claim, grants); !fault.empty()) return fault;
  }
  std::vector<Grant> all = taken;
  all.insert(all.end(), grants.begin(), grants.end());
  return judge.OfUsage(all);
}

}  // namespace basalt::differential
