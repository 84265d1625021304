// Reads kubeconfig files by kubectl's rules. No message quotes a value, since any may be a secret.
#include <yaml-cpp/yaml.h>

#include <map>
#include <stdexcept>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/file.h"
#include "scheduler/base/text.h"
#include "scheduler/base/yaml_converter.h"
#include "scheduler/base/yaml_documents.h"
#include "scheduler/kube/auth/config.h"

namespace basalt::kube {
namespace {

namespace fs = std::filesystem;

constexpr absl::string_view kExecV1 = "client.authentication.k8s.io/v1";
constexpr absl::string_view kExecV1Beta1 = "client.authentication.k8s.io/v1beta1";

// The parser throws, so the reader does too. LoadKubeconfig makes a status of both.
struct KubeconfigFault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A mapping of a file whose aliases are known to be bounded. What is missing or null reads as empty.
class Fields {
 public:
  Fields(fs::path file, std::string title, const YAML::Node& node)
      : file_(std::move(file)), title_(std::move(title)), node_(node) {
    if (!node.IsMap() && !node.IsNull()) Fail("", "expected keys with values");
  }

  // At the key's line if it has one.
  [[noreturn]] void Fail(const std::string& key, absl::string_view cause) const {
    const YAML::Mark mark = (Has(key) ? Find(node_, key) : node_).Mark();
    throw KubeconfigFault(absl::StrCat(file_.string(),
                                       mark.is_null() ? "" : absl::StrCat(": line ", mark.line + 1), ": ",
                                       title_, key, key.empty() ? "" : " ", cause));
  }

  bool Has(const std::string& key) const { return !Find(node_, key).IsNull(); }

  std::string Text(const std::string& key) const { return TextOf(key, Find(node_, key)); }

  std::string RequiredText(const std::string& key) const {
    std::string text = Text(key);
    if (text.empty()) Fail(key, "is not set");
    return text;
  }

  bool Flag(const std::string& key) const {
    bool flag = false;
    if (Has(key) && !YAML::convert<bool>::decode(Find(node_, key), flag)) Fail(key, "must be true or false");
    return flag;
  }

  // Relative to the file. Empty if it is not set.
  fs::path Path(const std::string& key) const {
    const std::string text = Text(key);
    return text.empty() ? fs::path() : fs::absolute(file_).parent_path() / text;
  }

  Fields Child(const std::string& key, const std::string& title) const {
    return {file_, title_ + title + ": ", Find(node_, key)};
  }

  std::vector<Fields> Children(const std::string& key) const {
    std::vector<Fields> children;
    for (const YAML::Node& item : List(key)) children.emplace_back(file_, title_, item);
    return children;
  }

  std::vector<std::string> Texts(const std::string& key) const {
    std::vector<std::string> texts;
    for (const YAML::Node& item : List(key)) texts.push_back(TextOf(key, item));
    return texts;
  }

  Json AsJson(const std::string& key) const { return YamlConverter(0).Convert(Find(node_, key)); }

 private:
  // A mapping's own keys win over those that it merges in.
  static YAML::Node Find(const YAML::Node& map, const std::string& key) {
    if (!map.IsMap()) return {};
    if (const YAML::Node own = map[key]) return own;
    const YAML::Node bases = map["<<"];
    if (!bases) return {};
    if (!bases.IsSequence()) return Find(bases, key);
    for (const YAML::Node& base : bases) {
      if (const YAML::Node found = Find(base, key); !found.IsNull()) return found;
    }
    return {};
  }

  std::string TextOf(const std::string& key, const YAML::Node& value) const {
    if (!value.IsScalar() && !value.IsNull()) Fail(key, "must be text");
    if (absl::StrContains(value.Scalar(), '\0')) Fail(key, "holds a zero byte");
    return value.Scalar();
  }

  YAML::Node List(const std::string& key) const {
    const YAML::Node list = Find(node_, key);
    if (!list.IsSequence() && !list.IsNull()) Fail(key, "must be a list");
    return list;
  }

