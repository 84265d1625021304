#pragma once

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "plugins/dra/claims.h"
#include "scheduler/codec/inputs.h"
#include "test/nvidia/objects.h"
#include "test/scenario/scenario.h"

namespace basalt::test {

// A cluster with NVIDIA's classes, as the simulator has it: claims are made and released without writes.
class DeviceCluster : public TestCluster {
 public:
  explicit DeviceCluster(std::string conf = ShippedConf("capacity")) : TestCluster(std::move(conf)) {
    cache().ChangeStores().MakeLocal();
    Put(nvidia::Classes());
  }

  void Put(const Json& object) {
    codec::FindInputKind(object.view()["kind"].Text())
        ->decode(object.Dump())
        .value()(cache().ChangeStores(0));
  }
  void Put(const std::vector<Json>& objects) {
    for (const Json& object : objects) Put(object);
  }
  void AddGpuNode(const std::string& name, int gpus, const std::string& model = "A100") {
    Add(MakeNode(name, "64").Label("nvidia.com/gpu.product", model));
    Put(nvidia::GpuSlice(name, gpus, model));
  }

  // A job whose pods each have a claim from a template of its own.
  MakeJob Claiming(const std::string& name, int pods, Json devices) {
    Put(nvidia::ClaimTemplate(name, std::move(devices)));
    return Using(MakeJob(name, pods), {.entry = Symbol("own"), .template_name = Symbol(name)});
  }
  static MakeJob Using(MakeJob job, const ResourceClaimUse& use) {
    job.EditShape([](Shape& shape) { shape.unsupported = Symbol(kNeedsResourceClaim); });
    return job.EditPod([&use](PodInfo& pod) { pod.resource_claims.push_back(use); });
  }

  std::string DevicesOf(const std::string& name) {
    std::vector<std::string> devices;
    for (const auto& claim :
         cache().cluster().FindTask(pod(name).uid)->allocations.Find<dra::DeviceChoice>()->claims) {
      for (const auto& result : claim.allocation->results) devices.push_back(result.device.str());
    }
    return absl::StrJoin(devices, " ");
  }
  Amount Charged(const std::string& queue, const std::string& resource) {
    return cache().cluster().FindQueue(Symbol(queue))->allocated()[ResourceName(resource)];
  }
};

inline Json Gpus(int count, const std::string& selector = "") {
  return nvidia::Devices({nvidia::Request("gpu", nvidia::kGpuClass, count, selector)});
}
inline Json Partitions(const std::string& profile, int count = 1) {
  return nvidia::Devices({nvidia::Request("mig", nvidia::kMigClass, count, nvidia::ProfileIs(profile))});
}

inline MakeQueue Deserving(const std::string& name, absl::string_view amounts) {
  return MakeQueue(name).Edit([amounts](QueueInfo& queue) {
    Amounts(amounts).ForEach(
        [&queue](const ResourceName& resource, Amount amount) { queue.deserved.Set(resource, amount); });
  });
}

}  // namespace basalt::test
