// Gives each pod a DNS name, lists those names in /etc/volcano and in variables, and lets only the Job's own
// pods connect to them.
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "scheduler/controllers/job/api/keys.h"
#include "scheduler/controllers/job/plugins/plugin.h"
#include "scheduler/controllers/job/redeploy/driver.h"

namespace basalt::jobs {
namespace {

class Svc final : public JobPlugin {
 public:
  explicit Svc(Flags& flags)
      : publish_not_ready_(flags.Bool("publish-not-ready-addresses", false)),
        isolate_(!flags.Bool("disable-network-policy", false)),
        inject_hosts_(flags.Bool("inject-hosts-env", true)) {}

  absl::Status Amend(JobSpec& job) const override {
    constexpr size_t kLargestConfigMap = size_t{1} << 20;
    size_t listed = 0;
    for (const TaskSpec& task : job.tasks) {
      const bool shared = !task.pod.view()["spec"]["hostname"].Text().empty();
      // Each name is listed twice, and none is shorter than the first.
      listed += 2 * (shared ? 1 : task.replicas) * (HostOf(job, task, 0).size() + 1);
      if (listed > kLargestConfigMap)
        return absl::InvalidArgumentError("the names of its pods do not fit the 1 MiB of a ConfigMap");
      const std::string longest = ReplicaId{task.name, std::max(task.replicas - 1, 0)}.PodName(job.name());
      if (longest.size() > 63 && !shared) {
        return absl::InvalidArgumentError(
            absl::StrCat("the hostname ", longest, " is longer than 63 characters"));
      }
    }
    return absl::OkStatus();
  }

  void MutatePod(const JobSpec& job, PodDraft& pod) const override {
    constexpr auto kAll = PodDraft::Into::kInitContainersToo;
    if (pod.spec.view()["hostname"].Text().empty())
      pod.spec.Set("hostname", ReplicaId{pod.task.name, pod.index}.PodName(job.name()));
    if (pod.spec.view()["subdomain"].Text().empty()) pod.spec.Set("subdomain", job.name());

    const std::string volume = VolumeName(job, "svc");
    pod.spec.AppendTo(
        "volumes", Json::Object({{"name", volume}, {"configMap", Json::Object({{"name", MapName(job)}})}}));
    pod.Add(kAll, "volumeMounts", Json::Object({{"name", volume}, {"mountPath", "/etc/volcano"}}));
    if (!inject_hosts_) return;
    for (const TaskSpec& task : job.tasks) {
      for (const std::string& key : {Variable(task, "HOSTS"), Variable(task, "NUM")}) {
        const Json source =
            Json::Object({{"configMapKeyRef", Json::Object({{"name", MapName(job)}, {"key", key}})}});
        pod.Add(kAll, "env", Json::Object({{"name", key}, {"valueFrom", source}}));
      }
    }
  }

  void AddOwnedResources(const JobSpec& job, std::vector<OwnedResource>& owned_resources) const override {
    StringMap& hosts =
        owned_resources.emplace_back(OwnedResource::Of(job, kube::kConfigMaps, MapName(job))).data;
    for (const TaskSpec& task : job.tasks) {
      const std::vector<std::string> names = HostsOf(job, task);
      hosts[Stem(task) + ".host"] = absl::StrJoin(names, "\n");
      hosts[Variable(task, "HOSTS")] = absl::StrJoin(names, ",");
      hosts[Variable(task, "NUM")] = absl::StrCat(names.size());
    }

    const Json own = Json::Object({{kJobNameKey, job.name()}, {kJobNamespaceKey, job.meta.id.ns}});
    owned_resources.emplace_back(OwnedResource::Of(job, kube::kServices, job.name()))
        .manifest.Set("spec", Json::Object({{"clusterIP", "None"},
                                            {"selector", own},
                                            {"publishNotReadyAddresses", publish_not_ready_}}));
    if (!isolate_) return;

    const Json own_pods = Json::Object({{"podSelector", Json::Object({{"matchLabels", own}})}});
    Json policy = own_pods;
    policy.AppendTo("ingress", Json::Object().AppendTo("from", own_pods)).AppendTo("policyTypes", "Ingress");
    owned_resources.emplace_back(OwnedResource::Of(job, kube::kNetworkPolicies, job.name()))
        .manifest.Set("spec", std::move(policy));
    if (const auto endpoint = job.redeploy ? job.redeploy->driver->FindRestEndpoint(job) : std::nullopt) {
      owned_resources.emplace_back(OwnedResource::Of(job, kube::kNetworkPolicies, job.name() + "-redeploy"))
          .manifest.Set("spec", AdmitBasalt(own, *endpoint));
    }
  }

 private:
  static Json AdmitBasalt(Json own_labels, const Driver::RestEndpoint& endpoint) {
    const auto matching = [](const Json& labels) { return Json::Object({{"matchLabels", labels}}); };
    const Json caller = matching(Json::Object({{"kubernetes.io/metadata.name", endpoint.caller_namespace}}));
    Json rule = Json::Object();
    rule.AppendTo("from", Json::Object({{"namespaceSelector", caller}}))
        .AppendTo("ports", Json::Object({{"port", endpoint.port}}));
    Json policy = Json::Object({{"podSelector", matching(own_labels.Set(kTaskKey, endpoint.task))}});
    policy.AppendTo("ingress", std::move(rule)).AppendTo("policyTypes", "Ingress");
    return policy;
  }

  static std::string MapName(const JobSpec& job) { return job.name() + "-svc"; }
  static std::string Stem(const TaskSpec& task) { return absl::StrReplaceAll(task.name, {{"-", "_"}}); }
  static std::string Variable(const TaskSpec& task, absl::string_view what) {
    return absl::StrCat("VC_", absl::AsciiStrToUpper(Stem(task)), "_", what);
  }

  const bool publish_not_ready_;
  const bool isolate_;
  const bool inject_hosts_;
};

}  // namespace

std::unique_ptr<JobPlugin> MakeSvcPlugin(Flags& flags) { return std::make_unique<Svc>(flags); }

}  // namespace basalt::jobs
