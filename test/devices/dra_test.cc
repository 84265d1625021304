#include "test/devices/device_cluster.h"

namespace basalt::test {
namespace {

// Changes each device of a slice.
Json WithDevices(Json slice, const std::function<void(Json&)>& edit) {
  Json spec(slice.view()["spec"]);
  spec.Erase("devices");
  for (const JsonView each : slice.view()["spec"]["devices"].Items()) {
    Json device(each);
    edit(device);
    spec.AppendTo("devices", device);
  }
  return slice.Set("spec", spec);
}

Json WithPool(const Json& slice, const std::string& name, int generation, int slices) {
  const Json pool =
      Json::Object({{"name", "n1"}, {"generation", generation}, {"resourceSliceCount", slices}});
  return nvidia::Manifest("ResourceSlice", name, Json(slice.view()["spec"]).Set("pool", pool));
}

}  // namespace

TEST_CASE_METHOD(DeviceCluster, "claims get different devices, and a gang that is one short gets none") {
  AddGpuNode("n1", 4);
  Add(Claiming("a", 1, Gpus(2)));
  CHECK(Run() == Lines{"bind a-0 n1"});
  Add(Claiming("b", 3, Gpus(1)));
  CHECK(Run().empty());
  Add(Claiming("c", 1, Gpus(2)));
  CHECK(Run() == Lines{"bind c-0 n1"});
  CHECK(DevicesOf("a-0") == "gpu-0 gpu-1");
  CHECK(DevicesOf("c-0") == "gpu-2 gpu-3");
  CHECK(Charged("default", "nvidia.com/gpu") == 4);
  RemoveJob("a");
  RemoveJob("c");
  CHECK(Count(Run(), "bind b") == 3);
}

TEST_CASE_METHOD(DeviceCluster, "a pod with a claim says what it waits for") {
  AddGpuNode("n1", 2);
  const auto why = [this](const MakeJob& job) {
    Add(job);
    CHECK(Run().empty());
    return WhyPending(job.BuildGroup().key.name.str());
  };
  CHECK_THAT(why(Using(MakeJob("a"), {Symbol("x"), Symbol("lost")})),
             Contains("ResourceClaim \"lost\" does not exist"));
  CHECK_THAT(why(Claiming("b", 1, nvidia::Devices({nvidia::Request("r", "tpu")}))),
             Contains("DeviceClass \"tpu\" does not exist"));
  CHECK_THAT(why(Claiming("c", 1, Gpus(1, "isIP('a')"))), Contains("Basalt lacks the function \"isIP\""));
  CHECK_THAT(why(Claiming("d", 1, Gpus(1, "device.attributes['gpu.nvidia.com'].index == 0"))),
             Contains("no such key: \"index\""));
  CHECK_THAT(why(Claiming("e", 1, Gpus(1, "false"))), Contains("too few devices that match"));
  CHECK_THAT(why(Claiming("f", 1, Gpus(33))), Contains("requests[0].exactly.count: must be from 1 to 32"));
  Put(nvidia::Claim("lost", Gpus(1)));
  CHECK(Run() == Lines{"bind a-0 n1"});
  SetConf("{actions: allocate, tiers: [{plugins: [{name: gang}]}]}");
  CHECK_THAT(why(Claiming("g", 1, Gpus(1))), Contains("a DRA resource claim, which Basalt cannot check"));
}

TEST_CASE_METHOD(DeviceCluster, "only a pool's newest generation counts, and only once it is whole") {
  Add(MakeNode("n1", "8"));
  Put(WithPool(nvidia::GpuSlice("n1", 4), "old", 1, 1));
  Put(WithPool(nvidia::GpuSlice("n1", 1), "new-a", 2, 2));
  Add(Claiming("a", 1, Gpus(1)));
  CHECK(Run().empty());
  CHECK_THAT(WhyPending("a"), Contains("incomplete or faulty"));
  Put(WithPool(nvidia::GpuSlice("n1", 1), "new-b", 2, 2));  // Its device has the same name.
  CHECK(Run().empty());
  Put(WithPool(WithDevices(nvidia::GpuSlice("n1", 1), [](Json& device) { device.Set("name", "other"); }),
               "new-b", 2, 2));
  CHECK(Run() == Lines{"bind a-0 n1"});
}

TEST_CASE_METHOD(DeviceCluster, "devices with binding conditions are skipped aloud") {
  Add(MakeNode("n1", "8"));
  Put(WithDevices(nvidia::GpuSlice("n1", 1),
                  [](Json& device) { device.AppendTo("bindingConditions", "attached"); }));
  Add(Claiming("a", 1, Gpus(1)));
  CHECK(Run().empty());
  CHECK_THAT(WhyPending("a"), Contains("binding conditions"));
}

TEST_CASE_METHOD(DeviceCluster, "partitions leave whole GPUs and large slots free") {
  const auto counters = GENERATE(nvidia::Counters::kWithDevices, nvidia::Counters::kApart);
  for (const char* node : {"n1", "n2"}) {
    Add(MakeNode(node, "64"));
    Put(nvidia::MigSlices(node, 2, counters));
  }
  SetConf(ShippedConf("gpu-cluster"));
  Add(MakeQueue("root"));
  Add(Claiming("small", 3, Partitions("1g.5gb")));
  CHECK(Count(Run(), "bind") == 3);
  CHECK(DevicesOf("small-0") == "gpu-0-mig-1g5gb-6");
  Add(Claiming("large", 1, Partitions("3g.20gb")));
  Add(Claiming("whole", 3, Gpus(1)));
  CHECK(Count(Run(), "bind") == 4);
  CHECK(DevicesOf("large-0") == "gpu-0-mig-3g20gb-0");
}

TEST_CASE_METHOD(DeviceCluster,
                 "an urgent claim evicts the holder of the device that it needs, and no other") {
  AddGpuNode("n1", 4);
  for (const char* job : {"a", "b", "c", "d"}) {
    Add(Claiming(job, 1, Gpus(1)));
    Run();
  }
  Add(Claiming("urgent", 1, Gpus(1, "device.attributes['gpu.nvidia.com'].uuid.endsWith('-1')")).Priority(9));
  CHECK(Run() == Lines{"evict b-0", "hold urgent-0 n1"});
  FinishAndRecreate();
  CHECK(Run() == Lines{"bind urgent-0 n1"});
  CHECK(DevicesOf("urgent-0") == "gpu-1");
}

TEST_CASE_METHOD(DeviceCluster, "a whole GPU is had by evicting its partitions") {
  const bool by_reclaim = GENERATE(false, true);
  Add(MakeNode("n1", "64"));
  Put(nvidia::MigSlices("n1", 2));
  Add(Deserving("team", "nvidia.com/gpu=1"));
  Add(Claiming("kept", 1, Partitions("7g.40gb")).Preemptable("false"));
  Run();
  Add(Claiming("small", 2, Partitions("1g.5gb")).Min(1));
  Run();
  Add(Claiming("urgent", 1, Gpus(1)).Priority(9).Queue(by_reclaim ? "team" : "default"));
  CHECK(Run() == Lines{"evict small-0", "evict small-1", "hold urgent-0 n1"});
  FinishAndRecreate();
  CHECK(Run() == Lines{"bind urgent-0 n1"});
  CHECK(DevicesOf("urgent-0") == "gpu-1");
}

TEST_CASE_METHOD(DeviceCluster, "pods that share a claim share its node, and their queue pays once") {
  AddGpuNode("n1", 2);
  AddGpuNode("n2", 2);
  Put(nvidia::Claim("shared", Gpus(2)));
  Add(Using(MakeJob("a", 3).Min(1), {Symbol("x"), Symbol("shared")}));
  CHECK(Run() == Lines{"bind a-0 n1", "bind a-1 n1", "bind a-2 n1"});
  for (const char* pod : {"a-0", "a-1", "a-2"}) {
    CHECK(Charged("default", "deviceclass/gpu.nvidia.com") == 2);
    RemovePod(pod);
    Run();
  }
  CHECK(Charged("default", "deviceclass/gpu.nvidia.com") == 0);
}

TEST_CASE_METHOD(DeviceCluster, "a gang that shares a claim finds the node that has room for all of it") {
  SetConf(ShippedConf("gpu-cluster"));
  for (const char* node : {"n1", "n2"}) AddGpuNode(node, 2);
  Add(Claiming("first", 1, Gpus(1)).Cpu("30"));
  CHECK(Run() == Lines{"bind first-0 n1"});
  Put(nvidia::Claim("shared", Gpus(1)));
  Add(Using(MakeJob("a", 3).Cpu("20").Priority(1), {Symbol("x"), Symbol("shared")})
          .EditShape([](Shape& shape) {
            shape.preferred_nodes = {
                {100, {.fields = {{{.key = Symbol("metadata.name"), .values = {Symbol("n1")}}}}}}};
          }));
  CHECK(Run() == Lines{"bind a-0 n2", "bind a-1 n2", "bind a-2 n2"});
}

TEST_CASE_METHOD(DeviceCluster, "a claim reclaims its queue's share although no request shows its devices") {
  AddGpuNode("n1", 2);
  for (const char* queue : {"red", "blue"}) Add(Deserving(queue, "nvidia.com/gpu=1"));
  Add(Claiming("borrower", 2, Gpus(1)).Min(1).Queue("red"));
  REQUIRE(Count(Run(), "bind") == 2);
  SECTION("with alternatives") {
    Add(Claiming("a", 1, Json::Parse(R"({"requests": [{"name": "gpu", "firstAvailable": [
      {"name": "two", "deviceClassName": "gpu.nvidia.com", "count": 3},
      {"name": "one", "deviceClassName": "gpu.nvidia.com"}]}]})"))
            .Queue("blue"));
  }
  SECTION("shared by two pods") {
    Put(nvidia::Claim("shared", Gpus(1)));
    Add(Using(MakeJob("a", 2).Queue("blue"), {Symbol("x"), Symbol("shared")}));
  }
  CHECK(Only(Run(), "evict") == Lines{"evict borrower-1"});
  FinishAndRecreate();
  Run();
  CHECK(Charged("blue", "nvidia.com/gpu") == 1);
}

