#pragma once

#include <cstdint>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "scheduler/kube/watch/watcher.h"

namespace basalt::kube {

// Turns lists and watch events into calls of the handlers. It keeps each object's identity, to tell what has
// changed or gone between two lists, and nothing of its content.
class Reflector {
 public:
  explicit Reflector(WatchHandlers handlers) : handlers_(std::move(handlers)) {}

  // A list may be begun again before it has ended.
  void BeginList() { ++listing_; }
  // What it did not have is gone.
  void EndList();

  void Observe(const WireObject& object);
  void Forget(const ObjectKey& key);
  void Pause() const;
  void Report(const absl::Status& sync);

 private:
  struct Seen {
    std::string uid;
    size_t version_hash = 0;
    uint32_t listing = 0;  // The last listing at whose time the object existed.
  };

  const WatchHandlers handlers_;
  absl::flat_hash_map<std::string, Seen> seen_;  // By "namespace/name".
  uint32_t listing_ = 0;
  absl::Status sync_ = absl::UnknownError("not listed yet");
};

}  // namespace basalt::kube
