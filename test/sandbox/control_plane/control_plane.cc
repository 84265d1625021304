#include "test/sandbox/control_plane/control_plane.h"

#include <algorithm>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "scheduler/base/check.h"
#include "scheduler/base/file.h"
#include "test/sandbox/control_plane/ports.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::sandbox {
namespace {

// Generous, for machines that are busy compiling.
constexpr absl::Duration kPatience = absl::Minutes(2);
constexpr absl::Duration kInstallPatience = absl::Minutes(30);

constexpr absl::string_view kKubeconfig = R"(apiVersion: v1
kind: Config
current-context: sandbox
contexts:
  - name: sandbox
    context: {cluster: sandbox, user: admin}
clusters:
  - name: sandbox
    cluster:
      server: $0
      certificate-authority-data: $1
users:
  - name: admin
    user:
      token: "$2"
)";

constexpr absl::string_view kSchedulerConfig = R"(apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: "$0", qps: 5000, burst: 5000}
leaderElection: {leaderElect: false}
profiles: [{schedulerName: "$1"}]
$2
)";

constexpr absl::string_view kLoopbackService = R"(---
apiVersion: v1
kind: Service
metadata: {name: loopback, namespace: kube-system, labels: {app.kubernetes.io/component: api}}
spec: {type: ExternalName, externalName: 127.0.0.1}
)";

std::string LoopbackUrl(absl::string_view scheme, int port) {
  return absl::StrCat(scheme, "://127.0.0.1:", port);
}

std::string LogTail(const Process& process) {
  constexpr size_t kTailBytes = 2000;
  const std::string log = process.Output();
  return log.substr(log.size() - std::min(log.size(), kTailBytes));
}

// A server that exits is reported as Aborted, one that hangs as DeadlineExceeded.
absl::Status AwaitReady(absl::string_view name, Process& server, absl::FunctionRef<bool()> ready) {
  const absl::Time deadline = absl::Now() + kPatience;
  while (server.Running()) {
    if (ready()) return absl::OkStatus();
    if (absl::Now() > deadline) {
      return absl::DeadlineExceededError(
          absl::StrCat(name, " is not ready; its log ends:\n", LogTail(server)));
    }
    absl::SleepFor(absl::Milliseconds(200));
  }
  return absl::AbortedError(absl::StrCat(name, " exited; its log ends:\n", LogTail(server)));
}

}  // namespace

absl::StatusOr<std::unique_ptr<ControlPlane>> ControlPlane::Start(ControlPlaneOptions options) {
  auto workspace = Workspace::Create();
  if (!workspace.ok()) return workspace.status();
  std::unique_ptr<ControlPlane> plane(new ControlPlane(std::move(options), *std::move(workspace)));

  BASALT_RETURN_IF_ERROR(plane->FindPrograms(plane->options_.controller_manager));
  BASALT_RETURN_IF_ERROR(plane->WriteCredentials());
  BASALT_RETURN_IF_ERROR(plane->StartServersOnFreePorts());
  // First, because the garbage collector looks for new kinds only every 30 s.
  if (plane->options_.install_crds) BASALT_RETURN_IF_ERROR(plane->InstallCrds());
  if (plane->options_.controller_manager) BASALT_RETURN_IF_ERROR(plane->StartControllerManager());
  return plane;
}

ControlPlane::ControlPlane(ControlPlaneOptions options, std::unique_ptr<Workspace> workspace)
    : options_(std::move(options)), workspace_(std::move(workspace)) {}

std::filesystem::path ControlPlane::kubeconfig() const { return workspace_->folder() / "kubeconfig"; }

std::string ControlPlane::url() const { return LoopbackUrl("https", api_port_); }

absl::StatusOr<std::string> ControlPlane::Kubectl(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {programs_.kubectl, FileFlag("--kubeconfig", "kubeconfig"),
                                       FileFlag("--cache-dir", "kubectl-cache")});
  return workspace_->Run(std::move(arguments), kPatience);
}

absl::Status ControlPlane::Apply(absl::string_view manifest) {
  const auto file = workspace_->Write("manifest.yaml", manifest);
  return file.ok() ? Kubectl({"apply", "--filename", *file}).status() : file.status();
}

// Endpoints may not have a loopback address, but a name may stand for one.
absl::Status ControlPlane::RegisterApiService(int port) {
  const absl::StatusOr<std::string> install = ReadSmallFile(SourcePath("deploy/basalt.yaml"));
  BASALT_RETURN_IF_ERROR(install.status());
  const auto file = workspace_->Write(
      "api-service.yaml",
      absl::StrCat(
          absl::StrReplaceAll(*install,
                              {{R"({name: "basalt", namespace: "volcano-system", port: 9443})",
                                absl::StrCat("{name: loopback, namespace: kube-system, port: ", port, "}")}}),
          kLoopbackService));
  BASALT_RETURN_IF_ERROR(file.status());
  return Kubectl(
             {"apply", "--validate=false", "--filename", *file, "--selector=app.kubernetes.io/component=api"})
      .status();
}

