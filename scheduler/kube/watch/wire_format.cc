#include "scheduler/kube/watch/wire_format.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/k8s/meta.pb.h"
#include "scheduler/base/check.h"
#include "scheduler/base/json.h"
#include "scheduler/kube/errors.h"
#include "scheduler/kube/protobuf.h"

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

absl::StatusOr<WireObject> IdentifyMessage(absl::string_view bytes) {
  using Meta = k8s::ObjectMeta;
  absl::string_view meta;
  BASALT_RETURN_IF_ERROR(ForEachField(bytes, [&meta](int field, absl::string_view value) {
    if (field == k8s::List::kMetadataFieldNumber) meta = value;  // It comes first in every kind.
  }));
  WireObject object{.protobuf = bytes};
  BASALT_RETURN_IF_ERROR(ForEachField(meta, [&object](int field, absl::string_view value) {
    if (field == Meta::kNamespaceFieldNumber) object.key.ns = std::string(value);
    if (field == Meta::kNameFieldNumber) object.key.name = std::string(value);
    if (field == Meta::kUidFieldNumber) object.uid = std::string(value);
    if (field == Meta::kResourceVersionFieldNumber) object.resource_version = std::string(value);
  }));
  return object;
}

// A watch is a series of frames: a big-endian length of 4 bytes, then a WatchEvent.
class Protobuf final : public WireFormat {
 public:
  absl::Status ReadPage(absl::string_view body, EndReader read_end, ObjectReader read) const override {
    const absl::StatusOr<absl::string_view> list = OpenEnvelope(body);
    if (!list.ok()) return list.status();
    absl::string_view meta_bytes;
    std::vector<absl::string_view> items;
    BASALT_RETURN_IF_ERROR(ForEachField(*list, [&](int field, absl::string_view value) {
      if (field == k8s::List::kMetadataFieldNumber) meta_bytes = value;
      if (field == k8s::List::kItemsFieldNumber) items.push_back(value);
    }));
    k8s::List::Meta meta;
    BASALT_RETURN_IF_ERROR(ParseMessage(meta_bytes, meta));
    read_end({meta.resource_version(), meta.continue_token()});
    for (const absl::string_view item : items) {
      const absl::StatusOr<WireObject> object = IdentifyMessage(item);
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
  absl::Status ReadEvent(absl::string_view frame, EventReader read) const {
    k8s::WatchEvent event;
    BASALT_RETURN_IF_ERROR(ParseMessage(frame, event));
    if (event.type() == "ERROR") return ToStatus(ReadRefusal(event.object().raw()));
    const absl::StatusOr<EventType> type = ParseEventType(event.type());
    if (!type.ok()) return type.status();

    const absl::StatusOr<absl::string_view> bytes = OpenEnvelope(event.object().raw());
    if (!bytes.ok()) return bytes.status();
    const absl::StatusOr<WireObject> object = IdentifyMessage(*bytes);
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
  return IdentifyMessage(OpenEnvelope(body).value_or("")).value_or(WireObject()).resource_version;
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
