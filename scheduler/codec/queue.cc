#include "scheduler/codec/queue.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/kube/requests.h"

namespace basalt::codec {
namespace {

// In the order of `QueueState`.
constexpr std::array<absl::string_view, 4> kStates = {"Open", "Closing", "Closed", "Unknown"};

QueueState DecodeState(absl::string_view text) {
  if (text.empty()) return QueueState::kOpen;
  const auto* const state = std::ranges::find(kStates, text);
  return state == kStates.end() ? QueueState::kUnknown : static_cast<QueueState>(state - kStates.begin());
}

// In a Queue's spec, Volcano takes a cpu or memory of 0 for no limit.
enum class Zero : uint8_t { kIsLimit, kIsUnsetForCpuAndMemory };

absl::Status DecodeLimits(JsonView map, absl::string_view field, Limits& limits,
                          Zero zero = Zero::kIsUnsetForCpuAndMemory) {
  const absl::StatusOr<NamedAmounts> amounts = DecodeAmounts(map, field);
  if (!amounts.ok()) return amounts.status();
  for (const auto& [name, limit] : *amounts) {
    const bool zero_is_unset =
        zero != Zero::kIsLimit && (name == ResourceName::Cpu() || name == ResourceName::Memory());
    if (limit > 0 || !zero_is_unset) limits.Set(name, limit);
  }
  return absl::OkStatus();
}

absl::Status DecodeShares(JsonView spec, QueueInfo& info) {
  BASALT_RETURN_IF_ERROR(DecodeLimits(spec["capability"], "spec.capability", info.capability));
  const auto guarantee = DecodeResources(spec["guarantee"]["resource"], "spec.guarantee.resource");
  if (!guarantee.ok()) return guarantee.status();
  info.guarantee = *guarantee;
  return DecodeLimits(spec["deserved"], "spec.deserved", info.deserved);
}

std::vector<Symbol> DecodeGroupNames(JsonView affinity, absl::string_view strength) {
  std::vector<Symbol> names;
  for (const JsonView name :
       affinity[absl::StrCat(strength, "DuringSchedulingIgnoredDuringExecution")].Items())
    names.emplace_back(name.Text());
  return names;
}

// {"a100": {"cpu": "64", "nvidia.com/gpu": 8}}
absl::Status DecodeGroupLimits(const std::string& text, NodeGroupRules& rules) {
  if (text.empty()) return absl::OkStatus();
  const Json document = Json::Parse(text);
  const std::string field = absl::StrCat("annotation ", kNodeGroupLimitsKey);
  const auto groups = document.view().Members();
  const auto is_map = [](const auto& group) { return group.second.IsObject(); };
  if (!document.view().IsObject() || !std::ranges::all_of(groups, is_map)) {
    return absl::InvalidArgumentError(
        absl::StrCat(field, ": ", Quote(text), " is not a JSON map from node groups to resource lists"));
  }
  for (const auto& [group, amounts] : groups) {
    Limits& limits = rules.limits.emplace_back(Symbol(group), Limits()).second;
    BASALT_RETURN_IF_ERROR(
        DecodeLimits(amounts, absl::StrCat(field, "[", Quote(group), "]"), limits, Zero::kIsLimit));
  }
  return absl::OkStatus();
}

NodeGroupRules DecodeNodeGroups(JsonView affinity, JsonView annotations) {
  NodeGroupRules rules{.required = DecodeGroupNames(affinity["nodeGroupAffinity"], "required"),
                       .preferred = DecodeGroupNames(affinity["nodeGroupAffinity"], "preferred"),
                       .forbidden = DecodeGroupNames(affinity["nodeGroupAntiAffinity"], "required"),
                       .avoided = DecodeGroupNames(affinity["nodeGroupAntiAffinity"], "preferred")};
  rules.fault = std::string(DecodeGroupLimits(annotations[kNodeGroupLimitsKey].Text(), rules).message());
  return rules;
}

Json WithField(const kube::Revision& queue, absl::string_view part, absl::string_view field, Json value) {
  Json object = Json::Parse(queue.body);
  Json changed = CopyMember(object.view(), part);
  changed.Set(field, std::move(value));
  object.Set(part, std::move(changed));
  return object;
}

kube::Request Replace(const Json& queue) {
  return kube::Replace(kube::kQueues, KeyOf(queue.view()), queue.Dump());
}

kube::Request ReplaceStatus(const Json& queue) {
  return kube::ReplaceStatus(kube::kQueues, KeyOf(queue.view()), queue.Dump());
}

}  // namespace

DecodedQueue DecodeQueue(JsonView object) {
  const JsonView meta = object["metadata"];
  const JsonView spec = object["spec"];
  const JsonView status = object["status"];
  DecodedQueue queue{.info = {.name = Symbol(meta["name"].Text()),
                              .uid = meta["uid"].Text(),
                              .created = DecodeTime(meta["creationTimestamp"], absl::UnixEpoch()),
                              .parent = Symbol(spec["parent"].Text()),
                              .weight = std::max(spec["weight"].Int32().value_or(1), 1),
                              .priority = spec["priority"].Int32().value_or(0),
                              .reclaimable = spec["reclaimable"].Bool().value_or(true),
                              .fifo = spec["dequeueStrategy"].Text() == "fifo",
                              .node_groups = DecodeNodeGroups(spec["affinity"], meta["annotations"]),
                              .state = DecodeState(status["state"].Text())},
                     .has_state = !status["state"].Text().empty(),
                     .closed_by_parent = meta["annotations"][kClosedByParent].Text() == "true",
                     .revision = RevisionOf(object)};
  for (const auto& [key, value] : meta["annotations"].Members()) {
    if (IsSchedulingAnnotation(key)) queue.info.annotations.Set(Symbol(key), Symbol(value.Text()));
  }
  queue.info.fault = std::string(DecodeShares(spec, queue.info).message());
  const absl::StatusOr<Resources> allocated = DecodeResources(status["allocated"], "status.allocated");
  if (status["allocated"] && allocated.ok()) queue.allocated = *allocated;
  return queue;
}

absl::string_view NameOf(QueueState state) { return kStates[static_cast<size_t>(state)]; }

Json StandardQueue(absl::string_view name) {
  return Json::Object({{"apiVersion", kube::kQueues.api_version},
                       {"kind", kube::kQueues.kind},
                       {"metadata", Json::Object({{"name", name}})},
                       {"spec", Json::Object({{"weight", 1}, {"reclaimable", name != kRootQueue}})}});
}

kube::Request UpdateAllocated(const kube::Revision& queue, const Resources& allocated) {
  Json amounts = EncodeResources(allocated);
  // Volcano always writes these two, and its tools count on them.
  for (const ResourceName& name : {ResourceName::Cpu(), ResourceName::Memory()}) {
    if (allocated[name] == 0) amounts.Set(name.view(), "0");
  }
  return ReplaceStatus(WithField(queue, "status", "allocated", std::move(amounts)));
}

kube::Request UpdateState(const kube::Revision& queue, QueueState state) {
  return ReplaceStatus(WithField(queue, "status", "state", NameOf(state)));
}

kube::Request UpdateParent(const kube::Revision& queue, absl::string_view parent) {
  return Replace(WithField(queue, "spec", "parent", parent));
}

kube::Request UpdateClosedByParent(const kube::Revision& queue, bool closed_by_parent) {
  Json object = Json::Parse(queue.body);
  SetAnnotation(object, kClosedByParent, closed_by_parent ? "true" : "false");
  return Replace(object);
}

}  // namespace basalt::codec
