// basalt-sandbox: a cluster to try a scheduler on, until it is interrupted.

#include <semaphore.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "scheduler/kube/requests.h"
#include "test/nvidia/objects.h"
#include "test/sandbox/cluster/sandbox.h"
#include "test/sandbox/control_plane/ports.h"

namespace basalt::sandbox {
namespace {

struct Flags {
  int nodes = 4;
  int zones = 2;
  int rack_size = 0;
  std::string dra;
  bool run_processes = false;
  std::string hosts_file;
  NodeOptions node;
  ControlPlaneOptions control_plane = {.controller_manager = true, .newer_dra = true};
};

sem_t interrupted;

// Until this is called a signal simply ends the program, and the workspace cleans up after it.
void CatchInterruptions() {
  sem_init(&interrupted, 0, 0);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, [](int) { sem_post(&interrupted); });
}

absl::Status Publish(Sandbox& sandbox, const kube::Resource& resource, const std::vector<Json>& objects) {
  for (const Json& object : objects)
    BASALT_RETURN_IF_ERROR(sandbox.client().Call(kube::Create(resource, "", object.Dump())).status());
  return absl::OkStatus();
}

absl::Status AddDevices(Sandbox& sandbox, const Flags& flags, const std::string& node) {
  std::vector<Json> slices = flags.dra == "mig" ? nvidia::MigSlices(node, flags.node.gpus)
                                                : std::vector{nvidia::GpuSlice(node, flags.node.gpus)};
  slices.push_back(nvidia::ChannelSlice(node));
  return Publish(sandbox, kube::kSlices, slices);
}

absl::Status AddNodes(Sandbox& sandbox, const Flags& flags) {
  for (int i = 0; i < flags.nodes; ++i) {
    NodeOptions node = flags.node;
    node.name = absl::StrCat("node-", i);
    int place = i;  // A block is within one zone.
    if (flags.rack_size > 0) {
      constexpr int kRacksInBlock = 2;
      place = i / flags.rack_size / kRacksInBlock;
      node.labels["network.topology.nvidia.com/leaf"] = absl::StrCat("rack-", i / flags.rack_size);
      node.labels["network.topology.nvidia.com/spine"] = absl::StrCat("block-", place);
    }
    node.labels["topology.kubernetes.io/zone"] = absl::StrCat("zone-", place % flags.zones);
    if (!flags.dra.empty()) {
      node.gpus = 0;
      BASALT_RETURN_IF_ERROR(AddDevices(sandbox, flags, node.name));
    }
    BASALT_RETURN_IF_ERROR(sandbox.AddNode(node));
  }
  return flags.dra.empty() ? absl::OkStatus() : Publish(sandbox, kube::kDeviceClasses, nvidia::Classes());
}

// Until the interruption. The APIService exists only while a Basalt serves it, or kubectl would complain of
// it.
void FollowScheduler(ControlPlane& plane, int port) {
  const auto is_interrupted = [] {
    const timespec until = absl::ToTimespec(absl::Now() + absl::Milliseconds(200));
    return sem_timedwait(&interrupted, &until) == 0;
  };
  for (bool registered = false; !is_interrupted();) {
    if (IsListeningOnLoopback(port) == registered) continue;
    if ((registered ? plane.RemoveApiService() : plane.RegisterApiService(port)).ok())
      registered = !registered;
  }
}

absl::Status Run(const Flags& flags) {
  std::cerr << "Starting the control plane...\n";
  const auto started = Sandbox::Start(flags.control_plane);
  if (!started.ok()) return started.status();
  Sandbox& sandbox = **started;
  if (flags.run_processes) sandbox.kubelets().RunProcesses(flags.hosts_file);
  BASALT_RETURN_IF_ERROR(AddNodes(sandbox, flags));
  const absl::StatusOr<std::vector<int>> ports = FreeLoopbackPorts(1);
  BASALT_RETURN_IF_ERROR(ports.status());

  CatchInterruptions();
  std::cerr << "The sandbox is up, with " << flags.nodes << " nodes and no scheduler. Ctrl-C removes it.\n"
            << "In another shell, run:\n";
  std::cout << "export PATH=" << sandbox.control_plane().kubectl_path().parent_path() << ":\"$PATH\"\n"
            << "export BASALT_API_SERVICE_ADDRESS=127.0.0.1:" << ports->front() << "\n"
            << "export KUBECONFIG=" << sandbox.control_plane().kubeconfig() << std::endl;
  FollowScheduler(sandbox.control_plane(), ports->front());

  const size_t overfills = sandbox.kubelets().TakeOverfills().size();
  if (overfills == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("pods that overfilled their node: ", overfills));
}

}  // namespace
}  // namespace basalt::sandbox

int main(int argc, char** argv) {
  basalt::sandbox::Flags flags;
  CLI::App app("A real Kubernetes control plane on loopback, with simulated nodes and no scheduler.");
  app.option_defaults()->always_capture_default();
  app.add_option("--nodes", flags.nodes, "How many nodes")->check(CLI::Range(0, 100'000));
  app.add_option("--zones", flags.zones, "How many zones they are spread over")->check(CLI::Range(1, 1000));
  app.add_option("--rack-size", flags.rack_size,
                 "Nodes in each rack, with two racks in a block; 0 for no racks")
      ->check(CLI::Range(0, 100'000));
  app.add_option("--cpu", flags.node.cpu, "CPUs of each node");
  app.add_option("--memory", flags.node.memory, "Memory of each node");
  app.add_option("--gpus", flags.node.gpus, "nvidia.com/gpu of each node")->check(CLI::Range(0, 1000));
  app.add_option("--dra", flags.dra,
                 "Publish the GPUs as NVIDIA's DRA driver does: whole, or with MIG partitions")
      ->check(CLI::IsMember({"whole", "mig"}));
  app.add_flag("--controller-manager,!--no-controller-manager", flags.control_plane.controller_manager,
               "Run kube-controller-manager (the default)");
  app.add_flag("--crds,!--no-crds", flags.control_plane.install_crds, "Apply deploy/crds (the default)");
  app.add_flag("--run-processes", flags.run_processes,
               "Run each pod's command on this machine, with your rights");
  app.add_option("--hosts-file", flags.hosts_file,
                 "List those pods' DNS names in this file, which is overwritten")
      ->envname("BASALT_HOSTS_FILE");
  CLI11_PARSE(app, argc, argv);

  const absl::Status status = basalt::sandbox::Run(flags);
  if (!status.ok()) std::cerr << "basalt-sandbox: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
