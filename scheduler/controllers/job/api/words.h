#pragma once

// The API's enumerations, and their spellings.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"

namespace basalt::jobs {

enum class Phase : uint8_t {
  kNew,
  kPending,
  kRunning,
  kRestarting,
  kAborting,
  kAborted,
  kCompleting,
  kCompleted,
  kTerminating,
  kTerminated,
  kFailed,
};

enum class Event : uint8_t {
  kAny,
  kPodFailed,
  kPodEvicted,
  kPodPending,
  kTaskCompleted,
  kTaskFailed,
  kUnknown,
  kJobUpdated,
};

// Of several that are due at once, the first in this order is taken.
enum class Action : uint8_t {
  kCompleteJob,
  kTerminateJob,
  kAbortJob,
  kRestartJob,
  kRestartTask,
  kRestartPartition,
  kRestartPod,
  kResumeJob,
};

// Each removes all that those before it do.
enum class Deletion : uint8_t { kNone, kWorkers, kCluster, kSelf };

constexpr auto Spellings(Phase) {
  return std::array{"",           "Pending",   "Running",     "Restarting", "Aborting", "Aborted",
                    "Completing", "Completed", "Terminating", "Terminated", "Failed"};
}
constexpr auto Spellings(Event) {
  return std::array{"*",          "PodFailed", "PodEvicted", "PodPending", "TaskCompleted",
                    "TaskFailed", "Unknown",   "JobUpdated"};
}
constexpr auto Spellings(Action) {
  return std::array{"CompleteJob", "TerminateJob",     "AbortJob",   "RestartJob",
                    "RestartTask", "RestartPartition", "RestartPod", "ResumeJob"};
}
constexpr auto Spellings(Deletion) {
  return std::array{"DeleteNone", "DeleteWorkers", "DeleteCluster", "DeleteSelf"};
}

template <typename Enum>
const char* Spell(Enum value) {
  return Spellings(value)[static_cast<size_t>(value)];
}

template <typename Enum>
std::optional<Enum> ReadWord(absl::string_view text) {
  constexpr auto kWords = Spellings(Enum());
  const auto found = std::find(kWords.begin(), kWords.end(), text);
  return found == kWords.end() ? std::nullopt : std::optional(static_cast<Enum>(found - kWords.begin()));
}

// Its pods are meant to run, and its policies apply.
constexpr bool IsActive(Phase phase) { return phase <= Phase::kRestarting; }
// For good: an aborted Job can be resumed.
constexpr bool IsFinished(Phase phase) {
  return phase == Phase::kCompleted || phase == Phase::kTerminated || phase == Phase::kFailed;
}

}  // namespace basalt::jobs
