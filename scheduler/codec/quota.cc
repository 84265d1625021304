#include "scheduler/codec/quota.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "proto/k8s/quota.pb.h"
#include "scheduler/base/check.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/model/quantity.h"

namespace basalt::codec {
namespace {

// Takes the prefix off `key`. Null for what no pod is counted in, such as `services`.
Limits* LimitsFor(absl::string_view& key, QuotaInfo& quota) {
  if (absl::ConsumePrefix(&key, "limits.")) return &quota.limits;
  if (key == "count/pods") key = "pods";
  const bool requested = absl::ConsumePrefix(&key, "requests.") || key == "pods" || key == "cpu" ||
                         key == "memory" || key == "ephemeral-storage" || absl::StartsWith(key, "hugepages-");
  return requested ? &quota.requests : nullptr;
}

}  // namespace

absl::StatusOr<QuotaInfo> DecodeQuota(absl::string_view bytes) {
  k8s::ResourceQuota wire;
  BASALT_RETURN_IF_ERROR(kube::ParseMessage(bytes, wire));
  QuotaInfo quota{.ns = Symbol(wire.metadata().namespace_()), .name = Symbol(wire.metadata().name())};
  if (!wire.spec().scopes().empty() || !wire.spec().scope_selector().empty()) return quota;

  for (const k8s::QuantityEntry& hard : wire.status().hard()) {
    absl::string_view key = hard.key();
    Limits* limits = LimitsFor(key, quota);
    if (limits == nullptr) continue;
    const ResourceName name(key);
    Millis left = ParseQuantity(hard.value().text()).value_or(0);
    const auto used = std::ranges::find(wire.status().used(), hard.key(), &k8s::QuantityEntry::key);
    if (used != wire.status().used().end()) left -= ParseQuantity(used->value().text()).value_or(0);
    limits->Set(name, std::min((*limits)[name], ToAmount(name, left)));
  }
  return quota;
}

}  // namespace basalt::codec
