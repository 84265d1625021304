#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "scheduler/base/json.h"
#include "scheduler/kube/resource.h"

namespace basalt::kube {

// One object from a list or a watch. It points into the response, so it is valid only during the call.
struct WireObject {
  ObjectKey key;
  std::string uid;
  std::string resource_version;
  absl::string_view protobuf;  // For `ParseMessage`, if read as Protobuf.
  JsonView json;               // If read as JSON.
};

enum class EventType { kChanged, kDeleted, kBookmark };

struct PageEnd {
  std::string resource_version;
  std::string continue_token;  // Empty on the last page.
};

struct Refusal {
  int code = 0;
  std::string reason;
  std::string message;
};

// How lists, watches and errors look in one encoding. Stateless. Malformed input gives DataLoss.
class WireFormat {
 public:
  using ObjectReader = absl::FunctionRef<void(const WireObject&)>;
  using EndReader = absl::FunctionRef<void(const PageEnd&)>;
  using EventReader = absl::FunctionRef<void(EventType, const WireObject&)>;

  // No event is this large, so a stream that says otherwise is corrupt and must not fill our memory.
  static constexpr size_t kMaxEventBytes = size_t{64} << 20;

  virtual ~WireFormat() = default;

  // `read_end` is called before any object is read.
  virtual absl::Status ReadPage(absl::string_view body, EndReader read_end, ObjectReader read) const = 0;

  // Reads the whole events at the start of `stream` and returns how many bytes they took. An ERROR event is
  // returned as the error that it carries.
  virtual absl::StatusOr<size_t> ReadEvents(absl::string_view stream, EventReader read) const = 0;

  // Makes what it can of an error's body, which may come from a proxy and be anything.
  virtual Refusal ReadRefusal(absl::string_view body) const = 0;
};

// The resourceVersion of the one object in an answer of either encoding. Empty if there is none.
std::string VersionOf(absl::string_view body);

const WireFormat& ProtobufFormat();
const WireFormat& JsonFormat();

}  // namespace basalt::kube
