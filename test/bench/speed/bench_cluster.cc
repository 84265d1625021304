#include "test/bench/speed/bench_cluster.h"

#include <array>
#include <ranges>
#include <semaphore>
#include <stdexcept>

#include "absl/time/clock.h"
#include "proto/k8s/core.pb.h"
#include "scheduler/kube/protobuf.h"
#include "test/bench/speed/manifests.h"
#include "test/harness/await.h"
#include "test/harness/metrics.h"

namespace basalt::bench {
namespace {

using harness::Must;

constexpr char kContested[] = "default";
constexpr char kSettled[] = "residents";
constexpr int kInFlight = 12;
constexpr auto kPatience = std::chrono::minutes(10);
// Longer than any contestant rests between two writes of one object.
constexpr absl::Duration kQuiet = absl::Milliseconds(1500);

Json Named(const char* name) { return Json::Object({{"metadata", Json::Object({{"name", name}})}}); }

Gangs WithGroups(Gangs gangs) {
  std::erase_if(gangs, [](const Gang& gang) { return !gang.has_group; });
  return gangs;
}

}  // namespace

BenchCluster::BenchCluster()
    : control_plane_(Must(sandbox::ControlPlane::Start())),
      client_(Must(kube::Client::Connect(Must(kube::FindClusterConfig(control_plane_->kubeconfig()))))) {
  Must(client_->Call(kube::Create(kube::kNamespaces, "", Named(kSettled).Dump())));
  Must(client_->Call(
      kube::Create(kube::kPriorityClasses, "", Named(kUrgentClass).Set("value", kUrgentPriority).Dump())));
  watcher_.emplace(
      *client_,
      kube::WatchOptions{.resource = kube::kPods, .ns = kContested, .field_selector = "spec.nodeName!="},
      kube::WatchHandlers{.on_object = [this](const kube::WireObject& pod) { OnPod(pod); },
                          .on_deleted =
                              [this](const kube::ObjectId& /*pod*/) {
                                const std::lock_guard lock(mutex_);
                                deletions_.push_back(absl::Now());
                              }});
}

void BenchCluster::OnPod(const kube::WireObject& pod) {
  const absl::Time now = absl::Now();
  k8s::Pod parsed;
  Must(kube::ParseMessage(pod.protobuf, parsed));
  const std::lock_guard lock(mutex_);
  bindings_.try_emplace(pod.key.name, Binding{parsed.spec().node_name(), now});
  if (pod.key.name == awaited_) bound_.notify_one();
}

void BenchCluster::SendAll(size_t count, absl::FunctionRef<kube::Request(size_t)> request) {
  std::counting_semaphore<kInFlight> room(kInFlight);
  std::mutex mutex;
  absl::Status outcome;
  for (size_t index = 0; index < count; ++index) {
    room.acquire();
    client_->Send(request(index), [&](const kube::Reply& reply) {
      const std::lock_guard lock(mutex);
      outcome.Update(reply.status());
      room.release();
    });
  }
  for (int slot = 0; slot < kInFlight; ++slot) room.acquire();
  const std::lock_guard lock(mutex);
  Must(outcome);
}

void BenchCluster::SendForPods(const Gangs& gangs,
                               absl::FunctionRef<kube::Request(const Gang&, int)> request) {
  std::vector<std::pair<const Gang*, int>> pods;
  for (const Gang& gang : gangs) {
    for (int index = 0; index < gang.size; ++index) pods.emplace_back(&gang, index);
  }
  SendAll(pods.size(), [&](size_t pod) { return request(*pods[pod].first, pods[pod].second); });
}

void BenchCluster::GrowTo(const std::vector<Machine>& machines) {
  const size_t known = machines_.size();
  SendAll(machines.size() - known, [&](size_t index) { return CreateNode(machines[known + index]); });
  machines_ = machines;
}

void BenchCluster::Create(const std::string& ns, const Gangs& gangs) {
  const Gangs groups = WithGroups(gangs);
  SendAll(groups.size(), [&](size_t index) { return CreateGroup(ns, groups[index]); });
  SendForPods(gangs, [&](const Gang& gang, int index) { return CreatePod(ns, gang, index); });
}

void BenchCluster::AddResidents(const Gangs& residents) {
  Create(kSettled, residents);
  residents_ = residents;
}

void BenchCluster::Submit(const Gangs& gangs) { Create(kContested, gangs); }

void BenchCluster::SubmitGroups(const Gangs& gangs) {
  SendAll(gangs.size(), [&](size_t index) { return CreateGroup(kContested, gangs[index]); });
}

void BenchCluster::Withdraw(const Gangs& gangs) {
  SendForPods(gangs, [](const Gang& gang, int index) {
    return kube::AcceptProtobuf(kube::Delete(kube::kPods, {kContested, gang.PodName(index)}));
  });
  kube::Request groups = kube::List(kube::kPodGroups, kContested);
  groups.method = "DELETE";
  Must(client_->Call(groups));
}

void BenchCluster::SubmitOne(const Gang& gang, int index) {
  Must(client_->Call(CreatePod(kContested, gang, index)));
}

absl::Duration BenchCluster::PlaceOne(const Gang& gang, int index) {
  const absl::Time began = absl::Now();
  SubmitOne(gang, index);
  return AwaitBinding(gang.PodName(index)).since - began;
}

BenchCluster::Binding BenchCluster::AwaitBinding(const std::string& pod) {
  std::unique_lock lock(mutex_);
  awaited_ = pod;
  if (!bound_.wait_for(lock, kPatience, [&] { return bindings_.contains(pod); })) {
    throw std::runtime_error("pod " + pod + " was never bound");
  }
  return bindings_.at(pod);
}

std::optional<absl::Time> BenchCluster::BoundAt(const std::string& pod) {
  const std::lock_guard lock(mutex_);
  const auto found = bindings_.find(pod);
  return found == bindings_.end() ? std::nullopt : std::optional(found->second.since);
}

std::optional<absl::Time> BenchCluster::DeletedAt(size_t pods) {
  const std::lock_guard lock(mutex_);
  return deletions_.size() < pods ? std::nullopt : std::optional(deletions_[pods - 1]);
}

absl::Time BenchCluster::AwaitBound(const Gangs& gangs) {
  absl::Time last = absl::InfinitePast();
  // From the back, so that this thread sleeps through most of the race.
  for (const Gang& gang : std::views::reverse(gangs)) {
    for (int index = gang.size - 1; index >= 0; --index)
      last = std::max(last, AwaitBinding(gang.PodName(index)).since);
  }
  return last;
}

void BenchCluster::CheckNoOverfill(const Gangs& gangs) {
  std::map<std::string, std::array<int64_t, 4>> room;
  for (const Machine& machine : machines_) {
    room[machine.name] = {machine.cpus * 1000, machine.memory_gib * 1024, kGpusPerNode, kPodSlots};
  }
  const auto take = [&room](const Gang& gang, const std::string& node) {
    const std::array<int64_t, 4> wanted = {gang.millicpus, gang.memory_mib, gang.gpus, 1};
    for (size_t resource = 0; resource < wanted.size(); ++resource) {
      if ((room[node][resource] -= wanted[resource]) < 0) throw std::runtime_error(node + " is overfilled");
    }
  };
  for (const Gang& gang : residents_) {
    for (const std::string& node : gang.nodes) take(gang, node);
  }
  for (const Gang& gang : gangs) {
    for (int index = 0; index < gang.size; ++index) take(gang, AwaitBinding(gang.PodName(index)).node);
  }
}

int64_t BenchCluster::CountWrites() { return harness::CountWrites(*client_); }

void BenchCluster::AwaitNoWrites() {
  for (int64_t before = -1, now = CountWrites(); now != before; before = std::exchange(now, CountWrites())) {
    absl::SleepFor(kQuiet);
  }
}

}  // namespace basalt::bench
