#include "scheduler/controllers/job/render/group_update.h"

#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/group.h"
#include "scheduler/codec/persisted_state.h"
#include "scheduler/codec/queue.h"
#include "scheduler/controllers/job/api/keys.h"
#include "scheduler/model/checkpoint.h"
#include "scheduler/model/slots_to_keep.h"

namespace basalt::jobs {
namespace {

void SetDefault(Json& object, absl::string_view key, Json value) {
  if (!object.view()[key]) object.Set(key, std::move(value));
}

void DefaultTopology(Json& parent) {
  if (!parent.view()["networkTopology"]) return;
  Json topology = codec::CopyMember(parent.view(), "networkTopology");
  SetDefault(topology, "mode", "hard");
  parent.Set("networkTopology", std::move(topology));
}

// Without `minResources`, and with what the API server or Volcano may leave out filled in.
std::string NormalSpec(JsonView wire) {
  Json spec = wire.IsObject() ? Json(wire) : Json::Object();
  spec.Erase("minResources").Erase("subGroupPolicy");
  SetDefault(spec, "minMember", 0);
  SetDefault(spec, "minTaskMember", Json::Object());
  SetDefault(spec, "priorityClassName", "");
  SetDefault(spec, "queue", kDefaultQueue);
  DefaultTopology(spec);
  for (const JsonView each : wire["subGroupPolicy"].Items()) {
    Json policy = each.IsObject() ? Json(each) : Json::Object();
    SetDefault(policy, "subGroupSize", 1);
    SetDefault(policy, "minSubGroups", 0);
    DefaultTopology(policy);
    spec.AppendTo("subGroupPolicy", std::move(policy));
  }
  return spec.Dump();
}

GroupSpec DecodeMinimum(JsonView resources) {
  const Json spec = Json::Object({{"minResources", Json(resources)}});
  return codec::DecodeGroup(Json::Object({{"spec", spec}}).view()).spec;
}

// By amount, since Volcano spells quantities in other ways and writes other keys for a ResourceQuota.
bool SameMinResources(JsonView stored, JsonView wanted) {
  if (stored.Dump() == wanted.Dump()) return true;
  const GroupSpec a = DecodeMinimum(stored);
  const GroupSpec b = DecodeMinimum(wanted);
  if (!a.fault.empty() || !b.fault.empty()) return false;
  bool same = a.min_resources.value_or(Resources()) == b.min_resources.value_or(Resources());
  if (!wanted["count/pods"]) return same;
  for (const Resources* limits : {&a.min_limits, &b.min_limits}) {
    limits->ForEach([&](const ResourceName& name, Amount /*amount*/) {
      const bool has_quota =
          name == ResourceName::Cpu() || name == ResourceName::Memory() || name.view() == "ephemeral-storage";
      same &= !has_quota || a.min_limits[name] == b.min_limits[name];
    });
  }
  return same;
}

bool HasSpec(JsonView stored, JsonView wanted, const SpecWrite& last) {
  if (!stored) return false;
  return (last.sent == Fingerprint(wanted.Dump()) && last.stored == Fingerprint(stored.Dump())) ||
         (NormalSpec(stored) == NormalSpec(wanted) &&
          SameMinResources(stored["minResources"], wanted["minResources"]));
}

bool IsWrittenByBasalt(absl::string_view annotation) {
  return codec::StoresPersistedState(annotation) || annotation == kKeptRoomKey ||
         annotation == kCheckpointRequestedKey || annotation == kInheritedKey ||
         annotation == kInheritedGraceKey;
}

// `before` has a fingerprint of each value that the owner had. Returns the same for `wanted`.
StringMap MergeInherited(StringMap& entries, const StringMap& before, const StringMap& wanted) {
  for (const auto& [key, fingerprint] : before) {
    const auto entry = entries.find(key);
    if (!wanted.contains(key) && entry != entries.end() && Fingerprint(entry->second) == fingerprint)
      entries.erase(entry);
  }
  StringMap after;
  for (const auto& [key, value] : wanted) {
    const std::string& fingerprint = after[key] = Fingerprint(value);
    const auto old = before.find(key);
    if (old == before.end() || old->second != fingerprint) entries[key] = value;
  }
  return after;
}

void SetStrings(Json& object, absl::string_view key, const StringMap& strings) {
  if (strings != DecodeStrings(object.view()[key])) object.Set(key, EncodeStrings(strings));
}

}  // namespace

SpecWrite SpecWrite::Of(const std::string& request_body, const std::string& reply_body) {
  const auto of = [](const std::string& body) {
    return Fingerprint(Json::Parse(body).view()["spec"].Dump());
  };
  return {of(request_body), of(reply_body)};
}

Json ApplyTemplate(Json stored, const GroupTemplate& wanted, const SpecWrite& last) {
  if (!HasSpec(stored.view()["spec"], wanted.spec.view(), last)) stored.Set("spec", wanted.spec);

  Json meta = codec::CopyMember(stored.view(), "metadata");
  StringMap labels = DecodeStrings(meta.view()["labels"]);
  StringMap annotations = DecodeStrings(meta.view()["annotations"]);
  const Json record = Json::Parse(meta.view()["annotations"][kInheritedKey].Text());
  StringMap had_annotations = DecodeStrings(record.view()["annotations"]);
  if (const auto grace = annotations.extract(std::string(kInheritedGraceKey)))
    had_annotations.emplace(kCheckpointGraceKey, Fingerprint(grace.mapped()));
  StringMap has_annotations = wanted.annotations;
  for (StringMap* each : {&had_annotations, &has_annotations})
    std::erase_if(*each, [](const auto& entry) { return IsWrittenByBasalt(entry.first); });

  Json next;
  SetStrings(next, "labels", MergeInherited(labels, DecodeStrings(record.view()["labels"]), wanted.labels));
  SetStrings(next, "annotations", MergeInherited(annotations, had_annotations, has_annotations));
  annotations.erase(std::string(kInheritedKey));
  if (next.view()) annotations.emplace(kInheritedKey, next.Dump());
  SetStrings(meta, "labels", labels);
  SetStrings(meta, "annotations", annotations);
  stored.Set("metadata", std::move(meta));
  return stored;
}

}  // namespace basalt::jobs
