#pragma once

// What a kubelet does with one pod: the pod as last seen goes in, the next write and its time come out.

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "scheduler/base/json.h"
#include "scheduler/kube/transport/transport.h"

namespace basalt::sandbox {

// Annotations that say how a pod's pretend containers behave. They may be changed at any time.
inline constexpr absl::string_view kStartTakes = "sandbox.basalt.sh/start-takes";  // Default: no time.
inline constexpr absl::string_view kRunFor = "sandbox.basalt.sh/run-for";          // Default: for ever.
inline constexpr absl::string_view kExitCode = "sandbox.basalt.sh/exit-code";      // Default: 0.
inline constexpr absl::string_view kStopTakes = "sandbox.basalt.sh/stop-takes";    // Default: no time.
inline constexpr absl::string_view kLog = "sandbox.basalt.sh/log";  // What they have printed so far.

class PodLife {
 public:
  // Why the kubelet will not run a pod, as it appears in the pod's status.
  struct Rejection {
    std::string reason;
    std::string message;
  };

  // Takes in a newer version of the pod.
  void Observe(JsonView pod, absl::Time now);

  void Admit(absl::Time now) { admitted_at_ = now; }
  void Reject(Rejection rejection) { rejection_ = std::move(rejection); }

  // From now on a real process decides how it ends, and the annotations only how long it takes to start.
  void UseProcess(std::string ip);
  void OnProcessExit(int code);

  bool uses_process() const { return !ip_.empty(); }
  bool running() const;
  bool deleted() const { return deleted_at_.has_value(); }
  int starts() const { return starts_; }
  JsonView pod() const { return pod_.view(); }
  bool finished() const;
  bool awaits_admission() const { return !finished() && !admitted_at_ && !rejection_; }

  // When `NextWrite` is due; infinitely late if nothing will happen by itself.
  absl::Time NextWriteAt() const;
  // It is refused with a conflict if the pod has changed since it was observed.
  kube::Request NextWrite(absl::Time now) const;

 private:
  struct Script {
    absl::Duration start_takes;
    absl::Duration run_for = absl::InfiniteDuration();
    absl::Duration stop_takes;
    int exit_code = 0;
  };

  void ReadScript();
  bool restarts() const;
  absl::Duration grace_period() const;

  Json pod_;
  Script script_;
  std::optional<Rejection> rejection_;
  // The API's own times are in whole seconds, so we keep ours.
  std::optional<absl::Time> admitted_at_;
  std::optional<absl::Time> deleted_at_;
  absl::Time started_at_;
  int starts_ = 0;
  std::string ip_;
  std::optional<int> process_exit_code_;  // Of the present start.
};

}  // namespace basalt::sandbox
