#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "scheduler/kube/client.h"
#include "scheduler/kube/resource.h"
#include "scheduler/kube/watch/wire_format.h"

namespace basalt::kube {

struct WatchOptions {
  Resource resource;
  std::string ns;  // Empty for all.
  std::string label_selector;
  std::string field_selector;
  bool as_json = false;  // Read even a built-in kind as JSON.
  // The first list may come from the server's cache, however old that is. The watch then brings the rest.
  bool may_start_stale = false;
  int page_size = 500;
  // The server ends each watch after this long, and we resume it. A connection that stays silent for a
  // quarter longer is therefore dead.
  absl::Duration watch_length = absl::Seconds(30);
};

// Called one at a time, on the watcher's thread. Each may be left unset.
struct WatchHandlers {
  // The object is new or has changed. One that took the name of another follows the other's deletion.
  std::function<void(const WireObject&)> on_object;
  std::function<void(const ObjectId&)> on_deleted;
  // OK: everything that exists has been passed on, and changes are being followed. An error: that is no
  // longer so, for this reason, and the watcher is trying again.
  std::function<void(const absl::Status&)> on_sync;
  // All that has arrived so far has been passed on.
  std::function<void()> on_pause;
};

// Follows a collection on a thread of its own, from construction to destruction: lists it in pages, watches
// from there, and lists again when the server has forgotten that far back. `client` must outlive it.
class Watcher {
 public:
  Watcher(Client& client, WatchOptions options, WatchHandlers handlers);
  ~Watcher();

  // A watch can lag unnoticed. This lists again, and calls `done` on the watcher's thread once every change
  // made before this call has been passed on. Call it at most once, from any thread.
  void CatchUp(std::function<void()> done);

 private:
  class Driver;
  const std::unique_ptr<Driver> driver_;
};

}  // namespace basalt::kube
