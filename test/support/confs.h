#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace basalt::test {

// The text of a file in `conf/`, such as "cooldown".
std::string ShippedConf(absl::string_view name);

// The same with one piece of text replaced. The piece must be there.
std::string ShippedConf(absl::string_view name, absl::string_view from, absl::string_view to);

}  // namespace basalt::test
