#include "scheduler/kube/protobuf.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "proto/k8s/meta.pb.h"
#include "scheduler/base/check.h"

namespace basalt::kube {
namespace {

constexpr absl::string_view kMagic("k8s\0", 4);

}  // namespace

bool IsProtobuf(absl::string_view body) { return absl::StartsWith(body, kMagic); }

std::string EncodeProtobuf(const Resource& resource, const google::protobuf::MessageLite& message) {
  k8s::Envelope envelope;
  envelope.mutable_type()->set_api_version(std::string(resource.api_version));
  envelope.mutable_type()->set_kind(std::string(resource.kind));
  message.SerializeToString(envelope.mutable_raw());
  std::string body(kMagic);
  envelope.AppendToString(&body);
  return body;
}

absl::Status DecodeProtobuf(absl::string_view body, google::protobuf::MessageLite& message) {
  const absl::StatusOr<absl::string_view> bytes = OpenEnvelope(body);
  return bytes.ok() ? ParseMessage(*bytes, message) : bytes.status();
}

absl::StatusOr<absl::string_view> OpenEnvelope(absl::string_view body) {
  if (!IsProtobuf(body)) return absl::DataLossError("the answer is not Kubernetes Protobuf");
  absl::string_view message;
  BASALT_RETURN_IF_ERROR(ForEachField(body.substr(kMagic.size()), [&](int field, absl::string_view value) {
    if (field == k8s::Envelope::kRawFieldNumber) message = value;
  }));
  return message;
}

absl::Status ParseMessage(absl::string_view bytes, google::protobuf::MessageLite& message) {
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("malformed ", message.GetTypeName()));
}

absl::Status ForEachField(absl::string_view bytes, absl::FunctionRef<void(int, absl::string_view)> read) {
  using Wire = google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  while (std::cmp_less(input.CurrentPosition(), bytes.size())) {
    const uint32_t tag = input.ReadTag();
    const bool sized = Wire::GetTagWireType(tag) == Wire::WIRETYPE_LENGTH_DELIMITED;
    int size = 0;
    if (sized ? !input.ReadVarintSizeAsInt(&size) || !input.Skip(size) : !Wire::SkipField(&input, tag))
      return absl::DataLossError("malformed Protobuf");
    if (sized) read(Wire::GetTagFieldNumber(tag), bytes.substr(input.CurrentPosition() - size, size));
  }
  return absl::OkStatus();
}

absl::Time FromWire(const k8s::Time& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

k8s::Time ToWire(absl::Time time) {
  const timespec parts = absl::ToTimespec(time);
  k8s::Time wire;
  wire.set_seconds(parts.tv_sec);
  wire.set_nanos(static_cast<int32_t>(parts.tv_nsec));
  return wire;
}

}  // namespace basalt::kube
