#include <deque>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "proto/k8s/core.pb.h"
#include "scheduler/codec/pod_writes.h"
#include "scheduler/kube/event_recorder.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/kube/requests.h"
#include "scheduler/kube/watch/watcher.h"
#include "test/bench/bare_client/clients.h"

namespace basalt::bench {
namespace {

std::vector<kube::Request> ClaimWrites(const kube::ObjectId& pod, const std::string& claim,
                                       const std::string& node, size_t device) {
  if (claim.empty()) return {};
  const std::string status = absl::StrFormat(
      R"({"status": {"reservedFor": [{"resource": "pods", "name": "%1$s", "uid": "%2$s"}], "allocation": {
          "devices": {"results": [{"request": "gpu", "driver": "gpu.nvidia.com", "pool": "%3$s", "device": "gpu-%4$d"}]},
          "nodeSelector": {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["%3$s"]}]}]}}}})",
      pod.name, pod.uid, node, device);
  return {kube::Patch(kube::kResourceClaims, {pod.ns, claim}, kube::PatchType::kMerge,
                      R"({"metadata": {"finalizers": ["resource.kubernetes.io/delete-protection"]}})"),
          kube::PatchStatus(kube::kResourceClaims, {pod.ns, claim}, kube::PatchType::kMerge, status)};
}

class Binder {
 public:
  Binder(Loop& loop, kube::Client& client, bool allocates)
      : loop_(loop), client_(client), allocates_(allocates) {}

  [[noreturn]] void Run() {
    const auto on_sync = [this](const absl::Status& sync) {
      if (sync.ok()) loop_.Post([this] { ++lists_read_; });
    };
    const auto on_node = [this](const kube::WireObject& node) {
      loop_.PostQuietly([this, name = node.key.name] { nodes_.push_back(name); });
    };
    const auto on_pod = [this](const kube::WireObject& pod) {
      if (!kube::ParseMessage(pod.protobuf, pod_).ok() || !pod_.spec().node_name().empty()) return;
      const auto& claims = pod_.status().resource_claim_statuses();
      loop_.PostQuietly([this, id = kube::ObjectId{pod.key, pod.uid},
                         claim = claims.empty() ? "" : claims[0].resource_claim_name()] { Bind(id, claim); });
    };
    const auto on_pause = [this] { loop_.Wake(); };
    const kube::Watcher nodes(client_, {.resource = kube::kNodes},
                              {.on_object = on_node, .on_sync = on_sync, .on_pause = on_pause});
    const kube::Watcher pods(client_, {.resource = kube::kPods},
                             {.on_object = on_pod, .on_sync = on_sync, .on_pause = on_pause});
    std::deque<kube::Watcher> devices;
    for (const kube::Resource& kind : {kube::kSlices, kube::kResourceClaims}) {
      if (allocates_)
        devices.emplace_back(client_, kube::WatchOptions{.resource = kind},
                             kube::WatchHandlers{.on_sync = on_sync});
    }
    while (true) {
      loop_.RunBatch(absl::InfiniteDuration());
      if (lists_read_ >= 2 + std::ssize(devices)) api_.Dispatch();
    }
  }

 private:
  Detached Bind(kube::ObjectId pod, std::string claim) {
    co_await api_.WaitToSend(WritePriority::kPlan);
    const size_t device = turn_ / nodes_.size();
    const std::string node = nodes_[turn_++ % nodes_.size()];
    for (kube::Request& write : ClaimWrites(pod, claim, node, device)) {
      const kube::Reply reply = co_await api_.Send(write);
      if (!reply.ok()) co_return;
      co_await api_.WaitToSend(WritePriority::kPlan);
    }
    kube::Request request = codec::BindPod(pod, node, "default");
    const kube::Reply reply = co_await api_.Send(request);
    if (!reply.ok()) co_return;
    recorder_.Record({kube::kPods,
                      {pod.ns, pod.name},
                      pod.uid,
                      kube::Event::Type::kNormal,
                      "Scheduled",
                      absl::StrCat("Successfully assigned ", pod.ToString(), " to ", node)});
  }

  Loop& loop_;
  kube::Client& client_;
  const bool allocates_;
  WriteQueue api_{loop_, client_, {}};
  EventRecorder recorder_{api_, "volcano"};
  k8s::Pod pod_;  // Of the pod watcher's thread.
  std::vector<std::string> nodes_;
  size_t turn_ = 0;
  int lists_read_ = 0;
};

}  // namespace

void BindInTurn(Loop& loop, kube::Client& client) { Binder(loop, client, /*allocates=*/false).Run(); }

void AllocateInTurn(Loop& loop, kube::Client& client) { Binder(loop, client, /*allocates=*/true).Run(); }

}  // namespace basalt::bench
