#include "scheduler/kube/config.h"

#include <yaml-cpp/yaml.h>

#include <cstdlib>
#include <map>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "scheduler/kube/file.h"
#include "scheduler/model/check.h"

namespace basalt::kube {
namespace {

namespace fs = std::filesystem;

constexpr char kServiceAccountFolder[] = "/var/run/secrets/kubernetes.io/serviceaccount";

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string Text(const YAML::Node& map, const std::string& key) {
  const YAML::Node value = map[key];
  return value && !value.IsNull() ? value.as<std::string>() : "";
}

// One named cluster, user or context.
struct Entry {
  std::string title;  // Such as `/home/a/config: user "a"`.
  fs::path folder;    // Relative paths start here.
  YAML::Node fields;

  absl::Status Error(absl::string_view cause) const {
    return absl::InvalidArgumentError(absl::StrCat(title, ": ", cause));
  }

  // Reads "<key>-data", or else the file that "<key>" names. Leaves `pem` alone if there is neither.
  absl::Status ReadPem(const std::string& key, std::string& pem) const {
    if (const std::string data = Text(fields, key + "-data"); !data.empty()) {
      return absl::Base64Unescape(data, &pem) ? absl::OkStatus() : Error(key + "-data is not base64");
    }
    const std::string file = Text(fields, key);
    if (file.empty()) return absl::OkStatus();
    absl::StatusOr<std::string> content = ReadSmallFile(folder / file);
    if (!content.ok()) return Error(absl::StrCat(key, ": ", content.status().message()));
    // An empty authority would otherwise read as "none given", and widen trust to the system's.
    if (content->empty()) return Error(absl::StrCat(key, ": ", file, " is empty"));
    pem = *std::move(content);
    return absl::OkStatus();
  }

  // Ignoring one of these would connect as someone else, or by another route, than the file says.
  absl::Status Refuse(std::initializer_list<const char*> keys) const {
    for (const char* key : keys) {
      const YAML::Node value = fields[key];
      if (value && !value.IsNull()) return Error(absl::StrCat(key, " is not supported"));
    }
    return absl::OkStatus();
  }
};

absl::Status ReadCluster(const Entry& cluster, ClusterConfig& config) {
  BASALT_RETURN_IF_ERROR(cluster.Refuse({"proxy-url"}));
  config.server = Text(cluster.fields, "server");
  if (config.server.empty()) return cluster.Error("server is not set");
  config.tls_server_name = Text(cluster.fields, "tls-server-name");
  config.skip_tls_verify = cluster.fields["insecure-skip-tls-verify"].as<bool>(false);
  BASALT_RETURN_IF_ERROR(cluster.ReadPem("certificate-authority", config.ca_pem));
  if (config.skip_tls_verify && !config.ca_pem.empty()) {
    return cluster.Error("insecure-skip-tls-verify contradicts certificate-authority");
  }
  return absl::OkStatus();
}

absl::Status ReadUser(const Entry& user, ClusterConfig& config) {
  BASALT_RETURN_IF_ERROR(user.Refuse({"exec", "auth-provider", "username", "as"}));
  config.token = Text(user.fields, "token");
  if (const std::string file = Text(user.fields, "tokenFile"); !file.empty()) {
    config.token_file = user.folder / file;
  }
  BASALT_RETURN_IF_ERROR(user.ReadPem("client-certificate", config.client_certificate_pem));
  BASALT_RETURN_IF_ERROR(user.ReadPem("client-key", config.client_key_pem));
  if (config.client_certificate_pem.empty() != config.client_key_pem.empty()) {
    return user.Error("client-certificate and client-key must be given together");
  }
  return absl::OkStatus();
}

class MergedKubeconfig {
 public:
  explicit MergedKubeconfig(std::string context) : current_context_(std::move(context)) {}

  void Add(const fs::path& file, const YAML::Node& root) {
    if (current_context_.empty()) current_context_ = Text(root, "current-context");
    for (const std::string kind : {"cluster", "user", "context"}) {
      for (const YAML::Node& item : root[kind + "s"]) {
        const std::string name = Text(item, "name");
        entries_.try_emplace({kind, name},
                             Entry{.title = absl::StrCat(file.string(), ": ", kind, " \"", name, "\""),
                                   .folder = fs::absolute(file).parent_path(),
                                   .fields = item[kind] ? item[kind] : YAML::Node(YAML::NodeType::Map)});
      }
    }
  }

