#pragma once

#include <filesystem>

namespace basalt::sandbox {

// The absolute path of a file in the checkout that this program was built from.
std::filesystem::path SourcePath(const std::filesystem::path& relative);

}  // namespace basalt::sandbox
