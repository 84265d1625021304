// Where a cluster's settings are looked for. kubeconfig.cc reads them.
#include "scheduler/kube/auth/config.h"

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/file.h"
#include "scheduler/kube/transport/proxy.h"

namespace basalt::kube {
namespace {

constexpr char kServiceAccountFolder[] = "/var/run/secrets/kubernetes.io/serviceaccount";

std::string Environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

std::string EnvironmentInEitherCase(const std::string& name) {
  std::string value = Environment(name);
  return value.empty() ? Environment(absl::AsciiStrToLower(name)) : value;
}

absl::StatusOr<ClusterConfig> LoadFirstSource(const std::string& kubeconfig, const std::string& context) {
  if (!kubeconfig.empty()) return LoadKubeconfig({kubeconfig}, context);

  std::error_code ignored;
  if (const std::string list = Environment("KUBECONFIG"); !list.empty()) {
    std::vector<std::filesystem::path> files;
    for (const absl::string_view name : absl::StrSplit(list, ':', absl::SkipEmpty())) {
      if (std::filesystem::exists(std::string(name), ignored)) files.emplace_back(std::string(name));
    }
    if (files.empty()) return absl::NotFoundError(absl::StrCat("no file of $KUBECONFIG exists: ", list));
    return LoadKubeconfig(files, context);
  }

  if (const std::string host = Environment("KUBERNETES_SERVICE_HOST"); !host.empty() && context.empty()) {
    return LoadInClusterConfig(host, Environment("KUBERNETES_SERVICE_PORT"), kServiceAccountFolder);
  }

  const std::string home = Environment("HOME");
  absl::StatusOr<ClusterConfig> config = LoadKubeconfig({home + "/.kube/config"}, context);
  if (!absl::IsNotFound(config.status())) return config;
  return absl::NotFoundError("no cluster to talk to: pass --kubeconfig, set $KUBECONFIG, or run in a pod");
}

}  // namespace

absl::StatusOr<ClusterConfig> FindClusterConfig(const std::string& kubeconfig, const std::string& context) {
  absl::StatusOr<ClusterConfig> config = LoadFirstSource(kubeconfig, context);
  if (config.ok() && config->proxy_url.empty()) {
    config->proxy_url = ChooseProxy(config->server, {.https = EnvironmentInEitherCase("HTTPS_PROXY"),
                                                     .http = EnvironmentInEitherCase("HTTP_PROXY"),
                                                     .exceptions = EnvironmentInEitherCase("NO_PROXY")});
  }
  return config;
}

absl::StatusOr<ClusterConfig> LoadInClusterConfig(const std::string& host, const std::string& port,
                                                  const std::filesystem::path& account_folder) {
  absl::StatusOr<std::string> ca = ReadSmallFile(account_folder / "ca.crt");
  if (!ca.ok()) return ca.status();
  if (ca->empty()) return absl::InvalidArgumentError((account_folder / "ca.crt").string() + " is empty");
  const std::string authority = absl::StrContains(host, ':') ? absl::StrCat("[", host, "]") : host;
  ClusterConfig config{.server = absl::StrCat("https://", authority, ":", port.empty() ? "443" : port),
                       .ca_pem = *std::move(ca),
                       .token_file = account_folder / "token"};
  std::string ns = ReadSmallFile(account_folder / "namespace").value_or("");
  absl::StripAsciiWhitespace(&ns);
  if (!ns.empty()) config.default_namespace = std::move(ns);
  return config;
}

}  // namespace basalt::kube
