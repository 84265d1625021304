#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace basalt::kube {

// Where an API server is, how to recognise it, and who we are to it.
struct ClusterConfig {
  std::string server;  // Such as "https://10.0.0.1:6443".

  std::string ca_pem;  // When set, the only authorities that are trusted.
  std::string tls_server_name;
  bool skip_tls_verify = false;

  std::string token;
  std::filesystem::path token_file;  // Wins over `token`, and is read again as it rotates.
  std::string client_certificate_pem;
  std::string client_key_pem;

  std::string default_namespace = "default";  // The context's, or the pod's own.
};

// Tries `kubeconfig` (unless empty), $KUBECONFIG, the pod's service account, then ~/.kube/config. An empty
// `context` is the current one.
absl::StatusOr<ClusterConfig> FindClusterConfig(const std::string& kubeconfig,
                                                const std::string& context = "");

// Reads one context. Of several files, the first that defines a name wins, as with kubectl.
absl::StatusOr<ClusterConfig> LoadKubeconfig(const std::vector<std::filesystem::path>& files,
                                             const std::string& context = "");

// Reads the "ca.crt" and "token" that Kubernetes mounts in `account_folder`.
absl::StatusOr<ClusterConfig> LoadInClusterConfig(const std::string& host, const std::string& port,
                                                  const std::filesystem::path& account_folder);

}  // namespace basalt::kube
