#include "test/sandbox/control_plane/source_tree.h"

namespace basalt::sandbox {

std::filesystem::path SourcePath(const std::filesystem::path& relative) {
  return std::filesystem::path(BASALT_SOURCE_DIR) / relative;
}

}  // namespace basalt::sandbox
