#include "scheduler/codec/slots_to_keep.h"

#include "scheduler/codec/custom_fields.h"

namespace basalt::codec {

// [{"requests": {"cpu": "1", "pods": "1"}, "seats": {"train-w-0": "node-1", "train-w-1": "node-4"}}]
SlotsToKeep DecodeSlotsToKeep(const GroupSpec& group) {
  SlotsToKeep slots;
  if (!KeepsSlots(group)) return slots;
  const Json document = Json::Parse(group.annotations.Find(Symbol(kKeptRoomKey))->view());
  for (const JsonView size : document.view().Items()) {
    const absl::StatusOr<Resources> requests = DecodeResources(size["requests"], "requests");
    for (const auto& [pod, node] : size["seats"].Members()) {
      if (requests.ok() && !node.Text().empty()) slots[pod] = {Symbol(node.Text()), *requests};
    }
  }
  return slots;
}

std::string EncodeSlotsToKeep(const SlotsToKeep& slots) {
  std::map<std::string, Json> by_size;  // By size.
  for (const auto& [pod, slot] : slots)
    by_size[EncodeResources(slot.requests).Dump()].Set(pod, slot.node.view());
  Json wire = Json::Array();
  for (const auto& [size, pods] : by_size)
    wire.Append(Json::Object({{"requests", Json::Parse(size)}, {"seats", pods}}));
  return wire.Dump();
}

}  // namespace basalt::codec
