#pragma once

// The state that the Job, CronJob and JobFlow controllers keep for each object that they reconcile.

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "scheduler/controllers/job/api/metadata.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/event_recorder.h"

namespace basalt {

// At most one coroutine reconciles an object. Each pass of that coroutine is a sync: it decides, stores the
// status and then makes other writes. A controller that needs only one write at a time uses `Reconciler`
// instead. This belongs to the loop's thread, and lives in a `shared_ptr` so that a coroutine can outlast the
// object.
class ReconcileState : public std::enable_shared_from_this<ReconcileState> {
 public:
  // Whether a sync should begin.
  bool due() const { return queued && exists && !outdated; }

  // Call it with each resource version that the watch shows. False if it is only our own write of the status.
  bool IsNewVersion(const std::string& version);
  // Takes the answer to a status write that was based on the version `sent`, and advances `current` to the
  // new version. That way the next sync need not wait for the watch.
  void OnStatusWritten(const std::string& sent, const kube::Reply& reply, std::string& current);

  // Calls `wake` at `time` or earlier, unless an earlier call is on its way or the object is destroyed.
  void WakeAt(Loop& loop, absl::Time time, std::function<void()> wake);

  // Those of `persistent_events` that the previous call was not given, so that each is recorded once.
  std::vector<jobs::KubeEvent> NotYetReported(std::vector<jobs::KubeEvent> persistent_events);

  bool exists = false;       // It has been seen, and is not being deleted.
  bool queued = false;       // Something has changed since the last sync.
  bool reconciling = false;  // Its coroutine is running.
  bool outdated = false;     // The API server has a version that the watch has yet to bring.

 private:
  std::deque<std::string> own_versions_;
  absl::Time alarm_ = absl::InfiniteFuture();
  std::vector<jobs::KubeEvent> reported_;
};

// Logs a status that could not be written, and says how long to wait. A conflict waits for the watch instead.
absl::Duration PauseAfter(const absl::Status& failure, const kube::Resource& resource,
                          const kube::ObjectKey& key, kube::Backoff& backoff);

// Records the events on the object. Warnings are logged too.
void RecordEvents(EventRecorder& recorder, const kube::Resource& resource, const kube::ObjectId& id,
                  const std::vector<jobs::KubeEvent>& events);

}  // namespace basalt
