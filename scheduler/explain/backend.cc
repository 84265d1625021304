#include "scheduler/explain/backend.h"

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace basalt::api {

absl::Status Call::Check() const {
  if (stop.stop_requested()) return absl::UnavailableError("the scheduler is stopping");
  if (abandoned()) return absl::CancelledError("the caller has gone");
  if (absl::Now() > deadline) return absl::DeadlineExceededError("the scheduler gave up: it takes too long");
  return absl::OkStatus();
}

absl::Status Call::OnLoop(absl::FunctionRef<void(const Live&)> read) const {
  struct Turn {
    std::mutex mutex;  // Held while `read` runs, so that the caller cannot leave under it.
    std::condition_variable ended;
    std::optional<absl::Status> outcome;
  };
  const auto turn = std::make_shared<Turn>();
  backend.loop.Post([turn, read, &look = backend.look] {
    const std::lock_guard lock(turn->mutex);
    if (turn->outcome) return;
    if (const absl::StatusOr<Live> live = look(); live.ok()) {
      read(*live);
      turn->outcome = absl::OkStatus();
    } else {
      turn->outcome =
          absl::UnavailableError(absl::StrCat("the scheduler is not ready: ", live.status().message()));
    }
    turn->ended.notify_one();
  });
  std::unique_lock lock(turn->mutex);
  while (!turn->outcome) {
    if (absl::Status status = Check(); !status.ok()) {
      turn->outcome = std::move(status);
    } else {
      turn->ended.wait_for(lock, std::chrono::milliseconds(50));
    }
  }
  return *turn->outcome;
}

}  // namespace basalt::api
