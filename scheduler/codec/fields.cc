#include "scheduler/codec/fields.h"

#include "scheduler/kube/protobuf.h"
#include "scheduler/model/objects.h"

namespace basalt::codec {

const std::string* FindValue(const Repeated<k8s::StringEntry>& entries, absl::string_view key) {
  for (const k8s::StringEntry& entry : entries) {
    if (entry.key() == key) return &entry.value();
  }
  return nullptr;
}

Labels DecodeLabels(const Repeated<k8s::StringEntry>& entries) {
  std::vector<Labels::Entry> labels;
  labels.reserve(entries.size());
  for (const k8s::StringEntry& entry : entries) labels.emplace_back(entry.key(), entry.value());
  return Labels(std::move(labels));
}

absl::Time DecodeTime(const k8s::Time& time) { return time.has_seconds() ? kube::FromWire(time) : kNever; }

TaintEffect DecodeEffect(absl::string_view effect) {
  if (effect.empty()) return TaintEffect::kAny;
  if (effect == "PreferNoSchedule") return TaintEffect::kPreferNoSchedule;
  return effect == "NoExecute" ? TaintEffect::kNoExecute : TaintEffect::kNoSchedule;
}

}  // namespace basalt::codec
