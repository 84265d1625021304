#include "scheduler/controllers/podgroup/workload_watch.h"

#include "scheduler/base/runtime/log.h"

namespace basalt {

WorkloadWatch::State WorkloadWatch::Follow(const kube::Resource& resource) {
  Kind& kind = kinds_[resource.kind];
  if (kind.watcher) return kind.state;

  kube::WatchHandlers handlers;
  const auto post = [this](kube::ObjectId id, OwnerWorkload workload) {
    loop_.PostQuietly(
        [this, id = std::move(id), workload = std::move(workload)] { handlers_.on_workload(id, workload); });
  };
  handlers.on_object = [post, resource](const kube::WireObject& object) {
    if (absl::StatusOr<OwnerWorkload> workload = DecodeWorkload(resource, object.protobuf); workload.ok())
      post({object.key, object.uid}, *std::move(workload));
  };
  handlers.on_deleted = [post](const kube::ObjectId& id) { post(id, {.exists = false}); };
  handlers.on_pause = [this] { loop_.Wake(); };
  handlers.on_sync = [this, &kind, resource](const absl::Status& sync) {
    if (!sync.ok()) {
      log::Warning(
          "cannot watch %s of %s, so an edit of one reaches its PodGroup only when a pod comes or goes: %s",
          resource.plural, resource.api_version, sync.message());
    }
    loop_.Post([this, &kind, ok = sync.ok()] {
      if (std::exchange(kind.state, ok ? State::kInStep : State::kFailing) == State::kListing)
        handlers_.on_listed();
    });
  };
  kind.watcher.emplace(client_, kube::WatchOptions{.resource = resource}, std::move(handlers));
  return kind.state;
}

}  // namespace basalt
