#include "scheduler/web/files.h"

#include <map>

namespace basalt::web {

absl::string_view File(absl::string_view name) {
  static const std::map<absl::string_view, absl::string_view> kFiles = {
#include "files.inc"
  };
  const auto found = kFiles.find(name);
  return found == kFiles.end() ? "" : found->second;
}

}  // namespace basalt::web
