#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "test/harness/await.h"
#include "test/harness/journal.h"
#include "test/harness/workloads.h"
#include "test/sandbox/cluster/sandbox.h"

namespace basalt::harness {

// A program that was built together with this one.
std::filesystem::path BuiltProgram(const std::string& name);

// `helm` or `promtool`, which is installed if need be.
std::filesystem::path FindTool(sandbox::Workspace& workspace, const std::string& name);

// What the demo and the end-to-end tests run on: a sandbox with conf/cooldown.conf in the scheduler's
// ConfigMap, the priority classes `low` and `high`, and the real `basalt` program.
class Harness {
 public:
  explicit Harness(sandbox::ControlPlaneOptions options = {});

  // The permissions of deploy/basalt.yaml, without its Deployment. Returns their account's kubeconfig.
  std::filesystem::path InstallPermissions();
  // deploy/chart as the release volcano-system/basalt, installed or upgraded by Helm. Nothing runs its pods.
  std::filesystem::path InstallChart(const std::vector<std::string>& helm_flags = {});

  // Returns once it is ready. It has loopback addresses, and unless given a kubeconfig that of the last
  // account that was installed, else an administrator's.
  void StartBasalt(const std::vector<std::string>& flags = {}, const std::filesystem::path& kubeconfig = {});
  // The same, and returns once the API server passes calls on to it. `Clear` ends that.
  void StartBasaltBehindApiServer(std::vector<std::string> flags = {},
                                  const std::filesystem::path& kubeconfig = {});
  int api_service_port() const { return api_service_port_; }
  // For a build with more plugins, from the next start on.
  void UseProgram(std::string name) { program_ = std::move(name); }
  // Of the last one that was started.
  const std::string& grpc_address() const { return grpc_address_; }
  // Returns its exit code.
  int StopBasalt(int signal);
  // Of every Basalt since the last `Clear`.
  std::string BasaltLog() const;

  // Named node-0, node-1 and so on.
  void AddNodes(int count, int cpus);
  // The API server admits pods from a cache, so it refuses those of a new class for a moment.
  void AwaitPriorityClass(const std::string& name);
  // The PodGroup, then the pods.
  void Submit(const Job& job);
  void CreatePods(const Job& job);
  void Annotate(const std::string& pod, absl::string_view key, absl::string_view value);
  Json Do(const kube::Request& request);

  const std::string& cooldown_conf() const { return cooldown_conf_; }
  void SetConf(const std::string& conf);

  // Waits for an event on the object that has `words` in its message, and returns it.
  Json AwaitEvent(const kube::ObjectKey& object, absl::string_view words);

  // Returns once Basalt has acted on all that came before. It creates a pod with no requests, and waits for
  // the event about its bind, which is the last thing that Basalt writes.
  void AwaitIdle();

  // Stops Basalt, removes the pods, groups, nodes and events, and restores the conf.
  void Clear();

  sandbox::Sandbox& sandbox() { return *sandbox_; }
  const Journal& journal() const { return *journal_; }

 private:
  std::filesystem::path UseAccount();

  std::unique_ptr<sandbox::Sandbox> sandbox_;
  std::optional<Journal> journal_;
  std::vector<std::unique_ptr<sandbox::Process>> basalts_;  // Only the last can be running.
  std::string program_ = "basalt";
  std::string cooldown_conf_;
  std::string grpc_address_;
  std::filesystem::path kubeconfig_;
  int probes_ = 0;
  int api_service_port_ = 0;
};

}  // namespace basalt::harness
