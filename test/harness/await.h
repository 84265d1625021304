#pragma once

// A test cannot continue after a step fails, so steps throw `std::runtime_error` and read as a plain list.

#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace basalt::harness {

void Must(const absl::Status& status);

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// Returns once `holds`. Its time-out is far longer than any wait in a test, so a busy machine fails none.
void Await(absl::string_view what, absl::FunctionRef<bool()> holds);

}  // namespace basalt::harness
