#include "plugins/dra/claim_writes.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "scheduler/base/json.h"
#include "scheduler/base/stable_hash.h"

namespace basalt::dra {
namespace {

constexpr const char* kFailureReason = "FailedResourceClaim";

Json ListOf(const std::vector<Symbol>& names) {
  Json list = Json::Array();
  for (const Symbol& name : names) list.Append(name.view());
  return list;
}

Json EncodeTerm(const NodeTerm& term) {
  constexpr std::array kOperators = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  Json json = Json::Object();
  for (const auto& [field, selector] :
       {std::pair("matchExpressions", &term.labels), {"matchFields", &term.fields}}) {
    for (const Requirement& each : selector->requirements) {
      json.AppendTo(field, Json::Object({{"key", each.key.view()},
                                         {"operator", kOperators.at(static_cast<size_t>(each.op))},
                                         {"values", ListOf(each.values)}}));
    }
  }
  return json;
}

std::string EncodeQuantity(Millis millis) {
  const auto units = static_cast<int64_t>(millis / 1000);
  const auto rest = static_cast<int>(millis % 1000);
  return rest == 0 ? absl::StrCat(units) : absl::StrFormat("%d%03dm", units, rest);
}

// A plan is the same for the same input, so the UUID is not random.
std::string ShareId(const ResourceClaimInfo& claim, size_t result) {
  const std::string seed = absl::StrCat(claim.uid, " ", claim.version, " ", result);
  const std::string hex = absl::StrFormat("%016x%016x", StableHash("a" + seed), StableHash("b" + seed));
  return absl::StrCat(hex.substr(0, 8), "-", hex.substr(8, 4), "-4", hex.substr(13, 3), "-8",
                      hex.substr(17, 3), "-", hex.substr(20));
}

const ClaimSpec::Alternative& AlternativeNamed(const ClaimSpec& spec, const Symbol& name) {
  const absl::string_view request = name.view().substr(0, name.view().find('/'));
  const auto& alternatives = std::ranges::find(spec.requests, request, [](const auto& each) {
                               return each.name.view();
                             })->alternatives;
  return *std::ranges::find(alternatives, name, &ClaimSpec::Alternative::name);
}

Json EncodeResult(const ResourceClaimInfo& claim, const ClaimAllocation::Result& result, size_t index) {
  Json json = Json::Object({{"request", result.request.view()},
                            {"driver", result.pool.driver.view()},
                            {"pool", result.pool.name.view()},
                            {"device", result.device.view()}});
  if (result.admin_access) json.Set("adminAccess", true);
  // kube-controller-manager evicts by these when the device gets a taint.
  const std::string& tolerations = AlternativeNamed(*claim.spec, result.request).tolerations_json;
  if (!tolerations.empty()) json.Set("tolerations", Json::Parse(tolerations));
  if (!result.is_share) return json;
  Json consumed = Json::Object();
  for (const auto& [name, amount] : result.consumed) consumed.Set(name.view(), EncodeQuantity(amount));
  return json.Set("shareID", ShareId(claim, index)).Set("consumedCapacity", std::move(consumed));
}

// That of the classes comes first, so that a driver lets the claim's own win.
void AddConfigs(const Inventory& inventory, const ClaimSpec& spec, const std::vector<Symbol>& chosen,
                Json& devices) {
  const auto add = [&devices](const char* source, const std::vector<Symbol>& requests,
                              const std::string& opaque) {
    devices.AppendTo(
        "config",
        Json::Object({{"source", source}, {"requests", ListOf(requests)}, {"opaque", Json::Parse(opaque)}}));
  };
  std::vector<std::pair<Symbol, std::vector<Symbol>>> by_class;
  for (const Symbol& name : chosen) {
    const Symbol& own = AlternativeNamed(spec, name).device_class;
    auto known = std::ranges::find(by_class, own, [](const auto& entry) { return entry.first; });
    (known != by_class.end() ? *known : by_class.emplace_back(own, std::vector<Symbol>()))
        .second.push_back(name);
  }
  for (const auto& [name, requests] : by_class) {
    const DeviceClass* device_class = inventory.FindClass(name);
    for (const std::string& opaque :
         device_class != nullptr ? device_class->info->configs : std::vector<std::string>())
      add("FromClass", requests, opaque);
  }
  const auto is_chosen = [&chosen](const Symbol& name) {
    return name.view().find('/') == absl::string_view::npos || std::ranges::count(chosen, name) > 0;
  };
  for (const ClaimSpec::Config& config : spec.configs) {
    if (config.requests.empty() || std::ranges::any_of(config.requests, is_chosen))
      add("FromClaim", config.requests, config.opaque);
  }
}

Json EncodeAllocation(const Inventory& inventory, const ResourceClaimInfo& claim,
                      const ClaimAllocation& allocation) {
  Json devices = Json::Object();
  std::vector<Symbol> chosen;
  for (size_t index = 0; index < allocation.results.size(); ++index) {
    const ClaimAllocation::Result& result = allocation.results[index];
    devices.AppendTo("results", EncodeResult(claim, result, index));
    if (chosen.empty() || chosen.back() != result.request) chosen.push_back(result.request);
  }
  AddConfigs(inventory, *claim.spec, chosen, devices);
  Json json = Json::Object({{"devices", std::move(devices)}});
  const NodeReach& reach = allocation.reach;
  if (reach == NodeReach()) return json;
  const NodeTerm term =
      reach.terms ? reach.terms->front()
                  : NodeTerm{.fields = {{{.key = Symbol("metadata.name"), .values = {reach.node}}}}};
  return json.Set("nodeSelector", Json::Object({{"nodeSelectorTerms", Json::Array({EncodeTerm(term)})}}));
}

Json VersionOf(const ResourceClaimInfo& claim) {
  return Json::Object({{"uid", claim.uid}, {"resourceVersion", claim.version}});
}

Write WriteTo(const ResourceClaimInfo& claim, const Json& patch, Write::Verb verb, const char* purpose) {
  return {.object = {"ResourceClaim", claim.ns, claim.name, claim.uid},
          .patch = patch.Dump(),
          .verb = verb,
          .step = absl::StrCat(purpose, claim.version),
          .purpose = purpose,
          .failure_reason = kFailureReason};
}

ObjectRef RefToPod(const PodInfo& pod) { return {"Pod", pod.ns, Symbol(pod.name), pod.uid}; }

}  // namespace

Write AddFinalizer(const ResourceClaimInfo& claim) {
  Json meta = VersionOf(claim);
  for (const std::string& each : claim.finalizers) meta.AppendTo("finalizers", each);
  return WriteTo(claim, Json::Object({{"metadata", meta.AppendTo("finalizers", kClaimFinalizer)}}),
                 Write::Verb::kPatch, "add the finalizer");
}

Write Reserve(const Inventory& inventory, const ResourceClaimInfo& claim, const ClaimAllocation& allocation,
              const std::vector<const Task*>& tasks) {
  Json status = Json::Object();
  if (!claim.allocation) status.Set("allocation", EncodeAllocation(inventory, claim, allocation));
  for (const ResourceClaimInfo::Consumer& each : claim.reserved_for)
    status.AppendTo("reservedFor", Json::Parse(each.json));
  for (const Task* task : tasks)
    status.AppendTo("reservedFor",
                    Json::Object({{"resource", "pods"}, {"name", task->pod.name}, {"uid", task->pod.uid}}));
  return WriteTo(claim, Json::Object({{"metadata", VersionOf(claim)}, {"status", std::move(status)}}),
                 Write::Verb::kPatchStatus, "reserve its devices");
}

Write Unreserve(const ResourceClaimInfo& claim, const std::vector<std::string>& uids) {
  Json status = Json::Object({{"reservedFor", Json()}});
  for (const ResourceClaimInfo::Consumer& each : claim.reserved_for) {
    if (std::ranges::count(uids, each.uid) == 0) status.AppendTo("reservedFor", Json::Parse(each.json));
  }
  if (!status.view()["reservedFor"]) status.Set("allocation", Json()).Set("devices", Json());
  return WriteTo(claim, Json::Object({{"metadata", VersionOf(claim)}, {"status", std::move(status)}}),
                 Write::Verb::kPatchStatus, "release its devices");
}

Write CreateExtendedClaim(const PodInfo& pod, const DeviceChoice::OfClaim& claim) {
  Json devices = Json::Object();
  for (const ClaimSpec::Request& request : claim.spec->requests) {
    const ClaimSpec::Alternative& only = request.alternatives.front();
    const Json exactly = Json::Object(
        {{"deviceClassName", only.device_class.view()}, {"count", static_cast<int32_t>(only.count)}});
    devices.AppendTo("requests", Json::Object({{"name", request.name.view()}, {"exactly", exactly}}));
  }
  const Json owner = Json::Object(
      {{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", pod.name}, {"uid", pod.uid}, {"controller", true}});
  const Json meta = Json::Object(
      {{"name", claim.name.second.view()},
       {"annotations", Json::Object({{"resource.kubernetes.io/extended-resource-claim", "true"}})},
       {"finalizers", Json::Array({kClaimFinalizer})},
       {"ownerReferences", Json::Array({owner})}});
  const Json object = Json::Object({{"apiVersion", "resource.k8s.io/v1"},
                                    {"kind", "ResourceClaim"},
                                    {"metadata", meta},
                                    {"spec", Json::Object({{"devices", devices}})}});
  return {.object = {"ResourceClaim", pod.ns, claim.name.second},
          .patch = object.Dump(),
          .verb = Write::Verb::kCreate,
          .step = "create " + claim.name.second.str(),
          .subject = RefToPod(pod),
          .purpose = "make the claim for its extended resources",
          .failure_reason = kFailureReason};
}

Write NameExtendedClaim(const PodInfo& pod, const Symbol& name,
                        const std::vector<DeviceChoice::Mapping>& mappings) {
  Json named = name.empty() ? Json() : Json::Object({{"resourceClaimName", name.view()}});
  for (const DeviceChoice::Mapping& each : mappings) {
    named.AppendTo("requestMappings", Json::Object({{"containerName", each.container.view()},
                                                    {"resourceName", each.resource.view()},
                                                    {"requestName", each.request.view()}}));
  }
  const Json patch = Json::Object({{"metadata", Json::Object({{"uid", pod.uid}})},
                                   {"status", Json::Object({{"extendedResourceClaimStatus", named}})}});
  return {.object = RefToPod(pod),
          .patch = patch.Dump(),
          .verb = Write::Verb::kPatchStatus,
          .step = "name " + name.str(),
          .purpose = "name the claim for its extended resources",
          .failure_reason = kFailureReason};
}

}  // namespace basalt::dra