  absl::StatusOr<ClusterConfig> Resolve() const {
    if (current_context_.empty()) return absl::InvalidArgumentError("kubeconfig: current-context is not set");
    const absl::StatusOr<Entry> context = Find("context", current_context_);
    if (!context.ok()) return context.status();

    ClusterConfig config;
    if (std::string ns = Text(context->fields, "namespace"); !ns.empty()) config.default_namespace = ns;
    const absl::StatusOr<Entry> cluster = Find("cluster", Text(context->fields, "cluster"));
    if (!cluster.ok()) return cluster.status();
    BASALT_RETURN_IF_ERROR(ReadCluster(*cluster, config));

    const std::string user_name = Text(context->fields, "user");
    if (user_name.empty()) return config;
    const absl::StatusOr<Entry> user = Find("user", user_name);
    if (!user.ok()) return user.status();
    BASALT_RETURN_IF_ERROR(ReadUser(*user, config));
    return config;
  }

 private:
  absl::StatusOr<Entry> Find(const std::string& kind, const std::string& name) const {
    const auto found = entries_.find({kind, name});
    if (found != entries_.end()) return found->second;
    return absl::InvalidArgumentError(absl::StrCat("kubeconfig: ", kind, " \"", name, "\" is not defined"));
  }

  std::string current_context_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;
};

}  // namespace

absl::StatusOr<ClusterConfig> FindClusterConfig(const std::string& kubeconfig, const std::string& context) {
  if (!kubeconfig.empty()) return LoadKubeconfig({kubeconfig}, context);

  if (const std::string list = Environment("KUBECONFIG"); !list.empty()) {
    std::vector<fs::path> files;
    for (const absl::string_view name : absl::StrSplit(list, ':', absl::SkipEmpty())) {
      std::error_code ignored;
      if (fs::exists(std::string(name), ignored)) files.emplace_back(std::string(name));
    }
    if (files.empty()) return absl::NotFoundError(absl::StrCat("no file of $KUBECONFIG exists: ", list));
    return LoadKubeconfig(files, context);
  }

  if (const std::string host = Environment("KUBERNETES_SERVICE_HOST"); !host.empty() && context.empty()) {
    return LoadInClusterConfig(host, Environment("KUBERNETES_SERVICE_PORT"), kServiceAccountFolder);
  }

  absl::StatusOr<ClusterConfig> config =
      LoadKubeconfig({fs::path(Environment("HOME")) / ".kube/config"}, context);
  if (!absl::IsNotFound(config.status())) return config;
  return absl::NotFoundError("no cluster to talk to: pass --kubeconfig, set $KUBECONFIG, or run in a pod");
}

absl::StatusOr<ClusterConfig> LoadKubeconfig(const std::vector<fs::path>& files, const std::string& context) {
  std::string reading;
  try {
    MergedKubeconfig merged(context);
    for (const fs::path& file : files) {
      reading = file.string();
      const absl::StatusOr<std::string> text = ReadSmallFile(file);
      if (!text.ok()) return text.status();
      merged.Add(file, YAML::Load(*text));
    }
    if (files.size() > 1) reading = "kubeconfig";
    return merged.Resolve();
  } catch (const YAML::Exception& error) {
    const std::string line = error.mark.is_null() ? "" : absl::StrCat(": line ", error.mark.line + 1);
    return absl::InvalidArgumentError(absl::StrCat(reading, line, ": ", error.msg));
  }
}

absl::StatusOr<ClusterConfig> LoadInClusterConfig(const std::string& host, const std::string& port,
                                                  const fs::path& account_folder) {
  absl::StatusOr<std::string> ca = ReadSmallFile(account_folder / "ca.crt");
  if (!ca.ok()) return ca.status();
  if (ca->empty()) return absl::InvalidArgumentError((account_folder / "ca.crt").string() + " is empty");
  const std::string authority = absl::StrContains(host, ':') ? absl::StrCat("[", host, "]") : host;
  return ClusterConfig{.server = absl::StrCat("https://", authority, ":", port.empty() ? "443" : port),
                       .ca_pem = *std::move(ca),
                       .token_file = account_folder / "token"};
}

}  // namespace basalt::kube
