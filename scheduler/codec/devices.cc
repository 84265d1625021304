#include "scheduler/codec/devices.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "scheduler/base/check.h"
#include "scheduler/base/text.h"
#include "scheduler/codec/custom_fields.h"
#include "scheduler/codec/selectors.h"

namespace basalt::codec {
namespace {

// The API server's limits.
constexpr size_t kMostDevices = 128;
constexpr size_t kMostEntries = 32;

std::vector<Symbol> SymbolsOf(JsonView list) {
  std::vector<Symbol> symbols;
  for (const std::string& text : list.Texts()) symbols.emplace_back(text);
  return symbols;
}

std::pair<Symbol, Symbol> DomainAndName(absl::string_view key, const Symbol& driver) {
  const size_t slash = key.find('/');
  if (slash == absl::string_view::npos) return {driver, Symbol(key)};
  return {Symbol(key.substr(0, slash)), Symbol(key.substr(slash + 1))};
}

Symbol NamespaceOf(JsonView object) {
  const std::string ns = object["metadata"]["namespace"].Text();
  return Symbol(ns.empty() ? "default" : ns);
}

NodeReach DecodeReach(JsonView holder) {
  NodeReach reach{.node = Symbol(holder["nodeName"].Text())};
  if (!holder["nodeSelector"]) return reach;
  reach.terms.emplace();
  for (const JsonView term : holder["nodeSelector"]["nodeSelectorTerms"].Items())
    reach.terms->push_back(DecodeNodeTerm(term));
  return reach;
}

// Keeps the first error, and reads on.
class DeviceReader {
 public:
  const absl::Status& error() const { return error_; }

  void Refuse(absl::string_view field, absl::string_view cause) {
    error_.Update(absl::InvalidArgumentError(absl::StrCat(field, ": ", cause)));
  }

  Symbol Required(JsonView value, absl::string_view field) {
    if (value.Text().empty()) Refuse(field, "is missing");
    return Symbol(value.Text());
  }

  int64_t Whole(JsonView value, absl::string_view field, int64_t fallback) {
    if (value && !absl::SimpleAtoi(value.Text(), &fallback)) Refuse(field, "must be a whole number");
    return fallback;
  }

  std::optional<Millis> Quantity(JsonView value, absl::string_view field) {
    if (!value) return std::nullopt;
    const absl::StatusOr<Millis> millis = ParseQuantity(value.Text());
    if (!millis.ok()) Refuse(field, millis.status().message());
    return millis.value_or(0);
  }

  // `inner` names the field of each entry that has its quantity, if it is not the entry itself.
  NamedQuantities Quantities(JsonView map, absl::string_view field, absl::string_view inner = "") {
    NamedQuantities quantities;
    for (const auto& [key, value] : map.Members())
      quantities.emplace_back(key, Quantity(inner.empty() ? value : value[inner], field).value_or(0));
    return quantities;
  }

  template <typename Visit>
  void ForEach(JsonView list, absl::string_view field, size_t most, Visit visit) {
    const std::vector<JsonView> items = list.Items();
    if (list && !list.IsArray()) return Refuse(field, "must be a list");
    if (items.size() > most) return Refuse(field, absl::StrCat("has more than ", most, " entries"));
    for (size_t index = 0; index < items.size(); ++index)
      visit(items[index], absl::StrCat(field, "[", index, "]"));
  }

  std::vector<Symbol> Selectors(JsonView list, absl::string_view parent) {
    std::vector<Symbol> expressions;
    ForEach(list, absl::StrCat(parent, ".selectors"), kMostEntries,
            [&](JsonView selector, const std::string& field) {
              expressions.push_back(Required(selector["cel"]["expression"], field + ".cel.expression"));
            });
    return expressions;
  }

  Device ReadDevice(JsonView json, const std::string& field, const Symbol& driver) {
    Device device{.name = Required(json["name"], field + ".name"),
                  .reach = DecodeReach(json),
                  .binds_to_node = json["bindsToNode"].Bool().value_or(false),
                  .has_binding_conditions = !json["bindingConditions"].Items().empty(),
                  .shareable = json["allowMultipleAllocations"].Bool().value_or(false)};
    for (const auto& [key, value] : json["attributes"].Members())
      AddAttribute(DomainAndName(key, driver), value, device);
    for (const auto& [key, value] : json["capacity"].Members())
      device.capacities.push_back(
          ReadCapacity(key, driver, value, absl::StrCat(field, ".capacity[", key, "]")));
    for (const JsonView each : json["consumesCounters"].Items()) {
      device.consumes.push_back({Symbol(each["counterSet"].Text()),
                                 Quantities(each["counters"], field + ".consumesCounters", "value")});
    }
    for (const JsonView each : json["taints"].Items()) {
      const Taint taint{Symbol(each["key"].Text()), Symbol(each["value"].Text()),
                        DecodeEffect(each["effect"].Text())};
      if (taint.effect == TaintEffect::kNoSchedule || taint.effect == TaintEffect::kNoExecute)
        device.taints.push_back(taint);
    }
    return device;
  }