absl::Status ControlPlane::RemoveApiService() {
  return Kubectl({"delete", "--ignore-not-found", "--wait=false", "apiservice/v1.api.basalt.sh"}).status();
}

absl::Status ControlPlane::FindPrograms(bool controller_manager) {
  std::vector<std::string> command = {SourcePath("scripts/find-control-plane.sh"), "etcd", "kube-apiserver",
                                      "kubectl"};
  if (controller_manager) command.emplace_back("kube-controller-manager");
  const auto output = workspace_->RunAloud(command, kInstallPatience);
  if (!output.ok()) return output.status();

  // One path a line. The last newline leaves an empty one, for a controller manager that was not asked for.
  const std::vector<std::string> paths = absl::StrSplit(*output, '\n');
  BASALT_CHECK(paths.size() == command.size());
  programs_ = {.etcd = paths[0], .api_server = paths[1], .kubectl = paths[2], .controller_manager = paths[3]};
  return absl::OkStatus();
}

absl::Status ControlPlane::WriteCredentials() {
  const std::vector<std::pair<absl::string_view, std::string>> files = {
      {"ca.crt", credentials_.authority},
      {"server.crt", credentials_.server.certificate},
      {"server.key", credentials_.server.key},
      {"proxy-ca.crt", credentials_.proxy_authority},
      {"proxy.crt", credentials_.proxy.certificate},
      {"proxy.key", credentials_.proxy.key},
      {"service-account.key", credentials_.service_account_key},
      {"tokens.csv", absl::StrCat(credentials_.admin_token, ",admin,admin,system:masters\n")},
  };
  for (const auto& [name, content] : files) BASALT_RETURN_IF_ERROR(workspace_->Write(name, content).status());
  return absl::OkStatus();
}

absl::Status ControlPlane::StartServersOnFreePorts() {
  // A server exits if someone took its port between our look and its start.
  constexpr int kAttempts = 3;
  for (int attempt = 1;; ++attempt) {
    const auto ports = FreeLoopbackPorts(3);
    if (!ports.ok()) return ports.status();
    api_port_ = (*ports)[0];
    etcd_port_ = (*ports)[1];
    BASALT_RETURN_IF_ERROR(WriteKubeconfig());

    absl::Status status = StartEtcd(/*peer_port=*/(*ports)[2]);
    if (status.ok()) status = StartApiServer();
    if (!absl::IsAborted(status) || attempt == kAttempts) return status;
  }
}

absl::Status ControlPlane::WriteKubeconfig() {
  const std::string text = absl::Substitute(kKubeconfig, url(), absl::Base64Escape(credentials_.authority),
                                            credentials_.admin_token);
  return workspace_->Write("kubeconfig", text).status();
}

absl::Status ControlPlane::StartEtcd(int peer_port) {
  const std::string client_url = LoopbackUrl("http", etcd_port_);
  const std::string peer_url = LoopbackUrl("http", peer_port);
  auto etcd = workspace_->Start({
      programs_.etcd,
      FileFlag("--data-dir", absl::StrCat("etcd-", etcd_port_)),
      "--listen-client-urls=" + client_url,
      "--advertise-client-urls=" + client_url,
      "--listen-peer-urls=" + peer_url,
      "--initial-advertise-peer-urls=" + peer_url,
      "--initial-cluster=default=" + peer_url,
      "--unsafe-no-fsync",
  });
  if (!etcd.ok()) return etcd.status();
  etcd_ = *std::move(etcd);
  return AwaitReady("etcd", *etcd_, [&] { return IsListeningOnLoopback(etcd_port_); });
}

