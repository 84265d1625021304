#include "test/faults/store.h"

#include "scheduler/base/text.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/model/objects.h"

namespace basalt::faults {

Version Store::Find(const kube::Resource& resource, const kube::ObjectKey& key) {
  const auto found = All(resource).find(key);
  return found == All(resource).end() ? nullptr : found->second;
}

Version Store::FindExactly(const kube::Resource& resource, const kube::ObjectId& id) {
  return Exists(id.uid) ? Find(resource, id) : nullptr;
}

Version Store::Put(const kube::Resource& resource, Json object) {
  Json meta(object.view()["metadata"]);
  const kube::ObjectKey key{meta.view()["namespace"].Text(), meta.view()["name"].Text()};
  Version old = Find(resource, key);
  const std::string uid = old ? old->id.uid : "uid-" + NextVersion();
  const int32_t generation = old ? (*old)["metadata"]["generation"].Int32().value_or(0) : 0;
  const bool same_spec = old && (*old)["spec"].Dump() == object.view()["spec"].Dump();
  meta.Set("uid", uid).Set("generation", same_spec ? generation : generation + 1);
  meta.Set("creationTimestamp",
           old ? (*old)["metadata"]["creationTimestamp"].Text() : basalt::FormatTime(timeline_.wall_clock()));
  if (old && object.Set("metadata", meta.Set("resourceVersion", old->version)).Dump() == old->bytes)
    return old;
  object.Set("metadata", meta.Set("resourceVersion", NextVersion()));
  return Commit({resource, {key, uid}, NextVersion(), object.Dump(), std::move(object)});
}

Version Store::Put(k8s::Pod pod) {
  k8s::ObjectMeta& meta = *pod.mutable_metadata();
  const kube::ObjectKey key{meta.namespace_(), meta.name()};
  if (Version old = Find(kube::kPods, key); old && pod.SerializeAsString() == old->bytes) return old;
  Stamp(meta);
  return Commit({kube::kPods, {key, meta.uid()}, NextVersion(), pod.SerializeAsString(), {}, std::move(pod)});
}

void Store::Add(const kube::Resource& resource, k8s::ObjectMeta& meta,
                const google::protobuf::MessageLite& message) {
  Stamp(meta);
  Commit({resource, {{"", meta.name()}, meta.uid()}, NextVersion(), message.SerializeAsString()});
}

void Store::Stamp(k8s::ObjectMeta& meta) const {
  meta.set_resource_version(NextVersion());
  if (meta.has_uid()) return;
  meta.set_uid("uid-" + NextVersion());
  *meta.mutable_creation_timestamp() = kube::ToWire(WholeSeconds(timeline_.wall_clock()));
}

Version Store::Commit(Stored object) {
  ++revision_;
  uids_.insert(object.id.uid);
  Version& slot = kinds_[object.resource.kind][object.id];
  Change change{slot, std::make_shared<const Stored>(std::move(object))};
  slot = change.after;
  for (const auto& listener : listeners_) listener(change);
  return std::move(change.after);
}

void Store::Remove(const Stored& object) {
  ++revision_;
  uids_.erase(object.id.uid);
  const Change change{kinds_[object.resource.kind].extract(object.id).mapped(), nullptr};
  for (const auto& listener : listeners_) listener(change);
}

}  // namespace basalt::faults
