#include "scheduler/codec/kept_room.h"

#include "scheduler/codec/custom_fields.h"

namespace basalt::codec {

// [{"requests": {"cpu": "1", "pods": "1"}, "seats": {"train-w-0": "node-1", "train-w-1": "node-4"}}]
KeptRoom DecodeKeptRoom(const GroupSpec& group) {
  KeptRoom room;
  if (!KeepsRoom(group)) return room;
  const Json document = Json::Parse(group.annotations.Find(Symbol(kKeptRoomKey))->view());
  for (const JsonView size : document.view().Items()) {
    const absl::StatusOr<Resources> requests = DecodeResources(size["requests"], "requests");
    for (const auto& [pod, node] : size["seats"].Members()) {
      if (requests.ok() && !node.Text().empty()) room[pod] = {Symbol(node.Text()), *requests};
    }
  }
  return room;
}

std::string EncodeKeptRoom(const KeptRoom& room) {
  std::map<std::string, Json> seats;  // By size.
  for (const auto& [pod, seat] : room)
    seats[EncodeResources(seat.requests).Dump()].Set(pod, seat.node.view());
  Json wire = Json::Array();
  for (const auto& [size, pods] : seats)
    wire.Append(Json::Object({{"requests", Json::Parse(size)}, {"seats", pods}}));
  return wire.Dump();
}

}  // namespace basalt::codec
