#include "scheduler/controllers/job/api/metadata.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "scheduler/base/escape.h"
#include "scheduler/base/stable_hash.h"
#include "scheduler/codec/custom_fields.h"

namespace basalt::jobs {

StringMap DecodeStrings(JsonView map) {
  StringMap strings;
  for (const auto& [key, value] : map.Members()) strings[key] = value.Text();
  return strings;
}

Json EncodeStrings(const StringMap& map) {
  Json wire = Json::Object();
  for (const auto& [key, value] : map) wire.Set(key, value);
  return wire;
}

Controller ControllerOf(JsonView object, const kube::Resource& kind) {
  for (const JsonView owner : object["metadata"]["ownerReferences"].Items()) {
    if (owner["controller"].Bool() == true && owner["apiVersion"].Text() == kind.api_version &&
        owner["kind"].Text() == kind.kind) {
      return {owner["name"].Text(), owner["uid"].Text()};
    }
  }
  return {};
}

std::string OwnerKey(absl::string_view ns, const Controller& owner) {
  return owner.uid.empty() ? "" : absl::StrCat(ns, "/", owner.uid, "/", owner.name);
}

Metadata Metadata::Of(JsonView object) {
  const JsonView meta = object["metadata"];
  Metadata result{.id = {codec::KeyOf(object), meta["uid"].Text()},
                  .version = meta["resourceVersion"].Text(),
                  .generation = meta["generation"].Int32().value_or(0),
                  .created = codec::DecodeTime(meta["creationTimestamp"], absl::UnixEpoch()),
                  .deleting = static_cast<bool>(meta["deletionTimestamp"]),
                  .labels = DecodeStrings(meta["labels"]),
                  .annotations = DecodeStrings(meta["annotations"])};
  result.finalizers = meta["finalizers"].Texts();
  // As large as the object itself, and true of no child.
  result.annotations.erase("kubectl.kubernetes.io/last-applied-configuration");
  return result;
}

bool HasFinalizer(const Metadata& meta, absl::string_view finalizer) {
  return std::ranges::find(meta.finalizers, std::string(finalizer)) != meta.finalizers.end();
}

std::string FinalizerPatch(const Metadata& meta, absl::string_view finalizer, bool add) {
  Json before;  // A test for null passes if the field is absent.
  Json after = Json::Array();
  for (const std::string& each : meta.finalizers) {
    before.Append(each);
    if (each != finalizer) after.Append(each);
  }
  if (add) after.Append(finalizer);
  const auto step = [](const char* op, const char* path, const Json& value) {
    return Json::Object({{"op", op}, {"path", path}, {"value", value}});
  };
  return Json::Array({step("test", "/metadata/uid", meta.id.uid),
                      step("test", "/metadata/finalizers", before),
                      step("add", "/metadata/finalizers", after)})
      .Dump();
}

Json ChildManifest(const Child& child, const kube::Resource& owner_kind, const kube::ObjectId& owner) {
  Json meta = Json::Object({{"namespace", owner.ns}, {"name", child.name}});
  if (!child.labels.empty()) meta.Set("labels", EncodeStrings(child.labels));
  if (!child.annotations.empty()) meta.Set("annotations", EncodeStrings(child.annotations));
  meta.AppendTo("ownerReferences", Json::Object({{"apiVersion", owner_kind.api_version},
                                                 {"kind", owner_kind.kind},
                                                 {"name", owner.name},
                                                 {"uid", owner.uid},
                                                 {"controller", true},
                                                 {"blockOwnerDeletion", true}}));
  return Json::Object(
      {{"apiVersion", child.resource.api_version}, {"kind", child.resource.kind}, {"metadata", meta}});
}

std::string StatusBody(const kube::Resource& resource, const kube::ObjectId& id, const std::string& version,
                       Json status) {
  const Json meta =
      Json::Object({{"namespace", id.ns}, {"name", id.name}, {"uid", id.uid}, {"resourceVersion", version}});
  return Json::Object({{"apiVersion", resource.api_version}, {"kind", resource.kind}, {"metadata", meta}})
      .Set("status", std::move(status))
      .Dump();
}

std::string Fingerprint(absl::string_view text) {
  const uint64_t hash = StableHash(text);
  return absl::StrFormat("%012x", (hash ^ (hash >> 48)) & 0xffffffffffff);
}

KubeEvent::KubeEvent(std::string why, absl::string_view text, bool is_warning)
    : reason(std::move(why)), message(EscapeControls(text)), warning(is_warning) {}

}  // namespace basalt::jobs
