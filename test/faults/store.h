#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "proto/k8s/core.pb.h"
#include "scheduler/base/json.h"
#include "scheduler/kube/resource.h"
#include "test/faults/timeline.h"

namespace basalt::faults {

// One version of an object.
struct Stored {
  bool Is(const kube::Resource& kind) const { return resource.kind == kind.kind; }
  JsonView operator[](absl::string_view field) const { return json.view()[field]; }

  kube::Resource resource;
  kube::ObjectId id;
  std::string version;
  std::string bytes;  // Protobuf without its envelope, or JSON text.
  Json json;          // Unless it is Protobuf.
  k8s::Pod pod;       // If it is a pod.
};
using Version = std::shared_ptr<const Stored>;

// `before` is null for a creation, and `after` for a removal.
struct Change {
  const Stored& object() const { return after ? *after : *before; }

  Version before;
  Version after;
};

// What etcd holds. A write that changes nothing makes no new version.
class Store {
 public:
  using Objects = std::map<kube::ObjectKey, Version>;

  explicit Store(const Timeline& timeline) : timeline_(timeline) {}

  const Objects& All(const kube::Resource& resource) { return kinds_[resource.kind]; }
  // Null if there is none.
  Version Find(const kube::Resource& resource, const kube::ObjectKey& key);
  Version FindExactly(const kube::Resource& resource, const kube::ObjectId& id);
  bool Exists(const std::string& uid) const { return uids_.contains(uid); }

  // A new object is given its UID and its time of creation.
  Version Put(const kube::Resource& resource, Json object);
  Version Put(k8s::Pod pod);
  // For a node or a priority class, which is new. `meta` is a part of `message`.
  void Add(const kube::Resource& resource, k8s::ObjectMeta& meta,
           const google::protobuf::MessageLite& message);
  void Remove(const Stored& object);

  // Called after each change. One that writes must do so later.
  void Subscribe(std::function<void(const Change&)> listener) { listeners_.push_back(std::move(listener)); }

 private:
  std::string NextVersion() const { return std::to_string(revision_ + 1); }
  void Stamp(k8s::ObjectMeta& meta) const;
  Version Commit(Stored object);

  const Timeline& timeline_;
  std::map<absl::string_view, Objects> kinds_;
  std::set<std::string> uids_;
  int revision_ = 0;
  std::vector<std::function<void(const Change&)>> listeners_;
};

}  // namespace basalt::faults