TEST_CASE_METHOD(DeviceCluster, "a job is admitted whose minResources name a class's own extended resource") {
  AddGpuNode("n1", 2);
  const std::string requests = "deviceclass.resource.kubernetes.io/gpu.nvidia.com=1";
  Add(MakeJob("a").Requests(requests).MinResources(requests).EditShape([&requests](Shape& shape) {
    shape.containers = {{.name = Symbol("main"), .requests = Amounts(requests)}};
  }));
  CHECK(Run() == Lines{"bind a-0 n1"});
  CHECK(Charged("default", "nvidia.com/gpu") == 1);
}

TEST_CASE_METHOD(DeviceCluster, "a claim that no empty node could serve evicts nobody, and says so") {
  AddGpuNode("n1", 2);
  Add(Claiming("a", 1,
               Gpus(2).AppendTo("constraints", Json::Object({{"matchAttribute", "gpu.nvidia.com/uuid"}}))));
  CHECK(Run().empty());
  CHECK_THAT(WhyPending("a"), Contains("even if all were free"));
}

TEST_CASE_METHOD(DeviceCluster, "a Queue's key for devices that counts nothing gets a warning") {
  AddGpuNode("n1", 2);
  Add(MakeQueue("sound").Capability("deviceclass/gpu.nvidia.com=0,memory.deviceclass/gpu.nvidia.com=0"));
  Run();
  CHECK(TakeNotices().empty());
  const std::string key =
      GENERATE("deviceclass/gpu.nvidia.con", "deviceClass/gpu.nvidia.com",
               "memroy.deviceclass/gpu.nvidia.com", "deviceclass.resource.kubernetes.io/gpu.nvidia.com");
  Add(MakeQueue("misspelt").Capability(key + "=0"));
  Run();
  CHECK_THAT(absl::StrJoin(TakeNotices(), "\n"), Contains(key + "\" counts no"));
}

