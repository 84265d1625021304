#include "test/differential/random_devices.h"

#include <algorithm>
#include <random>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "test/nvidia/objects.h"

namespace basalt::differential {
namespace {

using D = const RandomDevice&;

// Every shape that the makers' examples use. `$A` is the attributes, and `$C` the capacities.
std::vector<RandomSelector> AllSelectors() {
  return {
      {"device.driver == 'd.example.com' && $A.type == 'gpu'", [](D d) { return d.type == "gpu"; }},
      {"$A.productName.lowerAscii().matches('^.*a100.*$')", [](D d) { return d.product == "NVIDIA A100"; }},
      {"$A.index==0 ||\n $A.index==2", [](D d) { return d.index == 0 || d.index == 2; }},
      {"$C.memory.compareTo(quantity('40Gi')) >= 0", [](D d) { return d.gibibytes >= 40; }},
      {"$A.driverVersion.compareTo(semver('550.0.0')) >= 0", [](D d) { return d.version >= 550; }},
      {"$C.memory.isGreaterThan(quantity(\"20Gi\"))", [](D d) { return d.gibibytes > 20; }},
      {"$C.memory.isLessThan(quantity('80Gi'))", [](D d) { return d.gibibytes < 80; }},
      {"$C.memory == quantity('40960Mi')", [](D d) { return d.gibibytes == 40; }},
      {"$A.rdma == true", [](D d) { return d.rdma; }},
      {"$A.rdma", [](D d) { return d.rdma; }},
      {"$A.productName.startsWith('NVIDIA')", [](D d) { return d.product.starts_with("NVIDIA"); }},
      {"$A['numaNode'] == 0", [](D d) { return d.numa == 0; }},
      {"has($A.ifName) && ($A.ifName == 'eth0' || $A.ifName == 'b')",
       [](D d) { return d.interface == "eth0"; }},
      {"$A.?ifName.orValue('').endsWith('rdma0')", [](D d) { return d.interface == "gpu0rdma0"; }},
      {"$A.productName.contains('100')", [](D d) { return d.product != "Arc"; }},
      {"'net.example.com' in device.attributes", [](D d) { return d.interface.has_value(); }},
      {"$A['productName'] in ['Arc', 'NVIDIA H100']", [](D d) { return d.product != "NVIDIA A100"; }},
      {"$A.index <= 2", [](D d) { return d.index <= 2; }},
      {"!('ifName' in $A)", [](D d) { return !d.interface; }},
      {"device.allowMultipleAllocations == true", [](D d) { return d.shareable; }},
      {"cel.bind(d, $A, d.rdma || d.numaNode > 0)", [](D d) { return d.rdma || d.numa > 0; }},
      {"$A.missing == 1 || $A.index >= 0", [](D /*d*/) { return true; }},
      {"$A.driverVersion != '550.1.0' && [0, 1].exists(n, n == $A.numaNode)", [](D d) { return d.numa < 2; }},
      {"sets.intersects($A.productName.split(' '), ['H100', 'Arc'])",
       [](D d) { return d.product != "NVIDIA A100"; }},
  };
}

RandomSelector OnlyPlain() {
  return {"$A.plain", [](D d) { return d.slices == 0 && !d.shareable; }};
}

RandomSelector OnlyExclusive() {
  return {"!device.allowMultipleAllocations", [](D d) { return !d.shareable; }};
}

class DeviceDice {
 public:
  explicit DeviceDice(uint32_t seed) : random_(seed) {}

  RandomDevices Cluster() {
    RandomDevices cluster;
    for (int node = 0; node < RandomDevices::kNodes; ++node) {
      const bool partitioned = OneIn(3);
      const std::string name = RandomDevices::NodeName(node);
      for (int index = Below(9); index-- > 0;) {
        RandomDevice& device = cluster.devices.emplace_back(Device(name, index));
        device.node = name;
        device.slices = partitioned ? 1 << Below(4) : 0;
        device.shareable &= !partitioned;
        // kube-scheduler 1.34 keeps the counters of a partition that it then rejects for a taint or a
        // constraint.
        device.tainted &= !partitioned;
        if (partitioned) device.numa = 0;
      }
    }
    for (int index = Below(3); index-- > 0;) {
      RandomDevice& device = cluster.devices.emplace_back(Device("fabric", index));
      device.zone = "even";
      device.numa = 0;
    }
    std::map<std::string, int> slices;
    for (const RandomDevice& device : cluster.devices) {
      if (!OneIn(4) || slices[device.pool] + device.slices > 8) continue;
      slices[device.pool] += device.slices;
      cluster.taken.push_back({absl::StrCat("taken-", cluster.taken.size()), "r0", device.pool, device.name,
                               device.shareable ? 10 : 0});
    }
    for (int probe = 0; probe < RandomDevices::kProbes; ++probe) cluster.probes.push_back(Probe(probe));
    return cluster;
  }

 private:
  int Below(int bound) { return static_cast<int>(random_() % bound); }
  bool OneIn(int odds) { return Below(odds) == 0; }
  template <typename T>
  T Any(std::vector<T> options) {
    return options[Below(static_cast<int>(options.size()))];
  }