  const fs::path file_;
  const std::string title_;  // Such as `user "a": `.
  const YAML::Node node_;
};

// Reads "<key>-data", or else the file that "<key>" names. Empty if there is neither.
std::string ReadPem(const Fields& fields, const std::string& key) {
  std::string pem;
  if (const std::string data = fields.Text(key + "-data"); !data.empty()) {
    if (!absl::Base64Unescape(data, &pem) || pem.empty()) fields.Fail(key + "-data", "is not base64");
  } else if (const fs::path file = fields.Path(key); !file.empty()) {
    if (absl::StrContains(file.string(), "-----BEGIN")) fields.Fail(key, "must name a file, not hold one");
    absl::StatusOr<std::string> content = ReadSmallFile(file);
    if (!content.ok()) fields.Fail(key, absl::StrCat("is of no use: ", content.status().message()));
    // An empty authority would otherwise read as "none given", and widen trust to the system's.
    if (content->empty()) fields.Fail(key, absl::StrCat("is of no use: ", file.string(), " is empty"));
    pem = *std::move(content);
  }
  return pem;
}

void ReadCluster(const Fields& cluster, ClusterConfig& config) {
  config.server = cluster.RequiredText("server");
  config.proxy_url = cluster.Text("proxy-url");
  config.tls_server_name = cluster.Text("tls-server-name");
  config.skip_tls_verify = cluster.Flag("insecure-skip-tls-verify");
  config.ca_pem = ReadPem(cluster, "certificate-authority");
  if (config.skip_tls_verify && !config.ca_pem.empty()) {
    cluster.Fail("insecure-skip-tls-verify", "contradicts certificate-authority");
  }
  if (!absl::StrContains(config.server, "://")) {
    config.server.insert(0, config.skip_tls_verify || !config.ca_pem.empty() ? "https://" : "http://");
  }
}

std::string ClusterInfoForPlugin(const Fields& cluster, const ClusterConfig& config) {
  Json info = Json::Object({{"server", config.server}});
  if (!config.tls_server_name.empty()) info.Set("tls-server-name", config.tls_server_name);
  if (config.skip_tls_verify) info.Set("insecure-skip-tls-verify", true);
  if (!config.ca_pem.empty()) info.Set("certificate-authority-data", absl::Base64Escape(config.ca_pem));
  if (!config.proxy_url.empty()) info.Set("proxy-url", config.proxy_url);
  if (cluster.Flag("disable-compression")) info.Set("disable-compression", true);
  for (const Fields& each : cluster.Children("extensions")) {
    if (each.Text("name") == "client.authentication.k8s.io/exec")
      info.Set("config", each.AsJson("extension"));
  }
  return info.Dump();
}

ExecPlugin::Terminal ReadInteractiveMode(const Fields& exec, absl::string_view api_version) {
  const std::string mode = exec.Text("interactiveMode");
  if (mode == "Never") return ExecPlugin::Terminal::kNever;
  if (mode == "Always") return ExecPlugin::Terminal::kAlways;
  if (mode != "IfAvailable" && (!mode.empty() || api_version == kExecV1)) {
    exec.Fail("interactiveMode", "must be Never, IfAvailable or Always");
  }
  return ExecPlugin::Terminal::kIfAvailable;
}

ExecPlugin ReadExec(const Fields& exec) {
  ExecPlugin plugin{.api_version = exec.Text("apiVersion"), .command = exec.Texts("args")};
  if (plugin.api_version != kExecV1 && plugin.api_version != kExecV1Beta1) {
    exec.Fail("apiVersion", absl::StrCat("must be ", kExecV1, " or ", kExecV1Beta1));
  }
  const std::string program = exec.RequiredText("command");
  plugin.command.insert(plugin.command.begin(),
                        absl::StrContains(program, '/') ? exec.Path("command").string() : program);
  for (const Fields& variable : exec.Children("env")) {
    plugin.environment.push_back(absl::StrCat(variable.RequiredText("name"), "=", variable.Text("value")));
  }
  plugin.install_hint = exec.Text("installHint");
  plugin.terminal = ReadInteractiveMode(exec, plugin.api_version);
  return plugin;
}

void ReadUser(const Fields& user, const Fields& cluster, ClusterConfig& config) {
  // Ignoring one of these would connect as someone else than the file says.
  if (user.Has("auth-provider")) user.Fail("auth-provider", "is not supported; use an exec plugin");
  for (const char* key : {"username", "as", "as-uid"}) {
    if (!user.Text(key).empty()) user.Fail(key, "is not supported");
  }
  config.token = user.Text("token");
  config.token_file = user.Path("tokenFile");
  config.client_certificate_pem = ReadPem(user, "client-certificate");
  config.client_key_pem = ReadPem(user, "client-key");
  if (config.client_certificate_pem.empty() != config.client_key_pem.empty()) {
    user.Fail("", "client-certificate and client-key must be given together");
  }
  if (user.Text("client-certificate-data").empty() && user.Text("client-key-data").empty()) {
    config.client_certificate_file = user.Path("client-certificate");
    config.client_key_file = user.Path("client-key");
  }
  if (!user.Has("exec")) return;
  const Fields exec = user.Child("exec", "exec");
  config.exec = ReadExec(exec);
  if (exec.Flag("provideClusterInfo")) config.exec->cluster_info = ClusterInfoForPlugin(cluster, config);
}

YAML::Node ParseYamlOrJson(const std::string& text) {
  try {
    for (const YAML::Node& document : LoadYamlDocuments(text)) {
      if (!document.IsNull()) return document;
    }
    return {};
  } catch (const YAML::Exception&) {
    // The parser refuses some JSON, such as escaped surrogate pairs. It comes first for its line numbers.
    const Json json = Json::Parse(text);
    if (!json.view()) throw;
    return YAML::Load(json.Dump());
  }
}

class MergedKubeconfig {
 public:
  explicit MergedKubeconfig(std::string context) : context_(std::move(context)) {}

