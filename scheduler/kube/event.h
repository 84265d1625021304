#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "scheduler/kube/resource.h"
#include "scheduler/kube/transport/transport.h"

namespace basalt::kube {

// What `kubectl describe` shows under an object.
struct Event {
  enum class Type { kNormal, kWarning };

  Resource resource;
  ObjectKey object;
  std::string uid;
  Type type = Type::kNormal;
  std::string reason;
  std::string message;
  std::vector<std::pair<std::string, std::string>> annotations;  // What programs may read of it.
};

// Creates a core/v1 Event from `component`. Its name comes from the object's and from `time`, which must
// differ between events; so a request that is sent twice still makes one Event.
Request CreateEvent(const Event& event, absl::string_view component, absl::Time time);

}  // namespace basalt::kube