TEST_CASE_METHOD(DeviceCluster, "the first alternative wins, and is charged as allocated") {
  AddGpuNode("n1", 4, "A100");
  AddGpuNode("n2", 1, "H100");
  const Json either = Json::Parse(R"({"name": "gpu", "firstAvailable": [
      {"name": "new", "deviceClassName": "gpu.nvidia.com", "selectors": [{"cel": {"expression": "device.attributes['gpu.nvidia.com'].productName == 'H100'"}}]},
      {"name": "old", "deviceClassName": "gpu.nvidia.com", "count": 2}]})");
  Add(MakeQueue("default").Capability("deviceclass/gpu.nvidia.com=4"));
  Add(Claiming("a", 3, nvidia::Devices({either})).Min(1));
  CHECK(Run() == Lines{"bind a-0 n2", "bind a-1 n1"});
  CHECK(Charged("default", "deviceclass/gpu.nvidia.com") == 3);
  CHECK_THAT(WhyPending("a"), Contains("over its limit of deviceclass/gpu.nvidia.com"));
}

TEST_CASE_METHOD(DeviceCluster, "shares of a device are rounded up, and charged by what they consume") {
  Add(MakeNode("n1", "64"));
  Put(WithDevices(nvidia::GpuSlice("n1", 1), [](Json& device) {
    device.Set("allowMultipleAllocations", true).Set("capacity", Json::Parse(R"({"memory": {"value": "40Gi",
        "requestPolicy": {"default": "8Gi", "validRange": {"min": "8Gi", "step": "8Gi"}}}})"));
  }));
  const auto [capability, bound] = GENERATE(table<std::string, int>({{"1Ti", 2}, {"31Gi", 1}}));
  Add(MakeQueue("default").Capability("memory.deviceclass/gpu.nvidia.com=" + capability));
  Add(Claiming("a", 3,
               Json::Parse(R"({"requests": [{"name": "r", "exactly": {"deviceClassName": "gpu.nvidia.com",
      "capacity": {"requests": {"memory": "9Gi"}}}}]})"))
          .Min(1));
  CHECK(Count(Run(), "bind") == bound);
  CHECK(Charged("default", "memory.deviceclass/gpu.nvidia.com") == bound * (int64_t{16} << 30));
}

