#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/functional/function_ref.h"
#include "scheduler/kube/watch/watcher.h"
#include "test/bench/speed/workload.h"
#include "test/sandbox/control_plane/control_plane.h"

namespace basalt::bench {

// A real control plane that the contestants have in turn. It has no kubelets, which would only take CPU from
// them. Every step throws `std::runtime_error` on failure.
class BenchCluster {
 public:
  BenchCluster();

  sandbox::ControlPlane& control_plane() { return *control_plane_; }

  kube::Client& client() { return *client_; }
  void SendAll(size_t count, absl::FunctionRef<kube::Request(size_t)> request);

  // Adds those that it does not have yet.
  void GrowTo(const std::vector<Machine>& machines);
  // Pods that are bound from the start, and stay.
  void AddResidents(const Gangs& residents);

  // Pods for a contestant to place, and their PodGroups.
  void Submit(const Gangs& gangs);
  void SubmitGroups(const Gangs& gangs);
  void Withdraw(const Gangs& gangs);
  // One pod, and no PodGroup.
  void SubmitOne(const Gang& gang, int index);
  // The same, and returns how long after that it was seen bound.
  absl::Duration PlaceOne(const Gang& gang, int index);

  // When the pod was seen bound, or nothing so far.
  std::optional<absl::Time> BoundAt(const std::string& pod);
  // When so many pods had been seen deleted, or nothing so far.
  std::optional<absl::Time> DeletedAt(size_t pods);
  // When the last of the pods was seen bound.
  absl::Time AwaitBound(const Gangs& gangs);
  // Throws if these bound pods and the residents overfill a node.
  void CheckNoOverfill(const Gangs& gangs);

  // By the API server's own count.
  int64_t CountWrites();
  void AwaitNoWrites();

 private:
  struct Binding {
    std::string node;
    absl::Time since;
  };

  void SendForPods(const Gangs& gangs, absl::FunctionRef<kube::Request(const Gang&, int)> request);
  void Create(const std::string& ns, const Gangs& gangs);
  void OnPod(const kube::WireObject& pod);
  Binding AwaitBinding(const std::string& pod);

  const std::unique_ptr<sandbox::ControlPlane> control_plane_;
  const std::unique_ptr<kube::Client> client_;
  std::vector<Machine> machines_;
  Gangs residents_;

  std::mutex mutex_;  // Guards the next three.
  std::map<std::string, Binding> bindings_;
  std::vector<absl::Time> deletions_;
  std::string awaited_;
  std::condition_variable bound_;
  std::optional<kube::Watcher> watcher_;
};

}  // namespace basalt::bench
