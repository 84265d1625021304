#include "absl/strings/str_replace.h"
#include "test/devices/device_cluster.h"

namespace basalt::test {
namespace {

std::string SharingConf(const std::string& arguments = "") {
  return ShippedConf(
      "capacity", "  - name: predicates",
      "  - name: predicates\n  - name: deviceshare\n    arguments: {deviceshare.VGPUEnable: true, " +
          arguments + "}");
}

MakeNode WithCards(const std::string& name, const std::string& cards) {
  MakeNode node(name, "64");
  node.With("volcano.sh/vgpu-number=20,volcano.sh/vgpu-memory=20000,volcano.sh/vgpu-cores=200");
  node.info.annotations.Set(Symbol("volcano.sh/node-vgpu-register"), Symbol(cards));
  return node;
}

// The amounts are of `number`, `memory` and so on.
MakeJob Sharing(const std::string& name, int pods, const std::string& amounts, int container = 0) {
  const Resources requests =
      Amounts("volcano.sh/vgpu-" + absl::StrReplaceAll(amounts, {{",", ",volcano.sh/vgpu-"}}));
  return MakeJob(name, pods).EditShape([&](Shape& shape) {
    shape.requests += requests;
    shape.containers = {{.name = Symbol("main"), .index = container, .requests = requests}};
    shape.unsupported = Symbol(kNeedsSharedGpu);
  });
}

struct TwoCards : DeviceCluster {
  TwoCards() : DeviceCluster(SharingConf()) {
    Add(WithCards("n1", "a,10,10000,NVIDIA-T4,true,hami-core:b,10,10000,NVIDIA-L4,true,hami-core:"));
  }

  std::string Cards(const MakeJob& job) {
    Add(job);
    Run();
    std::vector<std::string> cards;
    for (const PodInfo& built : job.BuildPods()) {
      const Symbol* text = pod(built.name).annotations.Find(Symbol("volcano.sh/devices-to-allocate"));
      cards.push_back(text != nullptr ? text->str() : "waits");
    }
    return absl::StrJoin(cards, " ");
  }
};

}  // namespace

TEST_CASE_METHOD(TwoCards, "shared GPUs are filled by memory and cores, and charged for every card") {
  CHECK(Cards(Sharing("a", 1, "number=2,memory=4000,cores=30", 2)) == ";;b,NVIDIA,4000,30:a,NVIDIA,4000,30:");
  CHECK(Charged("default", "volcano.sh/vgpu-memory") == 8000);
  CHECK(Cards(Sharing("whole", 1, "number=1")) == "waits");
  CHECK(Cards(Sharing("alone", 1, "memory=1,cores=100")) == "waits");
  CHECK(Cards(Sharing("gang", 3, "memory=3500")) == "waits waits waits");
  CHECK(Cards(Sharing("b", 1, "memory-percentage=50,cores=70")) == "b,NVIDIA,5000,70:");
  CHECK(Cards(Sharing("c", 1, "memory=10")) == "a,NVIDIA,10,0:");
  Restart();
  CHECK(Cards(Sharing("d", 1, "memory=5995")) == "waits");
}

TEST_CASE_METHOD(TwoCards, "a pod's wishes and the conf's rules choose among cards") {
  CHECK(Cards(Sharing("a", 1, "memory=1").Annotation("nvidia.com/use-gputype", "v100, t4")) ==
        "a,NVIDIA,1,0:");
  CHECK(Cards(Sharing("b", 1, "memory=1").Annotation("nvidia.com/nouse-gputype", "L4")) == "a,NVIDIA,1,0:");
  CHECK(Cards(Sharing("c", 1, "memory=1").Annotation("volcano.sh/vgpu-nouse-gpuuuid", "b")) ==
        "a,NVIDIA,1,0:");
  CHECK(Cards(Sharing("d", 2, "memory=1").Annotation("volcano.sh/vgpu-podgroup-policy", "spread")) ==
        "b,NVIDIA,1,0: a,NVIDIA,1,0:");
  SetConf(SharingConf("deviceshare.SchedulePolicy: spread"));
  CHECK(Cards(Sharing("e", 1, "memory=1")) == "b,NVIDIA,1,0:");
  SetConf(
      SharingConf("deviceshare.SchedulePolicy: binpack, deviceshare.GPUExclusiveRules: [{kind: training}]"));
  CHECK(Cards(Sharing("f", 3, "memory=1").Min(1).Label("kind", "training")) ==
        "a,NVIDIA,1,0: b,NVIDIA,1,0: waits");
}

TEST_CASE_METHOD(TwoCards, "an urgent pod clears one card") {
  Cards(Sharing("a", 1, "memory=6000"));
  Cards(Sharing("b", 2, "memory=4500").Min(1).Annotation("volcano.sh/vgpu-use-gpuuuid", "a"));
  Add(Sharing("urgent", 1, "number=1").Priority(9).Annotation("volcano.sh/vgpu-use-gpuuuid", "b"));
  CHECK(Run() == Lines{"evict a-0", "hold urgent-0 n1"});
  FinishEvictions();
  CHECK(Run() == Lines{"bind urgent-0 n1"});
}

TEST_CASE_METHOD(TwoCards, "other modes and sick cards make a pod wait, and say so") {
  const auto [cards, why] =
      GENERATE(table<std::string, std::string>({{"a,10,10000,NVIDIA-A100,true,mig:", "the mode mig"},
                                                {"a,10,10000,NVIDIA-T4,false,hami-core:", "healthy"},
                                                {"a,ten:", "malformed annotation"}}));
  Add(WithCards("n1", cards));
  CHECK(Cards(Sharing("a", 1, "memory=1")) == "waits");
  CHECK_THAT(WhyPending("a"), Contains(why));
}

TEST_CASE_METHOD(TwoCards, "the device plugin's ConfigMap may rename the resources") {
  Add(WithCards("n1", "a,10,10000,NVIDIA-T4,true,hami-core:").With("example.com/cards=10"));
  Store<ConfigMaps>(
      ConfigMapInfo{Symbol("kube-system"),
                    Symbol("volcano-vgpu-device-config"),
                    {{"device-config.yaml", "nvidia: {resourceCountName: example.com/cards}"}}});
  CHECK(Cards(MakeJob("a").Requests("example.com/cards=1").EditShape([](Shape& shape) {
          shape.containers = {{.requests = Amounts("example.com/cards=1")}};
        })) == "a,NVIDIA,10000,0:");
}

TEST_CASE_METHOD(TwoCards, "a job is admitted whose minResources name a percentage") {
  CHECK(Cards(Sharing("a", 1, "memory-percentage=25").MinResources("volcano.sh/vgpu-memory-percentage=25")) ==
        "b,NVIDIA,2500,0:");
}

TEST_CASE_METHOD(TwoCards, "a pod that wants a whole card reclaims its queue's share of memory") {
  for (const char* queue : {"red", "blue"}) Add(Deserving(queue, "volcano.sh/vgpu-memory=10000"));
  Add(Sharing("borrower", 2, "memory=10000").Min(1).Queue("red"));
  REQUIRE(Count(Run(), "bind") == 2);
  Add(Sharing("a", 1, "number=1").Queue("blue"));
  CHECK(Only(Run(), "evict") == Lines{"evict borrower-1"});
}

}  // namespace basalt::test
