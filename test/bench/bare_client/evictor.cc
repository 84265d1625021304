#include <deque>
#include <map>

#include "absl/time/clock.h"
#include "proto/k8s/core.pb.h"
#include "scheduler/base/check.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/fields.h"
#include "scheduler/codec/group.h"
#include "scheduler/codec/pod_writes.h"
#include "scheduler/kube/event_recorder.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/kube/requests.h"
#include "scheduler/kube/watch/watcher.h"
#include "test/bench/bare_client/clients.h"

namespace basalt::bench {
namespace {

// As many as Basalt's client has requests in flight.
constexpr int kEvictionsAtOnce = 16;

class Evictor {
 public:
  Evictor(Loop& loop, kube::Client& client) : loop_(loop), client_(client) {}

  [[noreturn]] void Run() {
    const auto on_sync = [this](const absl::Status& sync) {
      if (sync.ok()) loop_.Post([this] { OnListRead(); });
    };
    const auto on_group = [this](const kube::WireObject& group) {
      loop_.PostQuietly(
          [this, key = group.key, revision = codec::RevisionOf(group.json)] { groups_[key] = revision; });
    };
    const auto on_pod = [this](const kube::WireObject& pod) {
      if (!kube::ParseMessage(pod.protobuf, wire_).ok()) return;
      const Labels annotations = codec::DecodeLabels(wire_.metadata().annotations());
      const Symbol* group = annotations.Find(Symbol(codec::kGroupName));
      Pod read{{pod.key, pod.uid},
               {pod.key.ns, group != nullptr ? group->str() : ""},
               {.node = wire_.spec().node_name(), .body = std::string(pod.protobuf)}};
      loop_.PostQuietly([this, read = std::move(read)] {
        if (lists_read_ < kLists) (read.reading.node.empty() ? waiting_ : bound_).push_back(read);
      });
    };
    const auto on_pause = [this] { loop_.Wake(); };
    const kube::Watcher nodes(client_, {.resource = kube::kNodes}, {.on_sync = on_sync});
    const kube::Watcher groups(client_, {.resource = kube::kPodGroups},
                               {.on_object = on_group, .on_sync = on_sync, .on_pause = on_pause});
    const kube::Watcher pods(client_, {.resource = kube::kPods},
                             {.on_object = on_pod, .on_sync = on_sync, .on_pause = on_pause});
    while (true) {
      loop_.RunBatch(absl::InfiniteDuration());
      api_.Dispatch();
    }
  }

 private:
  static constexpr int kLists = 3;

  struct Pod {
    kube::ObjectId id;
    kube::ObjectKey group;
    codec::PodReading reading;
  };

  void OnListRead() {
    if (++lists_read_ != kLists) return;
    for (int each = 0; each < kEvictionsAtOnce; ++each) Work();
  }

  Detached Work() {
    while (!waiting_.empty() && !bound_.empty()) {
      const Pod pod = waiting_.front();
      const Pod victim = bound_.front();
      waiting_.pop_front();
      bound_.pop_front();
      const Reservation reservation{.kind = Reservation::Kind::kPreemption,
                                    .slots = {{pod.id.name, Symbol(victim.reading.node)}},
                                    .victims = {{victim.id.uid, EvictionCause::kPreempt}}};
      std::vector<kube::Request> writes;
      writes.push_back(codec::UpdateGroup(groups_.at(pod.group), {.phase = GroupPhase::kInqueue},
                                          {.reservation = reservation}));
      writes.push_back(codec::MarkDisrupted(victim.reading, {"Pod is evicted", "Evicted"}, absl::Now()));
      writes.push_back(kube::AcceptProtobuf(kube::DeleteExactly(kube::kPods, victim.id)));
      writes.push_back(codec::BindPod(pod.id, victim.reading.node, "default"));
      for (kube::Request& write : writes) {
        co_await api_.WaitToSend(WritePriority::kPlan);
        const kube::Reply reply = co_await api_.Send(write);
        BASALT_CHECK(reply.ok());
      }
      recorder_.Record({kube::kPods,
                        {victim.id.ns, victim.id.name},
                        victim.id.uid,
                        kube::Event::Type::kWarning,
                        "Evict",
                        "Evicted"});
      recorder_.Record({kube::kPods,
                        {pod.id.ns, pod.id.name},
                        pod.id.uid,
                        kube::Event::Type::kNormal,
                        "Scheduled",
                        "Assigned"});
    }
  }

  Loop& loop_;
  kube::Client& client_;
  WriteQueue api_{loop_, client_, {}};
  EventRecorder recorder_{api_, "volcano"};
  k8s::Pod wire_;  // Of the pod watcher's thread.
  std::map<kube::ObjectKey, kube::Revision> groups_;
  std::deque<Pod> waiting_;
  std::deque<Pod> bound_;
  int lists_read_ = 0;
};

}  // namespace

void EvictInTurn(Loop& loop, kube::Client& client) { Evictor(loop, client).Run(); }

}  // namespace basalt::bench
