// basalt preflight
#include <algorithm>
#include <functional>
#include <future>
#include <mutex>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "scheduler/base/check.h"
#include "scheduler/base/file.h"
#include "scheduler/base/text.h"
#include "scheduler/cli/commands/connection.h"
#include "scheduler/cli/commands/migration/checks.h"
#include "scheduler/cli/commands/output.h"
#include "scheduler/codec/manifests/documents.h"
#include "scheduler/controllers/definitions.h"
#include "scheduler/controllers/flow/job_flow.h"
#include "scheduler/daemon/volcano_watch.h"
#include "scheduler/kube/access.h"
#include "scheduler/server/options.h"

namespace basalt::commands {
namespace {

constexpr kube::Resource kAccounts{"v1", "ServiceAccount", "serviceaccounts"};
constexpr kube::Resource kEndpointSlices{"discovery.k8s.io/v1", "EndpointSlice", "endpointslices"};
constexpr kube::Resource kWebhookKinds[] = {
    {"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"},
    {"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"}};
// All else works without the definitions of this group, and without the rights to it.
constexpr const char* kFlowGroup = "flow.volcano.sh";
constexpr const char* kApplyDefinitions = "kubectl apply -f deploy/crds";
constexpr const char* kApplyInstall = "install the chart, or kubectl apply -f deploy/basalt.yaml";

struct Finding {
  std::string check;
  Grade grade = Grade::kOk;
  std::string message;
  std::string fix;
};

void AddRights(JsonView rule, const std::string& ns, std::vector<kube::Access>& rights) {
  const Names names = rule["resourceNames"] ? rule["resourceNames"].Texts() : Names{""};
  for (const std::string& group : rule["apiGroups"].Texts()) {
    for (const std::string& resource : rule["resources"].Texts()) {
      for (const std::string& verb : rule["verbs"].Texts()) {
        for (const std::string& name : names) rights.push_back({verb, group, resource, {ns, name}});
      }
    }
  }
}

// What the install manifest grants the scheduler's account, whose own role is in `ns`.
std::vector<kube::Access> NeededRights(const std::string& ns) {
  const std::vector<manifests::Document> documents = manifests::ParseDocuments("the install",
#include "install_manifest.inc"
                                                                               )
                                                         .value();
  std::set<std::pair<std::string, std::string>> bound;
  for (const manifests::Document& each : documents)
    bound.emplace(each.object["roleRef"]["kind"].Text(), each.object["roleRef"]["name"].Text());
  std::vector<kube::Access> rights;
  for (const manifests::Document& each : documents) {
    const std::string kind = each.object["kind"].Text();
    if (!bound.contains({kind, each.object["metadata"]["name"].Text()})) continue;
    for (const JsonView rule : each.object["rules"].Items())
      AddRights(rule, kind == "Role" ? ns : "", rights);
  }
  return rights;
}

class Inspection {
 public:
  Inspection(const Connection& cluster, const PreflightTargets& targets)
      : cluster_(cluster), targets_(targets) {}

  std::vector<Finding> Run(const std::string& version) && {
    findings_.push_back({"kubernetes", Grade::kOk, "the API server answers, and is " + version});
    Check("crds", &Inspection::CheckDefinitions, "all seven are installed, with Basalt's fields");
    Check("rbac", &Inspection::CheckRights, Subject() + " has every right that Basalt needs");
    Check("volcano", &Inspection::CheckVolcano, "neither its scheduler nor its controllers run");
    Check("webhooks", &Inspection::CheckWebhooks, "none of Volcano's is left");
    Check("conf", &Inspection::CheckSchedulerConf, "Basalt has all that it names");
    Check("settings", &Inspection::CheckSettings, "Volcano has none that Basalt lacks");
    Check("objects", &Inspection::CheckObjects, "Basalt would serve every one");
    return std::move(findings_);
  }

 private:
  // A check that could not be made fails: nobody should take silence for readiness.
  void Check(const char* name, absl::Status (Inspection::*check)(), const std::string& all_is_well) {
    check_ = name;
    const size_t before = findings_.size();
    if (const absl::Status status = (this->*check)(); !status.ok()) {
      Note(Grade::kFailure, absl::StrCat("cannot be checked: ", status.message()),
           absl::IsPermissionDenied(status) ? "run this as an administrator of the cluster"
                                            : "mend that, and try again");
    }
    if (findings_.size() == before) Note(Grade::kOk, all_is_well, "");
  }

  void Note(Grade grade, std::string message, std::string fix) {
    findings_.push_back({check_, grade, std::move(message), std::move(fix)});
  }

  std::string Subject() const {
    return targets_.service_account.empty() ? "the kubeconfig's user"
                                            : "service account " + targets_.service_account;
  }

