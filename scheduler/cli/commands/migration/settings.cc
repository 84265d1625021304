#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands/migration/checks.h"
#include "scheduler/cli/commands/migration/deployments.h"
#include "scheduler/cli/commands/migration/volcano_flags.h"
#include "scheduler/codec/manifests/documents.h"

namespace basalt::commands {
namespace {

constexpr kube::Resource kAdmissionPolicyBindings{"admissionregistration.k8s.io/v1",
                                                  "ValidatingAdmissionPolicyBinding",
                                                  "validatingadmissionpolicybindings"};

std::string TitleOf(const Component& component) { return "Deployment " + component.key.ToString(); }

void NoteIgnoredFlags(const Component& component, NoteFinding note) {
  for (const auto& [name, value] : component.flags) {
    // The webhook's certificate goes with the webhook.
    if (component.kind == Component::Kind::kAdmission && name == "tls-cert-file") continue;
    const std::string effect = EffectOfIgnoring(name, value);
    if (effect.empty()) continue;
    note(Grade::kWarning,
         absl::StrCat(TitleOf(component), " has --", name, ", which Basalt ignores: ", effect),
         "do without it");
  }
}

// Without a Deployment of Basalt's, it may run elsewhere with the right flags, so a difference only warns.
void CompareSchedulers(const Component& volcano, const Component* deployed, NoteFinding note) {
  const Component defaults;
  const Component& basalt = deployed == nullptr ? defaults : *deployed;
  const Grade grade = deployed == nullptr ? Grade::kWarning : Grade::kFailure;
  const std::string other = deployed == nullptr ? "Basalt by default" : TitleOf(basalt);

  for (const std::string& name : volcano.SchedulerNames()) {
    if (basalt.SchedulerNames().contains(name)) continue;
    note(grade,
         absl::StrCat(TitleOf(volcano), " schedules the pods of ", Quote(name), ", and ", other, " does not"),
         "put it first in the chart's schedulerNames, or give --scheduler-name");
  }
  for (const std::string flag : {"node-selector", "default-queue"}) {
    std::set<std::string> wanted = volcano.Values(flag);
    wanted.erase(DaemonOptions().default_queue);
    if (wanted.empty() || wanted == basalt.Values(flag)) continue;
    const std::string argument = absl::StrCat("--", flag, "=", absl::StrJoin(wanted, ","));
    note(grade, absl::StrCat(TitleOf(volcano), " has ", argument, ", and ", other, " does not"),
         "add it to the chart's extraArgs");
  }

  const auto [map, key] = volcano.SourceOfFile("scheduler-conf");
  if (map.name.empty() || basalt.flags.contains("scheduler-conf")) return;
  const ConfOptions standard;
  const auto given = basalt.flags.find("scheduler-configmap");
  std::string read = given == basalt.flags.end() ? standard.config_map.ToString() : given->second;
  if (read.find(':') == std::string::npos) absl::StrAppend(&read, ":", standard.key);
  if (const std::string mounted = absl::StrCat(map.ToString(), ":", key); mounted != read) {
    note(Grade::kWarning,
         absl::StrCat(TitleOf(volcano), " has its conf in ", mounted, ", and ", other, " reads ", read),
         "set the chart's conf.configMap and conf.key, or give --scheduler-configmap");
  }
}

absl::Status CheckResourceGroups(const Connection& cluster, const Component& admission, NoteFinding note) {
  const auto [map, key] = admission.SourceOfFile("admission-conf");
  const bool mutates_pods = !admission.flags.contains("enabled-admission") ||
                            admission.Values("enabled-admission").contains("/pods/mutate");
  if (map.name.empty() || !mutates_pods) return absl::OkStatus();
  const absl::StatusOr<Json> object = cluster.Get(kube::kConfigMaps, map);
  if (!object.ok()) return absl::IsNotFound(object.status()) ? absl::OkStatus() : object.status();
  const auto documents = manifests::ParseDocuments(key, object->view()["data"][key].Text());
  if (!documents.ok()) return absl::OkStatus();  // Volcano applies none of it either.
  for (const manifests::Document& conf : *documents) {
    for (const JsonView group : conf.object["resourceGroups"].Items()) {
      note(Grade::kFailure,
           absl::StrCat(
               "ConfigMap ", map.ToString(), " has the resource group ", Quote(group["resourceGroup"].Text()),
               ", whose pods get their node selector, tolerations and scheduler from Volcano's webhook"),
           "write those into the pods' templates, and take the group out");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckJobPolicy(const Connection& cluster, NoteFinding note) {
  const std::string name = "job-validation-policy-binding";
  const absl::Status found = cluster.Get(kAdmissionPolicyBindings, {"", name}).status();
  if (!found.ok()) return absl::IsNotFound(found) ? absl::OkStatus() : found;
  note(Grade::kWarning,
       absl::StrCat(kAdmissionPolicyBindings.kind, " ", name,
                    " is Volcano's, and refuses Jobs and edits that Basalt serves"),
       absl::StrCat("with the webhooks, kubectl delete ", kAdmissionPolicyBindings.plural, " ", name));
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckVolcanoSettings(const Connection& cluster, NoteFinding note) {
  const absl::StatusOr<std::vector<Component>> components = FindComponents(cluster);
  if (!components.ok()) return components.status();
  const auto basalt = std::ranges::find(*components, Component::Kind::kBasalt, &Component::kind);
  for (const Component& component : *components) {
    NoteIgnoredFlags(component, note);
    if (component.kind == Component::Kind::kScheduler)
      CompareSchedulers(component, basalt == components->end() ? nullptr : &*basalt, note);
    if (component.kind == Component::Kind::kAdmission)
      BASALT_RETURN_IF_ERROR(CheckResourceGroups(cluster, component, note));
  }
  return CheckJobPolicy(cluster, note);
}

}  // namespace basalt::commands
