#pragma once

#include <functional>
#include <map>
#include <optional>

#include "scheduler/base/runtime/loop.h"
#include "scheduler/controllers/podgroup/workload.h"
#include "scheduler/kube/watch/watcher.h"

namespace basalt {

// The watches of the kinds that own pods. It belongs to the loop's thread.
//
// A kind is watched only once it is asked for, and no object is kept. Scheduling never waits for these
// watches, so Basalt also runs without the right to them.
class WorkloadWatch {
 public:
  enum class State : uint8_t { kListing, kInStep, kFailing };

  struct Handlers {
    std::function<void(const kube::ObjectId&, const OwnerWorkload&)> on_workload;  // Also when it is deleted.
    std::function<void()> on_listed;  // A kind has left `kListing`.
  };

  WorkloadWatch(Loop& loop, kube::Client& client, Handlers handlers)
      : loop_(loop), client_(client), handlers_(std::move(handlers)) {}

  // Begins the watch if need be.
  State Follow(const kube::Resource& resource);

 private:
  struct Kind {
    State state = State::kListing;
    std::optional<kube::Watcher> watcher;
  };

  Loop& loop_;
  kube::Client& client_;
  const Handlers handlers_;
  std::map<absl::string_view, Kind> kinds_;
};

}  // namespace basalt