  std::shared_ptr<const ClaimSpec> ReadSpec(JsonView devices, const std::string& parent) {
    ClaimSpec spec{.text = Symbol(devices.Dump())};
    ForEach(
        devices["requests"], parent + ".requests", kMostEntries,
        [&](JsonView json, const std::string& field) { spec.requests.push_back(ReadRequest(json, field)); });
    ForEach(devices["constraints"], parent + ".constraints", kMostEntries,
            [&](JsonView json, const std::string& field) {
              const bool distinct = static_cast<bool>(json["distinctAttribute"]);
              const Symbol key = Required(json[distinct ? "distinctAttribute" : "matchAttribute"],
                                          field + ".matchAttribute");
              const auto [domain, attribute] = DomainAndName(key.view(), {});
              if (domain.empty())
                Refuse(field, Quote(key.view()) + " lacks its domain, as in gpu.nvidia.com/parentUUID");
              spec.constraints.push_back({SymbolsOf(json["requests"]), domain, attribute, distinct});
            });
    for (const JsonView config : devices["config"].Items())
      spec.configs.push_back({SymbolsOf(config["requests"]), config["opaque"].Dump()});
    spec.fault = std::string(error_.message());
    return std::make_shared<const ClaimSpec>(std::move(spec));
  }

  ClaimAllocation ReadAllocation(JsonView json) {
    ClaimAllocation allocation{.reach = DecodeReach(json)};
    for (const JsonView each : json["devices"]["results"].Items()) {
      allocation.results.push_back({.request = Symbol(each["request"].Text()),
                                    .pool = {Symbol(each["driver"].Text()), Symbol(each["pool"].Text())},
                                    .device = Symbol(each["device"].Text()),
                                    .admin_access = each["adminAccess"].Bool().value_or(false),
                                    .is_share = static_cast<bool>(each["shareID"]),
                                    .consumed = Quantities(each["consumedCapacity"], "consumedCapacity")});
    }
    return allocation;
  }

 private:
  // One of a type that Basalt does not know is left out.
  static void AddAttribute(const std::pair<Symbol, Symbol>& key, JsonView value, Device& device) {
    using enum Device::Attribute::Type;
    for (const auto& [field, type] :
         {std::pair("int", kInt), {"bool", kBool}, {"string", kString}, {"version", kVersion}}) {
      if (value[field])
        device.attributes.push_back(
            {key.first, key.second, type, Symbol(type == kBool ? value[field].Dump() : value[field].Text())});
    }
  }

  Device::Capacity ReadCapacity(const std::string& key, const Symbol& driver, JsonView json,
                                const std::string& field) {
    const auto [domain, name] = DomainAndName(key, driver);
    const JsonView policy = json["requestPolicy"];
    if (!json["value"]) Refuse(field + ".value", "is missing");
    Device::Capacity capacity{.key = Symbol(key),
                              .domain = domain,
                              .name = name,
                              .value = Quantity(json["value"], field).value_or(0),
                              .by_default = Quantity(policy["default"], field),
                              .min = Quantity(policy["validRange"]["min"], field),
                              .max = Quantity(policy["validRange"]["max"], field),
                              .step = Quantity(policy["validRange"]["step"], field)};
    for (const JsonView value : policy["validValues"].Items())
      capacity.valid_values.push_back(Quantity(value, field).value_or(0));
    std::ranges::sort(capacity.valid_values);
    return capacity;
  }

  ClaimSpec::Request ReadRequest(JsonView json, const std::string& field) {
    ClaimSpec::Request request{Required(json["name"], field + ".name")};
    if (json["exactly"])
      request.alternatives.push_back(ReadAlternative(json["exactly"], field + ".exactly", request.name));
    ForEach(json["firstAvailable"], field + ".firstAvailable", 8, [&](JsonView each, const std::string& own) {
      request.alternatives.push_back(
          ReadAlternative(each, own, Symbol(absl::StrCat(request.name.view(), "/", each["name"].Text()))));
    });
    if (request.alternatives.empty()) Refuse(field, "has neither exactly nor firstAvailable");
    return request;
  }

  ClaimSpec::Alternative ReadAlternative(JsonView json, const std::string& field, Symbol name) {
    const std::string mode = json["allocationMode"].Text();
    ClaimSpec::Alternative alternative{
        .name = std::move(name),
        .device_class = Required(json["deviceClassName"], field + ".deviceClassName"),
        .selectors = Selectors(json["selectors"], field),
        .all = mode == "All",
        .count = Whole(json["count"], field + ".count", 1),
        .admin_access = json["adminAccess"].Bool().value_or(false),
        .tolerations_json = json["tolerations"] ? json["tolerations"].Dump() : "",
        .capacity = Quantities(json["capacity"]["requests"], field + ".capacity.requests")};
    if (!mode.empty() && !alternative.all && mode != "ExactCount")
      Refuse(field + ".allocationMode", Quote(mode) + " is not ExactCount or All");
    if (!alternative.all && (alternative.count < 1 || std::cmp_greater(alternative.count, kMostEntries)))
      Refuse(field + ".count", absl::StrCat("must be from 1 to ", kMostEntries));
    for (const JsonView each : json["tolerations"].Items()) {
      alternative.tolerations.push_back(
          {Symbol(each["key"].Text()),
           each["operator"].Text() == "Exists" ? Toleration::Operator::kExists : Toleration::Operator::kEqual,
           Symbol(each["value"].Text()), DecodeEffect(each["effect"].Text())});
    }
    return alternative;
  }

