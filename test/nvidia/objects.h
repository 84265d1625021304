#pragma once

// Manifests of the shapes that NVIDIA's DRA driver publishes, and claims for them.

#include <string>
#include <vector>

#include "scheduler/base/json.h"

namespace basalt::nvidia {

inline constexpr char kGpuClass[] = "gpu.nvidia.com";
inline constexpr char kMigClass[] = "mig.nvidia.com";
inline constexpr char kChannelClass[] = "compute-domain-default-channel.nvidia.com";

std::vector<Json> Classes();

Json GpuSlice(const std::string& node, int gpus, const std::string& product = "NVIDIA A100-PCIE-40GB");

// A slice for each A100, with every partition that it could have. Kubernetes 1.34 wants the counters in that
// slice, and later versions in one of their own.
enum class Counters : uint8_t { kWithDevices, kApart };
std::vector<Json> MigSlices(const std::string& node, int gpus, Counters counters = Counters::kWithDevices);

Json ChannelSlice(const std::string& node);

// `selector` is a CEL expression, or empty.
Json Request(const std::string& name, const std::string& device_class, int count = 1,
             const std::string& selector = "");
std::string ProfileIs(const std::string& profile);

// `devices` is a claim's `spec.devices`. They are in the namespace `default`.
Json Devices(std::initializer_list<Json> requests);
Json Claim(const std::string& name, Json devices);
Json ClaimTemplate(const std::string& name, Json devices);

Json Manifest(const char* kind, const std::string& name, Json spec);

}  // namespace basalt::nvidia