  void Add(const fs::path& file, const std::string& text) {
    const YAML::Node root = ParseYamlOrJson(text);
    YamlConverter(0).Convert(root);  // Refuses repeated keys, and aliases without end.
    const Fields top(file, "", root);
    absl::StrAppend(&files_, files_.empty() ? "" : ":", file.string());
    if (context_.empty()) context_ = top.Text("current-context");

    Entries own;
    for (const std::string kind : {"cluster", "user", "context"}) {
      for (const Fields& item : top.Children(kind + "s")) {
        const std::string name = item.Text("name");
        const std::string title = absl::StrCat(kind, " ", Quote(name));
        if (!own.try_emplace({kind, name}, item.Child(kind, title)).second) {
          item.Fail("", title + " is defined twice");
        }
      }
    }
    entries_.merge(own);
  }

  ClusterConfig Resolve() const {
    if (context_.empty()) throw KubeconfigFault(files_ + ": current-context is not set; give --context");
    const Fields& context = Entry("context", context_);
    const Fields& cluster = Entry("cluster", context.RequiredText("cluster"));
    ClusterConfig config;
    if (std::string ns = context.Text("namespace"); !ns.empty()) config.default_namespace = std::move(ns);
    ReadCluster(cluster, config);
    // As with kubectl, no credentials go out in the clear.
    const std::string user = context.Text("user");
    if (!user.empty() && !absl::StartsWithIgnoreCase(config.server, "http://")) {
      ReadUser(Entry("user", user), cluster, config);
    }
    return config;
  }

 private:
  using Entries = std::map<std::pair<std::string, std::string>, Fields>;

  const Fields& Entry(const std::string& kind, const std::string& name) const {
    const auto found = entries_.find({kind, name});
    if (found != entries_.end()) return found->second;
    throw KubeconfigFault(absl::StrCat(files_, ": ", kind, " ", Quote(name), " is not defined"));
  }

  std::string context_;
  std::string files_;
  Entries entries_;
};

}  // namespace

absl::StatusOr<ClusterConfig> LoadKubeconfig(const std::vector<fs::path>& files, const std::string& context) {
  fs::path reading;
  try {
    MergedKubeconfig merged(context);
    for (const fs::path& file : files) {
      reading = file;
      const absl::StatusOr<std::string> text = ReadSmallFile(file);
      if (!text.ok()) return text.status();
      merged.Add(file, *text);
    }
    return merged.Resolve();
  } catch (const KubeconfigFault& fault) {
    return absl::InvalidArgumentError(fault.what());
  } catch (const YAML::Exception& error) {
    const std::string line = error.mark.is_null() ? "" : absl::StrCat(": line ", error.mark.line + 1);
    return absl::InvalidArgumentError(absl::StrCat(reading.string(), line, ": ", error.msg));
  }
}

}  // namespace basalt::kube
