#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace basalt::kube {

// A program that prints credentials, as EKS, GKE and AKS use.
struct ExecPlugin {
  enum class Terminal { kNever, kIfAvailable, kAlways };

  std::string api_version = "client.authentication.k8s.io/v1";
  std::vector<std::string> command;      // The program and its arguments. No shell reads them.
  std::vector<std::string> environment;  // Each NAME=VALUE, on top of ours.
  std::string install_hint;
  Terminal terminal = Terminal::kNever;
  std::string cluster_info;  // JSON; empty unless the plugin asks for it.
  // Without a terminal. Long enough for a log-in through a browser.
  absl::Duration time_limit = absl::Minutes(2);
};

// Where an API server is, how to recognise it, and who we are to it.
struct ClusterConfig {
  std::string server;     // Such as "https://10.0.0.1:6443".
  std::string proxy_url;  // Empty for none, whatever the environment says.

  std::string ca_pem;  // When set, the only authorities that are trusted.
  std::string tls_server_name;
  bool skip_tls_verify = false;

  std::string token;
  std::filesystem::path token_file;  // Wins over `token`, and is read again as it rotates.
  std::string client_certificate_pem;
  std::string client_key_pem;
  // Where those two came from, if both are files. They too are read again.
  std::filesystem::path client_certificate_file;
  std::filesystem::path client_key_file;
  std::optional<ExecPlugin> exec;  // Used only without a token and a certificate.

  std::string default_namespace = "default";  // The context's, or the pod's own.
};

// Tries `kubeconfig` (unless empty), $KUBECONFIG, the pod's service account, then ~/.kube/config. An empty
// `context` is the current one. A cluster that names no proxy gets the environment's.
absl::StatusOr<ClusterConfig> FindClusterConfig(const std::string& kubeconfig,
                                                const std::string& context = "");

// Reads one context. Of several files, the first that defines a name wins, as with kubectl.
absl::StatusOr<ClusterConfig> LoadKubeconfig(const std::vector<std::filesystem::path>& files,
                                             const std::string& context = "");

// Reads the "ca.crt", "token" and "namespace" that Kubernetes mounts in `account_folder`.
absl::StatusOr<ClusterConfig> LoadInClusterConfig(const std::string& host, const std::string& port,
                                                  const std::filesystem::path& account_folder);

}  // namespace basalt::kube