  std::vector<RandomClaim> Probe(int probe) {
    std::vector<RandomClaim> claims;
    for (int left = OneIn(5) ? 2 : 1; left > 0; --left)
      claims.push_back(Claim(absl::StrCat("claim-", probe, "-", left)));
    // In the mode All, kube-scheduler 1.34 overlooks the shares that the pod's other requests take.
    for (RandomClaim& claim : claims) {
      for (RandomRequest& each : claim.requests | std::views::join) {
        if (each.count == 0 && claims.size() + claim.requests.size() > 2)
          each.selectors.push_back(OnlyExclusive());
      }
    }
    // kube-scheduler 1.34 charges an administrator for counters and shares, though it takes nothing.
    RandomRequest& first = claims.front().requests.front().front();
    first.admin = claims.size() == 1 && claims.front().requests.size() == 1 && first.name == "r0" && OneIn(5);
    if (first.admin) first.selectors.push_back(OnlyPlain());
    return claims;
  }

  RandomDevice Device(const std::string& pool, int index) {
    return {.pool = pool,
            .name = absl::StrCat("d", index),
            .type = OneIn(4) ? "nic" : "gpu",
            .product = Any<std::string>({"NVIDIA A100", "NVIDIA H100", "Arc"}),
            .index = index,
            .numa = Below(3),
            .version = Any<int>({535, 550, 580}),
            .gibibytes = Any<int>({20, 40, 80}),
            .rdma = OneIn(2),
            .interface = Any<std::optional<std::string>>({std::nullopt, "eth0", "gpu0rdma0"}),
            .tainted = OneIn(7),
            .shareable = OneIn(6)};
  }

  RandomRequest Request(std::string name) {
    RandomRequest request{.name = std::move(name),
                          .type = Any<std::string>({"gpu", "gpu", "any", "nic"}),
                          .count = Any<int>({1, 1, 1, 2, 2, 3, 0}),
                          .tolerates = OneIn(3),
                          .gibibytes = Any<int>({0, 0, 0, 5, 15, 30})};
    for (int left = Any<int>({0, 1, 1, 1, 2}); left > 0; --left)
      request.selectors.push_back(Any(AllSelectors()));
    // kube-scheduler 1.34 mixes up the alternatives if a later one has the mode All.
    if (request.name.ends_with("/b")) request.count = std::max(request.count, 1);
    // kube-scheduler 1.34 may give one request the same shareable device twice. Later versions do not.
    if (request.count > 1) request.selectors.push_back(OnlyExclusive());
    return request;
  }

  RandomClaim Claim(std::string name) {
    RandomClaim claim{.name = std::move(name)};
    for (int index = OneIn(3) ? 1 : 0; index >= 0; --index) {
      const std::string own = absl::StrCat("r", index);
      claim.requests.push_back(OneIn(4) ? std::vector{Request(own + "/a"), Request(own + "/b")}
                                        : std::vector{Request(own)});
    }
    // kube-scheduler 1.34 remembers one distinct value for each request, and fails a whole pod when a
    // constraint breaks in the mode All.
    const auto all_count = [&claim](int least, int most) {
      return std::ranges::all_of(claim.requests | std::views::join, [&](const RandomRequest& each) {
        return each.count >= least && each.count <= most;
      });
    };
    if (all_count(1, 3) && OneIn(3))
      claim.numa = all_count(1, 1) && OneIn(2) ? RandomClaim::Numa::kDistinct : RandomClaim::Numa::kSame;

    return claim;
  }