  absl::Status error_;
};

}  // namespace

absl::StatusOr<SliceInfo> DecodeSlice(absl::string_view text) {
  const Json document = Json::Parse(text);
  const JsonView spec = document.view()["spec"];
  DeviceReader reader;
  SliceInfo slice{
      .name = reader.Required(document.view()["metadata"]["name"], "metadata.name"),
      .pool = {reader.Required(spec["driver"], "spec.driver"),
               reader.Required(spec["pool"]["name"], "spec.pool.name")},
      .generation = reader.Whole(spec["pool"]["generation"], "spec.pool.generation", 0),
      .slice_count = reader.Whole(spec["pool"]["resourceSliceCount"], "spec.pool.resourceSliceCount", 1)};
  const bool per_device = spec["perDeviceNodeSelection"].Bool().value_or(false);
  const NodeReach reach = DecodeReach(spec);
  if (!per_device && reach == NodeReach() && !spec["allNodes"].Bool().value_or(false))
    reader.Refuse("spec", "needs nodeName, nodeSelector, allNodes or perDeviceNodeSelection");
  reader.ForEach(spec["devices"], "spec.devices", kMostDevices, [&](JsonView json, const std::string& field) {
    Device& device = slice.devices.emplace_back(reader.ReadDevice(json, field, slice.pool.driver));
    if (!per_device) device.reach = reach;
  });
  for (const JsonView set : spec["sharedCounters"].Items())
    slice.counter_sets.push_back(
        {Symbol(set["name"].Text()), reader.Quantities(set["counters"], "spec.sharedCounters", "value")});
  BASALT_RETURN_IF_ERROR(reader.error());
  return slice;
}

absl::StatusOr<DeviceClassInfo> DecodeDeviceClass(absl::string_view text) {
  const Json document = Json::Parse(text);
  const JsonView meta = document.view()["metadata"];
  const JsonView spec = document.view()["spec"];
  DeviceReader reader;
  DeviceClassInfo info{.name = reader.Required(meta["name"], "metadata.name"),
                       .created = DecodeTime(meta["creationTimestamp"], absl::UnixEpoch()),
                       .selectors = reader.Selectors(spec["selectors"], "spec"),
                       .extended_resource = Symbol(spec["extendedResourceName"].Text())};
  for (const JsonView config : spec["config"].Items()) info.configs.push_back(config["opaque"].Dump());
  BASALT_RETURN_IF_ERROR(reader.error());
  return info;
}

absl::StatusOr<ResourceClaimInfo> DecodeResourceClaim(absl::string_view text) {
  const Json document = Json::Parse(text);
  const JsonView meta = document.view()["metadata"];
  const JsonView status = document.view()["status"];
  DeviceReader reader;
  ResourceClaimInfo claim{.ns = NamespaceOf(document.view()),
                          .name = reader.Required(meta["name"], "metadata.name"),
                          .uid = meta["uid"].Text(),
                          .version = meta["resourceVersion"].Text(),
                          .deleted = static_cast<bool>(meta["deletionTimestamp"]),
                          .finalizers = meta["finalizers"].Texts()};
  BASALT_RETURN_IF_ERROR(reader.error());
  claim.spec = reader.ReadSpec(document.view()["spec"]["devices"], "spec.devices");
  for (const JsonView owner : meta["ownerReferences"].Items()) {
    if (owner["controller"].Bool().value_or(false)) claim.owner = owner["uid"].Text();
  }
  if (status["allocation"])
    claim.allocation = std::make_shared<const ClaimAllocation>(reader.ReadAllocation(status["allocation"]));
  for (const JsonView consumer : status["reservedFor"].Items())
    claim.reserved_for.push_back({consumer["uid"].Text(), consumer.Dump()});
  return claim;
}

absl::StatusOr<ClaimTemplateInfo> DecodeClaimTemplate(absl::string_view text) {
  const Json document = Json::Parse(text);
  DeviceReader reader;
  const Symbol name = reader.Required(document.view()["metadata"]["name"], "metadata.name");
  BASALT_RETURN_IF_ERROR(reader.error());
  return ClaimTemplateInfo{NamespaceOf(document.view()), name,
                           reader.ReadSpec(document.view()["spec"]["spec"]["devices"], "spec.spec.devices")};
}

}  // namespace basalt::codec