  absl::Status CheckDefinitions() {
    for (const kube::Resource& kind : {kube::kPodGroups, kube::kQueues, kube::kJobs, kube::kCronJobs,
                                       kube::kCommands, flow::kJobFlows, flow::kJobTemplates}) {
      const std::string name = DefinitionName(kind);
      const kube::Reply reply = cluster_.client().Call(kube::Get(kube::kDefinitions, {"", name}));
      if (absl::IsNotFound(reply.status())) {
        if (name.ends_with(kFlowGroup)) {
          Note(Grade::kWarning, name + " is missing, so JobFlows are not served", kApplyDefinitions);
        } else {
          Note(Grade::kFailure, name + " is missing", kApplyDefinitions);
        }
        continue;
      }
      if (!reply.ok()) return reply.status();
      const std::vector<absl::string_view> dropped = DroppedFields(kind, Json::Parse(*reply).view());
      if (dropped.empty()) continue;
      Note(Grade::kWarning,
           absl::StrCat(name, " is not Basalt's, so the API server drops ", absl::StrJoin(dropped, ", ")),
           absl::StrCat(kApplyDefinitions, "; Volcano works with those too"));
    }
    return absl::OkStatus();
  }

  absl::Status CheckRights() {
    Json user;
    if (!targets_.service_account.empty()) {
      const std::pair<std::string, std::string> account = absl::StrSplit(targets_.service_account, '/');
      const absl::Status found = cluster_.Get(kAccounts, {account.first, account.second}).status();
      if (absl::IsNotFound(found)) {
        Note(Grade::kFailure, Subject() + " does not exist",
             absl::StrCat(kApplyInstall, "; or give --service-account"));
        return absl::OkStatus();
      }
      BASALT_RETURN_IF_ERROR(found);
      user.Set("username", absl::StrCat("system:serviceaccount:", account.first, ":", account.second))
          .Set("groups", Json::Array({"system:authenticated", "system:serviceaccounts",
                                      "system:serviceaccounts:" + account.first}));
    }
    Names lacking;
    bool serves_flows = true;
    for (const kube::Access& access : NeededRights(conf_.config_map.ns)) {
      const absl::StatusOr<bool> allowed = kube::IsAllowed(cluster_.client(), user.view(), access);
      if (!allowed.ok()) return allowed.status();
      if (*allowed) continue;
      if (access.group == kFlowGroup || access.key.name.ends_with(kFlowGroup)) {
        serves_flows = false;
      } else {
        lacking.push_back(access.ToString());
      }
    }
    if (!serves_flows)
      Note(Grade::kWarning,
           Subject() + " lacks the rights of the flow controller, so JobFlows are not served", kApplyInstall);
    if (lacking.empty()) return absl::OkStatus();
    constexpr size_t kMostNamed = 8;
    const size_t more = lacking.size() - std::min(lacking.size(), kMostNamed);
    lacking.resize(lacking.size() - more);
    if (more > 0) lacking.push_back(absl::StrCat("and ", more, " more"));
    Note(Grade::kFailure, absl::StrCat(Subject(), " may not ", absl::StrJoin(lacking, "; ")), kApplyInstall);
    return absl::OkStatus();
  }