TEST_CASE_METHOD(DeviceCluster,
                 "an extended resource comes from a device plugin or from the class that backs it") {
  Add(MakeNode("plugin", "64").With("nvidia.com/gpu=1"));
  AddGpuNode("dra", 2);
  Add(Claiming("claim", 1, Gpus(1)));
  CHECK(Run() == Lines{"bind claim-0 dra"});
  Add(MakeJob("plain", 3).Min(1).Requests("nvidia.com/gpu=1").EditShape([](Shape& shape) {
    shape.containers = {{.name = Symbol("main"), .requests = Amounts("nvidia.com/gpu=1")}};
  }));
  CHECK(Count(Run(), "bind") == 2);
  CHECK(Charged("default", "nvidia.com/gpu") == 3);
  CHECK(Charged("default", "deviceclass/gpu.nvidia.com") == 2);
}

TEST_CASE_METHOD(DeviceCluster, "a gang with channels takes one node for each pod, in one rack") {
  SetConf(ShippedConf("default"));
  for (int index = 0; index < 5; ++index) {
    const std::string node = absl::StrCat("n", index);
    Add(MakeNode(node, "64").Label("nvidia.com/gpu.clique", index < 2 ? "a.1" : "a.2"));
    Put({nvidia::GpuSlice(node, 4), nvidia::ChannelSlice(node)});
  }
  Add(Claiming("a", 3,
               nvidia::Devices({nvidia::Request("gpu", nvidia::kGpuClass, 2),
                                nvidia::Request("channel", nvidia::kChannelClass)})));
  CHECK(Run() == Lines{"bind a-0 n2", "bind a-1 n3", "bind a-2 n4"});
}

}  // namespace basalt::test
