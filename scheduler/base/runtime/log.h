#pragma once

#include "absl/strings/str_format.h"
#include "absl/strings/string_view.h"

// One line per call on standard error, from any thread.
namespace basalt::log {

enum class Level { kDebug, kInfo, kWarning, kError };

// Lines below `level` are dropped. The default is kInfo.
void SetLevel(Level level);
// Each line becomes an object with `time`, `level` and `message`. Call it before any other thread logs.
void UseJson();
bool IsEnabled(Level level);
void Write(Level level, absl::string_view line);

template <typename... Args>
void Debug(const absl::FormatSpec<Args...>& format, const Args&... args) {
  if (IsEnabled(Level::kDebug)) Write(Level::kDebug, absl::StrFormat(format, args...));
}

template <typename... Args>
void Info(const absl::FormatSpec<Args...>& format, const Args&... args) {
  Write(Level::kInfo, absl::StrFormat(format, args...));
}

template <typename... Args>
void Warning(const absl::FormatSpec<Args...>& format, const Args&... args) {
  Write(Level::kWarning, absl::StrFormat(format, args...));
}

template <typename... Args>
void Error(const absl::FormatSpec<Args...>& format, const Args&... args) {
  Write(Level::kError, absl::StrFormat(format, args...));
}

}  // namespace basalt::log
