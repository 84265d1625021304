#include "scheduler/codec/network_topology.h"

#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/selectors.h"

namespace basalt::codec {
namespace {

constexpr size_t kMostSubGroupPolicies = 1000;

absl::Status DecodeTopology(JsonView json, absl::string_view field,
                            std::optional<NetworkTopology>& topology) {
  if (!json) return absl::OkStatus();
  const std::string mode = json["mode"].Text();
  topology = {.hard = mode != "soft",
              .tier = json["highestTierAllowed"].Int32(),
              .tier_name = Symbol(json["highestTierName"].Text())};
  const auto refuse = [field](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat(field, why));
  };
  if (!mode.empty() && mode != "hard" && mode != "soft")
    return refuse(absl::StrCat(".mode: ", Quote(mode), " is not hard or soft"));
  if (json["highestTierAllowed"] && topology->tier.value_or(-1) < 0)
    return refuse(".highestTierAllowed must be a whole number from 0");
  if (topology->tier && !topology->tier_name.empty())
    return refuse(" takes highestTierAllowed or highestTierName, not both");
  return absl::OkStatus();
}

absl::Status DecodeSubGroupPolicy(JsonView json, const std::string& field, SubGroupPolicy& policy) {
  policy = {.name = Symbol(json["name"].Text()),
            .size = std::max(1, json["subGroupSize"].Int32().value_or(1)),
            .min_sub_groups = std::max(0, json["minSubGroups"].Int32().value_or(0))};
  for (const std::string& key : json["matchLabelKeys"].Texts()) policy.keys.emplace_back(key);
  if (json["labelSelector"]) {
    absl::StatusOr<Selector> selector = DecodeSelector(json["labelSelector"]);
    if (!selector.ok())
      return absl::InvalidArgumentError(absl::StrCat(field, ".labelSelector: ", selector.status().message()));
    policy.selector = *std::move(selector);
  }
  return DecodeTopology(json["networkTopology"], field + ".networkTopology", policy.topology);
}

HyperNodeInfo::Member DecodeMember(JsonView json) {
  const JsonView selector = json["selector"];
  const std::string type = json["type"].Text();
  HyperNodeInfo::Member member{.is_hyper_node = type == "HyperNode",
                               .name = Symbol(selector["exactMatch"]["name"].Text()),
                               .pattern = selector["regexMatch"]["pattern"].Text()};
  if (const JsonView labels = selector["labelMatch"]) {
    absl::StatusOr<Selector> decoded = DecodeSelector(labels);
    if (!decoded.ok()) return {.fault = std::string(decoded.status().message())};
    if (decoded->requirements.empty()) return {.fault = "an empty labelMatch matches nothing"};
    member.selector = *std::move(decoded);
  }
  if (type != "Node" && !member.is_hyper_node)
    return {.fault = absl::StrCat("the type ", Quote(type), " is not Node or HyperNode")};
  const std::array has = {!member.name.empty(), !member.pattern.empty(), member.selector.has_value()};
  if (std::ranges::count(has, true) != 1)
    return {.fault = "it needs exactly one of exactMatch, regexMatch and labelMatch"};
  return member;
}

}  // namespace

absl::Status DecodeTopologyFields(JsonView json, GroupSpec& spec) {
  BASALT_RETURN_IF_ERROR(DecodeTopology(json["networkTopology"], "spec.networkTopology", spec.topology));
  const std::vector<JsonView> policies = json["subGroupPolicy"].Items();
  if (policies.size() > kMostSubGroupPolicies)
    return absl::InvalidArgumentError(
        absl::StrCat("spec.subGroupPolicy: more than ", kMostSubGroupPolicies, " entries"));
  for (const JsonView policy : policies) {
    const std::string field = absl::StrCat("spec.subGroupPolicy[", spec.sub_group_policies.size(), "]");
    BASALT_RETURN_IF_ERROR(DecodeSubGroupPolicy(policy, field, spec.sub_group_policies.emplace_back()));
  }
  return absl::OkStatus();
}

absl::StatusOr<HyperNodeInfo> DecodeHyperNode(absl::string_view text) {
  const Json document = Json::Parse(text);
  const JsonView meta = document.view()["metadata"];
  const JsonView spec = document.view()["spec"];
  HyperNodeInfo info{.name = Symbol(meta["name"].Text()),
                     .tier = spec["tier"].Int32().value_or(-1),
                     .tier_name = Symbol(spec["tierName"].Text()),
                     .from_labels = meta["labels"]["volcano.sh/network-topology-source"].Text() == "label"};
  if (info.name.empty()) return absl::InvalidArgumentError("metadata.name is missing");
  if (info.tier < 0) return absl::InvalidArgumentError("spec.tier must be a whole number from 0");
  info.tier = std::min(info.tier, HyperNodeInfo::kHighestTier);
  for (const JsonView member : spec["members"].Items()) info.members.push_back(DecodeMember(member));
  return info;
}

}  // namespace basalt::codec
