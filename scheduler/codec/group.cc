#include "scheduler/codec/group.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/network_topology.h"
#include "scheduler/codec/persisted_state.h"
#include "scheduler/kube/requests.h"
#include "scheduler/model/names.h"
#include "scheduler/model/quantity.h"

namespace basalt::codec {
namespace {

// In the order of `GroupPhase`.
constexpr std::array<absl::string_view, 5> kPhases = {"Pending", "Inqueue", "Running", "Unknown",
                                                      "Completed"};

std::string FindUnsupported(JsonView spec) {
  for (const auto& [name, rules] : spec["topologyAffinity"].Members()) {
    if (!rules["required"].Items().empty())
      return absl::StrCat("spec.topologyAffinity has required terms in ", Quote(name),
                          ", which Basalt cannot check");
  }
  if (const std::string queue = spec["queue"].Text(); absl::StartsWith(queue, "namespace/"))
    return absl::StrCat("spec.queue ", Quote(queue), " is a NamespaceQueue, which Basalt does not serve");
  return "";
}

// Volcano's controllers also write what a ResourceQuota would count, such as `limits.cpu`.
absl::StatusOr<Resources> DecodeMinResources(JsonView map) {
  const auto refuse = [](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat("spec.minResources: ", why));
  };
  // Each may come bare, as a request and as a limit.
  if (map.Members().size() > 3 * kMostResourceKinds)
    return refuse(absl::StrCat("more than ", 3 * kMostResourceKinds, " entries"));
  Json bare = Json::Object();
  for (const auto& [key, value] : map.Members()) {
    const bool is_quota = absl::StartsWith(key, "count/") || absl::StartsWith(key, "requests.") ||
                          absl::StartsWith(key, "limits.");
    if (constexpr size_t kLongestName = 317; !is_quota && key.size() > kLongestName)  // As in Kubernetes.
      return refuse(absl::StrCat(Quote(key), " is longer than ", kLongestName, " characters"));
    if (!is_quota) bare.Set(key, Json(value));
  }
  return DecodeResources(bare.view(), "spec.minResources");
}

// Only a quota reads these, and the API server enforces that anyway, so a bad one counts as none.
Resources DecodeMinLimits(JsonView map) {
  Resources limits;
  for (const auto& [key, value] : map.Members()) {
    absl::string_view bare = key;
    if (!absl::ConsumePrefix(&bare, "limits.")) continue;
    const ResourceName name(bare);
    limits.Set(name, ParseAmount(name, value.Text()).value_or(0));
  }
  return limits;
}

GroupSpec DecodeSpec(JsonView meta, JsonView json) {
  const std::string queue = json["queue"].Text();
  GroupSpec spec{.min_member = std::max(json["minMember"].Int32().value_or(0), 0),
                 .queue = Symbol(queue.empty() ? kDefaultQueue : queue),
                 .queue_is_default = queue.empty() || queue == kDefaultQueue,
                 .priority_class = Symbol(json["priorityClassName"].Text()),
                 .inelastic = meta["annotations"][kNoSurplus].Text() == "true",
                 .fault = FindUnsupported(json)};
  if (const absl::Status status = DecodeTopologyFields(json, spec); !status.ok())
    spec.fault = std::string(status.message());
  if (const std::string action = meta["annotations"][kOnPodLoss].Text(); !action.empty())
    spec.on_pod_loss = absl::EqualsIgnoreCase(action, "restart") ? OnPodLoss::kRestart : OnPodLoss::kEnd;
  for (const auto& [role, minimum] : json["minTaskMember"].Members()) {
    spec.min_role_members.emplace_back(role, std::max(minimum.Int32().value_or(0), 0));
  }
  if (constexpr size_t kMostRoles = 1000; spec.min_role_members.size() > kMostRoles) {
    spec.min_role_members.clear();
    spec.fault = absl::StrCat("spec.minTaskMember: more than ", kMostRoles, " entries");
  }
  if (json["minResources"]) {
    absl::StatusOr<Resources> resources = DecodeMinResources(json["minResources"]);
    if (resources.ok()) {
      spec.min_resources = *std::move(resources);
      spec.min_limits = DecodeMinLimits(json["minResources"]);
    } else {
      spec.fault = std::string(resources.status().message());
    }
  }
  for (const auto& [key, value] : meta["labels"].Members())
    spec.labels.Set(Symbol(key), Symbol(value.Text()));
  for (const auto& [key, value] : meta["annotations"].Members()) {
    if (!StoresPersistedState(key) && IsSchedulingAnnotation(key))
      spec.annotations.Set(Symbol(key), Symbol(value.Text()));
  }
  return spec;
}

GroupStatus DecodeStatus(JsonView json) {
  GroupStatus status{.running = json["running"].Int32().value_or(0),
                     .succeeded = json["succeeded"].Int32().value_or(0),
                     .failed = json["failed"].Int32().value_or(0)};
  const auto* const phase = std::ranges::find(kPhases, absl::string_view(json["phase"].Text()));
  if (phase != kPhases.end()) status.phase = static_cast<GroupPhase>(phase - kPhases.begin());
  for (const JsonView condition : json["conditions"].Items()) {
    status.conditions.push_back(
        {.type = condition["type"].Text(),
         .status = condition["status"].Text() == "True",
         .reason = condition["reason"].Text(),
         .message = condition["message"].Text(),
         .transition_id = condition["transitionID"].Text(),
         .transition_time = DecodeTime(condition["lastTransitionTime"], absl::UnixEpoch())});
  }
  return status;
}

Json EncodeStatus(const GroupStatus& status) {
  Json json = Json::Object();
  if (status.phase) json.Set("phase", NameOf(*status.phase));
  if (status.running > 0) json.Set("running", status.running);
  if (status.succeeded > 0) json.Set("succeeded", status.succeeded);
  if (status.failed > 0) json.Set("failed", status.failed);
  Json conditions;
  for (const GroupCondition& condition : status.conditions) {
    conditions.Append(Json::Object({{"type", condition.type},
                                    {"status", condition.status ? "True" : "False"},
                                    {"reason", condition.reason},
                                    {"message", condition.message},
                                    {"transitionID", condition.transition_id},
                                    {"lastTransitionTime", basalt::FormatTime(condition.transition_time)}}));
  }
  if (conditions.view()) json.Set("conditions", std::move(conditions));
  return json;
}

}  // namespace