  absl::Status CheckVolcano() {
    std::promise<Clearance> first;
    std::future<Clearance> answer = first.get_future();
    {
      std::once_flag told;
      const VolcanoWatch watch(cluster_.client(), "", [&](const Clearance& latest) {
        std::call_once(told, [&] { first.set_value(latest); });
      });
      if (answer.wait_for(std::chrono::minutes(1)) != std::future_status::ready)
        return absl::DeadlineExceededError("the API server does not list the pods");
    }
    const Clearance clearance = answer.get();
    if (absl::IsUnavailable(clearance.scheduler)) return clearance.scheduler;
    const auto fact = [](const absl::Status& status) {
      return std::string(status.message().substr(0, status.message().find(';')));
    };
    if (!clearance.scheduler.ok()) {
      Note(Grade::kFailure, fact(clearance.scheduler),
           "scale its Deployment to 0; until then, only `basalt run --dry-run` works beside it");
    }
    if (!clearance.controllers.ok()) {
      Note(Grade::kWarning, fact(clearance.controllers),
           "scale its Deployment to 0, or keep it and run Basalt with --controllers=none");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> IsServed(JsonView webhook) const {
    const JsonView service = webhook["clientConfig"]["service"];
    if (!service) return true;
    kube::Request list = kube::List(kEndpointSlices, service["namespace"].Text());
    kube::AddQuery(list, "labelSelector", "kubernetes.io/service-name=" + service["name"].Text());
    bool served = false;
    BASALT_RETURN_IF_ERROR(cluster_.ForEach(list, [&served](JsonView slice) {
      for (const JsonView endpoint : slice["endpoints"].Items())
        served |= endpoint["conditions"]["ready"].Bool() != false;
    }));
    return served;
  }

  absl::Status CheckWebhooks() {
    for (const kube::Resource& kind : kWebhookKinds) {
      std::vector<Json> configurations;
      BASALT_RETURN_IF_ERROR(
          cluster_.ForEach(kube::List(kind), [&](JsonView each) { configurations.emplace_back(each); }));
      for (const Json& configuration : configurations)
        BASALT_RETURN_IF_ERROR(CheckWebhook(kind, configuration.view()));
    }
    return absl::OkStatus();
  }

  absl::Status CheckWebhook(const kube::Resource& kind, JsonView configuration) {
    bool of_volcano = false;
    bool blocks = false;
    for (const JsonView webhook : configuration["webhooks"].Items()) {
      if (!webhook["name"].Text().ends_with(".volcano.sh")) continue;
      const absl::StatusOr<bool> served = IsServed(webhook);
      if (!served.ok()) return served.status();
      of_volcano = true;
      blocks |= !*served && webhook["failurePolicy"].Text() != "Ignore";
    }
    if (!of_volcano) return absl::OkStatus();
    const std::string name = configuration["metadata"]["name"].Text();
    Note(blocks ? Grade::kFailure : Grade::kWarning,
         absl::StrCat(kind.kind, " ", name,
                      blocks ? " has no server left, so it refuses every write that it covers"
                             : " is Volcano's, and Basalt needs no webhook"),
         absl::StrCat(blocks ? "" : "before Volcano's admission server goes, ", "kubectl delete ",
                      kind.plural, " ", name));
    return absl::OkStatus();
  }

  absl::Status CheckSchedulerConf() {
    std::string origin = conf_.file;
    absl::StatusOr<std::string> text;
    if (origin.empty()) {
      origin = "ConfigMap " + conf_.config_map.ToString();
      const absl::StatusOr<Json> map = cluster_.Get(kube::kConfigMaps, conf_.config_map);
      if (absl::IsNotFound(map.status())) {
        Note(Grade::kOk,
             absl::StrCat("there is no ", origin, ", so the built-in conf applies; it never preempts"), "");
        return absl::OkStatus();
      }
      if (!map.ok()) return map.status();
      if (!map->view()["data"][conf_.key]) {
        Note(Grade::kFailure, absl::StrCat(origin, " has no key ", Quote(conf_.key)),
             "add it, or give --scheduler-configmap");
        return absl::OkStatus();
      }
      text = map->view()["data"][conf_.key].Text();
    } else {
      text = ReadSmallFile(conf_.file);
    }
    if (!text.ok()) return text.status();
    const absl::StatusOr<std::unique_ptr<Profile>> profile = Profile::Load(*text);
    if (!profile.ok()) {
      Note(Grade::kFailure, absl::StrCat(origin, " is refused: ", profile.status().message()),
           "correct it; `basalt conf check` tries a file");
      return absl::OkStatus();
    }
    for (const std::string& warning : (*profile)->warnings())
      Note(Grade::kWarning, absl::StrCat(origin, ", ", warning),
           "take it out, or do without it; the rest of the conf runs");
    return absl::OkStatus();
  }

  absl::Status CheckSettings() {
    return CheckVolcanoSettings(cluster_, std::bind_front(&Inspection::Note, this));
  }
  absl::Status CheckObjects() { return CheckLiveObjects(cluster_, std::bind_front(&Inspection::Note, this)); }

  const Connection& cluster_;
  const PreflightTargets& targets_;
  const ConfOptions& conf_ = targets_.conf;
  const char* check_ = "";
  std::vector<Finding> findings_;
};

absl::Status PrintFindings(const Options& options, const std::vector<Finding>& findings, bool ready) {
  constexpr std::pair<const char*, Tone> kGrades[] = {
      {"ok", Tone::kGood}, {"warning", Tone::kDoubtful}, {"failure", Tone::kBad}};
  Json result = Json::Object({{"ready", ready}});
  std::vector<Row> rows;
  for (const Finding& finding : findings) {
    const auto [grade, tone] = kGrades[static_cast<size_t>(finding.grade)];
    Json entry = Json::Object({{"check", finding.check}, {"result", grade}, {"message", finding.message}});
    rows.push_back({Cell(grade, tone), finding.check, finding.message});
    if (!finding.fix.empty()) {
      entry.Set("fix", finding.fix);
      rows.push_back({" ", " ", "Fix: " + finding.fix});
    }
    result.AppendTo("findings", std::move(entry));
  }
  if (options.structured()) return PrintObject(options, result.view());
  Page page;
  page.Table(rows);
  page.Heading(ready ? "The cluster is ready for Basalt." : "The cluster is not ready for Basalt.");
  return page.Print();
}

}  // namespace

absl::StatusOr<bool> Preflight(const Options& options, const PreflightTargets& targets) {
  const absl::StatusOr<Connection> cluster = Connection::Open(options);
  if (!cluster.ok()) return cluster.status();
  const absl::StatusOr<Json> version = cluster->Do({.target = "/version"});
  if (!version.ok()) return version.status();
  const std::vector<Finding> findings =
      Inspection(*cluster, targets).Run(version->view()["gitVersion"].Text());
  const bool ready = std::ranges::count(findings, Grade::kFailure, &Finding::grade) == 0;
  BASALT_RETURN_IF_ERROR(PrintFindings(options, findings, ready));
  return ready;
}

}  // namespace basalt::commands
