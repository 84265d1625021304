#include "test/harness/harness.h"

#include <csignal>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "scheduler/base/file.h"
#include "test/sandbox/control_plane/ports.h"
#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::harness {
namespace {

constexpr absl::string_view kConfKey = "volcano-scheduler.conf";

kube::ObjectKey ConfigMapKey() { return {"volcano-system", "volcano-scheduler-configmap"}; }

Json Named(const std::string& name) { return Json::Object({{"metadata", Json::Object({{"name", name}})}}); }

kube::Request CreatePriorityClass(const char* name, int32_t value) {
  return kube::Create(kube::kPriorityClasses, "", Named(name).Set("value", value).Dump());
}

kube::Request DeleteAll(const kube::Resource& resource, absl::string_view ns) {
  kube::Request request = kube::List(resource, ns);
  request.method = "DELETE";
  kube::AddQuery(request, "gracePeriodSeconds", "0");
  return request;
}

}  // namespace

std::filesystem::path BuiltProgram(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

std::filesystem::path FindTool(sandbox::Workspace& workspace, const std::string& name) {
  const std::string line = Must(
      workspace.RunAloud({sandbox::SourcePath("scripts/find-control-plane.sh"), name}, absl::Minutes(30)));
  return line.substr(0, line.find('\n'));
}

Harness::Harness(sandbox::ControlPlaneOptions options)
    : sandbox_(Must(sandbox::Sandbox::Start(std::move(options)))),
      cooldown_conf_(Must(ReadSmallFile(sandbox::SourcePath("conf/cooldown.conf")))),
      kubeconfig_(sandbox_->control_plane().kubeconfig()) {
  Do(kube::Create(kube::kNamespaces, "", Named(ConfigMapKey().ns).Dump()));
  Do(kube::Create(kube::kConfigMaps, ConfigMapKey().ns, Named(ConfigMapKey().name).Dump()));
  SetConf(cooldown_conf_);
  Do(CreatePriorityClass("low", 10));
  Do(CreatePriorityClass("high", 1000));
  AwaitPriorityClass("high");
  journal_.emplace(sandbox_->client());
}

std::filesystem::path Harness::InstallPermissions() {
  Must(sandbox_->control_plane().Kubectl({"apply", "--validate=false", "--filename",
                                          sandbox::SourcePath("deploy/basalt.yaml"),
                                          "--selector=app.kubernetes.io/component=permissions"}));
  return UseAccount();
}

std::filesystem::path Harness::InstallChart(const std::vector<std::string>& helm_flags) {
  sandbox::ControlPlane& plane = sandbox_->control_plane();
  std::vector<std::string> command = {FindTool(plane.workspace(), "helm"),
                                      "upgrade",
                                      "--install",
                                      "--reset-values",
                                      "basalt",
                                      sandbox::SourcePath("deploy/chart"),
                                      "--namespace=volcano-system",
                                      "--kubeconfig=" + plane.kubeconfig().string()};
  command.insert(command.end(), helm_flags.begin(), helm_flags.end());
  Must(plane.workspace().Run(std::move(command), absl::Minutes(2)));
  return UseAccount();
}

std::filesystem::path Harness::UseAccount() {
  sandbox::ControlPlane& plane = sandbox_->control_plane();
  const std::string token = Must(plane.Kubectl({"create", "token", "basalt", "--namespace=volcano-system"}));
  const std::string text =
      absl::StrReplaceAll(Must(ReadSmallFile(plane.kubeconfig())),
                          {{plane.credentials().admin_token, absl::StripAsciiWhitespace(token)}});
  kubeconfig_ = Must(plane.workspace().Write("basalt-kubeconfig", text));
  return kubeconfig_;
}

void Harness::StartBasalt(const std::vector<std::string>& flags, const std::filesystem::path& kubeconfig) {
  const std::vector<int> ports = Must(sandbox::FreeLoopbackPorts(2));
  const std::string http_address = absl::StrCat("127.0.0.1:", ports[0]);
  grpc_address_ = absl::StrCat("127.0.0.1:", ports[1]);
  sandbox::ControlPlane& control_plane = sandbox_->control_plane();
  std::vector<std::string> command = {
      BuiltProgram(program_), "run",
      "--kubeconfig=" + (kubeconfig.empty() ? kubeconfig_ : kubeconfig).string(),
      "--listen-address=" + http_address, "--grpc-address=" + grpc_address_};
  command.insert(command.end(), flags.begin(), flags.end());
  sandbox::Process& basalt =
      *basalts_.emplace_back(Must(control_plane.workspace().Start(std::move(command))));

  const auto probe = Must(kube::Client::Connect({.server = "http://" + http_address}));
  Await("Basalt is ready", [&] {
    if (!basalt.Running()) throw std::runtime_error("Basalt has exited:\n" + basalt.Output());
    return probe->Call({.target = "/readyz"}).ok();
  });
  // The API server delays the first objects of a new kind by 2 s. Wait for that here, and not during a test.
  Await("the default queue exists",
        [&] { return sandbox_->client().Call(kube::Get(kube::kQueues, {"", "default"})).ok(); });
}

int Harness::StopBasalt(int signal) {
  sandbox::Process& basalt = *basalts_.back();
  basalt.Signal(signal);
  Await("Basalt has exited", [&] { return !basalt.Running(); });
  return basalt.Wait(absl::ZeroDuration()).value();
}

std::string Harness::BasaltLog() const {
  std::string log;
  for (const auto& basalt : basalts_) log += basalt->Output();
  return log;
}

void Harness::AddNodes(int count, int cpus) {
  for (int i = 0; i < count; ++i) {
    Must(sandbox_->AddNode({.name = absl::StrCat("node-", i), .cpu = absl::StrCat(cpus)}));
  }
}

void Harness::AwaitPriorityClass(const std::string& name) {
  kube::Request trial = CreatePod({.name = "trial", .priority = name});
  kube::AddQuery(trial, "dryRun", "All");
  Await("pods may have the class " + name, [&] { return sandbox_->client().Call(trial).ok(); });
}

void Harness::Submit(const Job& job) {
  Do(CreateGroup(job));
  CreatePods(job);
}

void Harness::CreatePods(const Job& job) {
  for (const Role& role : job.roles) {
    for (int i = 0; i < role.replicas; ++i) Do(CreatePod(job.Member(role, i)));
  }
}

void Harness::Annotate(const std::string& pod, absl::string_view key, absl::string_view value) {
  const Json patch =
      Json::Object({{"metadata", Json::Object({{"annotations", Json::Object({{key, value}})}})}});
  Do(kube::Patch(kube::kPods, {"default", pod}, kube::PatchType::kMerge, patch.Dump()));
}

Json Harness::Do(const kube::Request& request) { return Json::Parse(Must(sandbox_->client().Call(request))); }

void Harness::SetConf(const std::string& conf) {
  const Json patch = Json::Object({{"data", Json::Object({{kConfKey, conf}})}});
  Do(kube::Patch(kube::kConfigMaps, ConfigMapKey(), kube::PatchType::kMerge, patch.Dump()));
}

Json Harness::AwaitEvent(const kube::ObjectKey& object, absl::string_view words) {
  kube::Request list = kube::List(kube::kEvents, object.ns);
  kube::AddQuery(list, "fieldSelector", "involvedObject.name=" + object.name);
  Json found;
  Await(absl::StrCat(object.ToString(), " has an event with \"", words, "\""), [&] {
    const Json events = Do(list);
    for (const JsonView event : events.view()["items"].Items()) {
      if (absl::StrContains(event["message"].Text(), words)) found = Json(event);
    }
    return static_cast<bool>(found.view());
  });
  return found;
}

void Harness::AwaitIdle() {
  const std::string name = absl::StrFormat("probe-%02d", probes_++);
  Do(CreatePod({.name = name, .cpus = 0}));
  AwaitEvent({"default", name}, "Successfully assigned");
  // The journal is then at least as far as the event.
  Annotate(name, sandbox::kRunFor, "0s");
  journal_->Await(Step::kEnded, name);
}

void Harness::StartBasaltBehindApiServer(std::vector<std::string> flags,
                                         const std::filesystem::path& kubeconfig) {
  api_service_port_ = Must(sandbox::FreeLoopbackPorts(1)).front();
  flags.push_back(absl::StrCat("--api-service-address=127.0.0.1:", api_service_port_));
  StartBasalt(flags, kubeconfig);
  Must(sandbox_->control_plane().RegisterApiService(api_service_port_));
  Await("the API server reaches Basalt",
        [&] { return sandbox_->client().Call({.target = "/apis/api.basalt.sh/v1"}).ok(); });
}

void Harness::Clear() {
  if (std::exchange(api_service_port_, 0) != 0) Must(sandbox_->control_plane().RemoveApiService());
  if (!basalts_.empty()) StopBasalt(SIGTERM);
  basalts_.clear();
  probes_ = 0;
  journal_.reset();
  Do(DeleteAll(kube::kPods, "default"));
  Do(DeleteAll(kube::kPodGroups, "default"));
  Do(DeleteAll(kube::kBudgets, "default"));
  Do(DeleteAll(kube::kHyperNodes, ""));
  Do(DeleteAll(kube::kNodes, ""));
  Do(DeleteAll(kube::kEvents, "default"));
  Do(DeleteAll(kube::kEvents, ConfigMapKey().ns));
  SetConf(cooldown_conf_);
  journal_.emplace(sandbox_->client());
}

}  // namespace basalt::harness
