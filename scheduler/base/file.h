#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace basalt {

// Reads a whole file of settings or credentials. The error names the path and the cause, and is NotFound if
// there is no such file. Files above 16 MiB are refused.
absl::StatusOr<std::string> ReadSmallFile(const std::filesystem::path& path);

// For a credential: a blank file is an error. Leaves `text` alone if no file is named.
absl::Status ReadIfNamed(const std::filesystem::path& file, std::string& text);

}  // namespace basalt