absl::Status ControlPlane::StartApiServer() {
  std::vector<std::string> command = {
      programs_.api_server,
      "--etcd-servers=" + LoopbackUrl("http", etcd_port_),
      "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1",
      absl::StrCat("--secure-port=", api_port_),
      "--endpoint-reconciler-type=none",  // The default refuses a loopback address.
      "--service-cluster-ip-range=10.96.0.0/16",
      "--authorization-mode=RBAC",
      // Both wait for controllers: one for service accounts, one to lift a new node's not-ready taint.
      "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
      "--service-account-issuer=" + url(),
      FileFlag("--service-account-key-file", "service-account.key"),
      FileFlag("--service-account-signing-key-file", "service-account.key"),
      FileFlag("--tls-cert-file", "server.crt"),
      FileFlag("--tls-private-key-file", "server.key"),
      FileFlag("--client-ca-file", "ca.crt"),
      FileFlag("--token-auth-file", "tokens.csv"),
      FileFlag("--requestheader-client-ca-file", "proxy-ca.crt"),
      FileFlag("--proxy-client-cert-file", "proxy.crt"),
      FileFlag("--proxy-client-key-file", "proxy.key"),
      "--requestheader-allowed-names=front-proxy-client",
      "--requestheader-username-headers=X-Remote-User",
      FeatureGates(),
  };
  // With device taints, kube-scheduler 1.34 waits for this version.
  if (options_.newer_dra) command.emplace_back("--runtime-config=resource.k8s.io/v1alpha3=true");
  command.insert(command.end(), options_.api_server_flags.begin(), options_.api_server_flags.end());
  auto server = workspace_->Start(std::move(command));
  if (!server.ok()) return server.status();
  api_server_ = *std::move(server);

  return AwaitReady("kube-apiserver", *api_server_, [&] {
    // The default namespace is created a moment after the server calls itself ready.
    return IsListeningOnLoopback(api_port_) && Kubectl({"get", "--raw=/readyz"}).ok() &&
           Kubectl({"get", "--raw=/api/v1/namespaces/default"}).ok();
  });
}

absl::StatusOr<std::unique_ptr<Process>> ControlPlane::StartControllers(absl::string_view controllers) {
  if (programs_.controller_manager.empty()) BASALT_RETURN_IF_ERROR(FindPrograms(/*controller_manager=*/true));
  return workspace_->Start({
      programs_.controller_manager,
      FileFlag("--kubeconfig", "kubeconfig"),
      FileFlag("--root-ca-file", "ca.crt"),
      FileFlag("--service-account-private-key-file", "service-account.key"),
      FileFlag("--flex-volume-plugin-dir", "volume-plugins"),  // It would create a system folder otherwise.
      "--secure-port=0",
      FeatureGates(),
      "--leader-elect=false",
      "--kube-api-qps=500",
      "--kube-api-burst=500",
      absl::StrCat("--controllers=", controllers),
  });
}

absl::StatusOr<std::unique_ptr<Process>> ControlPlane::StartScheduler(absl::string_view name,
                                                                      int metrics_port,
                                                                      absl::string_view more_config) {
  if (programs_.scheduler.empty()) {
    const auto path = workspace_->RunAloud({SourcePath("scripts/find-control-plane.sh"), "kube-scheduler"},
                                           kInstallPatience);
    if (!path.ok()) return path.status();
    programs_.scheduler = path->substr(0, path->find('\n'));
  }
  const auto config = workspace_->Write(
      "scheduler.yaml", absl::Substitute(kSchedulerConfig, kubeconfig().string(), name, more_config));
  if (!config.ok()) return config.status();
  return workspace_->Start({
      programs_.scheduler,
      "--config=" + config->string(),
      "--bind-address=127.0.0.1",
      absl::StrCat("--secure-port=", metrics_port),
      "--authorization-always-allow-paths=/metrics,/readyz",
      FeatureGates(),
      FileFlag("--tls-cert-file", "server.crt"),
      FileFlag("--tls-private-key-file", "server.key"),
  });
}

absl::Status ControlPlane::StartControllerManager() {
  // Simulated nodes send no heartbeats, and must not be declared dead for it.
  auto manager = StartControllers("*,-nodelifecycle");
  if (!manager.ok()) return manager.status();
  controller_manager_ = *std::move(manager);
  return AwaitReady("kube-controller-manager", *controller_manager_, [&] {
    return Kubectl({"get", "--raw=/api/v1/namespaces/default/serviceaccounts/default"}).ok();
  });
}

absl::Status ControlPlane::InstallCrds() {
  const std::string crds = SourcePath("deploy/crds");
  BASALT_RETURN_IF_ERROR(Kubectl({"create", "--validate=false", "--filename", crds}).status());
  // `kubectl wait` fails on a definition that has no conditions yet, so it is asked until it succeeds.
  return AwaitReady("deploy/crds", *api_server_, [&] {
    return Kubectl({"wait", "--for=condition=Established", "--filename", crds}).ok();
  });
}

std::string ControlPlane::FeatureGates() const {
  return options_.newer_dra ? "--feature-gates=DRAConsumableCapacity=true,DRADeviceTaints=true,"
                              "DRAExtendedResource=true,DRAPartitionableDevices=true"
                            : "--feature-gates=";
}

std::string ControlPlane::FileFlag(absl::string_view flag, absl::string_view file) const {
  return absl::StrCat(flag, "=", (workspace_->folder() / std::string(file)).string());
}

}  // namespace basalt::sandbox
