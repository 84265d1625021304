#pragma once

// The objects of Dynamic Resource Allocation, `resource.k8s.io/v1`.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "scheduler/model/quantity.h"
#include "scheduler/model/shape.h"
#include "scheduler/model/tracked.h"

namespace basalt {

using NamedQuantities = std::vector<std::pair<Symbol, Millis>>;

// The nodes that can use a device or an allocation. With neither field set, all.
struct NodeReach {
  bool operator==(const NodeReach&) const = default;

  Symbol node;
  std::optional<std::vector<NodeTerm>> terms;
};

struct Device {
  // A name without a domain has the driver's.
  struct Attribute {
    enum class Type : uint8_t { kInt, kBool, kString, kVersion };
    Symbol domain;
    Symbol name;
    Type type = Type::kString;
    Symbol text;
  };

  struct Capacity {
    Symbol key;  // As written.
    Symbol domain;
    Symbol name;
    Millis value = 0;
    // Its request policy.
    std::optional<Millis> by_default;
    std::vector<Millis> valid_values;
    std::optional<Millis> min;
    std::optional<Millis> max;
    std::optional<Millis> step;
  };

  struct Counters {
    Symbol set;
    NamedQuantities amounts;
  };

  Symbol name;
  std::vector<Attribute> attributes;
  std::vector<Capacity> capacities;
  std::vector<Counters> consumes;
  std::vector<Taint> taints;  // Those that keep claims away.
  NodeReach reach;            // Its own, or else its slice's.
  bool binds_to_node = false;
  bool has_binding_conditions = false;
  bool shareable = false;  // `allowMultipleAllocations`.
};

struct PoolId {
  auto operator<=>(const PoolId&) const = default;

  Symbol driver;
  Symbol name;
  BASALT_HASHABLE(PoolId, driver, name)
};

struct SliceInfo {
  Symbol ns;  // Empty.
  Symbol name;
  PoolId pool;
  int64_t generation = 0;
  int64_t slice_count = 1;
  std::vector<Device> devices;
  std::vector<Device::Counters> counter_sets;
};

struct DeviceClassInfo {
  Symbol ns;  // Empty.
  Symbol name;
  absl::Time created;
  std::vector<Symbol> selectors;     // CEL expressions.
  std::vector<std::string> configs;  // Each `opaque`, as JSON.
  Symbol extended_resource;
};

struct ClaimSpec {
  // The `exactly` of a request, or one of its `firstAvailable`.
  struct Alternative {
    Symbol name;  // As a result names it: `request` or `request/alternative`.
    Symbol device_class;
    std::vector<Symbol> selectors;
    bool all = false;
    int64_t count = 1;
    bool admin_access = false;
    std::vector<Toleration> tolerations;
    std::string tolerations_json;
    NamedQuantities capacity;
  };

  struct Request {
    Symbol name;
    std::vector<Alternative> alternatives;
  };

  struct Constraint {
    std::vector<Symbol> requests;  // None means all.
    Symbol domain;
    Symbol attribute;
    bool distinct = false;
  };

  struct Config {
    std::vector<Symbol> requests;
    std::string opaque;  // As JSON.
  };

  std::vector<Request> requests;
  std::vector<Constraint> constraints;
  std::vector<Config> configs;
  Symbol text;        // Equal for equal specs.
  std::string fault;  // A field that Basalt cannot read, and why.
};

struct ClaimAllocation {
  struct Result {
    bool operator==(const Result&) const = default;

    Symbol request;
    PoolId pool;
    Symbol device;
    bool admin_access = false;
    bool is_share = false;
    NamedQuantities consumed;  // Of a share.
  };

  bool operator==(const ClaimAllocation&) const = default;

  std::vector<Result> results;
  NodeReach reach;
};

inline constexpr absl::string_view kClaimFinalizer = "resource.kubernetes.io/delete-protection";

struct ResourceClaimInfo {
  struct Consumer {
    std::string uid;
    std::string json;
  };

  bool has_finalizer() const { return std::ranges::count(finalizers, kClaimFinalizer) > 0; }
  bool IsReservedFor(absl::string_view consumer) const {
    return std::ranges::count(reserved_for, consumer, &Consumer::uid) > 0;
  }

  Symbol ns;
  Symbol name;
  std::string uid;
  std::string version;
  std::string owner;  // The UID of its controller.
  bool deleted = false;
  std::vector<std::string> finalizers;
  std::shared_ptr<const ClaimSpec> spec;
  std::shared_ptr<const ClaimAllocation> allocation;  // Null while it has none.
  std::vector<Consumer> reserved_for;
};

struct ClaimTemplateInfo {
  Symbol ns;
  Symbol name;
  std::shared_ptr<const ClaimSpec> spec;
};

using Slices = Tracked<SliceInfo>;
using DeviceClasses = Tracked<DeviceClassInfo>;
using ResourceClaims = Tracked<ResourceClaimInfo>;
using ClaimTemplates = Tracked<ClaimTemplateInfo>;

}  // namespace basalt
