#include "scheduler/kube/wire_format.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/k8s/meta.pb.h"
#include "scheduler/kube/errors.h"
#include "scheduler/kube/json.h"
#include "scheduler/kube/protobuf.h"
#include "scheduler/model/check.h"

namespace basalt::kube {
namespace {

absl::StatusOr<EventType> ParseEventType(absl::string_view type) {
  if (type == "ADDED" || type == "MODIFIED") return EventType::kChanged;
  if (type == "DELETED") return EventType::kDeleted;
  if (type == "BOOKMARK") return EventType::kBookmark;
  return absl::DataLossError(absl::StrCat("unknown watch event type \"", type, "\""));
}

absl::Status ToStatus(const Refusal& refusal) {
  return ApiError(refusal.code, refusal.reason, refusal.message);
}

absl::Status EventTooLarge() { return absl::DataLossError("a watch event is larger than 64 MiB"); }

// A watch is a series of frames: a big-endian length of 4 bytes, then a WatchEvent.
class Protobuf final : public WireFormat {
 public:
  absl::Status ReadPage(absl::string_view body, EndReader read_end, ObjectReader read) const override {
    k8s::List list;
    BASALT_RETURN_IF_ERROR(DecodeProtobuf(body, list));
    read_end({list.metadata().resource_version(), list.metadata().continue_token()});
    for (const std::string& item : list.items()) {
      const absl::StatusOr<WireObject> object = Identify(item);
      if (!object.ok()) return object.status();
      read(*object);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<size_t> ReadEvents(absl::string_view stream, EventReader read) const override {
    constexpr size_t kHeader = 4;
    size_t used = 0;
    while (stream.size() - used >= kHeader) {
      size_t length = 0;
      for (const char byte : stream.substr(used, kHeader)) length = length << 8 | static_cast<uint8_t>(byte);
      if (length > kMaxEventBytes) return EventTooLarge();
      if (stream.size() - used - kHeader < length) break;
      BASALT_RETURN_IF_ERROR(ReadEvent(stream.substr(used + kHeader, length), read));
      used += kHeader + length;
    }
    return used;
  }

  Refusal ReadRefusal(absl::string_view body) const override {
    k8s::Status status;
    if (!DecodeProtobuf(body, status).ok()) return {};
    return {status.code(), status.reason(), status.message()};
  }

 private:
  static absl::StatusOr<WireObject> Identify(absl::string_view bytes) {
    k8s::Identified object;
    BASALT_RETURN_IF_ERROR(ParseMessage(bytes, object));
    const k8s::Identified::Identity& identity = object.metadata();
    return WireObject{.key = {identity.namespace_(), identity.name()},
                      .uid = identity.uid(),
                      .resource_version = identity.resource_version(),
                      .protobuf = bytes};
  }

  absl::Status ReadEvent(absl::string_view frame, EventReader read) const {
    k8s::WatchEvent event;
    BASALT_RETURN_IF_ERROR(ParseMessage(frame, event));
    if (event.type() == "ERROR") return ToStatus(ReadRefusal(event.object().raw()));
    const absl::StatusOr<EventType> type = ParseEventType(event.type());
    if (!type.ok()) return type.status();

    const absl::StatusOr<std::string> bytes = OpenEnvelope(event.object().raw());
    if (!bytes.ok()) return bytes.status();
    const absl::StatusOr<WireObject> object = Identify(*bytes);
    if (object.ok()) read(*type, *object);
    return object.status();
  }
};

// A watch is one JSON object per line.
class JsonLines final : public WireFormat {
 public:
  absl::Status ReadPage(absl::string_view body, EndReader read_end, ObjectReader read) const override {
    const Json document = Json::Parse(body);
    const JsonView list = document.view();
    if (!list["metadata"]) return absl::DataLossError("the list is not a JSON object with metadata");
    read_end({list["metadata"]["resourceVersion"].Text(), list["metadata"]["continue"].Text()});
    for (const JsonView item : list["items"].Items()) read(Identify(item));
    return absl::OkStatus();
  }

  absl::StatusOr<size_t> ReadEvents(absl::string_view stream, EventReader read) const override {
    size_t used = 0;
    for (size_t end = 0; (end = stream.find('\n', used)) != absl::string_view::npos; used = end + 1) {
      const absl::string_view line = absl::StripAsciiWhitespace(stream.substr(used, end - used));
      if (!line.empty()) BASALT_RETURN_IF_ERROR(ReadEvent(line, read));
    }
    if (stream.size() - used > kMaxEventBytes) return EventTooLarge();
    return used;
  }

  Refusal ReadRefusal(absl::string_view body) const override {
    constexpr size_t kLongestQuote = 200;
    const Json document = Json::Parse(body);
    if (document.view()["message"]) return RefusalOf(document.view());
    return {.message = std::string(absl::StripAsciiWhitespace(body.substr(0, kLongestQuote)))};
  }

 private:
  static Refusal RefusalOf(JsonView status) {
    return {status["code"].Int32().value_or(0), status["reason"].Text(), status["message"].Text()};
  }

  static WireObject Identify(JsonView object) {
    const JsonView meta = object["metadata"];
    return {.key = {meta["namespace"].Text(), meta["name"].Text()},
            .uid = meta["uid"].Text(),
            .resource_version = meta["resourceVersion"].Text(),
            .json = object};
  }

  static absl::Status ReadEvent(absl::string_view line, EventReader read) {
    const Json document = Json::Parse(line);
    const JsonView event = document.view();
    if (!event["object"]) return absl::DataLossError("a watch event is not JSON with an object");
    if (event["type"].Text() == "ERROR") return ToStatus(RefusalOf(event["object"]));
    const absl::StatusOr<EventType> type = ParseEventType(event["type"].Text());
    if (type.ok()) read(*type, Identify(event["object"]));
    return type.status();
  }
};

}  // namespace

std::string VersionOf(absl::string_view body) {
  if (!IsProtobuf(body)) return Json::Parse(body).view()["metadata"]["resourceVersion"].Text();
  k8s::Identified object;
  return DecodeProtobuf(body, object).ok() ? object.metadata().resource_version() : "";
}

const WireFormat& ProtobufFormat() {
  static const Protobuf kFormat;
  return kFormat;
}

const WireFormat& JsonFormat() {
  static const JsonLines kFormat;
  return kFormat;
}

}  // namespace basalt::kube
