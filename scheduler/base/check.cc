#include "scheduler/base/check.h"

#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_format.h"

namespace basalt::internal {

void CheckFailed(const char* condition, const char* file, int line) {
  absl::FPrintF(stderr, "%s:%d: broken invariant: %s\n", file, line, condition);
  std::abort();
}

}  // namespace basalt::internal
