#include "scheduler/base/json_depth.h"

#include "absl/strings/str_cat.h"

namespace basalt {

std::optional<std::string> CutDeepValues(absl::string_view json, int deepest) {
  std::string shallow;
  size_t copied = 0;
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if ((c == '[' || c == '{') && depth++ == deepest)
      absl::StrAppend(&shallow, json.substr(copied, i - copied), "null");
    if ((c == ']' || c == '}') && --depth == deepest) copied = i + 1;
  }
  if (shallow.empty()) return std::nullopt;
  return depth > deepest ? shallow : absl::StrCat(shallow, json.substr(copied));
}

}  // namespace basalt
