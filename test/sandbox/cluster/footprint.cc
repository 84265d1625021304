#include "test/sandbox/cluster/footprint.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace basalt::sandbox {
namespace {

long double Multiplier(absl::string_view suffix) {
  constexpr absl::string_view kBinary = " KMGTPE";
  constexpr absl::string_view kDecimal = "num kMGTPE";
  if (suffix.empty()) return 1;
  if (suffix.size() == 2) return std::pow(1024.0L, kBinary.find(suffix[0]));
  return std::pow(1000.0L, static_cast<int>(kDecimal.find(suffix[0]) - kDecimal.find(' ')));
}

// Rounding to the nearest is exact, since the API server stores whole thousandths.
absl::int128 Thousandths(const std::string& quantity) {
  constexpr long double kLargest = 1e30L;  // Far above any node, and far below where sums would overflow.
  char* suffix = nullptr;
  const long double number = std::strtold(quantity.c_str(), &suffix);
  return absl::int128(std::min(std::round(number * Multiplier(suffix) * 1000), kLargest));
}

Footprint Requests(JsonView owner) { return ReadFootprint(owner["resources"]["requests"]); }

void RaiseTo(Footprint& peak, const Footprint& moment) {
  for (const auto& [name, amount] : moment) peak[name] = std::max(peak[name], amount);
}

}  // namespace

Footprint ReadFootprint(JsonView resources) {
  Footprint footprint;
  for (const auto& [name, quantity] : resources.Members()) footprint[name] = Thousandths(quantity.Text());
  return footprint;
}

Footprint PodFootprint(JsonView pod_spec) {
  // Plays the pod's life: init containers run one at a time, and those that are sidecars stay.
  Footprint running;
  Footprint peak;
  for (const JsonView container : pod_spec["initContainers"].Items()) {
    Add(running, Requests(container));
    RaiseTo(peak, running);
    if (container["restartPolicy"].Text() != "Always") Subtract(running, Requests(container));
  }
  for (const JsonView container : pod_spec["containers"].Items()) Add(running, Requests(container));
  RaiseTo(peak, running);

  for (const auto& [name, amount] : Requests(pod_spec)) peak[name] = amount;
  Add(peak, ReadFootprint(pod_spec["overhead"]));
  peak["pods"] = Thousandths("1");
  return peak;
}

void Add(Footprint& total, const Footprint& part) {
  for (const auto& [name, amount] : part) total[name] += amount;
}

void Subtract(Footprint& total, const Footprint& part) {
  for (const auto& [name, amount] : part) total[name] -= amount;
}

Footprint FootprintOnNode(JsonView pod) {
  Footprint footprint = PodFootprint(pod["spec"]);
  footprint.erase("volcano.sh/vgpu-memory-percentage");
  for (const JsonView each : pod["status"]["extendedResourceClaimStatus"]["requestMappings"].Items())
    footprint.erase(each["resourceName"].Text());
  return footprint;
}

}  // namespace basalt::sandbox
