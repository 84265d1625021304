#pragma once

#include "absl/strings/string_view.h"

namespace basalt::web {

// A page, script or style sheet of this folder, or Chart.js as `chart.min.js`. Empty for any other name.
absl::string_view File(absl::string_view name);

}  // namespace basalt::web
