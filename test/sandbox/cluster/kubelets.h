#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "scheduler/kube/client.h"
#include "scheduler/kube/watch/watcher.h"
#include "test/sandbox/cluster/footprint.h"
#include "test/sandbox/cluster/pod_life.h"
#include "test/sandbox/cluster/pod_network.h"
#include "test/sandbox/cluster/pod_process.h"

namespace basalt::sandbox {

// Plays the kubelet of every Node that the API server has, from construction to destruction. Thread-safe.
//
// A pod is admitted when the watch first shows it on a node, so against exactly the pods that were there when
// it was bound, terminating ones included. One that does not fit fails, as it would on a real node.
//
// A kubelet does nothing while its Node's Ready condition is Unknown.
class Kubelets {
 public:
  explicit Kubelets(kube::Client& client);  // The client must outlive it.

  // One line for each pod that has overfilled its node since the last call.
  std::vector<std::string> TakeOverfills();

  // Pods that are admitted from now on run their command, if they have one, as a `PodProcess` on a
  // `PodNetwork`. Whoever can create a pod can then run anything as this user.
  void RunProcesses(std::filesystem::path hosts_file = {});
  void RunNoMoreProcesses();

  // What the latest process of a pod of this name has written, even if it is gone.
  std::string Output(const kube::ObjectKey& pod);

  // What `kubectl logs` shows: the output of the pod's process, or else its `kLog`.
  struct Log {
    std::string text;
    bool goes_on = false;
  };
  Log LogOf(const kube::ObjectKey& pod);

 private:
  struct Pod {
    PodLife life;
    std::string node;
    Footprint charged;  // What it adds to `used_`: nothing before it is admitted or after it ends.
    absl::Time due = absl::InfiniteFuture();
    std::unique_ptr<PodProcess> process;
    int process_starts = 0;
  };

  // The first four take the lock; the others need it held.
  void OnNode(const std::string& name, bool is_silent);
  void OnPod(const kube::WireObject& object);
  void OnPodGone(const kube::ObjectKey& key);
  void WriteWhenDue(const std::stop_token& stop);
  void Advance(const kube::ObjectKey& key, Pod& pod);
  void TryToAdmit(const kube::ObjectKey& key, Pod& pod);
  void SyncProcess(const kube::ObjectKey& key, Pod& pod);
  void EndProcess(const kube::ObjectKey& key, Pod& pod);
  void Charge(Pod& pod, Footprint footprint);
  void SetDue(const kube::ObjectKey& key, Pod& pod, absl::Time due);

  kube::Client& client_;

  std::mutex mutex_;
  std::condition_variable_any due_pods_changed_;
  bool in_sync_ = false;
  std::map<kube::ObjectKey, Pod> pods_;
  std::map<std::string, Footprint> used_;  // By node.
  std::set<std::pair<absl::Time, kube::ObjectKey>> due_pods_;
  std::vector<std::string> overfills_;
  bool runs_processes_ = false;
  std::set<std::string> silent_nodes_;
  std::optional<PodNetwork> network_;               // Set once processes are run.
  std::map<kube::ObjectKey, std::string> outputs_;  // Of processes that have ended.

  // Last, so that they stop before the rest is destroyed.
  kube::Watcher node_watcher_;
  kube::Watcher watcher_;
  std::jthread writer_;
};

}  // namespace basalt::sandbox
