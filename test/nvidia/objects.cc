#include "test/nvidia/objects.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"

namespace basalt::nvidia {
namespace {

constexpr char kGpuDriver[] = "gpu.nvidia.com";
constexpr char kDomainDriver[] = "compute-domain.nvidia.com";

struct Profile {
  const char* name;
  int multiprocessors;
  const char* memory;
  int slices;
  std::vector<int> starts;
};

Json Text(const std::string& text) { return Json::Object({{"string", text}}); }
Json Amount(const std::string& text) { return Json::Object({{"value", text}}); }

Json Slice(const std::string& name, const char* driver, const std::string& node, int slices, Json spec) {
  spec.Set("driver", driver)
      .Set("nodeName", node)
      .Set("pool", Json::Object({{"name", node}, {"generation", 1}, {"resourceSliceCount", slices}}));
  return Manifest("ResourceSlice", absl::StrCat(node, "-", name), std::move(spec));
}

std::string UuidOf(const std::string& node, int gpu) { return absl::StrCat("GPU-", node, "-", gpu); }

Json Attributes(const char* type, int gpu, const std::string& product) {
  const auto version = [](const char* text) { return Json::Object({{"version", text}}); };
  return Json::Object({{"type", Text(type)},
                       {"productName", Text(product)},
                       {"brand", Text("Nvidia")},
                       {"architecture", Text("Ampere")},
                       {"resource.kubernetes.io/pcieRoot", Text(absl::StrCat("pci0000:6", gpu / 2))},
                       {"cudaComputeCapability", version("8.0.0")},
                       {"driverVersion", version("580.126.20")}});
}

Json Gpu(const std::string& node, int gpu, const std::string& product) {
  return Json::Object({{"name", absl::StrCat("gpu-", gpu)},
                       {"attributes", Attributes("gpu", gpu, product).Set("uuid", Text(UuidOf(node, gpu)))},
                       {"capacity", Json::Object({{"memory", Amount("40Gi")}})}});
}

Json CountersOf(const Profile& profile, int start) {
  Json counters = Json::Object({{"memory", Amount(profile.memory)},
                                {"multiprocessors", Amount(absl::StrCat(profile.multiprocessors))}});
  for (int slice = start; slice < start + profile.slices; ++slice)
    counters.Set(absl::StrCat("memory-slice-", slice), Amount("1"));
  return counters;
}

}  // namespace

Json Manifest(const char* kind, const std::string& name, Json spec) {
  return Json::Object({{"apiVersion", "resource.k8s.io/v1"},
                       {"kind", kind},
                       {"metadata", Json::Object({{"name", name}})},
                       {"spec", std::move(spec)}});
}

std::vector<Json> Classes() {
  const auto of_type = [](const char* driver, const char* type) {
    const std::string expression =
        absl::Substitute("device.driver == '$0' && device.attributes['$0'].type == '$1'", driver, type);
    return Json().AppendTo("selectors", Json::Object({{"cel", Json::Object({{"expression", expression}})}}));
  };
  return {Manifest("DeviceClass", kGpuClass,
                   of_type(kGpuDriver, "gpu").Set("extendedResourceName", "nvidia.com/gpu")),
          Manifest("DeviceClass", kMigClass, of_type(kGpuDriver, "mig")),
          Manifest("DeviceClass", kChannelClass, of_type(kDomainDriver, "channel"))};
}

Json GpuSlice(const std::string& node, int gpus, const std::string& product) {
  Json spec;
  for (int gpu = 0; gpu < gpus; ++gpu) spec.AppendTo("devices", Gpu(node, gpu, product));
  return Slice("gpus", kGpuDriver, node, 1, std::move(spec));
}

std::vector<Json> MigSlices(const std::string& node, int gpus, Counters counters) {
  const std::vector<Profile> profiles = {{"1g.5gb", 14, "4864Mi", 1, {0, 1, 2, 3, 4, 5, 6}},
                                         {"2g.10gb", 28, "9856Mi", 2, {0, 2, 4}},
                                         {"3g.20gb", 42, "19968Mi", 4, {0, 4}},
                                         {"7g.40gb", 98, "40192Mi", 8, {0}}};
  const std::string product = "NVIDIA A100-PCIE-40GB";
  const int count = counters == Counters::kApart ? 2 * gpus : gpus;
  std::vector<Json> slices;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    const std::string set = absl::StrCat("gpu-", gpu, "-counter-set");
    const auto consuming = [&set](Json device, const Profile& profile, int start) {
      return device.AppendTo("consumesCounters",
                             Json::Object({{"counterSet", set}, {"counters", CountersOf(profile, start)}}));
    };
    Json spec = Json().AppendTo("sharedCounters",
                                Json::Object({{"name", set}, {"counters", CountersOf(profiles.back(), 0)}}));
    if (counters == Counters::kApart)
      slices.push_back(Slice(set, kGpuDriver, node, count, std::exchange(spec, Json())));
    spec.AppendTo("devices", consuming(Gpu(node, gpu, product), profiles.back(), 0));
    for (const Profile& profile : profiles) {
      for (const int start : profile.starts) {
        const Json device = Json::Object(
            {{"name",
              absl::StrCat("gpu-", gpu, "-mig-", absl::StrReplaceAll(profile.name, {{".", ""}}), "-", start)},
             {"attributes", Attributes("mig", gpu, product)
                                .Set("profile", Text(profile.name))
                                .Set("parentUUID", Text(UuidOf(node, gpu)))},
             {"capacity",
              Json::Object({{"memory", Amount(profile.memory)},
                            {"multiprocessors", Amount(absl::StrCat(profile.multiprocessors))}})}});
        spec.AppendTo("devices", consuming(device, profile, start));
      }
    }
    slices.push_back(Slice(absl::StrCat("gpu-", gpu), kGpuDriver, node, count, std::move(spec)));
  }
  return slices;
}

Json ChannelSlice(const std::string& node) {
  const Json attributes = Json::Object({{"type", Text("channel")}, {"id", Json::Object({{"int", 0}})}});
  return Slice("channels", kDomainDriver, node, 1,
               Json().AppendTo("devices", Json::Object({{"name", "channel-0"}, {"attributes", attributes}})));
}

Json Request(const std::string& name, const std::string& device_class, int count,
             const std::string& selector) {
  Json exactly = Json::Object({{"deviceClassName", device_class}, {"count", count}});
  if (!selector.empty())
    exactly.AppendTo("selectors", Json::Object({{"cel", Json::Object({{"expression", selector}})}}));
  return Json::Object({{"name", name}, {"exactly", std::move(exactly)}});
}

std::string ProfileIs(const std::string& profile) {
  return absl::StrCat("device.attributes['gpu.nvidia.com'].profile == '", profile, "'");
}

Json Devices(std::initializer_list<Json> requests) {
  return Json::Object({{"requests", Json::Array(requests)}});
}

Json Claim(const std::string& name, Json devices) {
  return Manifest("ResourceClaim", name, Json::Object({{"devices", std::move(devices)}}));
}

Json ClaimTemplate(const std::string& name, Json devices) {
  return Manifest("ResourceClaimTemplate", name,
                  Json::Object({{"spec", Json::Object({{"devices", std::move(devices)}})}}));
}

}  // namespace basalt::nvidia