GroupInfo DecodeGroup(JsonView object) {
  const JsonView meta = object["metadata"];
  return {.key = {Symbol(meta["namespace"].Text()), Symbol(meta["name"].Text())},
          .uid = meta["uid"].Text(),
          .created = DecodeTime(meta["creationTimestamp"], absl::UnixEpoch()),
          .spec = DecodeSpec(meta, object["spec"]),
          .status = DecodeStatus(object["status"]),
          .persisted = DecodePersistedState(meta["annotations"]),
          .deleted = meta["deletionTimestamp"].IsString()};
}

kube::Request UpdateGroup(const kube::Revision& group, const GroupStatus& status,
                          const PersistedState& persisted, const Symbol& default_queue) {
  Json object = Json::Parse(group.body);
  const std::string named = object.view()["spec"]["queue"].Text();
  if (!default_queue.empty() && (named.empty() || named == kDefaultQueue))
    object.Set("spec", CopyMember(object.view(), "spec").Set("queue", default_queue.view()));
  object.Set("status", EncodeStatus(status));
  EncodePersistedState(persisted, object);
  return kube::Replace(kube::kPodGroups, KeyOf(object.view()), object.Dump());
}

absl::string_view NameOf(GroupPhase phase) { return kPhases[static_cast<size_t>(phase)]; }

}  // namespace basalt::codec
