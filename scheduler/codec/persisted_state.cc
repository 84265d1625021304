#include "scheduler/codec/persisted_state.h"

#include <algorithm>

#include "scheduler/base/text.h"
#include "scheduler/codec/annotations.h"
#include "scheduler/codec/custom_fields.h"

namespace basalt::codec {
namespace {

SaveRequest DecodeRequest(JsonView wire) {
  return {.job = {Symbol(wire["namespace"].Text()), Symbol(wire["name"].Text())},
          .asked_at = DecodeTime(wire["askedAt"], absl::UnixEpoch()),
          .known = DecodeTime(wire["known"], absl::InfinitePast()),
          .deadline = DecodeTime(wire["deadline"], absl::UnixEpoch())};
}

Json EncodeRequest(const SaveRequest& request) {
  Json wire = Json::Object({{"namespace", request.job.ns.view()},
                            {"name", request.job.name.view()},
                            {"askedAt", ExactTime(request.asked_at)},
                            {"deadline", ExactTime(request.deadline)}});
  if (request.known != absl::InfinitePast()) wire.Set("known", ExactTime(request.known));
  return wire;
}

// {"seats": {"urgent-0": "node-1"}, "victims": ["<uid>"], "freeSince": "2030-01-31T12:00:00Z",
//  "requests": [{"namespace": "ml", "name": "train", "askedAt": ..., "known": ..., "deadline": ...}],
//  "drainingSince": ..., "endsDeadlock": true}
Reservation DecodeReservation(const std::string& text) {
  Reservation reservation;
  if (text.empty()) return reservation;
  const Json document = Json::Parse(text);
  const JsonView wire = document.view();
  for (const auto& [pod, node] : wire["seats"].Members()) {
    if (const std::string name = node.Text(); !name.empty()) reservation.slots.push_back({pod, Symbol(name)});
  }
  if (reservation.slots.empty()) return reservation;
  reservation.victims = wire["victims"].Texts();
  std::ranges::sort(reservation.victims);
  reservation.free_since = DecodeTime(wire["freeSince"], kNever);
  reservation.draining_since = DecodeTime(wire["drainingSince"], kNever);
  reservation.ends_deadlock = wire["endsDeadlock"].Bool().value_or(false);
  for (const JsonView request : wire["requests"].Items())
    reservation.requests.push_back(DecodeRequest(request));
  return reservation;
}

std::optional<std::string> EncodeReservation(const Reservation& reservation) {
  if (reservation == Reservation()) return std::nullopt;
  Json seats = Json::Object();
  for (const Reservation::Slot& seat : reservation.slots) seats.Set(seat.pod, seat.node.view());
  Json victims = Json::Array();
  for (const std::string& victim : reservation.victims) victims.Append(victim);
  Json wire = Json::Object({{"seats", seats}, {"victims", victims}});
  if (reservation.free_since != kNever) wire.Set("freeSince", ExactTime(reservation.free_since));
  if (reservation.drains()) wire.Set("drainingSince", ExactTime(reservation.draining_since));
  if (reservation.ends_deadlock) wire.Set("endsDeadlock", true);
  Json requests;
  for (const SaveRequest& request : reservation.requests) requests.Append(EncodeRequest(request));
  if (requests.view()) wire.Set("requests", std::move(requests));
  return wire.Dump();
}

// {"cpu": "2", "pods": "1"}
Resources DecodeSucceeded(const std::string& text) {
  if (text.empty()) return {};
  const Json document = Json::Parse(text);
  if (document.view().Members().size() > kMostResourceKinds) return {};
  return DecodeResources(document.view(), kSucceeded).value_or(Resources());
}

// ["worker", "worker"]
std::vector<Symbol> DecodeCollected(const std::string& text) {
  if (text.empty()) return {};
  const std::vector<std::string> roles = Json::Parse(text).view().Texts();
  return {roles.begin(), roles.end()};
}

std::optional<std::string> EncodeCollected(const std::vector<Symbol>& roles) {
  if (roles.empty()) return std::nullopt;
  Json wire = Json::Array();
  for (const Symbol& role : roles) wire.Append(role.view());
  return wire.Dump();
}

std::optional<std::string> EncodeFlag(bool flag) {
  return flag ? std::optional<std::string>("true") : std::nullopt;
}

}  // namespace

bool StoresPersistedState(absl::string_view annotation) {
  return annotation == kHadMinimum || annotation == kMarked || annotation == kReportsCheckpoints ||
         annotation == kEvictedAt || annotation == kSucceeded || annotation == kCollected ||
         annotation == kHold;
}

PersistedState DecodePersistedState(JsonView annotations) {
  return {.had_minimum = annotations[kHadMinimum].Text() == "true",
          .marked = annotations[kMarked].Text() == "true",
          .reports_checkpoints = annotations[kReportsCheckpoints].Text() == "true",
          .evicted_at = DecodeTime(annotations[kEvictedAt], kNever),
          .succeeded = DecodeSucceeded(annotations[kSucceeded].Text()),
          .collected = DecodeCollected(annotations[kCollected].Text()),
          .reservation = DecodeReservation(annotations[kHold].Text())};
}

void EncodePersistedState(const PersistedState& memory, Json& object) {
  SetAnnotation(object, kHadMinimum, EncodeFlag(memory.had_minimum));
  SetAnnotation(object, kMarked, EncodeFlag(memory.marked));
  SetAnnotation(object, kReportsCheckpoints, EncodeFlag(memory.reports_checkpoints));
  SetAnnotation(object, kEvictedAt,
                memory.evicted_at == kNever ? std::nullopt : std::optional(ExactTime(memory.evicted_at)));
  SetAnnotation(
      object, kSucceeded,
      memory.succeeded.empty() ? std::nullopt : std::optional(EncodeResources(memory.succeeded).Dump()));
  SetAnnotation(object, kCollected, EncodeCollected(memory.collected));
  SetAnnotation(object, kHold, EncodeReservation(memory.reservation));
}

}  // namespace basalt::codec
