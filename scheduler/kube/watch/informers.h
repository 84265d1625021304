#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "scheduler/base/runtime/log.h"
#include "scheduler/base/runtime/loop.h"
#include "scheduler/kube/watch/watcher.h"

namespace basalt {

// The watches that fill the cache, and whether all of them are in step. It belongs to the loop's thread.
class Informers {
 public:
  // `on_change` follows every object, deletion and change of `sync()`.
  Informers(Loop& loop, kube::Client& client, std::function<void()> on_change)
      : loop_(loop), client_(client), on_change_(std::move(on_change)) {}

  // `decode` turns a `WireObject` into a `StatusOr` on the watcher's thread. The other two run on the loop's.
  // `only` narrows it to a namespace, or to one object.
  template <typename Decode, typename Put, typename Remove>
  void Add(const kube::Resource& resource, const Decode& decode, const Put& put, const Remove& remove,
           const kube::ObjectKey& only = {}) {
    kube::WatchHandlers handlers;
    handlers.on_object = [this, resource, decode, put](const kube::WireObject& object) {
      auto value = decode(object);
      if (!value.ok()) {
        log::Error("ignoring %s %s: %s", resource.kind, object.key.ToString(), value.status().message());
        return;
      }
      loop_.PostQuietly([this, put, value = *std::move(value)]() mutable {
        put(std::move(value));
        on_change_();
      });
    };
    handlers.on_deleted = [this, remove](const kube::ObjectId& id) {
      loop_.PostQuietly([this, remove, id] {
        remove(id);
        on_change_();
      });
    };
    Watch(resource, only, std::move(handlers));
  }

  // Lets the rest be in step while the API server forbids the informer that was added last. `on_usable` says
  // whether its objects can be relied on.
  void MakeLastOptional(std::function<void(bool)> on_usable);

  // Takes the informers out of step until they have everything that was written before this call. At most
  // once.
  void CatchUp();

  bool empty() const { return informers_.empty(); }
  // OK when the cache is in step; otherwise it says what is awaited.
  const absl::Status& sync() const { return sync_; }

 private:
  struct Informer {
    kube::Resource resource;
    absl::Status sync;
    bool catching_up = false;
    bool forbidden = false;
    bool undefined = false;
    std::function<void(bool)> on_usable;  // Set if it is optional.
    std::unique_ptr<kube::Watcher> watcher;
  };

  void Watch(const kube::Resource& resource, const kube::ObjectKey& only, kube::WatchHandlers handlers);
  void OnSync(Informer& informer, const absl::Status& sync);
  void Summarise();

  Loop& loop_;
  kube::Client& client_;
  const std::function<void()> on_change_;
  absl::Status sync_ = absl::UnavailableError("the cluster has not been read yet");
  std::deque<Informer> informers_;
};

}  // namespace basalt
