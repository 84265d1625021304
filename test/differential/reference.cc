#include "test/differential/reference.h"

#include <algorithm>
#include <future>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "scheduler/kube/requests.h"
#include "scheduler/server/http_server.h"
#include "test/differential/random_cluster.h"
#include "test/harness/await.h"
#include "test/sandbox/control_plane/ports.h"

namespace basalt::differential {

using harness::Must;

Reference::Reference(sandbox::ControlPlaneOptions options)
    : control_plane_(Must(sandbox::ControlPlane::Start(std::move(options)))),
      client_(Must(kube::Client::Connect(Must(kube::LoadKubeconfig({control_plane_->kubeconfig()}))))) {}

// A new kube-scheduler reads everything before it starts, so it sees the whole cluster.
Pairs Reference::AskReference() {
  std::mutex mutex;
  Pairs passed;
  const std::string address = absl::StrCat("127.0.0.1:", Must(sandbox::FreeLoopbackPorts(1)).front());
  const auto extender = Must(HttpServer::Start(
      {.address = address}, [&](const HttpServer::Request& request, const HttpServer::Respond& respond) {
        const Json call = Json::Parse(request.body);
        const std::lock_guard lock(mutex);
        for (const JsonView node : call.view()["NodeNames"].Items())
          passed.emplace(call.view()["Pod"]["metadata"]["name"].Text(), node.Text());
        respond({.body = R"({"NodeNames": []})", .content_type = "application/json"});
      }));
  const auto scheduler = Must(control_plane_->StartScheduler(
      kReferenceScheduler, /*metrics_port=*/0,
      absl::StrCat("extenders: [{urlPrefix: 'http://", address,
                   "', filterVerb: filter, nodeCacheCapable: true, httpTimeout: 2m}]")));
  harness::Await("kube-scheduler has tried every probe", [&] {
    if (!scheduler->Running()) throw std::runtime_error(scheduler->Output());
    kube::Request list = kube::List(kube::kPods);
    kube::AddQuery(list, "fieldSelector", absl::StrCat("spec.schedulerName=", kReferenceScheduler));
    const Json probes = Json::Parse(Must(client_->Call(list)));
    return std::ranges::all_of(probes.view()["items"].Items(),
                               [](JsonView pod) { return !pod["status"]["conditions"].Items().empty(); });
  });
  const std::lock_guard lock(mutex);
  return passed;
}

void Reference::Read(const kube::Resource& resource, const std::function<void(absl::string_view)>& put) {
  std::promise<void> listed;
  std::once_flag once;
  const kube::Watcher watcher(*client_, {.resource = resource},
                              {.on_object =
                                   [&](const kube::WireObject& object) {
                                     resource.custom ? put(object.json.Dump()) : put(object.protobuf);
                                   },
                               .on_sync =
                                   [&](const absl::Status& sync) {
                                     if (sync.ok()) std::call_once(once, [&] { listed.set_value(); });
                                   }});
  listed.get_future().wait();
}

void Reference::DeleteAll(const kube::Resource& resource, absl::string_view ns) {
  kube::Request request = kube::List(resource, ns);
  request.method = "DELETE";
  kube::AddQuery(request, "gracePeriodSeconds", "0");
  Must(client_->Call(request));
}

}  // namespace basalt::differential
