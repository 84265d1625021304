#include "test/daemon/support/fixture.h"

#include <exception>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "test/sandbox/cluster/pod_status.h"

namespace basalt::daemon_test {
namespace {

struct Shared {
  // Each case starts with no queue at all.
  Shared() {
    Must(harness.sandbox().control_plane().Kubectl(
        {"delete", "validatingadmissionpolicybinding", "basalt-queue-deletes"}));
  }

  harness::Harness harness{{.newer_dra = true}};
  kube::ClusterConfig account = Must(kube::LoadKubeconfig({harness.InstallPermissions()}));
};

Shared& TheShared() {
  static Shared shared;
  return shared;
}

}  // namespace

Fixture::Fixture() : harness(TheShared().harness) {
  const auto delete_all = [&](const kube::Resource& resource, absl::string_view ns) {
    kube::Request request = kube::List(resource, ns);
    request.method = "DELETE";
    harness.Do(request);
  };
  harness::Await("the queues are deleted", [this] {
    kube::Request request = kube::List(kube::kQueues, "");
    request.method = "DELETE";
    return harness.sandbox().client().Call(request).ok();
  });
  delete_all(kube::kLeases, "volcano-system");
  delete_all(kube::kConfigMaps, "volcano-system");
  Create(kube::kConfigMaps, "volcano-system", R"({"metadata": {"name": "volcano-scheduler-configmap"}})");
  harness.Clear();
}

Fixture::~Fixture() {
  if (std::uncaught_exceptions() == 0) return;
  for (Program& program : programs_) std::cerr << "Basalt's log:\n" << program.Log();
  std::cerr << "Pods:\n" << journal().ToString();
}

Program& Fixture::Run(Arguments flags) {
  flags.insert(flags.begin(), "run");
  Program& program = Launch(std::move(flags));
  program.AwaitReady();
  return program;
}

Program& Fixture::Launch(Arguments arguments) {
  return programs_.emplace_back(control_plane().workspace(), TheShared().account, std::move(arguments));
}

Json Fixture::Read(const kube::Resource& resource, const kube::ObjectKey& key) {
  const kube::Reply reply = harness.sandbox().client().Call(kube::Get(resource, key));
  return absl::IsNotFound(reply.status()) ? Json() : Json::Parse(Must(reply));
}

Json Fixture::AwaitField(const kube::Resource& resource, const kube::ObjectKey& key, absl::string_view path,
                         absl::string_view text) {
  Json object;
  harness::Await(absl::StrCat(path, " of ", resource.kind, " ", key.ToString(), " is \"", text, "\""), [&] {
    object = Read(resource, key);
    JsonView value = object.view();
    for (const absl::string_view step : absl::StrSplit(path, absl::MaxSplits('.', 2))) value = value[step];
    return object.view() && value.Text() == text;
  });
  return object;
}

void Fixture::AwaitGone(const kube::Resource& resource, const kube::ObjectKey& key) {
  harness::Await(absl::StrCat(resource.kind, " ", key.ToString(), " is gone"),
                 [&] { return !Read(resource, key).view(); });
}

Json Fixture::Create(const kube::Resource& resource, absl::string_view ns, absl::string_view object) {
  Json whole = Json::Parse(object);
  whole.Set("apiVersion", resource.api_version).Set("kind", resource.kind);
  return harness.Do(kube::Create(resource, ns, whole.Dump()));
}

void Fixture::Patch(const kube::Resource& resource, const kube::ObjectKey& key, std::string merge_patch) {
  harness.Do(kube::Patch(resource, key, kube::PatchType::kMerge, std::move(merge_patch)));
}

void Fixture::DeletePod(const std::string& name) {
  harness.Do(kube::Delete(kube::kPods, {"default", name}, R"({"gracePeriodSeconds": 0})"));
}

std::string Condition(const Json& object, absl::string_view type) {
  const JsonView found = sandbox::FindCondition(object.view(), type);
  return absl::StrCat(found["status"].Text(), " ", found["reason"].Text(), ": ", found["message"].Text());
}

}  // namespace basalt::daemon_test
