#pragma once

// How the API's threads get at the scheduler, which belongs to the loop's.

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "scheduler/base/runtime/loop.h"
#include "scheduler/cache/cache.h"
#include "scheduler/session/scheduler.h"

namespace basalt::api {

// Valid for one turn of the loop.
struct Live {
  const Cache& cache;
  const Scheduler& scheduler;  // It has a profile.
  const std::string& conf;
  bool leading = false;  // Otherwise no session has looked at the jobs.
};

struct Backend {
  Loop& loop;
  std::vector<std::string> scheduler_names;
  // Runs on the loop's thread. The error says why the process knows too little to answer.
  std::function<absl::StatusOr<Live>()> look;
};

// One call of the API, on its own thread.
struct Call {
  // An error once the answer is no longer wanted, or has taken too long.
  absl::Status Check() const;
  // Blocks until `read` has had its turn on the loop's thread. After an error it never will.
  absl::Status OnLoop(absl::FunctionRef<void(const Live&)> read) const;

  const Backend& backend;
  std::stop_token stop;
  std::function<bool()> abandoned = [] { return false; };
  absl::Time deadline = kNever;
  // Whether the caller may learn the names of a namespace's jobs. It can block.
  std::function<bool(const Symbol& ns)> may_see = [](const Symbol& /*ns*/) { return true; };
};

}  // namespace basalt::api
