#pragma once

// A scene cannot go on after a step fails, so steps throw `std::runtime_error` and read as a plain list.

#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace basalt::stage {

void Must(const absl::Status& status);

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// Returns once `holds`. Its patience is far beyond any wait in a scene, so a busy machine fails no test.
void Await(absl::string_view what, absl::FunctionRef<bool()> holds);

}  // namespace basalt::stage
