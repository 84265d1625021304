// Gives all of a Job's pods one key pair, so that they can log in to each other.
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "scheduler/controllers/job/plugins/plugin.h"
#include "scheduler/controllers/job/plugins/ssh_keys.h"

namespace basalt::jobs {
namespace {

constexpr absl::string_view kRootsFolder = "/root/.ssh";

class Ssh final : public JobPlugin {
 public:
  explicit Ssh(Flags& flags)
      : folder_(flags.Text("ssh-key-file-path", kRootsFolder)),
        given_{flags.Text("ssh-private-key", ""), flags.Text("ssh-public-key", "")},
        port_(flags.Port("ssh-port", 22)) {}

  absl::Status Amend(JobSpec& job) const override {
    if (given_.private_key.empty() != given_.public_key.empty()) {
      job.warnings.emplace_back("spec.plugins.ssh: half a key pair is ignored, and a new one is made");
    }
    return absl::OkStatus();
  }

  void MutatePod(const JobSpec& job, PodDraft& pod) const override {
    // A folder elsewhere is for a user who is not root, and so does not own the files.
    Json secret = Json::Object(
        {{"secretName", SecretName(job)}, {"defaultMode", folder_ == kRootsFolder ? 0600 : 0644}});
    for (const char* file : {"id_rsa", "id_rsa.pub", "authorized_keys", "config"}) {
      secret.AppendTo("items", Json::Object({{"key", file}, {"path", absl::StrCat(".ssh/", file)}}));
    }
    const std::string volume = VolumeName(job, "ssh");
    pod.spec.AppendTo("volumes", Json::Object({{"name", volume}, {"secret", secret}}));
    pod.Add(PodDraft::Into::kInitContainersToo, "volumeMounts",
            Json::Object({{"name", volume}, {"mountPath", folder_}, {"subPath", ".ssh"}}));
  }

  void AddOwnedResources(const JobSpec& job, std::vector<OwnedResource>& owned_resources) const override {
    OwnedResource& secret =
        owned_resources.emplace_back(OwnedResource::Of(job, kube::kSecrets, SecretName(job)));
    secret.data["config"] = absl::Base64Escape(Config(job));
    secret.first_data = [given = given_]() -> absl::StatusOr<StringMap> {
      const absl::StatusOr<SshKeys> keys =
          given.private_key.empty() || given.public_key.empty() ? GenerateSshKeys() : given;
      if (!keys.ok()) return keys.status();
      return StringMap{{"id_rsa", absl::Base64Escape(keys->private_key)},
                       {"id_rsa.pub", absl::Base64Escape(keys->public_key)},
                       {"authorized_keys", absl::Base64Escape(keys->public_key)}};
    };
  }

 private:
  static std::string SecretName(const JobSpec& job) { return job.name() + "-ssh"; }

  std::string Config(const JobSpec& job) const {
    std::string config = "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n";
    for (const TaskSpec& task : job.tasks) {
      for (const std::string& host : HostsOf(job, task)) {
        absl::StrAppend(&config, "Host ", host.substr(0, host.find('.')), "\n  HostName ", host, "\n  Port ",
                        port_, "\n");
      }
    }
    return config;
  }

  const std::string folder_;
  const SshKeys given_;
  const int32_t port_;
};

}  // namespace

std::unique_ptr<JobPlugin> MakeSshPlugin(Flags& flags) { return std::make_unique<Ssh>(flags); }

}  // namespace basalt::jobs
