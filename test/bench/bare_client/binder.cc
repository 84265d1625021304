#include "absl/strings/str_cat.h"
#include "proto/k8s/core.pb.h"
#include "scheduler/codec/pod_writes.h"
#include "scheduler/kube/event_recorder.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/kube/watch/watcher.h"
#include "test/bench/bare_client/clients.h"

namespace basalt::bench {
namespace {

class Binder {
 public:
  Binder(Loop& loop, kube::Client& client) : loop_(loop), client_(client) {}

  [[noreturn]] void Run() {
    const auto on_sync = [this](const absl::Status& sync) {
      if (sync.ok()) loop_.Post([this] { ++lists_read_; });
    };
    const auto on_node = [this](const kube::WireObject& node) {
      loop_.PostQuietly([this, name = node.key.name] { nodes_.push_back(name); });
    };
    const auto on_pod = [this](const kube::WireObject& pod) {
      if (!kube::ParseMessage(pod.protobuf, pod_).ok() || !pod_.spec().node_name().empty()) return;
      loop_.PostQuietly([this, id = kube::ObjectId{pod.key, pod.uid}] { Bind(id); });
    };
    const auto on_pause = [this] { loop_.Wake(); };
    const kube::Watcher nodes(client_, {.resource = kube::kNodes},
                              {.on_object = on_node, .on_sync = on_sync, .on_pause = on_pause});
    const kube::Watcher pods(client_, {.resource = kube::kPods},
                             {.on_object = on_pod, .on_sync = on_sync, .on_pause = on_pause});
    while (true) {
      loop_.RunBatch(absl::InfiniteDuration());
      if (lists_read_ >= 2) api_.Dispatch();
    }
  }

 private:
  Detached Bind(kube::ObjectId pod) {
    co_await api_.WaitToSend(WritePriority::kPlan);
    const std::string node = nodes_[turn_++ % nodes_.size()];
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
  WriteQueue api_{loop_, client_, {}};
  EventRecorder recorder_{api_, "volcano"};
  k8s::Pod pod_;  // Of the pod watcher's thread.
  std::vector<std::string> nodes_;
  size_t turn_ = 0;
  int lists_read_ = 0;
};

}  // namespace

void BindInTurn(Loop& loop, kube::Client& client) { Binder(loop, client).Run(); }

}  // namespace basalt::bench
