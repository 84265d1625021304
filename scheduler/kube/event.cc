#include "scheduler/kube/event.h"

#include "absl/strings/str_cat.h"
#include "proto/k8s/objects.pb.h"
#include "scheduler/base/escape.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/kube/requests.h"

namespace basalt::kube {
namespace {

constexpr size_t kLongestMessage = 1024;

std::string EventName(absl::string_view object, absl::Time time) {
  constexpr size_t kLongestStem = 230;  // Names end at 253 bytes.
  absl::string_view stem = object.substr(0, kLongestStem);
  stem = stem.substr(0, stem.find_last_not_of(".-") + 1);
  return absl::StrCat(stem, ".", absl::Hex(absl::ToUnixNanos(time)));
}

std::string Shorten(const std::string& message) {
  if (message.size() <= kLongestMessage) return message;
  size_t end = kLongestMessage - 3;
  while (end > 0 && (message[end] & 0xC0) == 0x80) --end;  // Not inside a UTF-8 character.
  return message.substr(0, end) + "...";
}

}  // namespace

Request CreateEvent(const Event& event, absl::string_view component, absl::Time time) {
  k8s::Event wire;
  wire.mutable_metadata()->set_name(EventName(event.object.name, time));
  for (const auto& [key, value] : event.annotations) {
    k8s::StringEntry& entry = *wire.mutable_metadata()->add_annotations();
    entry.set_key(key);
    entry.set_value(value);
  }
  k8s::ObjectReference& object = *wire.mutable_involved_object();
  object.set_api_version(std::string(event.resource.api_version));
  object.set_kind(std::string(event.resource.kind));
  object.set_namespace_(event.object.ns);
  object.set_name(event.object.name);
  object.set_uid(event.uid);
  wire.set_type(event.type == Event::Type::kWarning ? "Warning" : "Normal");
  wire.set_reason(event.reason);
  wire.set_message(Shorten(EscapeControls(event.message)));
  wire.set_count(1);
  *wire.mutable_first_timestamp() = ToWire(time);
  *wire.mutable_last_timestamp() = wire.first_timestamp();
  wire.mutable_source()->set_component(std::string(component));
  wire.set_reporting_component(std::string(component));
  return Create(kEvents, event.object.ns.empty() ? "default" : event.object.ns,
                EncodeProtobuf(kEvents, wire));
}

}  // namespace basalt::kube
