#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/base/json.h"
#include "scheduler/kube/resource.h"

namespace basalt::jobs {

using StringMap = std::map<std::string, std::string>;

StringMap DecodeStrings(JsonView map);
Json EncodeStrings(const StringMap& map);

// An object's controller. Empty unless it has one of the kind that was asked for.
struct Controller {
  std::string name;
  std::string uid;
};
Controller ControllerOf(JsonView object, const kube::Resource& kind);

// What an owner and its children are matched by. A child can name any UID, so its namespace and the owner's
// name count too. Empty without a UID.
std::string OwnerKey(absl::string_view ns, const Controller& owner);
inline std::string OwnerKey(const kube::ObjectId& owner) {
  return OwnerKey(owner.ns, {owner.name, owner.uid});
}

struct Metadata {
  static Metadata Of(JsonView object);

  kube::ObjectId id;
  std::string version;
  int32_t generation = 0;
  absl::Time created;
  bool deleting = false;
  StringMap labels;
  StringMap annotations;
  std::vector<std::string> finalizers;
};

bool HasFinalizer(const Metadata& meta, absl::string_view finalizer);
// A JSON patch that adds or removes it, and fails if the object or its finalizers are no longer the same.
std::string FinalizerPatch(const Metadata& meta, absl::string_view finalizer, bool add);

// An object to create.
struct Child {
  kube::Resource resource;
  std::string name;
  StringMap labels;
  StringMap annotations;
};
// Its kind and metadata, in the owner's namespace and under its control.
Json ChildManifest(const Child& child, const kube::Resource& owner_kind, const kube::ObjectId& owner);

// The body of a write of the status, which fails if the object is no longer at `version`.
std::string StatusBody(const kube::Resource& resource, const kube::ObjectId& id, const std::string& version,
                       Json status);

// A Kubernetes Event to record on the object that a decision is about.
struct KubeEvent {
  KubeEvent() = default;
  // `text` may repeat a user's, so its control characters are escaped.
  KubeEvent(std::string why, absl::string_view text, bool is_warning = false);

  auto operator<=>(const KubeEvent&) const = default;

  std::string reason;
  std::string message;
  bool warning = false;
};

// Twelve hex digits that are the same in every process.
std::string Fingerprint(absl::string_view text);

}  // namespace basalt::jobs
