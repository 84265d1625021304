#pragma once

#include "absl/status/status.h"

namespace basalt::internal {
[[noreturn]] void CheckFailed(const char* condition, const char* file, int line);
}  // namespace basalt::internal

// Stops the process on a broken invariant, in every build type. Bad input is a status, never a check.
#define BASALT_CHECK(condition) \
  ((condition) ? static_cast<void>(0) : ::basalt::internal::CheckFailed(#condition, __FILE__, __LINE__))

#define BASALT_RETURN_IF_ERROR(expression)                                    \
  do {                                                                        \
    if (::absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)
