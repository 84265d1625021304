#pragma once

// What the Job, CronJob and JobFlow controllers keep alike for each object.

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "scheduler/controllers/job/api/metadata.h"
#include "scheduler/kube/backoff.h"
#include "scheduler/kube/event_recorder.h"

namespace basalt {

// An object that one coroutine at a time decides about. It belongs to the loop's thread, and lives in a
// `shared_ptr` so that coroutines can outlast it.
class Tended : public std::enable_shared_from_this<Tended> {
 public:
  // Whether a round should begin.
  bool due() const { return marked && exists && !outdated; }

  // Says whether a version from the watch is news, and not the echo of a status that was written here.
  bool IsNews(const std::string& version);
  // Takes in the answer to a write of the status that was made at `sent`, and moves `current` on. That way
  // the next round need not wait for the watch.
  void OnStatusWritten(const std::string& sent, const kube::Reply& reply, std::string& current);

  // Calls `wake` at `time` or earlier, unless an earlier call is on its way or the object is destroyed.
  void WakeAt(Loop& loop, absl::Time time, std::function<void()> wake);

  // Those of `standing` that the last call did not have.
  std::vector<jobs::Note> NewOf(std::vector<jobs::Note> standing);

  bool exists = false;    // It has been seen, and is not being deleted.
  bool marked = false;    // Something has changed since the last round.
  bool tended = false;    // Its coroutine is running.
  bool outdated = false;  // The API server has a version that the watch has yet to bring.

 private:
  std::deque<std::string> echoes_;
  absl::Time alarm_ = absl::InfiniteFuture();
  std::vector<jobs::Note> reported_;
};

// Logs a status that could not be written, and says how long to wait. A conflict waits for the watch instead.
absl::Duration PauseAfter(const absl::Status& failure, const kube::Resource& resource,
                          const kube::ObjectKey& key, kube::Backoff& backoff);

// Warnings are logged too.
void RecordNotes(EventRecorder& recorder, const kube::Resource& resource, const kube::ObjectId& id,
                 const std::vector<jobs::Note>& notes);

}  // namespace basalt
