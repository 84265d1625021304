#include "test/cli/fixture.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "scheduler/base/file.h"

namespace basalt::cli_test {
namespace {

struct Shared {
  Shared() {
    Must(harness.sandbox().control_plane().Apply(
        "---\n{apiVersion: v1, kind: Namespace, metadata: {name: other}}"));
  }

  harness::Harness harness;
  std::filesystem::path kubeconfig = harness.InstallPermissions();
};

Shared& TheShared() {
  static Shared shared;
  return shared;
}

harness::Harness& ClearedHarness() {
  harness::Harness& harness = TheShared().harness;
  const auto delete_all = [&harness](const kube::Resource& resource, const char* ns) {
    kube::Request request = kube::List(resource, ns);
    request.method = "DELETE";
    kube::AddQuery(request, "gracePeriodSeconds", "0");
    harness.Do(request);
  };
  for (const char* ns : {"default", "other"}) {
    for (const auto& resource : {kube::kCommands, kube::kJobs, kube::kPods, kube::kPodGroups})
      delete_all(resource, ns);
  }
  // A parent may go only once the API server has seen its children go.
  Await("the queues are deleted", [&harness] {
    const Json queues = harness.Do(kube::List(kube::kQueues, ""));
    return std::ranges::count_if(queues.view()["items"].Items(), [&harness](JsonView queue) {
             const std::string name = queue["metadata"]["name"].Text();
             return name != "root" && name != "default" &&
                    !harness.sandbox().client().Call(kube::Delete(kube::kQueues, {"", name})).ok();
           }) == 0;
  });
  harness.Clear();
  return harness;
}

}  // namespace

std::string Manifest::Yaml() const {
  return absl::Substitute(R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: $0, namespace: $6}
spec: {$3 tasks: [{name: w, replicas: $1, template: {metadata: {annotations: {$5}}, spec: {$4 restartPolicy: Never,
  containers: [{name: w, image: none, resources: {limits: {$2}}}]}}}]}
---
)",
                          name, replicas, resources, spec, pod, annotations, ns);
}

Fixture::Fixture()
    : harness(ClearedHarness()),
      journal(harness.journal()),
      plane(harness.sandbox().control_plane()),
      kubeconfig(plane.kubeconfig()),
      closed_socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in port{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(port);
  REQUIRE(bind(closed_socket_, reinterpret_cast<sockaddr*>(&port), size) == 0);
  REQUIRE(getsockname(closed_socket_, reinterpret_cast<sockaddr*>(&port), &size) == 0);
  address = closed_address_ = absl::StrCat("127.0.0.1:", ntohs(port.sin_port));
}

Fixture::~Fixture() {
  if (running_) Stop();
  close(closed_socket_);
  if (std::uncaught_exceptions() > 0) std::cout << "Basalt's log:\n" << harness.BasaltLog();
}

void Fixture::Start(const Words& flags) {
  harness.StartBasalt(flags, TheShared().kubeconfig);
  address = harness.grpc_address();
  running_ = true;
}

void Fixture::StartBehindApiServer() {
  harness.StartBasaltBehindApiServer({}, TheShared().kubeconfig);
  address = "";
  running_ = true;
}

void Fixture::Stop() {
  CHECK(harness.StopBasalt(SIGTERM) == 0);
  if (!address.empty()) address = closed_address_;
  running_ = false;
}

Result Fixture::Execute(const Words& command) {
  const std::string errors = plane.workspace().folder() / "errors";
  Words wrapped = {"sh",
                   "-c",
                   R"(exec "$@" 2>"$0")",
                   errors,
                   "env",
                   "-u",
                   "NO_COLOR",
                   "-u",
                   "BASALT_TLS_CA",
                   "TERM=xterm",
                   "KUBECONFIG=" + kubeconfig,
                   "BASALT_ADDRESS=" + address};
  wrapped.insert(wrapped.end(), command.begin(), command.end());
  const auto process = Must(plane.workspace().Start(wrapped));
  Result result{process->Wait(absl::Minutes(3)).value_or(-1), process->Output(), Must(ReadSmallFile(errors))};
  UNSCOPED_INFO("$ " << absl::StrJoin(command, " ") << "\n" << result.out.substr(0, 5000) << result.err);
  return result;
}

Result Fixture::Basalt(Words arguments) {
  arguments.insert(arguments.begin(), harness::BuiltProgram("basalt"));
  return Execute(arguments);
}

std::unique_ptr<sandbox::Process> Fixture::InBackground(Words arguments) {
  arguments.insert(arguments.begin(), {"env", "KUBECONFIG=" + kubeconfig, "BASALT_ADDRESS=" + address,
                                       harness::BuiltProgram("basalt")});
  return Must(plane.workspace().Start(arguments));
}

std::string Fixture::Ok(const Words& arguments) {
  Result result = Basalt(arguments);
  if (result.code != 0) FAIL("it exited with " << result.code);
  return std::move(result.out);
}

std::string Fixture::Write(const std::string& name, const std::string& text) {
  return Must(plane.workspace().Write(name, text));
}

void Fixture::Submit(const Manifest& job, const std::string& words) {
  Must(plane.workspace().Run({harness::BuiltProgram("basalt"), "job", "run", "--kubeconfig",
                              plane.kubeconfig(), "-f", Write("submitted.yaml", job.Yaml())},
                             absl::Minutes(3)));
  AwaitStatus({job.ns, job.name}, words);
}

void Fixture::AwaitStatus(const kube::ObjectKey& job, const std::string& words) {
  Await(absl::StrCat("the status of ", job.ToString(), " says ", words), [&] {
    return absl::StrContains(harness.Do(kube::Get(kube::kJobs, job)).view()["status"]["state"].Dump(), words);
  });
}

std::string Fixture::Tenant(const std::string& ns, const std::string& name, const std::string& rules) {
  Apply(absl::Substitute(R"({apiVersion: v1, kind: ServiceAccount, metadata: {name: $1, namespace: $0}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: $1, namespace: $0}, rules: [$2]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: $1, namespace: $0},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: $1},
 subjects: [{kind: ServiceAccount, name: $1, namespace: $0}]}
)",
                         ns, name, rules));
  const Json reply = harness.Do(
      kube::Post({"v1", "ServiceAccount", "serviceaccounts"}, {ns, name}, "token", R"({"spec": {}})"));
  return Write(
      name + "-kubeconfig",
      absl::StrReplaceAll(Must(ReadSmallFile(plane.kubeconfig())),
                          {{plane.credentials().admin_token, reply.view()["status"]["token"].Text()}}));
}

std::string Fixture::Link(const std::string& name) {
  const std::filesystem::path link = plane.workspace().folder() / name;
  if (!std::filesystem::exists(link)) std::filesystem::create_symlink(harness::BuiltProgram("basalt"), link);
  return link;
}

std::string Squeezed(const std::string& text) {
  return absl::StrJoin(absl::StrSplit(text, absl::ByAnyChar(" \r\n"), absl::SkipEmpty()), " ");
}

std::string QueueYaml(const std::string& name, const std::string& spec) {
  return absl::Substitute(
      "{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: $0}, spec: {$1}}\n---\n",
      name, spec);
}

}  // namespace basalt::cli_test
