// Nodes with eight devices each, and pods that each have a claim for one.

#include <set>

#include "scheduler/kube/requests.h"
#include "test/bench/speed/in_process.h"
#include "test/bench/speed/kube_timing.h"
#include "test/bench/speed/measures.h"
#include "test/bench/speed/trials.h"
#include "test/harness/await.h"
#include "test/nvidia/objects.h"

namespace basalt::bench {
namespace {

using harness::Must;

Json ClaimTemplate() {
  return nvidia::ClaimTemplate(
      kClaimTemplate, nvidia::Devices({nvidia::Request(
                          "gpu", nvidia::kGpuClass, 1,
                          "device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('40Gi')) >= 0")}));
}

Gangs WithClaims(Gangs gangs) {
  for (Gang& gang : gangs) {
    gang.gpus = 0;
    gang.has_claim = true;
  }
  return gangs;
}

// Returns the controller that makes the claims.
std::unique_ptr<sandbox::Process> AddDevices(BenchCluster& cluster, const std::vector<Machine>& machines) {
  cluster.GrowTo(machines);
  for (const Json& each : nvidia::Classes())
    Must(cluster.client().Call(kube::Create(kube::kDeviceClasses, "", each.Dump())));
  Must(cluster.client().Call(kube::Create(kube::kClaimTemplates, "default", ClaimTemplate().Dump())));
  cluster.SendAll(machines.size(), [&machines](size_t index) {
    return kube::AcceptProtobuf(
        kube::Create(kube::kSlices, "", nvidia::GpuSlice(machines[index].name, kGpusPerNode).Dump()));
  });
  return Must(cluster.control_plane().StartControllers("resourceclaim-controller"));
}

void CheckEachHasItsOwn(BenchCluster& cluster, int pods) {
  const Json claims = Json::Parse(Must(cluster.client().Call(kube::List(kube::kResourceClaims, "default"))));
  std::set<std::string> devices;
  for (const JsonView claim : claims.view()["items"].Items()) {
    for (const JsonView each : claim["status"]["allocation"]["devices"]["results"].Items())
      devices.insert(each["pool"].Text() + each["device"].Text());
  }
  if (std::ssize(devices) != pods) throw std::runtime_error("not every pod has a device of its own");
}

void RaceToBindClaims(const Settings& settings, const std::string& who, Scoreboard& board) {
  BenchCluster cluster;
  const auto controller = AddDevices(cluster, Machines(settings.Scaled(1000)));
  const Gangs gangs = WithClaims(PlainGangs("claims", settings.ScaledPods(5000)));
  cluster.Submit(gangs);
  cluster.AwaitNoWrites();
  const Contestant contestant(cluster.control_plane(), who == kBare ? kBareAllocator : who);
  board.Record(kClaimsBound, who, absl::ToDoubleSeconds(cluster.AwaitBound(gangs) - contestant.started()));
  CheckEachHasItsOwn(cluster, CountPods(gangs));
}

double MicrosecondsForEachClaim(const Settings& settings, const Gangs& gangs) {
  InProcessScheduler in_process(settings.LargeCluster());
  for (const Json& each : nvidia::Classes()) in_process.AddInput(each);
  in_process.AddInput(ClaimTemplate());
  for (const Machine& machine : settings.LargeCluster())
    in_process.AddInput(nvidia::GpuSlice(machine.name, kGpusPerNode));
  in_process.RunUntilIdle();
  in_process.Add(gangs);
  in_process.deciding = {};
  if (std::ssize(in_process.Decide().binds) != CountPods(gangs))
    throw std::runtime_error("a session could not place the claims");
  return absl::ToDoubleMicroseconds(in_process.deciding) / CountPods(gangs);
}

}  // namespace

void RaceWithDevices(const Settings& settings, Scoreboard& board) {
  for (int round = 0; round < settings.rounds; ++round) {
    for (const std::string& who : settings.contestants) {
      if (who != kVolcano) RaceToBindClaims(settings, who, board);
    }
    const Gangs gangs = WithClaims(PlainGangs("claims", settings.ScaledPods(100)));
    board.Record(kDecideClaims, kBasalt, MicrosecondsForEachClaim(settings, gangs));
    if (std::ranges::count(settings.contestants, kKube) == 0) continue;
    BenchCluster cluster;
    const auto controller = AddDevices(cluster, settings.LargeCluster());
    Contestant peer(cluster.control_plane(), kKube);
    peer.AwaitReady();
    board.Record(kDecideClaims, kKube, absl::ToDoubleMicroseconds(TimeKubePlacement(cluster, peer, gangs)));
  }
}

}  // namespace basalt::bench
