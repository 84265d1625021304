#include "test/devices/device_cluster.h"

namespace basalt::test {
namespace {

// Two nodes of 4 GPUs, one of each model. They come from device plugins, or from claims.
struct TwoModels : DeviceCluster {
  TwoModels() {
    for (const char* model : {"A100", "H100"}) {
      if (by_claims) {
        AddGpuNode(model, 4, model);
      } else {
        Add(MakeNode(model, "64").With("nvidia.com/gpu=4").Label("nvidia.com/gpu.product", model));
      }
    }
  }

  MakeJob Elastic(const std::string& name, const std::string& queue, int pods,
                  const std::string& model = "") {
    MakeJob job =
        by_claims ? Claiming(name, pods, Gpus(1)) : MakeJob(name, pods).Requests("cpu=1,nvidia.com/gpu=1");
    return job.Min(1).Queue(queue).EditShape([&model](Shape& shape) {
      if (!model.empty())
        shape.node_selector = {{{.key = Symbol("nvidia.com/gpu.product"), .values = {Symbol(model)}}}};
    });
  }

  // Returns how many pods were evicted.
  int Settle() {
    int evictions = 0;
    for (int round = 0; round < 8; ++round) {
      evictions += Count(RunFor(absl::Minutes(1)), "evict");
      FinishAndRecreate();
    }
    return evictions;
  }
  std::string Has(const std::string& queue) {
    return absl::StrCat(Charged(queue, "nvidia.com/gpu@A100"), "+", Charged(queue, "nvidia.com/gpu@H100"));
  }

  const bool by_claims = GENERATE(false, true);
};

}  // namespace

TEST_CASE_METHOD(TwoModels, "each team borrows the other's model, and gets its own back") {
  const std::string total = GENERATE("", ",nvidia.com/gpu=4");
  Add(Deserving("red", "nvidia.com/gpu@A100=1,nvidia.com/gpu@H100=3" + total));
  Add(Deserving("blue", "nvidia.com/gpu@A100=3,nvidia.com/gpu@H100=1" + total));
  Add(Elastic("red-borrows", "red", 4, "A100"));
  Add(Elastic("blue-borrows", "blue", 4, "H100"));
  CHECK(Settle() == 0);
  CHECK(Has("red") == "4+0");
  RemoveJob("red-borrows");
  Add(Elastic("red-own", "red", 4, "H100"));
  CHECK(Settle() == 3);
  CHECK(Has("red") == "0+3");
  Add(Elastic("red-borrows", "red", 4, "A100"));
  CHECK(Settle() == 0);
  Add(Elastic("blue-own", "blue", 4));
  CHECK(Settle() == 3);
  CHECK(Has("red") == "1+3");
  CHECK(Has("blue") == "3+1");
}

TEST_CASE_METHOD(TwoModels,
                 "a pod that names no model prefers its queue's share, and keeps to its capability") {
  const std::string model = GENERATE("A100", "H100");
  Add(Deserving("red", "nvidia.com/gpu@" + model + "=2")
          .Capability("nvidia.com/gpu@A100=3,nvidia.com/gpu@H100=3"));
  Add(Elastic("first", "red", 2));
  CHECK(Run() == Lines{"bind first-0 " + model, "bind first-1 " + model});
  Add(Elastic("second", "red", 6));
  Run();
  CHECK(Has("red") == "3+3");
  CHECK_THAT(WhyPending("second"), Contains("over its limit of nvidia.com/gpu@"));
}

TEST_CASE_METHOD(TwoModels, "a guarantee of one model is kept idle, and a parent's capability holds") {
  Add(MakeQueue("root"));
  Add(MakeQueue("org").Capability("nvidia.com/gpu@A100=1"));
  Add(MakeQueue("red").Edit([](QueueInfo& queue) { queue.parent = Symbol("org"); }));
  Add(MakeQueue("blue").Guarantee("nvidia.com/gpu@H100=2"));
  Add(Elastic("a", "red", 8));
  Run();
  CHECK(Has("red") == "1+2");
}

TEST_CASE_METHOD(TwoModels, "models are counted from when a queue names one, and by the labels of the conf") {
  Add(Elastic("a", "default", 8));
  Run();
  CHECK(Has("default") == "0+0");
  Add(Deserving("red", "nvidia.com/gpu@H200=1"));
  Run();
  CHECK(Has("default") == "4+4");
  CHECK_THAT(absl::StrJoin(TakeNotices(), "\n"),
             Contains("no node has that resource and model; the models are A100, H100"));
  SetConf(ShippedConf("capacity", "enableHierarchy: true",
                      "arguments: {capacity.modelLabels: [example.com/card]}"));
  Run();
  CHECK(Charged("default", "nvidia.com/gpu@unlabelled") == 8);
}

}  // namespace basalt::test
