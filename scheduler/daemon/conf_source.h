#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "scheduler/kube/client.h"
#include "scheduler/server/options.h"

namespace basalt {

struct ConfReading {
  bool operator==(const ConfReading&) const = default;

  // NotFound exactly when there is no ConfigMap. Unavailable while that is not known yet, which only precedes
  // the other readings.
  absl::StatusOr<std::string> text;
  std::string uid;  // Of the ConfigMap, if it came from one.
};

// Follows the ConfigMap or the file, on a thread of its own, until it is destroyed.
class ConfSource {
 public:
  // Called on that thread: once at first, and then whenever the conf may have changed.
  using Listener = std::function<void(ConfReading)>;

  static absl::StatusOr<std::unique_ptr<ConfSource>> Start(kube::Client& client, const ConfOptions& options,
                                                           Listener listener);
  virtual ~ConfSource() = default;
};

}  // namespace basalt