  std::mt19937 random_;
};

Json One(const char* key, Json value) { return Json::Object({{key, std::move(value)}}); }
std::string InGibibytes(int amount) { return absl::StrCat(amount, "Gi"); }
Json SliceCounters(int slices) { return One("slices", One("value", absl::StrCat(slices))); }

Json CelSelector(const std::string& expression) {
  return One("cel", One("expression",
                        absl::StrReplaceAll(expression, {{"$A", "device.attributes['d.example.com']"},
                                                         {"$C", "device.capacity[\"d.example.com\"]"}})));
}

Json DeviceManifest(const RandomDevice& device) {
  Json attributes = Json::Object({{"type", One("string", device.type)},
                                  {"productName", One("string", device.product)},
                                  {"index", One("int", device.index)},
                                  {"d.example.com/numaNode", One("int", device.numa)},

                                  {"driverVersion", One("version", absl::StrCat(device.version, ".1.0"))},
                                  {"rdma", One("bool", device.rdma)},
                                  {"plain", One("bool", device.slices == 0 && !device.shareable)}});
  if (device.interface)
    attributes.Set("ifName", One("string", *device.interface)).Set("net.example.com/up", One("bool", true));
  Json memory = One("value", InGibibytes(device.gibibytes));
  if (device.shareable)
    memory.Set("requestPolicy",
               Json::Parse(R"({"default": "10Gi", "validRange": {"min": "10Gi", "step": "10Gi"}})"));
  Json json =
      Json::Object({{"name", device.name}, {"attributes", attributes}, {"capacity", One("memory", memory)}});
  if (device.shareable) json.Set("allowMultipleAllocations", true);
  if (device.tainted) json.AppendTo("taints", Json::Object({{"key", "sick"}, {"effect", "NoSchedule"}}));
  if (device.slices > 0)
    json.AppendTo("consumesCounters",
                  Json::Object({{"counterSet", "card"}, {"counters", SliceCounters(device.slices)}}));
  return json;
}

// For the nth shareable device of a request, kube-scheduler 1.34 also checks the capacity of the nth device
// of its slice, and panics if there is none. So each slice begins with large devices of no class.
Json Padding() {
  constexpr int kMostInOneRequest = 12;
  Json spec;
  for (int index = 0; index < kMostInOneRequest; ++index)
    spec.AppendTo(
        "devices",
        DeviceManifest({.name = absl::StrCat("padding", index), .type = "padding", .gibibytes = 1000}));
  return spec;
}

Json RequestManifest(const RandomRequest& request) {
  Json json = One("deviceClassName", request.type);
  request.count == 0 ? json.Set("allocationMode", "All") : json.Set("count", request.count);
  for (const RandomSelector& selector : request.selectors)
    json.AppendTo("selectors", CelSelector(selector.expression));
  if (request.admin) json.Set("adminAccess", true);
  if (request.tolerates)
    json.AppendTo("tolerations", Json::Object({{"key", "sick"}, {"operator", "Exists"}}));
  if (request.gibibytes > 0)
    json.Set("capacity", One("requests", One("memory", InGibibytes(request.gibibytes))));
  return json;
}

}  // namespace

RandomDevices RandomDevices::FromSeed(uint32_t seed) { return DeviceDice(seed).Cluster(); }

std::string RandomDevices::NodeName(int index) { return absl::StrCat("node-", index); }

std::string RandomDevices::ZoneOf(const std::string& node) { return node.back() % 2 == 0 ? "even" : "odd"; }

std::vector<Json> RandomDevices::Classes() {
  std::vector<Json> classes = {nvidia::Manifest(
      "DeviceClass", "any", Json().AppendTo("selectors", CelSelector("$A.type != 'padding'")))};
  for (const char* type : {"gpu", "nic"})
    classes.push_back(
        nvidia::Manifest("DeviceClass", type,
                         Json().AppendTo("selectors", CelSelector(absl::StrCat("$A.type == '", type, "'")))));
  return classes;
}

std::vector<Json> RandomDevices::Slices() const {
  std::map<std::string, Json> specs;
  for (const RandomDevice& device : devices) {
    if (!specs.contains(device.pool)) specs[device.pool] = Padding();
    Json& spec =
        specs[device.pool].AppendTo("devices", DeviceManifest(device)).Set("driver", "d.example.com");
    spec.Set("pool", Json::Object({{"name", device.pool}, {"generation", 1}, {"resourceSliceCount", 1}}));
    if (device.slices > 0)
      spec.Set("sharedCounters",
               Json::Array({Json::Object({{"name", "card"}, {"counters", SliceCounters(8)}})}));
    const Json in_zone =
        Json::Object({{"key", "zone"}, {"operator", "In"}, {"values", Json().Append(device.zone)}});
    device.node.empty()
        ? spec.Set("nodeSelector",
                   Json().AppendTo("nodeSelectorTerms", Json().AppendTo("matchExpressions", in_zone)))
        : spec.Set("nodeName", device.node);
  }
  std::vector<Json> slices;
  for (const auto& [pool, spec] : specs) slices.push_back(nvidia::Manifest("ResourceSlice", pool, spec));
  return slices;
}

std::string RandomDevices::Describe(const std::string& node) const {
  std::string text;
  for (const RandomDevice& device : devices) {
    if (device.node != node && device.zone != ZoneOf(node)) continue;
    const auto is_of_it = [&device](const Grant& each) {
      return each.pool == device.pool && each.device == device.name;
    };
    absl::StrAppend(&text, "\n", std::ranges::any_of(taken, is_of_it) ? "taken " : "",
                    DeviceManifest(device).Dump());
  }
  return text;
}

Json RandomDevices::Manifest(const RandomClaim& claim) {
  Json spec;
  for (const std::vector<RandomRequest>& alternatives : claim.requests) {
    Json request = One("name", alternatives.front().name.substr(0, 2));
    for (const RandomRequest& each : alternatives) {
      alternatives.size() == 1
          ? request.Set("exactly", RequestManifest(each))
          : request.AppendTo("firstAvailable", RequestManifest(each).Set("name", each.name.substr(3)));
    }
    spec.AppendTo("requests", request);
  }
  if (claim.numa != RandomClaim::Numa::kAny)
    spec.AppendTo("constraints",
                  One(claim.numa == RandomClaim::Numa::kSame ? "matchAttribute" : "distinctAttribute",
                      "d.example.com/numaNode"));
  return nvidia::Claim(claim.name, spec);
}

}  // namespace basalt::differential
